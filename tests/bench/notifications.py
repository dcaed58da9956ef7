"""How soon a change is announced."""

import time
from statistics import median, quantiles

from bench.rows import Pair, Row
from bench.stage import REPLICATED
from bench.writes import POLL_S, create_table, time_ms, writers
from lab import Lab, LabError
from lab.events import stream

CHANGES = 200


def _time_to_event(lab: Lab, _: int) -> Pair:
    zone = lab.zones[1]
    names = [f"n{time.monotonic_ns()}_{number}" for number in range(CHANGES)]
    delays_ms, direct_ms = [], []
    with (
        stream(zone.api) as events,
        writers(lab) as (proxied, direct),
        zone.client(direct=True) as watcher,
    ):
        for name in names:
            direct_ms.append(time_ms(direct, create_table, name))
            create_table(proxied, name)()
            deadline = time.monotonic() + 30
            while not watcher.get_tables(REPLICATED, name):
                if time.monotonic() > deadline:
                    raise LabError(f"the other zone never showed {name}")
                time.sleep(POLL_S)
            # Not on another thread, which would wait for Python's lock.
            visible = time.perf_counter()
            event = next(events)
            delays_ms.append((time.perf_counter() - visible) * 1000)
            if event["table"] != name:
                raise LabError(f"expected an event for {name}: {event}")
            lab.settle()
    return Pair(quantiles(delays_ms, n=100)[98], median(direct_ms))


ROWS = [Row("notify: visible to event, 99th pct", "ms", "direct", 1, _time_to_event)]
