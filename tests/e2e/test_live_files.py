"""Zones that mirror files give the same rows. The tests write files as Hive and Spark do."""

import itertools
import json
import os
import shutil
import threading
import time

import pytest

from lab import wait_until
from support import hive, mirrors
from support.events import REFRESH, Listener
from support.labs import killed
from support.mirrors import rows, scan, trashed
from support.rest import send
from support.skepctl import skepctl

WRITES = itertools.count()


@pytest.fixture
def files():
    return "mirror"


@pytest.fixture
def folders(lab, unique, files):
    with mirrors.own_roots(lab, f"rep_{unique}", files) as made:
        yield made


@pytest.fixture
def db(folders):
    return folders[0].name


@pytest.fixture
def read(lab, folders):
    """Gives the rows on which the zones agree, once they have settled."""

    def agreed(name):
        lab.settle()
        here, there = (rows(folder / name) for folder in folders)
        assert here == there
        return here

    return agreed


def commit(client, db, name, day=None):
    """As a statement ends: with a change to its table or partition."""
    if day is None:
        return hive.set_parameters(client, db, name, write=str(next(WRITES)))
    partition = client.get_partition(db, name, [day])
    partition.parameters["write"] = str(next(WRITES))
    return client.alter_partition(db, name, partition)


def replace(folder, **texts):
    shutil.rmtree(folder)
    folder.mkdir()
    for name, text in texts.items():
        hive.put_file(folder / name, text)


def test_inserts_of_one_name_in_two_zones_keep_all_rows_in_their_buckets(
    one, two, db, folders, read
):
    table = hive.table(db, "t")
    table.sd.numBuckets, table.sd.bucketCols = 2, ["id"]
    one.create_table(table)
    assert read("t") == []
    for folder, (even, odd) in zip(folders, ["01", "23"], strict=True):
        hive.put_file(folder / "t/000000_0", even)
        hive.put_file(folder / "t/000001_0", odd)
    commit(one, db, "t")
    commit(two, db, "t")

    assert read("t") == list("0123")
    for folder in folders:
        found = hive.files(folder / "t")
        assert set(found) == {"000000_0", "000000_0_copy_1", "000001_0", "000001_0_copy_1"}
        assert all(int(row) % 2 == int(name[:6]) for name, row in found.items())

    (folders[0] / "t/000000_0_copy_1").unlink()
    commit(one, db, "t")
    assert read("t") == list("013")


def test_an_overwrite_leaves_no_emptied_folder_in_a_table(one, db, folders, read):
    """Spark, and Hive on MapReduce, fail on a folder among a table's files."""
    here, there = (folder / "t" for folder in folders)
    hive.create(one, db, "t")
    hive.put_file(here / "HIVE_UNION_SUBDIR_1/000000_0", "a")
    commit(one, db, "t")
    assert read("t") == ["a"]
    replace(here, flat="b")
    commit(one, db, "t")
    assert read("t") == ["b"]
    assert [each.name for each in there.iterdir()] == ["flat"]


@pytest.mark.parametrize("files", ["mirror", "copy"])
def test_an_overwrite_compaction_or_truncate_leaves_no_old_rows(one, two, db, folders, read):
    here, there = (folder / "t/p=a%2Ab}" for folder in folders)
    table = hive.create(one, db, "t", keys=["p"])
    hive.put_file(here / "part-job1", "a b")
    one.add_partition(hive.partition(table, "a*b}"))
    assert read("t") == ["a", "b"]

    replace(here, job2a="c", job2b="d")
    commit(one, db, "t", "a*b}")
    assert read("t") == ["c", "d"]
    assert trashed(folders[1]) == ["a", "b"]

    replace(there, merged="c d")
    commit(two, db, "t", "a*b}")
    assert read("t") == ["c", "d"]

    replace(here)
    commit(one, db, "t", "a*b}")
    assert read("t") == []
    assert there.is_dir()


def test_an_overwrite_with_the_same_name_size_and_time_arrives(one, db, folders, read):
    file = folders[0] / "t/000000_0"
    hive.put_file(file, "old")
    hive.create(one, db, "t")
    assert read("t") == ["old"]
    before = file.stat()
    replace(file.parent, **{file.name: "new"})
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    commit(one, db, "t")
    assert read("t") == ["new"]


