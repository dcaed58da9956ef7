"""Adds partitions from many clients at once, in every form that Skep may join."""

import copy
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import Any

from lab import Lab, Zone, ttypes
from support import hive

CLIENTS, ROUNDS = 12, 6


def _errs(number: int, turn: int) -> bool:
    return turn == ROUNDS - 1 and number % 3 != 1


def _add(client: Any, table: Any, number: int, turn: int) -> Any:
    """One client's call. Some name a partition that is there already, or a bad one."""
    own = [hive.partition(table, f"{number}-{turn}-{each}") for each in range(2)]
    if _errs(number, turn):
        own[0].values = ["there"] if number % 4 else ["too", "many"]
    names = table.dbName, table.tableName
    calls = [
        lambda: client.add_partition(own[0]),
        lambda: client.add_partition_with_environment_context(own[0], None),
        lambda: client.add_partitions(own),
        lambda: client.add_partitions_req(ttypes.AddPartitionsRequest(*names, own, False, True)),
        lambda: client.add_partitions_req(ttypes.AddPartitionsRequest(*names, own, False, False)),
        lambda: client.add_partitions_req(ttypes.AddPartitionsRequest(*names, own, True, True)),
    ]
    try:
        return _comparable(calls[number % len(calls)](), table)
    except (ttypes.AlreadyExistsException, ttypes.MetaException) as error:
        return type(error)


def _comparable(reply: Any, table: Any) -> Any:
    """Without times, and the table's name."""
    if isinstance(reply, ttypes.AddPartitionsResult):
        return reply.partitions and sorted(_comparable(each, table) for each in reply.partitions)
    if not isinstance(reply, ttypes.Partition):
        return reply
    partition = copy.deepcopy(reply)
    partition.createTime = bool(partition.createTime)
    partition.parameters = sorted(partition.parameters)
    partition.sd.location = partition.sd.location.rpartition("/")[2]
    return repr(partition).replace(table.tableName, "")


def _run_crowd(zone: Zone, table: Any, direct: bool) -> list[Any]:
    start = Barrier(CLIENTS)

    def run(number: int) -> list[Any]:
        with zone.client(direct=direct, user="lab") as client:
            client.get_database(table.dbName)
            start.wait()
            return [_add(client, table, number, turn) for turn in range(ROUNDS)]

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [reply for replies in pool.map(run, range(CLIENTS)) for reply in replies]


def _create(client: Any, db: str, name: str) -> Any:
    table = hive.table(db, name, ["p"])
    client.create_table(table)
    client.add_partition(hive.partition(table, "there"))
    return table


def _stored(zone: Zone, table: Any) -> list[Any]:
    with zone.client(direct=True) as client:
        return client.get_partition_names(table.dbName, table.tableName, -1)


def assert_joined_adds_are_as_direct(lab: Lab, zone: Zone, db: str) -> None:
    with zone.client(user="lab") as client, zone.client(direct=True, user="lab") as direct:
        joined, single = _create(client, db, "crowd_joined"), _create(direct, db, "crowd_single")
        replies = _run_crowd(zone, joined, direct=False), _run_crowd(zone, single, direct=True)
        for got, expected in zip(*replies, strict=True):
            assert str(got).split() == str(expected).split()
        lab.settle()
        for each in lab.zones:
            assert _stored(each, joined) == _stored(zone, single)
        direct.drop_table(db, single.tableName, True)
    calls = CLIENTS * ROUNDS - sum(map(_errs, range(CLIENTS), [ROUNDS - 1] * CLIENTS))
    assert zone.host.log.read_text().count(f" of table {db}.crowd_joined,") < calls - CLIENTS
