"""Many clients at once get what each would get directly, and one slow call holds up nobody else."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import objects, ttypes
from support import hive
from support.crowds import assert_joined_adds_are_as_direct


def test_joined_adds_are_answered_and_stored_as_direct_ones(lab, one, db):
    assert_joined_adds_are_as_direct(lab, lab.zones[0], db)


def test_a_lease_gives_way_to_another_zone_at_once(lab, one, two, db):
    hive.create(one, db, "t")
    for number in range(5):
        hive.set_parameters(one, db, "t", one=str(number))
    lab.settle()
    hive.set_parameters(two, db, "t", two="last")
    lab.settle()
    for client in one, two:
        assert {"one": "4", "two": "last"}.items() <= client.get_table(db, "t").parameters.items()


def test_a_failed_alter_publishes_no_drop_that_bypassed_the_proxy(lab, one, two, db):
    table = hive.create(one, db, "t")
    with lab.zones[0].client(direct=True) as direct:
        for _ in range(3):
            one.alter_table(db, "t", table)
        hive.rename(direct, db, "t", "moved")
        with pytest.raises(ttypes.InvalidOperationException):
            one.alter_table(db, "t", table)
        hive.rename(direct, db, "moved", "t")
    lab.settle()
    assert two.get_all_tables(db) == ["t"]


def test_text_that_a_reply_cannot_vouch_for_is_read_back(lab, one, two, db):
    table = hive.create(one, db, "t", keys=["p"])
    for number in range(8):
        partition = hive.partition(table, f"día {number}" if number == 5 else str(number))
        partition.parameters = {"note": "" if number == 6 else f"n{number}"}
        partition.sd.cols = hive.fields({"ID" if number == 7 else "id": "bigint"})
        one.add_partition(partition)
    lab.settle()
    hive.relocate(one, db, "t", table.sd.location)
    changed = one.get_partitions(db, "t", -1)
    for partition in changed:
        partition.parameters["more"] = "1"
    one.alter_partitions(db, "t", changed)
    lab.settle()
    here, there = (
        [
            (each.values, each.sd.cols, each.parameters["note"], each.parameters["more"])
            for each in got
        ]
        for got in (one.get_partitions(db, "t", -1), two.get_partitions(db, "t", -1))
    )
    assert here == there and len(here) == 8


@pytest.mark.soak
def test_no_job_of_a_crowd_times_out(lab, one, two, db):
    table = hive.create(one, db, "t", keys=["p"])

    def add(job):
        with lab.zones[job % 2].client(user=f"user{job}", timeout=600) as client:
            return client.add_partitions([hive.partition(table, f"{job}-{n}") for n in range(200)])

    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(add, range(200))) == [200] * 200
    lab.settle(timeout=300)
    assert len(two.get_partition_names(db, "t", -1)) == 200 * 200


@pytest.mark.soak
def test_a_large_call_takes_three_times_its_size_and_gives_it_back(lab, one, db):
    table = objects.table(db, "t", partitioned=True, columns=1000)
    one.create_table(table)
    parts = lab.zones[0].host, lab.zones[0].proxy
    for part in parts:
        Path(f"/proc/{part.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = [part.memory("VmRSS") >> 20 for part in parts]
    request = 29
    one.add_partitions([objects.partition(table, str(day)) for day in range(1000)])
    time.sleep(7)
    for part, resident in zip(parts, before, strict=True):
        assert part.memory("VmHWM") >> 20 <= 3 * request + 50
        assert part.memory("VmRSS") >> 20 <= resident + 15