def test_an_insert_survives_an_overwrite_and_one_of_two_overwrites_wins(
    lab, one, two, db, folders, read
):
    here, there = (folder / "t" for folder in folders)
    hive.put_file(here / "000000_0", "old")
    hive.create(one, db, "t")
    assert read("t") == ["old"]
    hive.put_file(there / "000000_0_copy_1", "inserted")
    replace(here, **{"000000_0": "new"})
    commit(one, db, "t")
    commit(two, db, "t")
    assert read("t") == ["inserted", "new"]

    conflicts = lab.zones[1].api.status()["fileCopies"]["conflicts"]
    replace(here, **{"000000_0": "earlier"})
    replace(there, **{"000000_0": "later"})
    commit(one, db, "t")
    commit(two, db, "t")
    assert read("t") == ["later"]
    assert "earlier" in trashed(folders[0])
    assert lab.zones[1].api.status()["fileCopies"]["conflicts"] == conflicts + 1
    assert conflicts_in(lab.zones[0], db) == {"t": ["overwrites"]}


def conflicts_in(zone, db):
    listed = zone.api.status()["conflicts"]
    return {each["table"]: each["kinds"] for each in listed if each["db"] == db}


def test_first_rows_of_two_zones_are_named_until_they_are_accepted(
    lab, one, two, db, folders, read
):
    first, second = lab.zones
    hive.create(one, db, "t")
    lab.settle()
    for folder, text in zip(folders, "ab", strict=True):
        hive.put_file(folder / "t/000000_0", text)
    commit(one, db, "t")
    commit(two, db, "t")
    hive.rename(one, db, "t", "u")
    assert read("u") == ["a", "b"]

    assert [conflicts_in(zone, db) for zone in lab.zones] == [{"u": ["emptyFolder"]}] * 2
    assert "skepctl files accept" in skepctl(first, "status").out
    check = skepctl(second, "check", db)
    assert check.code == 0
    assert f"table {db}.u has a conflict" in check.out and "1 conflict" in check.out
    assert "conflicts" not in skepctl(first, "check", f"{db}.other", "--json").json

    assert send(first, "POST", f"/files/accept?dbName={db}&tableName=t").status == 404
    assert skepctl(second, "files", "accept", f"{db.upper()}.U").code == 0
    lab.settle()
    assert [conflicts_in(zone, db) for zone in lab.zones] == [{}, {}]


def test_an_overwrite_that_is_seen_halfway_still_replaces_one_that_waits(
    lab, one, two, db, folders, read
):
    here, there = (folder / "t" for folder in folders)
    hive.put_file(here / "000000_0", "old")
    hive.create(one, db, "t")
    assert read("t") == ["old"]
    shutil.rmtree(obstacle := folders[1].parent / "_skep", ignore_errors=True)
    hive.put_file(obstacle)
    replace(there)
    replace(here, **{"000000_0": "earlier"})
    commit(one, db, "t")
    wait_until(lambda: lab.zones[1].api.status()["fileCopies"]["failing"], "a try to land it")
    hive.put_file(there / "000000_0", "later")
    obstacle.unlink()
    commit(two, db, "t")
    assert read("t") == ["later"]


def test_a_table_whose_location_is_one_file(one, two, db, folders, read):
    here, there = (folder / "rates.csv" for folder in folders)
    hive.put_file(here, "a b")
    hive.create(one, db, "t", external=True, location=f"file:{folders[0]}/unused")
    hive.relocate(one, db, "t", f"file:{here}")
    assert read("rates.csv") == ["a", "b"]
    assert there.is_file()
    there.write_text("c")
    commit(two, db, "t")
    assert read("rates.csv") == ["c"]


def test_seeded_files_are_adopted(one, db, folders, read):
    for folder in folders:
        hive.put_file(folder / "t/000000_0", "a b")
    seeded = folders[1] / "t/000000_0"
    os.utime(seeded, (1_000_000_000, 1_000_000_000))
    hive.create(one, db, "t", external=True)
    assert read("t") == ["a", "b"]
    assert seeded.stat().st_mtime == 1_000_000_000


