"""A replicated write beside the same write sent straight to the same metastore."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import median, quantiles
from typing import Any, TypeAlias

from bench.bare import get_table, seconds, seconds_waited
from bench.rows import Pair, Row
from bench.stage import DIRECT, REPLICATED, Stage, on_embedded, on_etcd, on_postgresql
from lab import Client, Lab, LabError, objects, ttypes

POLL_S = 0.0005


@dataclass(frozen=True)
class Writer:
    lab: Lab
    client: Client
    db: str

    def make_directory(self, relative: str) -> None:
        """Beforehand, so that the time is the metastore's and not the file system's."""
        for zone in self.lab.zones:
            (zone.warehouse_path / f"{self.db}.db" / relative).mkdir(parents=True, exist_ok=True)

    def new_table(self, name: str, partitioned: bool = False) -> Any:
        self.make_directory(name)
        self.client.create_table(objects.table(self.db, name, partitioned))
        return get_table(self.client, self.db, name)


# Prepares one write on a table of the given name, and returns the call to be timed.
Preparation: TypeAlias = Callable[[Writer, str], Callable[[], object]]


Timer: TypeAlias = Callable[[Callable[[], object]], float]


def create_table(writer: Writer, name: str) -> Callable[[], object]:
    writer.make_directory(name)
    return partial(writer.client.create_table, objects.table(writer.db, name))


def alter_table(writer: Writer, name: str) -> Callable[[], object]:
    table = writer.new_table(name)
    table.parameters["comment"] = "altered"
    return partial(writer.client.alter_table, writer.db, name, table)


def add_partitions(count: int, writer: Writer, name: str) -> Callable[[], object]:
    table = writer.new_table(name, partitioned=True)
    for day in range(count):
        writer.make_directory(f"{name}/day={day}")
    partitions = [objects.partition(table, str(day)) for day in range(count)]
    return partial(writer.client.add_partitions, partitions)


def rename_table(writer: Writer, name: str) -> Callable[[], object]:
    table = writer.new_table(f"{name}_old")
    table.tableName = name
    return partial(writer.client.alter_table, writer.db, f"{name}_old", table)


def beside_table(
    call: Callable[[Client, str, str], object], writer: Writer, name: str
) -> Callable[[], object]:
    """For a call that may remove its table: the one of the given name stays."""
    writer.new_table(name)
    writer.new_table(f"{name}_other")
    return partial(call, writer.client, writer.db, f"{name}_other")


def drop_table(client: Client, db: str, name: str) -> None:
    client.drop_table(db, name, True)


def update_statistics(client: Client, db: str, name: str) -> None:
    data = ttypes.ColumnStatisticsData(stringStats=ttypes.StringColumnStatsData(9, 5.0, 0, 100))
    columns = [ttypes.ColumnStatisticsObj("column0", "string", data)]
    about = ttypes.ColumnStatisticsDesc(True, db, name)
    client.update_table_column_statistics(ttypes.ColumnStatistics(about, columns))


def grant(client: Client, db: str, name: str) -> None:
    table = ttypes.HiveObjectRef(ttypes.HiveObjectType.TABLE, db, name)
    user = ttypes.PrincipalType.USER
    right = ttypes.PrivilegeGrantInfo("SELECT", 0, "lab", user, False)
    client.grant_privileges(
        ttypes.PrivilegeBag([ttypes.HiveObjectPrivilege(table, "reader", user, right)])
    )


def create_function(client: Client, db: str, name: str) -> None:
    user, java = ttypes.PrincipalType.USER, ttypes.FunctionType.JAVA
    client.create_function(ttypes.Function(name, db, "org.example.F", "lab", user, 0, java, []))


def has_table(client: Client, db: str, name: str) -> bool:
    try:
        get_table(client, db, name)
    except ttypes.NoSuchObjectException:
        return False
    return True


def create_table_and_watch(watcher: Client, writer: Writer, name: str) -> Callable[[], object]:
    create = create_table(writer, name)

    def create_and_watch() -> None:
        create()
        deadline = time.monotonic() + 30
        while not has_table(watcher, writer.db, name):
            if time.monotonic() > deadline:
                raise LabError(f"the other zone never showed {name}")
            time.sleep(POLL_S)

    return create_and_watch


@contextmanager
def writers(lab: Lab) -> Iterator[tuple[Writer, Writer]]:
    zone = lab.zones[0]
    with zone.client(user="lab") as proxied, zone.client(direct=True, user="lab") as direct:
        for client in proxied, direct:
            # A connection's first call sets up the metastore's thread.
            client.get_database(DIRECT)
        yield Writer(lab, proxied, REPLICATED), Writer(lab, direct, DIRECT)


def time_ms(
    writer: Writer, prepare: Preparation, name: str, timer: Timer = seconds_waited
) -> float:
    call = prepare(writer, name)
    # Otherwise the other zone's work would slow the next direct write, and flatter the ratio.
    writer.lab.settle(timeout=300)
    return timer(call) * 1000


def require_replicated(lab: Lab, name: str) -> None:
    """A write that went nowhere would be quick, too."""
    lab.settle(timeout=300)
    found = []
    for zone in lab.zones:
        with zone.client(direct=True) as client:
            comment = get_table(client, REPLICATED, name).parameters.get("comment")
            found.append((comment, client.get_partition_names(REPLICATED, name, -1)))
    if found[0] != found[1]:
        raise LabError(f"{REPLICATED}.{name} differs between the zones")


def _times(
    lab: Lab, replicated: Preparation, direct: Preparation, calls: int, turn: int, timer: Timer
) -> tuple[list[float], list[float]]:
    names = [f"t{time.monotonic_ns()}_{call}" for call in range(calls)]
    skep_ms: list[float] = []
    direct_ms: list[float] = []
    with writers(lab) as (proxy_writer, direct_writer):
        contenders = [(proxy_writer, replicated, skep_ms), (direct_writer, direct, direct_ms)]
        for number, name in enumerate(names, start=turn):
            for writer, prepare, times in contenders[:: 1 if number % 2 else -1]:
                times.append(time_ms(writer, prepare, name, timer))
    require_replicated(lab, names[-1])
    return skep_ms, direct_ms


def _latency(prepare: Preparation, calls: int, lab: Lab, turn: int) -> Pair:
    return Pair(*map(median, _times(lab, prepare, prepare, calls, turn, seconds_waited)))


def percentile_99(times: list[float]) -> float:
    return quantiles(times, n=100, method="inclusive")[98]


def _time_to_other_zone(lab: Lab, round_number: int) -> Pair:
    with lab.zones[1].client() as watcher:
        watcher.get_database(REPLICATED)
        watched = partial(create_table_and_watch, watcher)
        shown_ms, direct_ms = _times(lab, watched, create_table, 100, round_number, seconds)
    return Pair(percentile_99(shown_ms), median(direct_ms))


def _row(
    name: str, target: float | None, stage: Stage, prepare: Preparation, calls: int = 36
) -> Row:
    return Row(name, "ms", "direct", target, partial(_latency, prepare, calls), stage)


SMALL_WRITES: dict[str, Preparation] = {
    "create_table": create_table,
    "alter_table": alter_table,
    "add 1 partition": partial(add_partitions, 1),
}
OTHER_WRITES: dict[str, Preparation] = {"rename_table": rename_table} | {
    call.__name__: partial(beside_table, call)
    for call in (drop_table, update_statistics, grant, create_function)
}
ROWS = [
    # A stage of its own gives it a lab of its own, as it leaves 72,000 partitions behind.
    _row(
        "write: add 1,000 partitions", 1.3, partial(on_embedded), partial(add_partitions, 1000), 6
    ),
    *(_row(f"write: {name}", 2, on_embedded, prepare) for name, prepare in SMALL_WRITES.items()),
    *(_row(f"write: {name}", None, on_embedded, each, 20) for name, each in OTHER_WRITES.items()),
    Row("lag: until zone 2 has a table, 99th pct", "ms", "direct", 5, _time_to_other_zone),
]
POSTGRESQL_ROWS = [
    _row(f"Hive 4 write: {name}", 2, on_postgresql, prepare)
    for name, prepare in SMALL_WRITES.items()
]
ETCD_ROWS = [
    _row(f"etcd write: {name}", 2.5, on_etcd, prepare) for name, prepare in SMALL_WRITES.items()
]
