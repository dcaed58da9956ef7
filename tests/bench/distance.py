"""Write latency when the etcd members are at three sites, a set round trip apart."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from bench.rows import Pair, Row
from bench.stage import READ_TABLE, REPLICATED, ZONES, furnish
from lab import Lab, LabError, Link, Zone, orders

CALLS = 15
ROUND_TRIP_MS = 80


@dataclass(frozen=True)
class Sites(Lab):
    links: tuple[Link, ...] = ()

    def set_round_trip(self, milliseconds: float) -> None:
        for link in self.links:
            link.delay = milliseconds / 2000


@contextmanager
def apart(folder: Path) -> Iterator[Lab]:
    links: list[Link] = []
    with ExitStack() as cleanup:

        def order(home: Path, addresses: Iterator[str]) -> orders.Order:
            def through_link(peer: str) -> str:
                links.append(cleanup.enter_context(Link(next(addresses), peer)))
                return links[-1].address

            return orders.on_etcd(home, addresses, through_link)

        lab = cleanup.enter_context(Lab.up(folder, ZONES, order=order, metastores_only=True))
        leader = lab.leader()
        other = next(member for member in lab.members if member != leader)
        # Each zone's host talks to its own site's member. Zone 1's is the leader.
        for zone, member in zip(lab.zones, (leader, other), strict=True):
            zone.configure({"skep.order.etcd.endpoints": member.url})
        lab.start_skep()
        yield furnish(Sites(lab.folder, lab.zones, links=tuple(links)))
        if lab.leader() != leader:
            raise LabError("etcd's leader moved, so the distance row is void")


def _write_ms(lab: Lab, zone: Zone, round_trip_ms: float) -> float:
    assert isinstance(lab, Sites)
    lab.set_round_trip(round_trip_ms)
    times = []
    with zone.client(user="lab") as client:
        table = client.get_table(REPLICATED, READ_TABLE)
        for _ in range(CALLS):
            table.parameters["comment"] = str(time.monotonic_ns())
            started = time.perf_counter()
            client.alter_table(REPLICATED, READ_TABLE, table)
            times.append((time.perf_counter() - started) * 1000)
    lab.settle()
    return median(times)


def _round_trips(zone: int, lab: Lab, _round: int) -> Pair:
    far, near = (_write_ms(lab, lab.zones[zone], delay) for delay in (ROUND_TRIP_MS, 0))
    return Pair(far - near, ROUND_TRIP_MS)


ROWS = [
    Row(f"distance: {site}", "ms", "round trip", target, partial(_round_trips, zone), apart, 3)
    for zone, site, target in [(0, "at etcd's leader", 1), (1, "at another site", 2)]
]
