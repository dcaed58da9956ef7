"""Clients that write straight to metastores which keep an event log."""

import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import Lab, wait_until
from support import following, hive, mirrors, oracle, spark_workload, tasks
from support.labs import killed, revive, with_rules


@pytest.fixture(
    scope="module",
    params=["2.3+3.1", pytest.param("4.0+4.0", marks=pytest.mark.soak)],
)
def logging_lab(request, tmp_path_factory):
    if running := os.environ.get("SKEP_E2E_LAB"):
        yield with_rules(Lab.open(Path(running)))
        return
    with following.logging_lab(tmp_path_factory.mktemp("log"), request.param.split("+")) as made:
        yield made


@pytest.fixture
def lab(logging_lab):
    yield logging_lab
    revive(logging_lab)


@pytest.fixture(params=[0, 1], ids=["zone1", "zone2"])
def zones(request, lab):
    """The zone of the direct client, and the other one."""
    return lab.zones[request.param], lab.zones[1 - request.param]


@pytest.fixture
def direct(zones):
    with following.client(zones[0]) as client:
        yield client


def add_column(client, db, name, column):
    changed = client.get_table(db, name)
    changed.sd.cols += hive.fields({column: "int"})
    client.alter_table(db, name, changed)


def rows(lab, db):
    """Of each zone, by file."""
    return [hive.files(hive.folder(zone, db)) for zone in lab.zones]


def test_each_kind_of_write_arrives_with_its_files(lab, zones, direct, unique):
    db = f"rep_{unique}"
    folder = hive.folder(zones[0], db)
    direct.create_database(hive.database(db))
    orders = hive.create(direct, db, "orders", "1", "2")
    hive.put_file(folder / "orders/p=3/part-a", "three")
    direct.add_partition(hive.partition(orders, "3"))
    hive.put_file(folder / "orders/p=4/part-a", "four")
    direct.add_partition(hive.partition(orders, "4"))
    direct.create_table(hive.view(db, "v"))
    direct.create_function(hive.function(db, "f"))
    assert following.converged(lab, db).names("partition", db, "orders") == set("1234")
    assert rows(lab, db) == [{"orders/p=3/part-a": "three", "orders/p=4/part-a": "four"}] * 2

    add_column(direct, db, "orders", "more")
    hive.rename_partition(direct, db, "orders", "3", "5")
    direct.drop_partition(db, "orders", ["4"], True)
    direct.drop_function(db, "f")
    catalog = following.converged(lab, db)
    assert catalog.names("partition", db, "orders") == set("125")
    assert catalog.names("function", db) == set()
    assert rows(lab, db) == [{"orders/p=5/part-a": "three"}] * 2

    direct.drop_table(db, "orders", True)
    assert following.converged(lab, db).names("table", db) == {"v"}
    assert rows(lab, db) == [{}, {}]
    direct.drop_database(db, True, True)
    assert following.converged(lab, db) == {}


@pytest.mark.parametrize("host_is_down", [False, True], ids=["live", "host down"])
def test_a_swap_by_renames_keeps_the_files(lab, zones, direct, db, host_is_down):
    for name in ("live", "staged"):
        hive.put_file(hive.folder(zones[0], db) / name / "p=1/part-a", name)
        hive.create(direct, db, name, "1")
    following.converged(lab, db)
    copy = (hive.folder(zones[1], db) / "staged/p=1/part-a").stat().st_ino
    if host_is_down:
        zones[0].host.kill()
    hive.rename(direct, db, "live", "old")
    hive.rename(direct, db, "staged", "live")
    revive(lab)
    assert following.converged(lab, db).names("table", db) == {"live", "old"}
    assert rows(lab, db) == [{"live/p=1/part-a": "staged", "old/p=1/part-a": "live"}] * 2
    assert (hive.folder(zones[1], db) / "live/p=1/part-a").stat().st_ino == copy


def test_a_table_that_is_dropped_and_made_again_loses_its_old_rows(lab, zones, direct, db):
    folder = hive.folder(zones[0], db)
    hive.put_file(folder / "t/p=1/part-a", "old")
    hive.create(direct, db, "t", "1")
    following.converged(lab, db)
    with killed(lab, zones[0].host.name):
        direct.drop_table(db, "t", True)
        hive.put_file(folder / "t/p=2/part-a", "new")
        hive.create(direct, db, "t", "2")
    assert following.converged(lab, db).names("partition", db, "t") == {"2"}
    assert rows(lab, db) == [{"t/p=2/part-a": "new"}] * 2


