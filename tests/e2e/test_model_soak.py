"""Long runs of the simulation, and bugs planted in a copy of the engine for it to catch."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from lab.files import BUILD, ROOT

pytestmark = [pytest.mark.soak, pytest.mark.timeout(7200)]

SEEDS = 100_000
SIMULATOR = "tests/sim/skep-sim"
CHECKS = "promise|progress|notifications|restore|false alarm|bypass"

# Name: the file in libplugin, its text, and that text with the bug.
BUGS = {
    "a replica deletes shared files": (
        "apply/files.c",
        "return ruleset_is_private(applier->rules, applier->zone, location);",
        "return applier != NULL && location != NULL;",
    ),
    "a change that is found made is not announced": (
        "work/replica/apply.c",
        "(work->is_announced ||",
        "(applier.resumed || work->is_announced ||",
    ),
    "a restored state goes unnoticed": (
        "engine/freshness.c",
        "return saved != NULL && *saved >= generation;",
        "return saved != NULL && generation < G_MAXUINT64;",
    ),
    "a skipped entry goes unnoticed": (
        "zone/entry_points.c",
        "return missed_entries_admit(context, entry);",
        "return context != NULL && entry != NULL;",
    ),
    "an expired claim is not undone": (
        "engine/job_write.c",
        "job->claim_state != CLAIM_EXPIRED ||",
        "job->claim_state != CLAIM_LOST ||",
    ),
    "a call with no answer leaves no doubt": (
        "work/origin/recovery.c",
        "if ((work->has_late_call || metastore->has_late_call) &&",
        "if (FALSE &&",
    ),
    "a write that may land is reported failed": (
        "engine/write_deadlines.c",
        "may_land ? SKEP_UNKNOWN : SKEP_UNAVAILABLE",
        "may_land && FALSE ? SKEP_UNKNOWN : SKEP_UNAVAILABLE",
    ),
    "a restart applies finished changes again": (
        "engine/jobs.c",
        "jobs_saved_stage(engine, claim->position) == STAGE_DONE",
        "FALSE",
    ),
    "a checkpoint passes changes that are not applied": (
        "engine/checkpoint.c",
        " && jobs_done_through(engine, next->position)",
        "",
    ),
    "a write goes ahead though its save failed": (
        "work/origin/write.c",
        "return work_save(base, TRUE) && check_not_abandoned(base)",
        "return (work_save(base, TRUE) || (g_clear_error(&base->error), TRUE)) &&"
        " check_not_abandoned(base)",
    ),
    "an alter from a stale read is stored as it is": (
        "work/origin/write.c",
        "stale_read_judge(work, before->objects)",
        "TRUE",
    ),
    "a table's reading outlasts another zone's change": (
        "engine/jobs.c",
        "if (!job_has_trait(job, JOB_LEAVES_TABLES))",
        "if (FALSE)",
    ),
    "a joined add gets the others' partitions too": (
        "classify/joined_adds.c",
        "return reply_success(request->message, own);",
        "return reply_success(request->message, reply->partitions);",
    ),
    "any exception reads as absence": (
        "metastore/rpc.c",
        "exception->id == absent_id &&",
        "TRUE &&",
    ),
}
FILE_BUGS = {
    "a file whose name is taken does not land": (
        "files/placement.c",
        "wanted[0] != '\\0' && file_has_rows(wanted) &&",
        "FALSE &&",
    ),
    "a rewritten file of the same size goes unnoticed": (
        "files/file_index.c",
        "g_str_equal(stored->version, file->version)",
        "file->version[0] != '\\0'",
    ),
    "two overwrites both survive": (
        "files/conflicts.c",
        "if (is_broken || (index->flags & INDEX_IS_OVERWRITTEN) != 0)",
        "if (is_broken && !is_broken)",
    ),
    "a commit lands before its data": (
        "files/landing.c",
        "        return rank;",
        "        return -rank;",
    ),
    "a metastore is trusted to have moved a folder": (
        "files/left_behind.c",
        "if (left == NULL || !left->is_there)",
        "if (left == NULL || left->is_there || !left->is_there)",
    ),
    "the files of a table that is left out are mirrored": (
        "work/replica/files.c",
        "*fits = is_to_be_made ? table == NULL :",
        "*fits = is_to_be_made ? TRUE :",
    ),
}
BYPASS_BUGS = {
    "a change is stored over a direct write": (
        "change/merge.c",
        "g_autoptr(GBytes) merged = image_merge(local, base, after);",
        "g_autoptr(GBytes) merged = g_bytes_ref(after);",
    ),
    "an event does not explain a partition's removal": (
        "follow/hint.c",
        "(removes && !is_of_constraints ? HINT_MAY_GO : 0)",
        "0",
    ),
}
PLANTED = [pytest.param(bug, [], id=name) for name, bug in BUGS.items()]
PLANTED += [pytest.param(bug, ["--files"], id=name) for name, bug in FILE_BUGS.items()]
PLANTED += [pytest.param(bug, ["--bypass"], id=name) for name, bug in BYPASS_BUGS.items()]


def simulate(build, flags, first, count):
    command = [build / SIMULATOR, *flags, "--first", str(first), "--seeds", str(count)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


KNOWN_FAILURES = pytest.mark.xfail(strict=True, reason="docs/simulation.md lists them")
MODES = [
    pytest.param([], id="metadata"),
    pytest.param(["--files"], id="files"),
    pytest.param(["--bypass"], id="bypass", marks=KNOWN_FAILURES),
]


@pytest.mark.parametrize("flags", MODES)
def test_many_seeds(flags):
    share = 1000
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(partial(simulate, BUILD, flags, count=share), range(1, SEEDS, share)))
    assert [run.stdout + run.stderr for run in runs if run.returncode != 0] == []


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    copy = tmp_path_factory.mktemp("planted") / "skep"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    subprocess.run(["meson", "setup", copy / "build", copy], capture_output=True, check=True)
    return copy


@pytest.mark.parametrize(("bug", "flags"), PLANTED)
def test_a_planted_bug_is_caught(scratch, bug, flags):
    name, sound, faulty = bug
    path = scratch / "libplugin" / name
    source = path.read_text()
    assert source.count(sound) == 1, f"{name} has changed: plant this bug in its new form"
    path.write_text(source.replace(sound, faulty))
    try:
        subprocess.run(["ninja", "--quiet", "-C", scratch / "build", SIMULATOR], check=True)
    finally:
        path.write_text(source)

    run = simulate(scratch / "build", flags, 1, 2000)
    found = re.match(rf"--trace (\d+): ({CHECKS})", run.stdout)
    assert found, run.stdout + run.stderr
    # Without the bug, the same seed must pass.
    assert simulate(BUILD, flags, found[1], 1).returncode == 0
    print(run.stdout.splitlines()[0])
