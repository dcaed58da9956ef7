"""How long writes stop when the etcd leader or the active host is lost, with default settings."""

import itertools
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.rows import Pair, Row
from bench.stage import READ_TABLE, REPLICATED, furnish
from lab import Lab, Part, Zone, ZoneSpec, free_addresses, wait_until

LIMIT_S = 10


@contextmanager
def with_standby(folder: Path) -> Iterator[Lab]:
    specs = [ZoneSpec(settings={"skep.state.store": "etcd"}), ZoneSpec()]
    with Lab.up(folder, specs, order="etcd", metastores_only=True) as lab:
        standby = lab.zones[0].second_machine(free_addresses())
        lab.start_skep()
        standby.host.spawn()
        yield furnish(lab)


def _keep_writing(zone: Zone, acknowledged: list[float], stop: threading.Event) -> None:
    with zone.client(user="lab") as client:
        table = client.get_table(REPLICATED, READ_TABLE)
        while not stop.wait(0.02):
            table.parameters["comment"] = str(time.monotonic_ns())
            client.alter_table(REPLICATED, READ_TABLE, table)
            acknowledged.append(time.monotonic())


def _longest_gap(zone: Zone, fault: Callable[[], None]) -> float:
    """Between acknowledgements to one client, which alters one table again and again."""
    acknowledged: list[float] = []
    stop = threading.Event()

    def wait_for_writes() -> None:
        wanted = len(acknowledged) + 5
        wait_until(lambda: len(acknowledged) >= wanted or writer.done(), "writes", timeout=120)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(_keep_writing, zone, acknowledged, stop)
        try:
            wait_for_writes()
            # So that the fault meets any step of a write, and of a lease's renewal.
            time.sleep(random.random())
            fault()
            wait_for_writes()
        finally:
            stop.set()
    writer.result()
    return max(later - earlier for earlier, later in itertools.pairwise(acknowledged[4:]))


def _kill_leader(lab: Lab, _round: int) -> Pair:
    """The worst case: the writer's host is talking to the leader."""
    zone = lab.zones[0]
    leader = lab.leader()
    members = sorted(lab.members, key=lambda member: member != leader)
    zone.configure({"skep.order.etcd.endpoints": ",".join(member.url for member in members)})
    _restart_hosts(lab)
    gap = _longest_gap(zone, members[0].part.kill)
    members[0].part.start()
    return Pair(gap, LIMIT_S)


def _standby(lab: Lab) -> Part:
    return lab.part("zone1/second/zone1/host")


def _restart_hosts(lab: Lab) -> None:
    """Leaves zone 1's first host active, and the other standing by."""
    for host in _standby(lab), lab.zones[0].host:
        host.kill(signal.SIGTERM)
    lab.start("zone1/host")
    _standby(lab).spawn()


def _freeze_host(lab: Lab, _round: int) -> Pair:
    zone = lab.zones[0]
    gap = _longest_gap(zone, zone.host.pause)
    zone.host.kill()
    _restart_hosts(lab)
    return Pair(gap, LIMIT_S)


# A frozen host is the slower case: its connections stay open, so nothing tells that it is gone.
_row = partial(Row, unit="s", baseline="limit", target=1, stage=with_standby, most_rounds=3)
ROWS = [
    _row("failover: etcd leader killed", measure=_kill_leader),
    _row("failover: active host frozen", measure=_freeze_host),
]