def test_a_table_that_replaced_another_stays(lab, zones, direct, db):
    """The latest events are read again, and none may count twice."""
    for name in ("t", "rebuilt"):
        hive.put_file(hive.folder(zones[0], db) / name / "part-a", name)
        hive.create(direct, db, name)
    following.converged(lab, db)
    direct.drop_table(db, "t", True)
    hive.rename(direct, db, "rebuilt", "t")
    following.converged(lab, db)
    hive.create(direct, db, "keyed")
    direct.add_primary_key(hive.ttypes.AddPrimaryKeyRequest(hive.primary_key(db, "keyed", "id")))
    following.scan(zones[0])
    time.sleep(2.5)
    assert following.converged(lab, db).names("table", db) == {"t", "keyed"}
    assert rows(lab, db) == [{"t/part-a": "rebuilt"}] * 2


def test_no_partition_of_a_crowd_is_missed(lab, zones, db):
    """On Derby, writes that run at once are given the same event id."""

    def add(name):
        with following.client(zones[0]) as client:
            made = hive.create(client, db, name, "first")
            for number in range(25):
                client.add_partition(hive.partition(made, str(number)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, "abcdef"))
    wait_until(lambda: len(oracle.read(zones[1], db).names("partition")) == 6 * 26, "them all", 20)
    following.converged(lab, db)


def test_proxied_writes_do_not_echo(lab, zones, db):
    following.caught_up(lab)
    before = [following.follower(zone)["published"] for zone in lab.zones]
    with zones[0].client() as client:
        hive.create(client, db, "t", "1", "2")
        add_column(client, db, "t", "more")
        hive.rename(client, db, "t", "u")
        client.drop_partition(db, "u", ["1"], True)
        hive.create(client, db, "t")
        client.drop_table(db, "t", True)
    assert following.converged(lab, db).names("partition", db) == {"u.2"}
    assert [following.follower(zone)["published"] for zone in lab.zones] == before


def test_a_proxied_write_may_follow_a_direct_one_at_once(lab, zones, direct, db):
    with zones[0].client() as proxied:
        for number in range(5):
            made = hive.create(direct, db, f"t{number}", "1")
            proxied.add_partition(hive.partition(made, "2"))
            add_column(direct, db, made.tableName, "more")
            hive.set_parameters(proxied, db, made.tableName, by="proxy")
    catalog = following.converged(lab, db)
    assert len(catalog.names("partition", db)) == 10
    assert len(catalog["table", db, "t4"]["sd"]["cols"]) == 3


def test_a_proxied_rename_takes_a_fresh_direct_partition_along(lab, zones, direct, db):
    made = hive.create(direct, db, "t", "1")
    following.converged(lab, db)
    with zones[0].client() as proxied:
        hive.put_file(hive.folder(zones[0], db) / "t/p=2/part-a")
        direct.add_partition(hive.partition(made, "2"))
        hive.rename(proxied, db, "t", "u")
    assert following.converged(lab, db).names("partition", db) == {"u.1", "u.2"}
    assert rows(lab, db) == [{"u/p=2/part-a": "rows"}] * 2


def test_changes_to_different_fields_both_survive(lab, zones, direct, db):
    made = hive.create(direct, db, "t", "1")
    following.converged(lab, db)
    with killed(lab, zones[0].host.name), following.client(zones[1]) as other:
        add_column(direct, db, "t", "more")
        direct.add_partition(hive.partition(made, "2"))
        hive.set_parameters(other, db, "t", by="other")
        other.add_partition(hive.partition(other.get_table(db, "t"), "3"))
        time.sleep(0.5)
    catalog = following.converged(lab, db)
    assert catalog.names("partition", db, "t") == set("123")
    assert catalog["table", db, "t"]["parameters"]["by"] == "other"
    assert len(catalog["table", db, "t"]["sd"]["cols"]) == 3


def test_a_clash_keeps_and_shows_both_values(lab, zones, direct, db):
    hive.create(direct, db, "t")
    following.converged(lab, db)
    with killed(lab, zones[0].host.name), following.client(zones[1]) as other:
        hive.set_parameters(direct, db, "t", colour="red")
        hive.set_parameters(other, db, "t", colour="blue")
        time.sleep(0.5)

    def marks():
        return [mark for zone in lab.zones for mark in oracle.marks(zone, "diverged", db)]

    wait_until(marks, "the clash")
    following.caught_up(lab)
    assert all(value in marks()[0]["reason"] for value in ("colour", "red", "blue"))
    colours = [oracle.read(zone, db)["table", db, "t"]["parameters"]["colour"] for zone in zones]
    assert colours == ["red", "blue"]


