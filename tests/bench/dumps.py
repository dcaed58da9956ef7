"""A dump and load beside a bare read and load, and a file copy beside bare rclone."""

import os
import shutil
import subprocess
import time
from functools import cache, partial
from typing import Any

from bench.bare import Shape, load_bare, read_bare, seconds, seconds_waited
from bench.rows import Pair, Row
from lab import Lab, LabError, Zone

SHAPE = Shape(1, 100_000)
FILES = "files"
BARE_COPY = ["rclone", "copy", "--config=", "--buffer-size=0"]  # As Skep tunes it.
TABLES, FILES_EACH, FILE_BYTES = 4, 32, 8 << 20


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


def _dump_and_load(lab: Lab, number: int) -> Pair:
    db = f"dumped_{number}"
    with lab.zones[0].client(direct=True) as source, lab.zones[1].client(direct=True) as target:
        baseline = seconds_waited(partial(load_bare, source, db, SHAPE))
        baseline += seconds_waited(lambda: sum(1 for _ in read_bare(source, db)))
        taken = sum(seconds(partial(run_side, lab, side, db)) for side in ("dump", "load"))
        if len(target.get_partition_names(db, "t0", -1)) != SHAPE.partitions:
            raise LabError("the load left partitions out")
    return Pair(taken, baseline)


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


ROWS = [
    Row("file copy: 1 GiB in 4 tables", "s", "rclone", 1.2, _copy),
    Row(f"dump and load: {SHAPE}", "s", "plain client", 1.5, _dump_and_load, most_rounds=1),
]
