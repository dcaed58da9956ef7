"""The long-lived labs, and ways to disturb one and put it right again."""

import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pytest

from lab import Lab, Zone, ZoneSpec
from lab.files import read_site, write_site

# Database and table patterns. No rule matches a database named home_*.
HIVE_RULES = (("rep_*", "*"), ("edge_*", "in_*"), ("directory|sales|scratch", "*"))
HIVE = os.environ.get("SKEP_E2E_HIVE", "2.3,2.3").split(",")
# Many tests plant a difference, which a follower would publish whenever its scan came round.
SETTINGS = {"skep.metastore.exclusive": "true"}

on_shared_storage = pytest.mark.parametrize("storage", ["shared"])
on_both_storages = pytest.mark.parametrize("storage", ["separate", "shared"])
# One HDFS for both zones, and a HiveServer2 in each.
on_clusters = pytest.mark.parametrize(
    ("storage", "zone_versions"),
    [
        pytest.param("hdfs", ["3.1", "3.1"], id="3.1+3.1"),
        pytest.param("hdfs", ["3.1", "4.0"], id="3.1+4.0", marks=pytest.mark.soak),
        pytest.param("hdfs", ["4.0", "4.0"], id="4.0+4.0", marks=pytest.mark.soak),
    ],
)


class Labs:
    """Keeps at most one lab up. A lab that somebody else started is used, and left running."""

    def __init__(self, folder: Path, running: Path | None) -> None:
        self._folder = folder
        self._borrowed = with_rules(Lab.open(running)) if running else None
        self._own: Lab | None = None

    def get(self, storage: str, versions: list[str] = HIVE) -> Lab:
        if self._borrowed:
            if _storage_of(self._borrowed) != storage:
                pytest.skip(f"the lab in SKEP_E2E_LAB has no {storage} storage")
            if storage == "hdfs" and _versions_of(self._borrowed) != versions:
                pytest.skip("the lab in SKEP_E2E_LAB has other versions")
            return self._borrowed
        if not self._own or (_storage_of(self._own), _versions_of(self._own)) != (
            storage,
            versions,
        ):
            self.down()
            zones = [
                ZoneSpec(hive=each, hiveserver2=storage == "hdfs", settings=SETTINGS)
                for each in versions
            ]
            self._own = Lab.up(
                self._folder / "-".join([storage, *versions]), zones, storage=storage
            )
            with_rules(self._own)
        return self._own

    def down(self) -> None:
        if self._own:
            # A sanitizer looks for leaks only as a program ends by itself.
            for zone in self._own.zones:
                zone.proxy.kill(signal.SIGTERM)
                zone.host.kill(signal.SIGTERM)
            self._own.down()
            self._own = None


def _storage_of(lab: Lab) -> str:
    one, two = (zone.store for zone in lab.zones[:2])
    if one != two:
        return "separate"
    return "shared" if one.kind == "file" else one.kind


def _versions_of(lab: Lab) -> list[str]:
    return [zone.hive for zone in lab.zones]


def with_rules(lab: Lab) -> Lab:
    rules = lab.zones[0].api.call("GET", "/hiveRegex")["hiveRules"]
    present = {(rule["dbNamePattern"], rule["tableNamePattern"]) for rule in rules}
    for patterns in HIVE_RULES:
        if patterns not in present:
            lab.add_hive_rule(*patterns)
    return lab


def revive(lab: Lab) -> None:
    """Resumes every paused part, and starts every dead one."""
    for zone in lab.zones:
        parts = (zone.store.server, zone.metastore, zone.host, zone.proxy, zone.hiveserver2)
        for part in filter(None, parts):
            part.resume()
            if not part.pid:
                lab.start(str(part.folder.relative_to(lab.folder)))


@contextmanager
def killed(lab: Lab, name: str) -> Iterator[None]:
    """A part, such as zone2/host, is dead within the block."""
    lab.part(name).kill()
    try:
        yield
    finally:
        lab.start(name)


@contextmanager
def reconfigured(
    lab: Lab, zone: Zone, settings: Mapping[str, str], programs: tuple[str, ...] = ("host",)
) -> Iterator[None]:
    """Within the block, these programs of the zone run with other settings."""

    def restart_with(chosen: Mapping[str, str]) -> None:
        write_site(zone.config, chosen)
        for program in programs:
            lab.part(f"{zone.name}/{program}").kill()
            lab.start(f"{zone.name}/{program}")

    usual = read_site(zone.config)
    try:
        restart_with({**usual, **settings})
        yield
    finally:
        restart_with(usual)


def without_patience(lab: Lab, zone: Zone) -> AbstractContextManager[None]:
    """Within the block, the zone's proxy takes a host that is down for one that stays away."""
    settings = {"skep.proxy.host.wait.ms": "1", "skep.proxy.host.restart.ms": "1"}
    return reconfigured(lab, zone, settings, ("proxy",))
