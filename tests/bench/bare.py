"""A plain Thrift client that loads and reads catalogs, to compare transfers and checks with."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lab import Client, objects, ttypes

BATCH = 300


@dataclass(frozen=True)
class Shape:
    tables: int
    partitions: int

    def __str__(self) -> str:
        return f"{self.partitions:,} partitions" if self.partitions else f"{self.tables:,} tables"

    @property
    def database(self) -> str:
        return f"moved_{self.tables}_{self.partitions}"


def batches(items: list[Any]) -> Iterator[list[Any]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_waited(work: Callable[[], object]) -> float:
    """Without this process's own time: a client in C would encode and decode at little cost."""
    start = time.process_time()
    return seconds(work) - (time.process_time() - start)


def get_table(client: Client, db: str, name: str) -> Any:
    """By the call that every version of Hive has."""
    return client.get_table_req(ttypes.GetTableRequest(db, name)).table


def load_bare(client: Client, db: str, shape: Shape) -> None:
    client.create_database(objects.database(db))
    for number in range(shape.tables):
        table = objects.table(db, f"t{number}", shape.partitions > 0)
        client.create_table(table)
        for days in batches(list(range(shape.partitions))):
            client.add_partitions([objects.partition(table, str(day)) for day in days])


def read_table(client: Client, db: str, name: str) -> Iterator[Any]:
    """Yields the table and its partitions, and reads all else that a full check compares."""
    table = client.get_table(db, name)
    yield table
    columns = [column.name for column in table.sd.cols]
    client.get_indexes(db, name, -1)
    client.get_primary_keys(ttypes.PrimaryKeysRequest(db, name))
    client.get_foreign_keys(ttypes.ForeignKeysRequest(None, None, db, name))
    client.get_table_statistics_req(ttypes.TableStatsRequest(db, name, columns))
    grants = ttypes.HiveObjectRef(ttypes.HiveObjectType.TABLE, db, name)
    client.list_privileges(None, None, grants)
    names = client.get_partition_names(db, name, -1) if table.partitionKeys else []
    for batch in batches(names):
        yield from client.get_partitions_by_names(db, name, batch)
        client.get_partitions_statistics_req(
            ttypes.PartitionsStatsRequest(db, name, columns, batch)
        )


def read_bare(client: Client, db: str) -> Iterator[Any]:
    for name in client.get_all_tables(db):
        yield from read_table(client, db, name)