def test_a_table_that_is_changed_here_and_dropped_there_stays(lab, zones, direct, db):
    hive.create(direct, db, "t", external=True)
    following.converged(lab, db)
    with killed(lab, zones[0].host.name), following.client(zones[1]) as other:
        add_column(direct, db, "t", "more")
        other.drop_table(db, "t", False)
        time.sleep(0.5)
    wait_until(lambda: oracle.marks(zones[0], "diverged", db), "the clash")
    assert len(direct.get_table(db, "t").sd.cols) == 3
    tasks.repair(zones[0], db, truthZone=zones[0].name, confirm=True)
    assert len(following.converged(lab, db)["table", db, "t"]["sd"]["cols"]) == 3


@pytest.mark.parametrize("what", ["table", "partition"])
def test_a_drop_spares_what_has_since_taken_the_name(lab, zones, direct, db, what):
    folder = hive.folder(zones[0], db)
    for name in ("t", "precious"):
        hive.put_file(folder / name / "p=1/part-a", name)
        made = hive.create(direct, db, name, "1")
    following.converged(lab, db)
    with killed(lab, zones[0].host.name), following.client(zones[1]) as other:
        for client in (other, direct):
            if what == "table":
                client.drop_table(db, "t", True)
            else:
                client.drop_partition(db, "precious", ["1"], True)
            time.sleep(0.5)
        if what == "table":
            hive.rename(direct, db, "precious", "t")
        else:
            hive.put_file(folder / "precious/p=1/part-b", "precious")
            direct.add_partition(hive.partition(made, "1"))
    wait_until(lambda: oracle.marks(zones[0], "diverged", db), "the clash")
    following.caught_up(lab)
    name = "t" if what == "table" else "precious"
    assert direct.get_partition_names(db, name, -1) == ["p=1"]
    assert mirrors.rows(folder / name) == ["precious"]


def test_a_zone_that_may_not_write_reports_its_direct_writes(lab, zones, direct, db):
    hive.create(direct, db, "t")
    following.converged(lab, db)
    zones[0].api.add_hive_rule(db, ruleIdentity=db, writers=[zones[1].name])
    lab.settle()
    hive.set_parameters(direct, db, "t", by="reader")
    following.caught_up(lab)
    assert "may not write" in following.held(zones[0], db)["t"]
    assert "by" not in oracle.read(zones[1], db)["table", db, "t"]["parameters"]


def test_an_iceberg_pointer_goes_forward_only(lab, zones, direct, db):
    def commit(base, pointer):
        hive.set_parameters(
            direct, db, "t", previous_metadata_location=base, metadata_location=pointer
        )
        following.caught_up(lab)
        return oracle.read(zones[1], db)["table", db, "t"]["parameters"]["metadata_location"]

    first, second, third = (f"{number:05}-a.metadata.json" for number in range(3))
    parameters = {"table_type": "ICEBERG", "metadata_location": first}
    shared = f"file:{lab.folder / db}"
    zones[0].api.add_path_rule({zone.name: shared for zone in zones})
    hive.create(direct, db, "t", external=True, location=f"{shared}/t", parameters=parameters)
    assert commit(first, second) == second
    assert commit(second, third) == third
    assert commit(first, second) == third
    assert "pointer back" in oracle.marks(zones[0], "diverged", db)[0]["reason"]


def test_the_scan_finds_what_the_log_omits(lab, zones, direct, db):
    hive.create(direct, db, "t")
    following.converged(lab, db)
    direct.update_table_column_statistics(hive.long_statistics(db, "t", 7))
    on = hive.ttypes.HiveObjectRef(hive.ttypes.HiveObjectType.TABLE, db, "t")
    direct.grant_privileges(hive.privileges(on, "ann", "SELECT"))
    following.scan(zones[0])
    catalog = following.converged(lab, db)
    assert catalog.names("statistics", db) == {"t.id"}
    assert "t.ann.SELECT" in catalog.names("grant", db)


