"""A dump and load beside a bare read and load; an increment; and a copy beside bare rclone."""

import os
import shutil
import subprocess
import time
from functools import cache, partial
from typing import Any

from bench.bare import Shape, load_bare, read_bare, seconds, seconds_waited
from bench.catalogs import MEMORY_LIMIT_MB
from bench.memory import peak_mb
from bench.rows import Pair, Row
from lab import Lab, LabError, Zone, objects

CHANGES = 10
PROXIED = "&metadataOnly=true&proxied=true"
FILES = "files"
BARE_COPY = ["rclone", "copy", "--config=", "--buffer-size=0"]  # As Skep tunes it.
TABLES, FILES_EACH, FILE_BYTES = 4, 32, 8 << 20


def _database(shape: Shape, number: int = 1) -> str:
    return f"dumped_{shape.partitions}_{number}"


def _run(zone: Zone, path: str) -> Any:
    run = zone.api.call("POST", path)
    while run["state"] == "running":
        time.sleep(max(0.002, run["elapsedMs"] / 100_000))
        run = zone.api.call("GET", f"/runs/{run['runIdentity']}")
    if run["state"] != "done":
        raise LabError(f"{path} failed: {run['error']}")
    return run


def run_side(lab: Lab, side: str, db: str, more: str = "&metadataOnly=true") -> Any:
    query = f"dbName={db}&staging={lab.folder}/staging{more}"
    return _run(lab.zones[side == "load"], f"/{side}?{query}")


@cache
def _bootstrap(shape: Shape, lab: Lab, number: int) -> tuple[Pair, Pair]:
    """Its time and the hosts' peak. Each round has a database of its own."""
    db = _database(shape, number)
    with lab.zones[0].client(direct=True) as source, lab.zones[1].client(direct=True) as target:
        baseline = seconds_waited(partial(load_bare, source, db, shape))
        baseline += seconds_waited(lambda: sum(1 for _ in read_bare(source, db)))
        taken = sum(seconds(partial(run_side, lab, side, db)) for side in ("dump", "load"))
        if len(target.get_partition_names(db, "t0", -1)) != shape.partitions:
            raise LabError("the load left partitions out")
    peak = max(peak_mb(zone.host.pid) for zone in lab.zones)
    return Pair(taken, baseline), Pair(peak, MEMORY_LIMIT_MB)


def _bootstrap_figure(which: int, shape: Shape, lab: Lab, number: int) -> Pair:
    return _bootstrap(shape, lab, number)[which]


@cache
def _compared(shape: Shape, lab: Lab) -> float:
    """The time of an increment that reads everything. The next has the journal's mark."""
    _bootstrap(shape, lab, 1)
    db = _database(shape)
    lab.add_hive_rule(db, zones=[lab.zones[0].name])
    return seconds(partial(run_side, lab, "dump", db, PROXIED))


def _increment(shape: Shape, lab: Lab, number: int) -> Pair:
    compared = _compared(shape, lab)
    db = _database(shape)
    with lab.zones[0].client() as client:
        table = client.get_table(db, "t0")
        client.add_partitions([objects.partition(table, f"{number}-{i}") for i in range(CHANGES)])
    run = run_side(lab, "dump", db, PROXIED)
    if run["dump"]["counts"]["partitions"] != CHANGES:
        raise LabError(f"the increment is wrong: {run}")
    return Pair(run["elapsedMs"], compared * 1000)


@cache
def _furnish_files(lab: Lab) -> None:
    source, target = lab.zones
    with source.client(direct=True) as client:
        load_bare(client, FILES, Shape(TABLES, 0))
    for table in (source.warehouse_path / f"{FILES}.db").iterdir():
        for number in range(FILES_EACH):
            (table / f"part-{number}").write_bytes(os.urandom(FILE_BYTES))
    policy = {"name": FILES, "dbName": FILES, "source": f"thrift://{source.metastore_address}"}
    target.api.call("POST", "/policies", policy)


def _copy(lab: Lab, number: int) -> Pair:
    _furnish_files(lab)
    here, there = (zone.warehouse_path / f"{FILES}.db" for zone in lab.zones)
    turns = {
        # Requests from Python, again and again, would take processor time from the copy.
        "skep": partial(_run, lab.zones[1], f"/policies/{FILES}/run?wait=true"),
        "bare": partial(subprocess.run, [*BARE_COPY, here, there], check=True),
    }
    taken = {}
    for name in sorted(turns, reverse=number % 2 == 0):
        shutil.rmtree(there, ignore_errors=True)
        os.sync()
        taken[name] = seconds(turns[name])
        if sum(1 for _ in there.glob("*/part-*")) != TABLES * FILES_EACH:
            raise LabError(f"{name} left files out")
    return Pair(taken["skep"], taken["bare"])


def _rows_of_size(shape: Shape, rounds: int) -> list[Row]:
    taken, peak = (partial(_bootstrap_figure, which, shape) for which in (0, 1))
    return [
        Row(f"dump and load: {shape}", "s", "read, load", 1.5, taken, most_rounds=rounds),
        Row(f"dump and load's peak: {shape}", "MB", "limit", 1, peak, most_rounds=rounds),
        Row(f"dump's increment: {shape}", "ms", "full reading", 0.1, partial(_increment, shape)),
    ]


ROWS = [
    Row("file copy: 1 GiB in 4 tables", "s", "bare rclone", 1.2, _copy),
    *_rows_of_size(Shape(1, 10_000), rounds=3),
    *_rows_of_size(Shape(1, 100_000), rounds=1),
]
