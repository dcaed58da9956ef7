"""A replicated write, its floor and the direct write, taking turns.

The floor is a bare client that waits for all that Skep does by default, and works nothing out.
"""

import json
import sqlite3
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from http.client import HTTPConnection
from itertools import permutations
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import TypeAlias
from urllib.parse import urlsplit

from bench import peers
from bench.bare import batches, seconds, seconds_waited
from bench.rows import Pair, Row
from bench.stage import DIRECT, Stage, on_embedded, on_etcd
from bench.writes import (
    Preparation,
    Writer,
    add_partitions,
    alter_table,
    create_table,
    has_table,
    require_replicated,
    time_ms,
    writers,
)
from lab import Client, Lab, LabError
from lab.client import connect
from lab.files import read_site

# Gives the readings before and after a write to the table of that name.
Reads: TypeAlias = Callable[[Client, str], tuple[Callable[[], object], Callable[[], object]]]
# Does one step, and gives the seconds that count.
Step: TypeAlias = Callable[[], float]

LOG_PAGES = 1000  # After these, SQLite starts its write-ahead log again.
MANY_PARTITIONS = 1000


@dataclass(frozen=True)
class Write:
    name: str
    prepare: Preparation
    reads: Reads
    # How often a round goes through the six orders of its three contenders.
    passes: int = 6


def _reads_of_table(client: Client, name: str) -> tuple[Callable[[], object], Callable[[], object]]:
    read = partial(has_table, client, DIRECT, name)
    return read, read


def _reads_of_partition(
    client: Client, name: str
) -> tuple[Callable[[], object], Callable[[], object]]:
    def before() -> None:
        client.get_table(DIRECT, name)
        client.get_partitions_by_names(DIRECT, name, ["day=0"])

    return before, partial(client.get_partition_with_auth, DIRECT, name, ["0"], None, None)


def _reads_of_many(client: Client, name: str) -> tuple[Callable[[], object], Callable[[], object]]:
    def read() -> None:
        for names in batches([f"day={day}" for day in range(MANY_PARTITIONS)]):
            client.get_partitions_by_names(DIRECT, name, names)

    def before() -> None:
        client.get_table(DIRECT, name)
        read()

    return before, read


@contextmanager
def _bare_save(lab: Lab) -> Iterator[Step]:
    """One row of 500 bytes, committed to SQLite as durably as Skep's."""
    path = Path(mkdtemp(dir=lab.folder), "floor.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE saved (bytes BLOB)"
        )
        save = partial(db.execute, "INSERT INTO saved VALUES (zeroblob(500))")
        # A log that is still growing would cost more than a running host's does.
        for _ in range(LOG_PAGES):
            save()
        yield partial(seconds, save)  # Its processor time is not Python's, so it counts.


@contextmanager
def _bare_append(lab: Lab) -> Iterator[Step]:
    """One put of 500 bytes to the first etcd member. Without etcd, a save."""
    endpoints = read_site(lab.zones[0].config).get("skep.order.etcd.endpoints")
    if endpoints is None:
        with _bare_save(lab) as save:
            yield save
        return
    body = json.dumps(
        {"key": b64encode(b"/floor").decode(), "value": b64encode(bytes(500)).decode()}
    )
    with closing(HTTPConnection(urlsplit(endpoints.split(",")[0]).netloc)) as member:

        def put() -> None:
            member.request("POST", "/v3/kv/put", body.encode())
            if "header" not in json.load(member.getresponse()):
                raise LabError("etcd refused a put")

        yield partial(seconds_waited, put)


@contextmanager
def _relayed_writer(lab: Lab) -> Iterator[Writer]:
    """A write passes the proxy and the host. Two HAProxies take their places."""
    folder = Path(mkdtemp(dir=lab.folder))
    with (
        peers.haproxy(folder / "host", lab.zones[0].metastore_address) as host,
        peers.haproxy(folder / "proxy", host.address) as proxy,
        connect(proxy.address, user="lab") as client,
    ):
        client.get_database(DIRECT)
        yield Writer(lab, client, DIRECT)


@cache
def _medians(write: Write, lab: Lab, _round: int) -> dict[str, float]:
    with (
        writers(lab) as (proxied, direct),
        _relayed_writer(lab) as relayed,
        _bare_save(lab) as save,
        _bare_append(lab) as append,
    ):

        def time_floor(name: str) -> float:
            calls = write.prepare(relayed, name), *write.reads(direct.client, name)
            send, before, after = (partial(seconds_waited, call) for call in calls)
            lab.settle(timeout=300)  # As before every other timed write.
            claim, read, *rest = (
                step() for step in (append, before, save, send, after, save, append)
            )
            # The first reading is made while the claim is agreed.
            return 1000 * (max(claim, read) + sum(rest))

        contenders: dict[str, Callable[[str], float]] = {
            "skep": partial(time_ms, proxied, write.prepare),
            "floor": time_floor,
            "direct": partial(time_ms, direct, write.prepare),
        }
        times: dict[str, list[float]] = {contender: [] for contender in contenders}
        for order in [*permutations(contenders)] * write.passes:
            prefix = f"t{time.monotonic_ns()}"
            for contender in order:
                times[contender].append(contenders[contender](f"{prefix}_{contender}"))
    require_replicated(lab, f"{prefix}_skep")
    return {contender: median(each) for contender, each in times.items()}


def _beside_direct(contender: str, write: Write, lab: Lab, turn: int) -> Pair:
    medians = _medians(write, lab, turn)
    return Pair(medians[contender], medians["direct"])


SMALL_WRITES = [
    Write("create_table", create_table, _reads_of_table),
    Write("alter_table", alter_table, _reads_of_table),
    Write("add 1 partition", partial(add_partitions, 1), _reads_of_partition),
]
LARGE_WRITE = Write(
    "add 1,000 partitions", partial(add_partitions, MANY_PARTITIONS), _reads_of_many, passes=1
)


def _rows(title: str, target: float, stage: Stage, writes: list[Write]) -> list[Row]:
    sides = ((title, "skep", target), (f"{title}'s floor", "floor", None))
    return [
        Row(f"{label}: {w.name}", "ms", "direct", most, partial(_beside_direct, side, w), stage)
        for label, side, most in sides
        for w in writes
    ]


# In a lab of its own, as it leaves 100,000 partitions behind.
ROWS = _rows("write", 1.3, partial(on_embedded), [LARGE_WRITE])
ROWS += _rows("write", 2, on_embedded, SMALL_WRITES)
ETCD_ROWS = _rows("etcd write", 2.5, on_etcd, SMALL_WRITES)
