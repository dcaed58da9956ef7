"""Random drift: the check finds exactly that, and a repair leaves exactly what its flags say."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support import drift, hive, oracle, tasks

FLAG_FOR = {"missing": "addMissing", "extra": "removeExtra", "different": "updateDifferent"}
FLAG_SETS = list(itertools.product([False, True], repeat=3))


@contextmanager
def writing(lab, db):
    """Both zones add, alter and drop partitions of `busy`. Gives those that must then exist."""
    kept = set()
    stop = threading.Event()

    def write(zone):
        with zone.client() as client:
            table = client.get_table(db, "busy")
            for number in itertools.count():
                value = f"{zone.name}_{number}"
                partition = client.add_partition(hive.partition(table, value))
                partition.parameters["altered"] = "yes"
                client.alter_partition(db, "busy", partition)
                if number % 2:
                    client.drop_partition(db, "busy", [value], True)
                else:
                    kept.add(f"busy.{value}")
                if stop.wait(0.2):
                    return

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, zone) for zone in lab.zones]
        try:
            yield kept
        finally:
            stop.set()
        for writer in writers:
            writer.result()


def quiet(catalog):
    """Without the busy table, and the flag that Hive itself sets when it stores statistics."""
    for key, value in catalog.items():
        if key[0] in ("table", "partition"):
            value["parameters"].pop("COLUMN_STATS_ACCURATE", None)
    return {key: value for key, value in catalog.items() if "busy" not in key}


def expected_after(truth, other, flags):
    kept = {k: v for k, v in other.items() if k in truth or not flags["removeExtra"]}
    wanted = {
        k: v for k, v in truth.items() if flags["updateDifferent" if k in other else "addMissing"]
    }
    return kept | wanted


def run_case(lab, one, db, seed, flag_values, cases):
    chance = random.Random(seed)
    flags = dict(zip(FLAG_FOR.values(), flag_values, strict=True))
    truth, other = chance.sample(lab.zones, 2)
    hive.create(one, db, "busy", keys=["p"])
    lab.settle()
    planted = []
    with truth.client(direct=True) as first, other.client(direct=True) as second:
        for number, (kind, state) in enumerate(cases(chance)):
            planted += drift.plant((first, second), db, f"o{number}", kind, state)
    before = [quiet(oracle.read(zone, db)) for zone in (truth, other)]
    options = {"truthZone": truth.name, "simpleCheck": chance.random() < 0.5, **flags}
    due = sorted(each for each in planted if flags[FLAG_FOR[each[0]]])

    with writing(lab, db) as kept:
        found = tasks.check(chance.choice(lab.zones), db, truthZone=truth.name)
        plan = tasks.repair(chance.choice(lab.zones), db, dryRun=True, **options)
        repaired = tasks.repair(chance.choice(lab.zones), db, **options)
        left = tasks.check(chance.choice(lab.zones), db, truthZone=truth.name)

    assert drift.reported(found["diffs"]) == sorted(planted)
    assert found["consistent"] == (not planted)
    assert drift.reported(plan["diffs"]) == due
    assert repaired["state"] == "done", repaired["error"]
    assert drift.reported(left["diffs"]) == sorted(set(planted) - set(due))
    lab.settle()
    after = [oracle.read(zone, db) for zone in (truth, other)]
    oracle.assert_same(quiet(after[0]), before[0])
    oracle.assert_same(quiet(after[1]), expected_after(*before, flags))
    for zone, catalog in zip((truth, other), after, strict=True):
        assert {name for name in catalog.names("partition", db) if "busy" in name} == kept
        assert oracle.marks(zone, "diverged", db) == []


def some_cases(chance):
    return [(chance.choice(drift.KINDS), state) for state in [*FLAG_FOR, "equal"]]


def all_cases(chance):
    cases = list(itertools.product(drift.KINDS, FLAG_FOR))
    return chance.sample(cases, len(cases))


def test_every_kind_of_drift(lab, one, db):
    run_case(lab, one, db, 0, (True, True, True), all_cases)


@pytest.mark.parametrize("flags", [flags for flags in FLAG_SETS if sum(flags) == 1], ids=str)
def test_each_flag_alone(lab, one, db, flags):
    run_case(lab, one, db, FLAG_SETS.index(flags), flags, some_cases)


@pytest.mark.soak
@pytest.mark.parametrize("flags", FLAG_SETS, ids=str)
def test_every_kind_with_each_set_of_flags(lab, one, db, flags):
    run_case(lab, one, db, 100 + FLAG_SETS.index(flags), flags, all_cases)
