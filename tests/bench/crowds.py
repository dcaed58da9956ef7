"""Writes that follow each other, by one client or many, beside the same writes made directly."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from statistics import median
from threading import Barrier
from typing import Any, TypeAlias

from bench.bare import get_table, seconds, seconds_waited
from bench.rows import Pair, Row
from bench.stage import DIRECT, REPLICATED, SHARED, Stage, on_embedded, on_etcd, on_postgresql
from bench.writes import Writer, require_replicated, writers
from lab import Client, Lab, objects

REPEATS = 60
CROWD_CALLS = 640
NUMBERS = count()

# Makes a table of that name, and yields writes to it without end.
Series: TypeAlias = Callable[[Writer, str], Iterator[Callable[[], object]]]


def new_name() -> str:
    return f"t{time.monotonic_ns()}_{next(NUMBERS)}"


def alters(writer: Writer, name: str) -> Iterator[Callable[[], object]]:
    table = writer.new_table(name)
    for number in count():
        table.parameters["comment"] = str(number)
        yield partial(writer.client.alter_table, writer.db, name, table)


def adds(writer: Writer, name: str) -> Iterator[Callable[[], object]]:
    table = writer.new_table(name, partitioned=True)
    for day in count():
        writer.make_directory(f"{name}/day={day}")
        yield partial(writer.client.add_partition, objects.partition(table, str(day)))


def commits(writer: Writer, name: str) -> Iterator[Callable[[], object]]:
    """The call with which Iceberg moves its pointer."""
    table = objects.table(writer.db, name)
    table.sd.location = f"file:{writer.lab.folder / SHARED / name}"
    table.tableType = "EXTERNAL_TABLE"
    pointers = (f"{table.sd.location}/metadata/{number}.metadata.json" for number in count())
    table.parameters = {"EXTERNAL": "TRUE", "table_type": "ICEBERG"}
    table.parameters["metadata_location"] = next(pointers)
    writer.client.create_table(table)
    for pointer in pointers:
        table = get_table(writer.client, writer.db, name)
        table.parameters["previous_metadata_location"] = table.parameters["metadata_location"]
        table.parameters |= {"metadata_location": pointer, "comment": pointer}
        yield partial(writer.client.alter_table, writer.db, name, table)


@contextmanager
def replica_paused(lab: Lab) -> Iterator[None]:
    """It would take the processors that the origin has to itself at a real site."""
    lab.settle(timeout=300)
    lab.zones[1].host.pause()
    try:
        yield
    finally:
        lab.zones[1].host.resume()


def _repeated(series: Series, lab: Lab, _round: int) -> Pair:
    name = new_name()
    with writers(lab) as both, replica_paused(lab):
        contenders = [series(writer, name) for writer in both]
        times = [[seconds_waited(next(each)) * 1000 for each in contenders] for _ in range(REPEATS)]
    require_replicated(lab, name)
    return Pair(*map(median, zip(*times, strict=True)))


def _taking_turns(lab: Lab, _round: int) -> Pair:
    name = new_name()
    with writers(lab) as (first, direct), lab.zones[1].client(user="lab") as second:
        first.new_table(name)
        unshared = alters(direct, name)
        times = []
        for number in range(REPEATS):
            lab.settle()
            client = second if number % 2 else first.client
            table = get_table(client, REPLICATED, name)
            table.parameters["comment"] = str(number)
            turn = seconds_waited(partial(client.alter_table, REPLICATED, name, table))
            lab.settle()
            times.append((turn * 1000, seconds_waited(next(unshared)) * 1000))
    require_replicated(lab, name)
    return Pair(*map(median, zip(*times, strict=True)))


def _add_in_crowd(lab: Lab, db: str, names: list[str]) -> float:
    """Seconds that a client for each of the names takes to add its share of the partitions."""
    start = Barrier(len(names) + 1)

    def add(client: Client, partitions: list[Any]) -> None:
        start.wait()
        for partition in partitions:
            client.add_partition(partition)

    with ExitStack() as stack, ThreadPoolExecutor(len(names)) as pool:
        shares = []
        for number, name in enumerate(names):
            client = stack.enter_context(lab.zones[0].client(direct=db == DIRECT, user="lab"))
            table = get_table(client, db, name)
            days = [f"{number}_{each}" for each in range(CROWD_CALLS // len(names))]
            shares.append(pool.submit(add, client, [objects.partition(table, day) for day in days]))
        start.wait()
        return seconds(lambda: [share.result() for share in shares])


def _new_tables(lab: Lab, clients: int, tables: int) -> list[str]:
    """Each client's, in both databases."""
    names = [new_name() for _ in range(tables)]
    with writers(lab) as both:
        for writer in both:
            for name in names:
                writer.new_table(name, partitioned=True)
    return names * (clients // tables)


def _crowd(clients: int, tables: int, lab: Lab, turn: int) -> Pair:
    names = _new_tables(lab, clients, tables)
    with replica_paused(lab):
        order = [REPLICATED, DIRECT][:: 1 if turn % 2 else -1]
        rates = {db: CROWD_CALLS / _add_in_crowd(lab, db, names) for db in order}
    require_replicated(lab, names[-1])
    return Pair(rates[REPLICATED], rates[DIRECT])


def _applying(clients: int, tables: int, lab: Lab, _round: int) -> Pair:
    names = _new_tables(lab, clients, tables)
    with replica_paused(lab):
        made = _add_in_crowd(lab, REPLICATED, names)
    applied = seconds(partial(lab.settle, timeout=300))
    require_replicated(lab, names[-1])
    return Pair(CROWD_CALLS / applied, CROWD_CALLS / made)


SERIES: dict[str, Series] = {
    "alter_table": alters,
    "add_partition": adds,
    "Iceberg commit": commits,
}
CROWDS = [(8, 1, 0.8), (64, 1, 1.5), (8, 8, 0.7), (64, 64, 0.7)]


def _repeated_rows(prefix: str, target: float, stage: Stage) -> list[Row]:
    return [
        Row(f"{prefix}repeated: {name}", "ms", "direct", target, partial(_repeated, series), stage)
        for name, series in SERIES.items()
    ]


def _rows(prefix: str, stage: Stage) -> list[Row]:
    rows = _repeated_rows(prefix, 1.5, stage)
    rows.append(
        Row(f"{prefix}zones in turn: alter_table", "ms", "direct", 2.2, _taking_turns, stage)
    )
    rate = partial(Row, stage=stage, is_least=True)
    for clients, tables, target in CROWDS:
        load = f"{clients} clients, {'one table' if tables == 1 else 'own tables'}"
        crowd, applying = (partial(each, clients, tables) for each in (_crowd, _applying))
        rows.append(rate(f"{prefix}crowd: {load}", "/s", "direct", target, crowd))
        rows.append(rate(f"{prefix}replica: {load}", "/s", "origin", 1, applying, most_rounds=3))
    return rows


ROWS = _rows("", on_embedded)
POSTGRESQL_ROWS = _rows("Hive 4 ", on_postgresql)
ETCD_ROWS = _repeated_rows("etcd ", 1.8, on_etcd)
