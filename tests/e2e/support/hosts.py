"""Real hosts and orders with no metastore running, which rules and membership do not need."""

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from lab import Api, Link, Zone, ZoneSpec, etcd, free_addresses
from lab.files import BUILD, read_site, write_site
from lab.net import port_of


class Hosts:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self.order = {"skep.order.embedded.path": f"{folder}/order.db"}
        self._addresses = free_addresses()
        self._cleanup = cleanup

    def link_to(self, target: str) -> Link:
        return self._cleanup.enter_context(Link(next(self._addresses), target))

    def start_etcd(
        self,
        count: int = 3,
        scheme: str = "http",
        flags: Sequence[str] = (),
        route: Callable[[str], str] = str,
    ) -> list[etcd.Member]:
        """Zones that are defined after this use it."""
        quick = ["--heartbeat-interval=50", "--election-timeout=500"]
        members = etcd.define(self.folder, self._addresses, count, scheme, [*quick, *flags], route)
        for member in members:
            self._cleanup.callback(member.part.kill)
            member.part.spawn()
        for member in members:
            member.part.wait_for_log("ready to serve client")
        endpoints = ",".join(member.url for member in members)
        self.order |= {"skep.order": "etcd", "skep.order.etcd.endpoints": endpoints}
        return members

    def define(self, name: str, settings: Mapping[str, str] | None = None) -> Zone:
        spec = ZoneSpec(settings=settings or {})
        home = self.folder / name
        zone = Zone.create(home, spec, home / "warehouse", self.order, self._addresses)
        self._cleanup.callback(zone.host.kill)
        self._cleanup.callback(zone.proxy.kill)
        return zone

    def start(self, name: str, settings: Mapping[str, str] | None = None) -> Zone:
        return start_host(self.define(name, settings))

    def standby(self, zone: Zone, settings: Mapping[str, str]) -> Zone:
        """The zone as seen through a second host, which its proxy finds at the next start."""
        api, link = next(self._addresses), next(self._addresses)
        second = replace(
            zone,
            folder=zone.folder / "standby" / zone.name,
            api=Api(f"http://{api}/plugin/hive", zone.api.token),
        )
        second.host.define([BUILD / "host/skepd", "--config", second.config], api)
        own = read_site(zone.config)
        zone.configure({"skep.link.addresses": f"{own['skep.link.addresses']},{link}"})
        own |= {name: str(zone.folder / own[name]) for name in own if name.endswith("token.file")}
        own |= {"skep.api.port": str(port_of(api)), "skep.link.listen": link, **settings}
        write_site(second.config, own)
        self._cleanup.callback(second.host.kill)
        second.host.spawn()
        second.host.wait_for_log("tanding by")
        return second


@contextmanager
def hosting(folder: Path) -> Iterator[Hosts]:
    with ExitStack() as cleanup:
        yield Hosts(folder, cleanup)


def start_host(zone: Zone) -> Zone:
    zone.host.start()
    zone.wait_host_running()
    return zone


def run_to_end(zone: Zone, program: str = "skepd") -> tuple[int, str]:
    """The exit status and the log."""
    command = [str(BUILD / "host" / program), "--config", str(zone.config)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    return ended.returncode, ended.stderr


def patterns(zone: Zone) -> list[str]:
    """Of the Hive rules."""
    return sorted(rule["dbNamePattern"] for rule in zone.api.call("GET", "/hiveRegex")["hiveRules"])