@pytest.mark.parametrize("files", ["mirror", "none"])
@pytest.mark.parametrize("drops_tables_first", [False, True])
def test_a_database_that_is_made_again_has_no_old_rows(
    lab, one, two, db, folders, read, drops_tables_first
):
    for folder in folders:
        hive.put_file(folder / "external/f", "old")
        hive.put_file(folder / "managed/f", "old")
    hive.create(one, db, "external", external=True)
    hive.create(one, db, "managed")
    assert read("") == ["old", "old"]
    hive.put_file(folders[1] / "of_no_table/f", "kept")
    for name in ["external", "managed"] if drops_tables_first else []:  # As Hive's client does.
        one.drop_table(db, name, True)
    one.drop_database(db, True, True)
    mirrors.create_database(one, folders[0])
    for name in "external", "managed":
        hive.create(one, db, name, external=True)
    lab.settle()
    assert two.get_all_tables(db) == ["external", "managed"]
    assert [rows(folder) for folder in folders] == [[], ["kept"]]


@pytest.mark.parametrize("files", ["mirror", "none"])
def test_a_drop_that_keeps_files_keeps_them_everywhere(one, db, folders, read):
    for folder, name in itertools.product(folders, ["external/p=1", "external/p=2", "managed"]):
        hive.put_file(folder / name / "f", "kept")
    hive.create(one, db, "external", "1", "2", external=True)
    hive.create(one, db, "managed")
    one.drop_partition(db, "external", ["1"], True)
    one.drop_table(db, "external", True)
    one.drop_table(db, "managed", False)
    one.drop_database(db, False, True)
    assert read("") == ["kept"] * 3


def test_a_table_gets_no_rows_from_a_leftover_folder(one, db, folders, read):
    for name in "made", "renamed":
        hive.put_file(folders[1] / name / "000000_0", "leftover")
    hive.put_file(folders[0] / "t/000000_0", "own")
    hive.create(one, db, "made")
    hive.create(one, db, "t")
    hive.rename(one, db, "t", "renamed")
    assert [read(name) for name in ("made", "t", "renamed")] == [[], [], ["own"]]
    assert trashed(folders[1]) == ["leftover", "leftover"]


def test_no_file_of_a_diverged_or_left_out_table_is_touched(lab, one, db, folders):
    here, there = folders
    hive.put_file(here / "diverged/000000_0", "old")
    hive.create(one, db, "diverged")
    lab.settle()
    acid = hive.table(db, "acid", parameters={"transactional": "true"})
    acid.sd.numBuckets, acid.sd.bucketCols = 1, ["id"]
    acid.sd.inputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat"
    acid.sd.outputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat"
    with lab.zones[1].client(direct=True) as direct:
        direct.create_table(acid)
        hive.set_parameters(direct, db, "diverged", a="bypass")
    hive.put_file(there / "acid/base_1/bucket_00000", "theirs")
    commit(one, db, "diverged")
    lab.settle()

    hive.put_file(here / "acid/base_1/bucket_00000", "ours")
    hive.create(one, db, "acid", external=True)
    replace(here / "diverged", new="new")
    commit(one, db, "diverged")
    hive.put_file(there / "diverged/own", "own")
    for zone in lab.zones:
        scan(zone)
    lab.settle()
    assert [rows(folder) for folder in folders] == [["new", "ours"], ["old", "own", "theirs"]]
    with lab.zones[1].client(direct=True) as direct:
        for name in "acid", "diverged":
            direct.drop_table(db, name, True)


