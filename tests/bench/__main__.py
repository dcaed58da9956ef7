"""./dev bench"""

import argparse
import os
import tempfile
import traceback
from itertools import groupby
from pathlib import Path

from bench import (
    bypass,
    catalogs,
    crowds,
    distance,
    dumps,
    failover,
    file_transfers,
    hive_repl,
    idle_scan,
    memory,
    mirroring,
    notifications,
    reads,
    recovery,
    report,
    throughput,
    writes,
)
from bench.rows import HEADING, Row, describe, misses
from lab import Lab, LabError, program
from lab.files import BUILD

# Neighbours that have one stage share its lab.
ROWS = [*reads.ROWS, *throughput.ROWS, *memory.ROWS]
ROWS += [
    *writes.ROWS,
    *crowds.ROWS,
    *notifications.ROWS,
    *dumps.ROWS,
    *hive_repl.ROWS,
    *catalogs.ROWS,
]
ROWS += [*mirroring.STREAM_ROWS, *file_transfers.ROWS, *mirroring.COMMIT_ROWS, *idle_scan.ROWS]
ROWS += bypass.ROWS
ROWS += [*writes.POSTGRESQL_ROWS, *crowds.POSTGRESQL_ROWS]
ROWS += [*writes.ETCD_ROWS, *crowds.ETCD_ROWS, *recovery.ROWS, *failover.ROWS, *distance.ROWS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measure Skep against its targets. A miss exits with 1."
    )
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument(
        "--write", action="store_true", help="put the figures into docs/performance.md and its plot"
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def choose(words: list[str]) -> list[Row]:
    for word in words:
        if not any(word in row.name for row in ROWS):
            raise LabError(
                "\n  ".join([f"no row has '{word}' in its name:", *(r.name for r in ROWS)])
            )
    return [row for row in ROWS if not words or any(word in row.name for word in words)]


def meets_target(row: Row, lab: Lab, arguments: argparse.Namespace) -> bool:
    counted = min(arguments.rounds, row.most_rounds or arguments.rounds)
    try:
        if row.most_rounds is None:
            row.measure(lab, 0)
        pairs = [row.measure(lab, number) for number in range(1, counted + 1)]
    except Exception:  # One row that cannot be measured must not cost the other rows.
        print(f"{row.name}: FAILED\n{traceback.format_exc()}", flush=True)
        return False
    print(describe(row, pairs), flush=True)
    if arguments.write:
        report.record(row, pairs, ROWS)
    return not misses(row, pairs)


def main() -> int:
    arguments = parse_arguments()
    rows = choose(arguments.words)
    if arguments.write and arguments.words and not report.is_of_this_hardware():
        raise LabError("the table was measured on other hardware; write all of its rows, or none")
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.1f} before the run.")
    print(f"Medians of at most {arguments.rounds} rounds.\n\n{HEADING}", flush=True)
    missed = []
    for stage, its_rows in groupby(rows, lambda row: row.stage):
        # Not in /tmp, which may be in memory, where a synced write costs nothing.
        with (
            tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder,
            stage(Path(folder)) as lab,
        ):
            missed += [row.name for row in its_rows if not meets_target(row, lab, arguments)]
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nNo target was missed.")
    return 1 if missed else 0


program.run("bench", main)
