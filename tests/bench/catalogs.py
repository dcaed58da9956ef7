"""A transfer and a full check, beside a plain client that loads and reads the same catalog."""

import time
from functools import cache, partial

from bench.bare import Shape, load_bare, read_bare, seconds, seconds_waited
from bench.memory import peak_mb
from bench.rows import Pair, Row
from lab import Lab, LabError

MEMORY_LIMIT_MB = 100


def _read_both(lab: Lab, db: str) -> None:
    for zone in lab.zones:
        with zone.client(direct=True) as client:
            for _ in read_bare(client, db):
                pass


def run_task(lab: Lab, path: str) -> None:
    api = lab.zones[0].api
    task = api.call("POST", path)
    while task["state"] == "running":
        time.sleep(0.02 + task["elapsedMs"] / 200_000)
        task = api.call("GET", f"/tasks/{task['taskIdentity']}")
    if not task["consistent"]:
        raise LabError(f"the zones are not equal: {task}")


@cache
def _transfer(shape: Shape, lab: Lab) -> Pair:
    """Once for all rounds, as it takes minutes. The bare load makes what is then transferred."""
    db = shape.database
    with lab.zones[0].client(direct=True) as client:
        baseline = seconds_waited(partial(load_bare, client, db, shape))
    rule = lab.add_hive_rule(db)["ruleIdentity"]
    return Pair(seconds(partial(run_task, lab, f"/transfer/{rule}")), baseline)


def _transfer_time(shape: Shape, lab: Lab, _round: int) -> Pair:
    return _transfer(shape, lab)


def _check_time(shape: Shape, lab: Lab, _round: int) -> Pair:
    _transfer(shape, lab)
    check = f"/consistencyCheck?dbName={shape.database}&simpleCheck=false"
    taken = seconds(partial(run_task, lab, check))
    return Pair(taken, seconds_waited(partial(_read_both, lab, shape.database)))


def _memory(shape: Shape, lab: Lab, _round: int) -> Pair:
    """The larger peak of the two hosts, which have transferred and checked by now."""
    _transfer(shape, lab)
    return Pair(max(peak_mb(zone.host) for zone in lab.zones), MEMORY_LIMIT_MB)


TABLES, PARTITIONS = Shape(2_000, 0), Shape(1, 100_000)
_row = partial(Row, unit="s", baseline="plain client", target=1.3, most_rounds=1)
ROWS = [
    _row(f"transfer: {TABLES}", measure=partial(_transfer_time, TABLES), target=2.5),
    _row(f"check: {TABLES}", measure=partial(_check_time, TABLES), most_rounds=3),
    _row(f"transfer: {PARTITIONS}", measure=partial(_transfer_time, PARTITIONS)),
    _row(f"check: {PARTITIONS}", measure=partial(_check_time, PARTITIONS)),
    Row(
        f"host's memory: {PARTITIONS}",
        "MB",
        "limit",
        1,
        partial(_memory, PARTITIONS),
        most_rounds=1,
    ),
]