@pytest.mark.parametrize(
    "statement",
    ["partitioned"]
    + [pytest.param(s, marks=pytest.mark.soak) for s in ("external", "managed", "rename")],
)
def test_no_table_moves_into_the_folder_of_a_left_out_one(lab, one, db, unique, folders, statement):
    here, there = folders
    lab.settle()
    within = "p=1/" if statement == "partitioned" else ""
    hive.put_file(there / f"t/{within}000000_0", "theirs")
    local = f"local_{unique}"
    with lab.zones[1].client(direct=True) as direct:
        direct.create_database(hive.database(local))
        direct.create_table(
            hive.table(local, "own", external=True, location=(there / "t").as_uri())
        )

    name = "old" if statement == "rename" else "t"
    hive.put_file(here / f"{name}/{within}000000_0", "ours")
    days = ["1"] if within else []
    hive.create(one, db, name, *days, external=statement in ("external", "partitioned"))
    if statement == "rename":
        hive.rename(one, db, "old", "t")
    lab.settle()
    scan(lab.zones[1])

    assert (rows(here / "t"), rows(there / "t")) == (["ours"], ["theirs"])
    reasons = [each["reason"] for each in lab.zones[1].api.status()["diverged"] if each["db"] == db]
    assert any(f"has the files of {local}.own" in reason for reason in reasons)
    repair = skepctl(lab.zones[0], "repair", f"{db}.t", "--truth", "zone1", "--confirm")
    assert repair.code == 2 and f"has the files of {local}.own" in repair.out
    one.drop_table(db, "t", True)
    lab.settle()
    assert rows(there / "t") == ["theirs"] and trashed(there) == []
    with lab.zones[1].client(direct=True) as direct:
        direct.drop_database(local, False, True)


def exchange_into_t(client, db):
    hive.rename_partition(client, db, "other", "0", "1")
    client.exchange_partition({"p": "1"}, db, "other", db, "t")


AROUND_A_NESTED_TABLE = {
    "add": lambda client, db: client.add_partition(hive.partition(client.get_table(db, "t"), "1")),
    "rename partition": lambda client, db: hive.rename_partition(client, db, "t", "0", "1"),
    "exchange": exchange_into_t,
    "rename": lambda client, db: hive.rename(client, db, "t", "moved"),
    "drop": lambda client, db: client.drop_table(db, "t", True),
}


@pytest.mark.parametrize("statement", AROUND_A_NESTED_TABLE)
def test_a_left_out_table_within_a_replicated_one_keeps_its_rows(
    lab, one, db, unique, folders, statement
):
    here, there = folders
    for name in "t", "other":
        hive.put_file(here / f"{name}/p=0/000000_0", "ours")
        hive.create(one, db, name, "0")
    lab.settle()
    nested, local = there / "t/p=1", f"local_{unique}"
    hive.put_file(nested / "000000_0", "theirs")
    with lab.zones[1].client(direct=True) as direct:
        direct.create_database(hive.database(local))
        direct.create_table(hive.table(local, "own", external=True, location=f"file:{nested}"))
        AROUND_A_NESTED_TABLE[statement](one, db)
        lab.settle()
        scan(lab.zones[1])

        assert rows(nested) == ["theirs"] and "theirs" not in rows(here)
        diverged = [each for each in lab.zones[1].api.status()["diverged"] if each["db"] == db]
        said = "/t are kept" if statement == "drop" else f"has the files of {local}.own"
        assert said in str(diverged)
        if statement != "drop":
            one.drop_table(db, "moved" if statement == "rename" else "t", True)
        lab.settle()
        assert rows(nested) == ["theirs"]
        direct.drop_database(local, False, True)


def test_no_table_is_made_in_the_empty_folder_of_a_left_out_one(lab, one, db, unique, folders):
    here, there = folders
    lab.settle()
    local = f"local_{unique}"
    with lab.zones[1].client(direct=True) as direct:
        direct.create_database(hive.database(local))
        direct.create_table(hive.table(local, "own", location=(there / "t").as_uri()))
        time.sleep(len(direct.get_table_meta("*", "*", [])) / 100)  # An earlier reading expires.
        hive.create(one, db, "t")
        lab.settle()
        hive.put_file(there / "t/000000_0", "theirs")
        scan(lab.zones[1])
        assert (rows(here / "t"), rows(there / "t")) == ([], ["theirs"])
        one.drop_table(db, "t", True)
        direct.drop_database(local, False, True)


