"""Following the writes that clients make straight to a metastore with an event log."""

import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import quantiles

from bench.bare import seconds
from bench.crowds import adds, alters, new_name
from bench.rows import Pair, Row
from bench.stage import REPLICATED, furnish, warm_up
from bench.writes import Writer, create_table, has_table
from lab import Lab, Zone, ZoneSpec, wait_until

SAMPLES, CLIENTS, CALLS_EACH, REPEATS = 100, 8, 100, 150
LIMIT_MS, LIMIT_CALLS, IDLE_S, POLL_S = 250, 10, 5, 0.002


@contextmanager
def _stage(folder: Path) -> Iterator[Lab]:
    with Lab.up(folder, [ZoneSpec("3.1", event_log=True, long_running=True)] * 2) as lab:
        yield warm_up(furnish(lab))


@contextmanager
def _writer(lab: Lab, direct: bool) -> Iterator[Writer]:
    with lab.zones[0].client(direct=direct, user="lab") as client:
        yield Writer(lab, client, REPLICATED)


def _delay(lab: Lab, round_number: int) -> Pair:
    delays_ms, random = [], Random(round_number)
    with _writer(lab, True) as writer, lab.zones[1].client(direct=True) as watcher:
        for _ in range(SAMPLES):
            # So that writes do not keep step with the follower's polls.
            time.sleep(random.uniform(0, 0.15))
            name = new_name()
            create_table(writer, name)()
            written = time.perf_counter()
            while not has_table(watcher, REPLICATED, name):
                time.sleep(POLL_S)
                if time.perf_counter() > written + 30:
                    raise TimeoutError(f"the other zone never showed {name}")
            delays_ms.append((time.perf_counter() - written) * 1000)
    return Pair(quantiles(delays_ms, n=100)[98], LIMIT_MS)


def _add_partitions(lab: Lab, name: str) -> None:
    with _writer(lab, True) as writer:
        for call in islice(adds(writer, name), CALLS_EACH):
            call()


def _wait_for_partitions(zone: Zone, names: list[str]) -> None:
    with zone.client(direct=True) as client:

        def has_all(name: str) -> bool:
            return (
                has_table(client, REPLICATED, name)
                and len(client.get_partition_names(REPLICATED, name, -1)) == CALLS_EACH
            )

        for name in names:
            wait_until(partial(has_all, name), f"the partitions of {name}")


def _crowd(lab: Lab, _round: int) -> Pair:
    names = [new_name() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        writing = seconds(lambda: list(pool.map(partial(_add_partitions, lab), names)))
    return Pair(writing + seconds(partial(_wait_for_partitions, lab.zones[1], names)), writing)


def _time_proxied_writes(lab: Lab, follows: bool) -> float:
    for zone in lab.zones:
        zone.configure({"skep.metastore.exclusive": str(not follows).lower()})
        zone.host.kill()
        lab.start(f"{zone.name}/host")
    for zone in lab.zones if follows else ():
        zone.api.call("POST", "/catalog/scans?wait=true")
    lab.wait_at_rest()
    with _writer(lab, False) as writer:
        calls = [
            call for each in (adds, alters) for call in islice(each(writer, new_name()), REPEATS)
        ]
        calls += [create_table(writer, new_name()) for _ in range(REPEATS)]
        return sum(map(seconds, calls)) * 1000 / len(calls)


def _cost(lab: Lab, _round: int) -> Pair:
    without = _time_proxied_writes(lab, False)
    return Pair(_time_proxied_writes(lab, True), without)


def _count_requests(zone: Zone) -> int:
    """A small call is one segment, and only the host is connected."""
    command = ["ss", "--tcp", "--info", "dst", zone.metastore_address]
    sockets = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return sum(map(int, re.findall(r"data_segs_out:(\d+)", sockets)))


def _idle(lab: Lab, _round: int) -> Pair:
    time.sleep(IDLE_S)
    before = _count_requests(lab.zones[0])
    time.sleep(IDLE_S)
    return Pair((_count_requests(lab.zones[0]) - before) / IDLE_S, LIMIT_CALLS)


ROWS = [
    Row("bypass: idle calls", "/s", "limit", 1, _idle, _stage, most_rounds=1),
    Row("bypass: cost to proxied writes", "ms", "not following", 1.1, _cost, _stage),
    Row("bypass: lag, 99th pct", "ms", "limit", 1, _delay, _stage, most_rounds=3),
    Row(f"bypass: {CLIENTS} direct clients", "s", "their writing", 1.1, _crowd, _stage),
]
