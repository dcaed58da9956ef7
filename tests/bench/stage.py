"""The labs that rows run in."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import TypeAlias

from bench.bare import get_table, read_table
from lab import Lab, Zone, ZoneSpec, objects, postgres, standalone

# Two databases in zone 1: one under a rule, and one that is written without Skep.
REPLICATED = "replicated"
DIRECT = "direct"
READ_TABLE = "small"
# The folder, in the lab's, that the zones share.
SHARED = "shared"
WARM_UP, WARM_UP_S = "warm_up", 75


Stage: TypeAlias = Callable[[Path], AbstractContextManager[Lab]]

ZONES = [ZoneSpec(long_running=True)] * 2


def furnish(lab: Lab) -> Lab:
    lab.add_hive_rule(REPLICATED)
    lab.zones[0].api.add_path_rule({zone.name: f"file:{lab.folder / SHARED}" for zone in lab.zones})
    with lab.zones[0].client() as client:
        client.create_database(objects.database(DIRECT))
        client.create_database(objects.database(REPLICATED))
        client.create_table(objects.table(REPLICATED, READ_TABLE))
    lab.settle()
    return lab


def _exercise(zone: Zone, deadline: float) -> None:
    with zone.client(direct=True, user="lab") as client:
        client.create_database(objects.database(WARM_UP))
        for number in takewhile(lambda _: time.monotonic() < deadline, count()):
            table = objects.table(WARM_UP, f"t{number}", partitioned=True)
            client.create_table(table)
            client.alter_table(
                WARM_UP, table.tableName, get_table(client, WARM_UP, table.tableName)
            )
            client.add_partitions([objects.partition(table, "first")])
            client.get_partition(WARM_UP, table.tableName, ["first"])
            if number % 20 == 0:
                client.add_partitions([objects.partition(table, str(day)) for day in range(100)])
            if number % 3 == 0 and zone.hive == "2.3":  # Later ones have no indexes to read.
                list(read_table(client, WARM_UP, table.tableName))


def warm_up(lab: Lab) -> Lab:
    """A new JVM keeps a processor busy compiling, and whichever contender came first would pay."""
    deadline = time.monotonic() + WARM_UP_S
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_exercise, deadline=deadline), lab.zones))
    return lab


@contextmanager
def without_zones(folder: Path) -> Iterator[Lab]:
    yield Lab(folder, ())


@contextmanager
def on_embedded(folder: Path) -> Iterator[Lab]:
    with Lab.up(folder, ZONES) as lab:
        yield warm_up(furnish(lab))


@contextmanager
def on_etcd(folder: Path) -> Iterator[Lab]:
    with Lab.up(folder, ZONES, order="etcd") as lab:
        yield warm_up(furnish(lab))


@contextmanager
def on_postgresql(folder: Path) -> Iterator[Lab]:
    schema = standalone.HIVE_40.schema_script("postgres")
    with ExitStack() as stack:
        databases = [stack.enter_context(postgres.database(schema)) for _ in ZONES]
        specs = [ZoneSpec("4.0", metastore_settings=each, long_running=True) for each in databases]
        yield warm_up(furnish(stack.enter_context(Lab.up(folder, specs))))


@contextmanager
def mirrored(folder: Path) -> Iterator[Lab]:
    with Lab.up(folder, ZONES, files="mirror") as lab:
        yield warm_up(furnish(lab))