def test_a_zone_that_lags_gives_each_table_its_own_rows(lab, one, db, folders, read):
    here, _ = folders
    hive.put_file(here / "parts/p=1/000000_0", "old")
    hive.create(one, db, "parts", "1")
    assert read("parts") == ["old"]
    with killed(lab, "zone2/host"):
        hive.put_file(here / "t/000000_0", "first")
        hive.create(one, db, "t")
        hive.rename(one, db, "t", "moved")
        hive.put_file(here / "t/000000_0", "again")
        hive.create(one, db, "t")
        hive.rename_partition(one, db, "parts", "1", "2")
        replace(here / "parts/p=2", **{"000000_0": "new"})
        commit(one, db, "parts", "2")
        hive.put_file(here / "outside/f", "kept")
        hive.create(one, db, "loader", location=f"file:{here}/outside", external=True)
        table = one.get_table(db, "parts")
        one.add_partition(hive.partition(table, "3", location=f"file:{here}/outside"))
        one.drop_table(db, "loader", True)
    found = [read(name) for name in ("moved", "t", "parts", "outside")]
    assert found == [["first"], ["again"], ["new"], ["kept"]]


def test_a_change_shows_only_with_its_files_and_status_says_why_it_waits(
    lab, one, two, db, folders, read
):
    hive.put_file(obstacle := folders[1].parent / "_skep")
    hive.put_file(folders[0] / "t/f", "a")
    hive.create(one, db, "t")
    hive.create(one, db, "empty")
    wait_until(lambda: lab.zones[1].api.status()["fileCopies"]["failing"], "the fault")
    wait_until(lambda: two.get_all_tables(db) == ["empty"], "the table without files")
    status = skepctl(lab.zones[1], "status")
    assert (status.code, f"table {db}.t" in status.out) == (1, True)
    obstacle.unlink()
    assert read("t") == ["a"]
    assert lab.zones[1].api.status()["fileCopies"]["failing"] == []


def test_busy_zones_do_not_stop_the_scan(lab, one, db, folders, background):
    stop = threading.Event()

    def stream(zone):
        with zone.client() as client:
            hive.create(client, db, zone.name)
            while not stop.is_set():
                commit(client, db, zone.name)

    hive.create(one, db, "t")
    heard = Listener(lab, lab.zones[1], db)
    writers = [background(stream, zone) for zone in lab.zones]
    try:
        hive.put_file(folders[0] / "t/part-job1", "a")
        scan(lab.zones[0])
        wait_until(lambda: rows(folders[1] / "t") == ["a"], "the row")
    finally:
        stop.set()
    assert [writer.result() for writer in writers] == [None, None]
    assert REFRESH[0] in heard()


def test_a_stream_of_partitions_arrives_whole_and_leaves_room_for_another_writer(
    lab, one, two, db, folders, read, background
):
    table, days = hive.create(one, db, "t", keys=["p"]), [f"{day:02}" for day in range(40)]
    lab.settle()

    def stream():
        for day in days:
            hive.put_file(folders[0] / f"t/p={day}/part-0", day)
            one.add_partition(hive.partition(table, day))

    streaming = background(stream)
    while not streaming.done():
        for name in two.get_partition_names(db, "t", -1):
            assert rows(folders[1] / "t" / name) == [name.removeprefix("p=")]
        time.sleep(0.05)
    streaming.result()
    hive.put_file(folders[1] / "t/p=own/part-0", "own")
    two.add_partition(hive.partition(two.get_table(db, "t"), "own"))
    assert rows(folders[1] / "t") == read("t") == [*days, "own"]


def test_mirroring_needs_separate_roots(lab):
    roots = {"zone1": "file:/elsewhere", "zone2": "file:/elsewhere/within"}
    rule = json.dumps({"roots": roots, "files": "mirror"})
    answer = send(lab.zones[0], "POST", "/pathRules", rule)
    assert (answer.status, answer.json["error"][:6]) == (400, "files:")


def test_a_blank_choice_does_not_turn_mirroring_off(lab):
    zone = lab.zones[0]
    rule = zone.api.call("GET", "/pathRules")["pathRules"][0]["ruleIdentity"]
    assert send(zone, "PUT", f"/pathRules/{rule}/files", '{"files": ""}').status == 400
