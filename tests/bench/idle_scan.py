"""A scan of files that finds nothing, beside one recursive listing."""

import os
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median

from bench.bare import seconds
from bench.memory import peak_mb
from bench.rows import Pair, Row
from lab import Lab, LabError, Zone, objects, wait_until

FEW, MANY, FILES_EACH, SCANS = 10, 10_000, 10, 5
MEMORY_LIMIT_MB, PATIENCE_S = 150, 1800
TRACE = ["strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--trace=execve,execveat"]


@contextmanager
def _stage(folder: Path) -> Iterator[Lab]:
    """Zone 2's host is traced, so zone 1's is the one that is timed."""
    with Lab.up(folder, files="mirror", metastores_only=True) as lab:
        with lab.zones[1].host.wrapped([*TRACE, "--successful-only", "--output=trace"]):
            lab.start_skep()
        yield lab


def _scan_at_length(zone: Zone) -> None:
    """One that publishes may outlast a request."""
    path = f"/files/scans/{zone.api.call('POST', '/files/scans')['scan']}"
    wait_until(lambda: zone.api.call("GET", path)["state"] != "running", "a scan", PATIENCE_S)


def _scan_idly(zone: Zone, tables: int) -> None:
    scan = zone.api.call("POST", "/files/scans?wait=true")
    found = [scan[name] for name in ("state", "folders", "published", "deferred")]
    if found != ["done", tables, 0, 0]:
        raise LabError(f"that was no idle scan of {tables} tables: {scan}")


def _seed(db: str, count: int, zone: Zone) -> None:
    with zone.client(direct=True) as client:
        client.create_database(objects.database(db))
        for number in range(count):
            client.create_table(objects.table(db, f"t{number}"))
            for file in range(FILES_EACH):
                (zone.warehouse_path / f"{db}.db/t{number}/part-{file}").write_text("row\n")


def _add_tables(lab: Lab, db: str, count: int) -> None:
    """Straight to both metastores, which is quickest. The first scan then agrees on the files."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_seed, db, count), lab.zones))
    lab.add_hive_rule(db)
    for zone in lab.zones:
        _scan_at_length(zone)
    lab.wait_at_rest(PATIENCE_S)
    for zone in lab.zones:
        _scan_at_length(zone)
    os.sync()


def _count_processes(zone: Zone, tables: int) -> int:
    """The host, and those that it starts."""
    trace = zone.host.folder / "trace"
    before = trace.read_text().count("execve")
    if before == 0:
        raise LabError("strace has not seen the host start")
    _scan_idly(zone, tables)
    return 1 + trace.read_text().count("execve") - before


@cache
def _furnish(lab: Lab) -> int:
    """Returns the processes that a scan took while there were few tables."""
    _add_tables(lab, "few", FEW)
    processes = _count_processes(lab.zones[1], FEW)
    _add_tables(lab, "many", MANY - FEW)
    return processes


def _time(lab: Lab, _round: int) -> Pair:
    _furnish(lab)
    zone = lab.zones[0]
    find = ["find", zone.warehouse_path, "-printf", r"%P %s %T@\n"]
    turns: list[Callable[[], object]] = [
        partial(_scan_idly, zone, MANY),
        partial(subprocess.run, find, stdout=subprocess.DEVNULL, check=True),
    ]
    taken = [[seconds(turn) * 1000 for turn in turns] for _ in range(SCANS)]
    return Pair(*map(median, zip(*taken, strict=True)))


def _processes(lab: Lab, _round: int) -> Pair:
    with_few = _furnish(lab)
    return Pair(_count_processes(lab.zones[1], MANY), with_few)


def _memory(lab: Lab, _round: int) -> Pair:
    _furnish(lab)
    return Pair(max(peak_mb(zone.host) for zone in lab.zones), MEMORY_LIMIT_MB)


ROWS = [
    Row(f"idle scan: {MANY:,} tables", "ms", "find", 1.3, _time, _stage),
    Row("idle scan: processes", "proc.", f"{FEW} tables", 1, _processes, _stage, most_rounds=1),
    Row("idle scan: host's memory", "MB", "limit", 1, _memory, _stage, most_rounds=1),
]