def test_statistics_are_as_out_of_date_as_in_the_origin(lab, zones, direct, db):
    def accuracy():
        following.scan(zones[0])
        return following.converged(lab, db)["table", db, "t"]["parameters"]["COLUMN_STATS_ACCURATE"]

    def vouch_for_the_count_alone():
        changed = direct.get_table(db, "t")
        changed.parameters["COLUMN_STATS_ACCURATE"] = '{"BASIC_STATS":"true"}'
        context = hive.context(DO_NOT_UPDATE_STATS="true")
        direct.alter_table_with_environment_context(db, "t", changed, context)

    hive.create(direct, db, "t")
    direct.update_table_column_statistics(hive.long_statistics(db, "t", 7))
    assert "id" in accuracy()["COLUMN_STATS"]
    vouch_for_the_count_alone()
    assert "COLUMN_STATS" not in accuracy()
    direct.update_table_column_statistics(hive.long_statistics(db, "t", 8))
    vouch_for_the_count_alone()
    assert "COLUMN_STATS" not in accuracy()


def test_a_restored_metastore_drops_nothing_elsewhere_until_it_is_confirmed(lab, db, tmp_path):
    zone, other = lab.zones
    database = zone.metastore.folder / "derby"
    following.caught_up(lab)
    with killed(lab, zone.metastore.name):
        shutil.copytree(database, tmp_path / "backup")
    with following.client(zone) as direct:
        hive.put_file(hive.folder(zone, db) / "lost/part-a")
        hive.create(direct, db, "lost")
    following.converged(lab, db)
    with killed(lab, zone.metastore.name):
        shutil.rmtree(database)
        shutil.copytree(tmp_path / "backup", database)

    wait_until(lambda: following.held(zone, db), "the scan after the restore")
    with following.client(zone) as direct:
        hive.create(direct, db, "later")
    following.caught_up(lab)
    assert list(following.held(zone, db)) == ["lost"]
    assert oracle.read(other, db).names("table", db) == {"lost", "later"}

    zone.api.call("POST", f"/catalog/confirm?dbName={db}")
    assert following.converged(lab, db).names("table", db) == {"later"}
    assert rows(lab, db) == [{"lost/part-a": "rows"}] * 2


def test_zones_need_no_proxy(lab, zones, direct, db):
    with killed(lab, "zone1/proxy"), killed(lab, "zone2/proxy"):
        hive.create(direct, db, "t", "1")
        assert following.converged(lab, db).names("partition", db) == {"t.1"}


@pytest.mark.soak
def test_the_spark_workload_needs_no_proxy(lab, unique):
    zone, other = lab.zones
    with zone.spark(direct=True) as spark:
        for statement in spark_workload.STATEMENTS:
            if statement in spark_workload.REMOVALS:
                following.scan(zone)
                following.converged(lab, *spark_workload.DATABASES)
            spark.sql(statement.replace("${EXT}", str(zone.warehouse_path / unique)))
        expected = spark_workload.all_rows(spark)
    following.scan(zone)
    mirrors.scan(zone)
    catalog = following.converged(lab, *spark_workload.DATABASES)
    assert catalog.names("table", "sales") == spark_workload.TABLES
    with other.spark(direct=True) as spark:
        assert spark_workload.all_rows(spark) == expected


@pytest.mark.parametrize("kills", [1, pytest.param(10, marks=pytest.mark.soak)])
def test_direct_and_proxied_writers_mix_in_both_zones(lab, db, kills):
    """Each writer has partitions of its own in one table, and tables of its own."""
    with lab.zones[0].client() as client:
        hive.create(client, db, "common", "first")
    following.converged(lab, db)
    is_over = False

    def write(zone, is_direct):
        name, folder, written = f"{zone.name}_{is_direct:d}", hive.folder(zone, db), []
        with following.client(zone, is_direct) as client:
            common = client.get_table(db, "common")
            while not is_over:
                value = f"{name}_{len(written)}"
                hive.put_file(folder / f"common/p={value}/part-a", value)
                client.add_partition(hive.partition(common, value))
                hive.put_file(folder / f"new_{value}/part-a", value)
                hive.create(client, db, f"new_{value}")
                hive.rename(client, db, f"new_{value}", value)
                written.append(value)
                time.sleep(0.2)
        return written

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, zone, each) for zone in lab.zones for each in (False, True)]
        try:
            for zone in random.Random(kills).choices(lab.zones, k=kills):
                time.sleep(1.5)
                with killed(lab, zone.host.name):
                    time.sleep(0.3)
            time.sleep(1)
        finally:
            is_over = True
        values = [value for writer in writers for value in writer.result()]
    catalog = following.converged(lab, db)
    assert catalog.names("table", db) == {"common", *values}
    assert catalog.names("partition", db, "common") == {"first", *values}
    for zone in lab.zones:
        assert mirrors.rows(hive.folder(zone, db)) == sorted(values * 2)
