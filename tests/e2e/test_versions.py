"""A zone of each Hive version in one lab, on one warehouse and with a private root each.

Each zone takes its turn as the origin, so with all four versions every ordered pair is run.
"""

from functools import partial
from itertools import permutations, product

import pytest
from hive_metastore import ttypes as hive4
from thrift.Thrift import TApplicationException

from bench.wire import encode_reply
from lab import Lab, ZoneSpec, ttypes, wait_until
from support import columns, hive, oracle, tasks
from support.clients import assert_ordinary_calls_pass, hive_4_client
from support.crowds import assert_joined_adds_are_as_direct
from support.labs import SETTINGS, killed
from support.relay import relayed
from support.runs import Series, done
from support.skepctl import skepctl

ALTER = "alter_table_with_environment_context"
MIXES = ["2.3,3.1,4.0", pytest.param("2.3,3.1,4.0,4.1", marks=pytest.mark.soak)]


@pytest.fixture(scope="module", params=MIXES)
def lab(request, tmp_path_factory):
    specs = [ZoneSpec(hive=version, settings=SETTINGS) for version in request.param.split(",")]
    with Lab.up(tmp_path_factory.mktemp("versions"), specs, storage="shared") as mixed:
        roots = {zone.name: f"file:{zone.folder}/private" for zone in mixed.zones}
        mixed.zones[0].api.add_path_rule(roots)
        mixed.add_hive_rule("rep_*")
        yield mixed


@pytest.fixture
def newest(lab):
    """Hive 4's client, on the last zone's proxy."""
    with hive_4_client(lab.zones[-1]) as client:
        yield client


def stored(zone, db, name):
    with hive_4_client(zone, direct=True) as client:
        return client.get_table_req(hive4.GetTableRequest(db, name)).table


def assert_translated(lab, db, name):
    for zone in lab.zones:
        table = stored(zone, db, name)
        if zone.hive < "4":
            assert table.tableType == "MANAGED_TABLE"
            assert not oracle.TRANSLATION.keys() & table.parameters.keys()
        else:
            assert table.tableType == "EXTERNAL_TABLE"
            assert oracle.TRANSLATION.items() <= table.parameters.items()


def left_out(zone, db):
    """Asserts that a full check from this zone finds no difference."""
    check = tasks.check(zone, db)
    assert (check["consistent"], check["diffs"]) == (True, [])
    return {item["reason"] for item in check.get("notReplicated", [])}


def test_a_key_whose_columns_one_version_forgets_is_no_difference(lab, unique):
    """Hive 2.3 takes no part, as it refuses to change the columns of a table that has a key."""
    db, newer = f"newer_{unique}", lab.zones[1:]
    lab.add_hive_rule(db, zones=[zone.name for zone in newer])
    with newer[0].client() as client:
        client.create_database(hive.database(db))
    for origin in newer:
        with origin.client() as client:
            hive.create(client, db, "t")
            key = hive.primary_key(db, "t", "id")
            client.add_primary_key(ttypes.AddPrimaryKeyRequest(key))
            table = client.get_table_req(ttypes.GetTableRequest(db, "t")).table
            table.sd.cols += hive.fields({"more": "int"})
            client.alter_table(db, "t", table)
            lab.settle()
            assert left_out(origin, db) == set()
            client.drop_constraint(ttypes.DropConstraintRequest(db, "t", key[0].pk_name))
            lab.settle()
            for zone in newer:
                assert oracle.read(zone, db).names("primary key") == set()
                assert oracle.marks(zone, "diverged", db) == []
            client.drop_table(db, "t", True)


def timestamp_statistics(zone, low, high):
    """Of the column `at`, as that zone's Hive makes them."""
    if zone.hive < "4":
        data = {"longStats": hive4.LongColumnStatsData(low, high, 1, 5)}
    else:
        bounds = [None if each is None else hive4.Timestamp(each) for each in (low, high)]
        data = {"timestampStats": hive4.TimestampColumnStatsData(*bounds, 1, 5)}
    return hive4.ColumnStatisticsObj("at", "timestamp", hive4.ColumnStatisticsData(**data))


@pytest.mark.parametrize("partition", [None, "p=x"])
def test_statistics_of_timestamps_reach_each_version_in_its_own_form(lab, one, db, partition):
    hive.create(one, db, "t", *(["x"] if partition else []), columns={"at": "timestamp"})
    lab.settle()

    def analyze(zone, *bounds, direct=False):
        about = hive4.ColumnStatisticsDesc(partition is None, db, "t", partition)
        made = hive4.ColumnStatistics(about, [timestamp_statistics(zone, *bounds)], engine="hive")
        with hive_4_client(zone, direct=direct) as client:
            if partition:
                client.update_partition_column_statistics(made)
            else:
                client.update_table_column_statistics(made)

    def assert_everywhere(*bounds):
        lab.settle()
        for zone in lab.zones:
            assert oracle.marks(zone, "diverged", db) == []
            with hive_4_client(zone, direct=True) as client:
                if partition:
                    request = hive4.PartitionsStatsRequest(
                        db, "t", ["at"], [partition], engine="hive"
                    )
                    [found] = client.get_partitions_statistics_req(request).partStats[partition]
                else:
                    request = hive4.TableStatsRequest(db, "t", ["at"], engine="hive")
                    [found] = client.get_table_statistics_req(request).tableStats
            data = found.statsData.longStats or found.statsData.timestampStats
            data.bitVectors = None
            assert found == timestamp_statistics(zone, *bounds)
        assert left_out(lab.zones[0], db) == left_out(lab.zones[-1], db) == set()

    analyze(lab.zones[-1], None, None)
    assert_everywhere(None, None)
    for number, origin in enumerate(lab.zones):
        analyze(origin, -number, 1_700_000_000 + number)
        assert_everywhere(-number, 1_700_000_000 + number)
    for high, truth in enumerate(lab.zones[1:], start=10):
        analyze(truth, 1, high, direct=True)
        assert not tasks.check(truth, db)["consistent"]
        assert tasks.repair(truth, db, truthZone=truth.name)["state"] == "done"
        assert_everywhere(1, high)


def test_a_tables_life_replicates_from_each_version(lab, db, converged):
    folder = hive.folder(lab.zones[0], db)
    for origin in lab.zones:
        with origin.client() as client:
            hive.create(client, db, "t", "x", "y")
            hive.put_file(folder / "t/p=x/ROWS")
            client.update_partition_column_statistics(hive.long_statistics(db, "t", 9, "p=y"))
            client.add_primary_key(ttypes.AddPrimaryKeyRequest(hive.primary_key(db, "t", "id")))
            on = ttypes.HiveObjectRef(ttypes.HiveObjectType.TABLE, db, "t")
            client.grant_privileges(hive.privileges(on, "ann", "SELECT"))
            ownerless = hive.function(db, "f")
            ownerless.ownerName = None
            client.create_function(ownerless)
            catalog = converged()
            assert catalog.names("statistics", db) == {"t.p=y.id"}
            assert catalog.names("primary key", db) == {"t.id"}
            assert catalog.names("grant", db) == {"t.ann.SELECT"}
            assert_translated(lab, db, "t")
            assert not left_out(origin, db)

            hive.set_parameters(client, db, "t", colour="red")
            hive.rename_partition(client, db, "t", "x", "z")
            hive.rename(client, db, "t", "u")
            assert converged().names("partition", db) == {"u.y", "u.z"}
            assert_translated(lab, db, "u")
            assert set(hive.files(folder)) == {"u/p=z/ROWS"}

            client.drop_table(db, "u", True)
            client.drop_function(db, "f")
            assert set(converged()) == {("database", db)}
            assert hive.tree(folder) == {}


def test_a_new_partition_keeps_its_counts_in_every_version(lab, one, db):
    table = hive.create(one, db, "t", keys=["p"])
    counts = {"numFiles": "3", "totalSize": "30", "COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}'}
    partition = hive.partition(table, "x")
    partition.parameters = counts
    one.add_partition(partition)
    lab.settle()
    for zone in lab.zones:
        with zone.client() as client:
            assert counts.items() <= client.get_partition(db, "t", ["x"]).parameters.items()


def add_a_padded_twin(client, table):
    """Derby finds "a" for "a "."""
    client.add_partition(hive.partition(table, "a "))


def drop_in_a_missing_database(client, table):
    parts = ttypes.RequestPartsSpec(names=["p=a"])
    client.drop_partitions_req(ttypes.DropPartitionsRequest(f"{table.dbName}_none", "t", parts))


@pytest.mark.parametrize(
    ("fail", "user"), [(add_a_padded_twin, None), (drop_in_a_missing_database, "ann")]
)
def test_every_version_commits_after_a_failed_write(lab, one, db, converged, fail, user):
    """Each can leave Hive's transaction open: one in the host's read, one in the call itself.

    Only a client with no user shares its connection with the host's reads.
    """
    table = hive.create(one, db, "t", "a")
    for zone in lab.zones:
        with zone.client(user=user) as client:
            with pytest.raises((ttypes.MetaException, ttypes.NoSuchObjectException)):
                fail(client, table)
            client.add_partition(hive.partition(table, zone.name))
    assert converged().names("partition", db, "t") == {"a", *(zone.name for zone in lab.zones)}


def test_hive_4s_partition_read_leaves_no_transaction_open_in_an_older_zone(lab, one, db):
    hive.create(one, db, "t", "a")
    lab.settle()
    for zone in lab.zones:
        local = f"local_{db}_{zone.name}"
        with hive_4_client(zone) as client:
            found = client.get_partition_req(hive4.GetPartitionRequest(None, db, "t", ["a"]))
            assert found.partition.values == ["a"]
            with pytest.raises(hive4.NoSuchObjectException):
                client.get_partition_req(hive4.GetPartitionRequest(None, db, "t", ["none"]))
            with pytest.raises((hive4.MetaException, hive4.NoSuchObjectException)):
                client.get_partition_req(hive4.GetPartitionRequest(None, db, "t", ["a "]))
            client.create_database(hive4.Database(local, parameters={}))
        with zone.client() as client:
            assert client.get_database(local).name == local
            client.drop_database(local, True, True)


def test_late_changes_make_hive_4_touch_no_shared_file(lab, one, db, converged):
    folder = hive.folder(lab.zones[0], db)
    hive.create(one, db, "t", "x")
    lab.settle()
    with killed(lab, f"{lab.zones[-1].name}/host"):
        hive.rename_partition(one, db, "t", "x", "y")
        one.append_partition(db, "t", ["x"])
        hive.rename(one, db, "t", "bak")
        hive.create(one, db, "t", "x")
        hive.put_file(folder / "t/p=x/NEW")
        one.drop_table(db, "bak", True)
        lab.settle(zones=lab.zones[:-1])
        before = hive.files(folder)
    assert converged().names("partition", db) == {"t.x"}
    assert hive.files(folder) == before == {"t/p=x/NEW": "rows"}
    assert_translated(lab, db, "t")


def test_each_zone_moves_and_deletes_its_private_files(lab, unique):
    db = f"rep_{unique}"
    folders = [zone.folder / "private" / db for zone in lab.zones]
    for origin in 0, -1:
        with lab.zones[origin].client() as client:
            client.create_database(ttypes.Database(db, None, f"file:{folders[origin]}", {}))
            hive.create(client, db, "t", "x")
            lab.settle()
            for folder in folders:
                hive.put_file(folder / "t/p=x/ROWS")
            hive.rename_partition(client, db, "t", "x", "y")
            hive.rename(client, db, "t", "u")
            lab.settle()
            assert all(set(hive.files(folder)) == {"u/p=y/ROWS"} for folder in folders)
            client.drop_database(db, True, True)
            lab.settle()
            assert not any(map(hive.tree, folders))
    assert not any(oracle.marks(zone, "diverged", db) for zone in lab.zones)


def test_each_zone_truncates_its_private_files(lab, one, newest, unique):
    db = f"rep_{unique}"
    folders = [zone.folder / "private" / db for zone in lab.zones]
    one.create_database(ttypes.Database(db, None, f"file:{folders[0]}", {}))
    hive.create(one, db, "parts", "x", "y")
    hive.create(one, db, "t")
    lab.settle()
    for folder, name in product(folders, ["parts/p=x", "parts/p=y", "t"]):
        hive.put_file(folder / name / "ROWS")
    newest.truncate_table(db, "parts", ["p=x"])
    lab.settle()
    assert all(set(hive.files(folder)) == {"parts/p=y/ROWS", "t/ROWS"} for folder in folders)
    for name in "parts", "t":
        newest.truncate_table(db, name, None)
    lab.settle()
    empty = dict.fromkeys(["parts", "parts/p=x", "parts/p=y", "t"])
    assert [hive.tree(folder) for folder in folders] == [empty] * len(folders)
    assert not any(oracle.marks(zone, "diverged", db) for zone in lab.zones)


def test_a_database_keeps_its_place_and_its_lack_of_an_owner(lab, one, unique):
    db, location = f"rep_{unique}", f"{lab.zones[0].warehouse}/{unique}/unusual"
    one.create_database(ttypes.Database(db, None, location, {}))
    one.alter_database(db, ttypes.Database(db, None, location, {"colour": "red"}))
    database = oracle.converged(lab, db)["database", db]
    assert database["locationUri"].endswith("/unusual")
    assert (database["ownerName"], database["parameters"]) == (None, {"colour": "red"})


def test_table_made_external_is_no_longer_purged_by_hive_4(lab, one, newest, db, converged):
    hive.create(one, db, "t")
    lab.settle()
    hive.set_parameters(one, db, "t", EXTERNAL="TRUE")
    converged()
    hive.put_file(hive.folder(lab.zones[0], db) / "t/ROWS")
    newest.drop_table(db, "t", True)
    assert converged().names("table", db) == set()
    assert set(hive.files(hive.folder(lab.zones[0], db))) == {"t/ROWS"}


def test_newer_fields_outlive_an_older_zones_alter_and_repair(lab, one, newest, db, converged):
    hive.create(one, db, "t")
    lab.settle()
    table = stored(lab.zones[-1], db, "t")
    table.ownerType = hive4.PrincipalType.ROLE
    newest.alter_table_req(hive4.AlterTableRequest("hive", db, "t", table))

    lab.settle()
    hive.set_parameters(one, db, "t", colour="red")
    lab.settle()
    with lab.zones[0].client(direct=True) as direct:
        hive.set_parameters(direct, db, "t", colour="blue")
    assert tasks.repair(lab.zones[0], db)["state"] == "done"

    assert converged()["table", db, "t"]["parameters"]["colour"] == "blue"
    assert {stored(zone, db, "t").ownerType for zone in lab.zones[1:]} == {table.ownerType}
    assert_translated(lab, db, "t")


def rename_with_statistics(client, db, converged):
    hive.create(client, db, "t", "x")
    client.update_partition_column_statistics(hive.long_statistics(db, "t", 9, "p=x"))
    converged()
    return partial(hive.rename, client, db, "t", "u")


def test_statistics_outlive_a_refusal_in_mid_rename(lab, db, converged):
    method = "update_partition_column_statistics"
    with relayed(lab, lab.zones[0]) as relay, lab.zones[1].client() as client:
        rename = rename_with_statistics(client, db, converged)
        refusal = encode_reply(method, None, None, None, ttypes.MetaException("database is down"))
        fault = relay.on_next(method, reply=refusal)
        rename()
        fault.wait_arrived()
        assert converged().names("statistics", db) == {"u.p=x.id"}


@pytest.mark.parametrize("method", ["delete_partition_column_statistics", ALTER])
def test_statistics_outlive_a_replica_that_dies_in_mid_rename(lab, db, converged, method):
    replica = lab.zones[0]
    with relayed(lab, replica) as relay, lab.zones[1].client() as client:
        rename = rename_with_statistics(client, db, converged)
        fault = relay.on_next(method, hold=True)
        rename()
        fault.wait_arrived()
        with killed(lab, f"{replica.name}/host"):
            fault.land()
        assert converged().names("statistics", db) == {"u.p=x.id"}


@pytest.fixture
def lenient(lab):
    """A client of Hive 3.1 that has turned the check of column types off."""
    with lab.zones[1].client() as client:
        client.setMetaConf(columns.CHECK, "false")
        yield client


def test_allowed_column_changes_reach_every_version(lab, lenient, db, converged):
    for name, changed in columns.CHANGES.items():
        hive.create(lenient, db, name, "x", columns=columns.BEFORE)
        lenient.update_partition_column_statistics(hive.long_statistics(db, name, 9, "p=x"))
        columns.change(lenient, db, name, changed)
    catalog = converged()
    for name, changed in columns.CHANGES.items():
        assert list(columns.of(catalog["table", db, name]).items()) == list(changed.items())
        assert columns.of(catalog["partition", db, name, "x"]) == columns.BEFORE
        assert_translated(lab, db, name)
    assert catalog.names("statistics", db) == {"struct.p=x.id", "moved.p=x.id"}

    # With no user, a client's writes share their connections with the host's own.
    for zone in lab.zones:
        with zone.client() as client, pytest.raises(Exception, match=columns.REFUSAL):
            columns.change(client, db, "retyped", columns.BEFORE)


def test_a_metastore_that_can_skip_the_check_never_suspends_a_table(lab, lenient, db, converged):
    hive.create(lenient, db, "t", columns=columns.BEFORE)
    with relayed(lab, lab.zones[2]) as relay:
        columns.change(lenient, db, "t", columns.CHANGES["retyped"])
        converged()
    assert {call.arguments.new_tbl.tableType for call in relay.calls_of(ALTER)} == {
        "EXTERNAL_TABLE"
    }


def test_statistics_that_the_origin_keeps_outlive_a_new_type(lab, one, db, converged):
    hive.create(one, db, "t", "x")
    one.update_partition_column_statistics(hive.long_statistics(db, "t", 9, "p=x"))
    columns.change(one, db, "t", {"id": "bigint", "v": "string"})
    assert converged().names("statistics", db) == {"t.p=x.id"}


def test_allowed_column_change_goes_by_repair_and_by_load(lab, one, db, converged, tmp_path):
    source, home = lab.zones[1], f"home_{db}"
    series = Series(Lab(lab.folder, (source, lab.zones[0])), home, tmp_path)
    hive.create(one, db, "t", "x", columns=columns.BEFORE)
    lab.settle()
    with source.client(direct=True) as direct:
        direct.create_database(hive.database(home))
        hive.create(direct, home, "t", "x", columns=columns.BEFORE, external=True)
        series.carry()
        direct.setMetaConf(columns.CHECK, "false")
        columns.change(direct, db, "t", columns.CHANGES["retyped"])
        columns.change(direct, home, "t", columns.CHANGES["retyped"])
    assert tasks.repair(source, db, truthZone=source.name)["state"] == "done"
    assert columns.of(converged()["table", db, "t"]) == columns.CHANGES["retyped"]
    done(series.dump())
    done(series.load())
    assert columns.of(series.equal()["table", home, "t"]) == columns.CHANGES["retyped"]


@pytest.mark.parametrize("number", [0, pytest.param(2, marks=pytest.mark.soak)])
def test_a_late_widening_is_undone(lab, one, db, converged, number):
    """The way back, from bigint to int, is one that every version refuses."""
    zone = lab.zones[number]
    hive.create(one, db, "t", "x")
    before = converged()
    with relayed(lab, zone, {"skep.doubt.settle.ms": "2500"}) as relay, zone.client() as client:
        fault = relay.on_next("alter_table", hang_up_before=True, hold=True)
        with pytest.raises(Exception, match=r"unknown|read 0 bytes"):
            columns.change(client, db, "t", {"id": "bigint", "v": "string"})
        fault.land()
        wait_until(lambda: oracle.marks(zone, "restored", db), "the late call to be undone")
        assert converged() == before


@pytest.mark.parametrize(("name", "last_call"), [("t", 2), ("u", 3)], ids=["suspended", "halfway"])
def test_column_change_outlives_a_replica_that_dies_between_its_calls(
    lab, lenient, db, converged, name, last_call
):
    """Hive 2.3 refuses the first call. The second suspends the table, and the third resumes it."""
    replica, changed = lab.zones[0], columns.CHANGES["moved"]
    hive.create(lenient, db, "t", "x", columns=columns.BEFORE)
    lenient.update_partition_column_statistics(hive.long_statistics(db, "t", 9, "p=x"))
    lab.settle()
    with relayed(lab, replica) as relay:
        fault = relay.on_next(ALTER, hold=True)
        columns.change(lenient, db, "t", changed, tableName=name)
        for _ in range(last_call - 1):
            fault.wait_arrived()
            fault, passing = relay.on_next(ALTER, hold=True), fault
            passing.land()
        fault.wait_arrived()
        with killed(lab, f"{replica.name}/host"):
            fault.land()
            table = stored(replica, db, "t")
            assert (table.tableType == "VIRTUAL_VIEW") == (last_call == 2)
            assert table.viewExpandedText is None
        catalog = converged()
    assert list(columns.of(catalog["table", db, name])) == list(changed)
    assert columns.of(catalog["partition", db, name, "x"]) == columns.BEFORE
    assert catalog.names("statistics", db) == {f"{name}.p=x.id"}


def test_a_table_that_a_crash_left_suspended_is_resumed_though_its_change_is_refused(
    lab, lenient, db
):
    replica = lab.zones[0]
    hive.create(lenient, db, "t", columns=columns.BEFORE)
    lab.settle()
    too_long = encode_reply(ALTER, None, ttypes.MetaException("Data too long for column 'c'"))
    with relayed(lab, replica) as relay:
        refused = relay.on_next(ALTER, hold=True)
        columns.change(lenient, db, "t", columns.CHANGES["moved"])
        refused.wait_arrived()
        suspending = relay.on_next(ALTER, hold=True)
        refused.land()
        suspending.wait_arrived()
        with killed(lab, f"{replica.name}/host"):
            suspending.land()
            relay.on_next(ALTER, reply=too_long)
        lab.settle()
        after_the_refusal = relay.calls_of(ALTER)[3].arguments.new_tbl
    assert after_the_refusal.tableType == "MANAGED_TABLE"
    assert [column.name for column in after_the_refusal.sd.cols] == list(columns.BEFORE)


def test_a_suspended_table_is_never_written_back_and_a_repair_resumes_it(lab, one, db, converged):
    hive.create(one, db, "t", "x")
    before = converged()
    view = one.get_table(db, "t")
    view.parameters["skep.suspended"], view.tableType = view.tableType, "VIRTUAL_VIEW"
    with pytest.raises(ttypes.MetaException, match="read it again"):
        one.alter_table(db, "t", view)
    with lab.zones[0].client(direct=True) as direct:
        direct.alter_table(db, "t", view)
    assert tasks.repair(lab.zones[1], db, truthZone="zone2")["state"] == "done"
    assert converged() == before


def test_truncate_resets_statistics_everywhere(lab, one, newest, db, converged):
    hive.create(one, db, "t", "x", "y")
    for day in "xy":
        partition = one.get_partition(db, "t", [day])
        partition.parameters["numRows"] = "7"
        one.alter_partition(db, "t", partition)

    def rows():
        return [converged()["partition", db, "t", day]["parameters"]["numRows"] for day in "xy"]

    assert rows() == ["7", "7"]
    with hive_4_client(lab.zones[1]) as hive_31:
        hive_31.truncate_table_req(hive4.TruncateTableRequest(f"@hive#{db}", "t", ["p=x"]))
    assert rows() == ["0", "7"]
    newest.truncate_table(db, "t", None)
    assert rows() == ["0", "0"]


def _constraint_names(zone, db):
    names = set()
    with hive_4_client(zone) as client:
        for kind in "unique", "not_null", "default", "check":
            request = getattr(hive4, kind.title().replace("_", "") + "ConstraintsRequest")
            (rows,) = vars(
                getattr(client, f"get_{kind}_constraints")(request("hive", db, "t"))
            ).values()
            names |= {
                value for row in rows for key, value in vars(row).items() if key[2:] == "_name"
            }
    return names


def test_newer_constraints_reach_the_zones_that_can_hold_them(lab, one, newest, db, unique):
    hive.create(one, db, "model")
    lab.settle()
    table = stored(lab.zones[1], db, "model")
    table.tableName, table.sd.location = "t", None
    on, flags = ("hive", db, "t"), (False, False, True)
    names = u, n, d, c = [f"{letter}_{unique}" for letter in "undc"]
    request = hive4.CreateTableRequest(
        table,
        uniqueConstraints=[hive4.SQLUniqueConstraint(*on, "id", 1, u, *flags)],
        notNullConstraints=[hive4.SQLNotNullConstraint(*on, "id", n, *flags)],
    )
    with (
        hive_4_client(lab.zones[0]) as oldest,
        pytest.raises(hive4.MetaException, match="Hive 2, which has no constraints other than"),
    ):
        oldest.create_table_req(request)

    with hive_4_client(lab.zones[1]) as hive_31:
        hive_31.create_table_req(request)
    default = hive4.SQLDefaultConstraint(*on, "v", "'a'", d, *flags)
    newest.add_default_constraint(hive4.AddDefaultConstraintRequest([default]))
    check = hive4.SQLCheckConstraint(*on, "id", "id > 0", c, *flags)
    newest.add_check_constraint(hive4.AddCheckConstraintRequest([check]))
    oracle.converged(lab, db)
    reasons = {
        f"zone1 cannot hold constraint {name} of {db}.t: Hive 2 has only primary and foreign keys"
        for name in names
    }
    assert left_out(lab.zones[0], db) == left_out(lab.zones[-1], db) == reasons
    assert tasks.repair(lab.zones[0], db)["diffs"] == []
    assert all(_constraint_names(zone, db) == set(names) for zone in lab.zones[1:])

    newest.drop_constraint(hive4.DropConstraintRequest(db, "t", u, "hive"))
    oracle.converged(lab, db)
    assert all(_constraint_names(zone, db) == {n, d, c} for zone in lab.zones[1:])


@pytest.mark.parametrize("origin", [1, 2])
def test_constraints_of_a_renamed_column_are_no_difference(lab, unique, origin):
    """Hive 4 drops them, and Hive 3.1 keeps them with no column."""
    db, newer = f"newer_{unique}", lab.zones[1:]
    lab.add_hive_rule(db, zones=[zone.name for zone in newer])
    on, flags = ("hive", db, "t", "v"), (False, False, True)
    u, n, d, c = [f"{letter}_{unique}" for letter in "undc"]
    with lab.zones[origin].client() as client, hive_4_client(lab.zones[origin]) as newest:
        client.create_database(hive.database(db))
        hive.create(client, db, "t")
        client.add_primary_key(ttypes.AddPrimaryKeyRequest(hive.primary_key(db, "t", "v")))
        newest.add_unique_constraint(
            hive4.AddUniqueConstraintRequest([hive4.SQLUniqueConstraint(*on, 1, u, *flags)])
        )
        newest.add_not_null_constraint(
            hive4.AddNotNullConstraintRequest([hive4.SQLNotNullConstraint(*on, n, *flags)])
        )
        newest.add_default_constraint(
            hive4.AddDefaultConstraintRequest([hive4.SQLDefaultConstraint(*on, "'a'", d, *flags)])
        )
        newest.add_check_constraint(
            hive4.AddCheckConstraintRequest([hive4.SQLCheckConstraint(*on, "v > ''", c, *flags)])
        )
        table = client.get_table(db, "t")
        table.sd.cols[1].name = "w"
        client.alter_table(db, "t", table)
        lab.settle()
    assert [_constraint_names(zone, db) for zone in newer[:2]] == [{u, n, d, c}, set()]
    for zone, other in permutations(newer[:2]):
        reasons = left_out(zone, db)
        assert all("it has lost its columns" in reason for reason in reasons)
        assert any(f"constraint {n} " in reason for reason in reasons)
        uris = [f"thrift://{each.metastore_address}" for each in (zone, other)]
        assert skepctl(zone, "diff", "--json", *uris, db).json["diffs"] == []
    assert tasks.repair(newer[0], db, truthZone=newer[0].name)["diffs"] == []

    with newer[0].client() as client:
        hive.rename(client, db, "t", "u")
        hive.rename(client, db, "u", "t")
        client.drop_constraint(ttypes.DropConstraintRequest(db, "t", n))
    lab.settle()
    assert not any(oracle.marks(zone, "diverged", db) for zone in newer)
    assert tasks.repair(newer[1], db, truthZone=newer[1].name)["state"] == "done"
    assert left_out(newer[0], db) == set()


def test_procedures_and_packages_reach_hive_4_zones(lab, one, newest, db, converged):
    def assert_held(procedures, packages):
        converged()
        for zone in lab.zones[2:]:
            with hive_4_client(zone) as client:
                names = client.get_all_stored_procedures(
                    hive4.ListStoredProcedureRequest("hive", db)
                )
                requests = [hive4.StoredProcedureRequest("hive", db, name) for name in names]
                assert [client.get_stored_procedure(each).source for each in requests] == procedures
                assert client.get_all_packages(hive4.ListPackageRequest("hive", db)) == packages

    for source in "first", "second":
        newest.create_stored_procedure(hive4.StoredProcedure("Proc", db, "hive", "ann", source))
    newest.add_package(hive4.AddPackageRequest("hive", db, "Pack", "ann", "header", "body"))
    assert_held(["second"], ["Pack"])
    reason = f"zone2 cannot hold procedure Proc of {db}: only Hive 4 has stored procedures"
    assert reason in left_out(lab.zones[-1], db)
    newest.drop_package(hive4.DropPackageRequest("hive", db, "Pack"))
    assert_held(["second"], [])
    one.drop_database(db, True, False)
    assert not converged()


def test_index_stays_out_of_newer_zones_and_blocks_nothing(lab, one, newest, db, converged):
    hive.create(one, db, "t")
    index_table = hive.add_index(one, db, "t", "i")
    lab.settle()
    assert newest.get_all_tables(db) == ["t"]
    assert left_out(lab.zones[0], db) == {
        f"{zone.name} cannot hold index i of {db}.t: Hive 3 and later have no indexes"
        for zone in lab.zones[1:]
    }
    assert tasks.repair(lab.zones[-1], db, truthZone=lab.zones[-1].name)["diffs"] == []
    assert set(one.get_all_tables(db)) == {"t", index_table}

    newest.drop_table(db, "t", True)
    assert converged().names("table", db) == set()


def test_another_catalog_stays_in_its_zone(lab, newest, db, converged):
    zone = lab.zones[-1]
    catalog = hive4.Catalog(db, locationUri=f"file:{zone.folder}/{db}")
    newest.create_catalog(hive4.CreateCatalogRequest(catalog))
    with zone.client() as client:
        hive.create(client, db, "t")
    table = stored(zone, db, "t")
    table.catName, table.id, table.sd.location = db, None, None
    with killed(lab, f"{zone.name}/host"):
        newest.create_database(hive4.Database(db, catalogName=db))
        newest.create_table(table)
        assert newest.get_all_tables(f"@{db}#{db}") == ["t"]
        newest.drop_table(f"@{db}#{db}", "t", True)

    table.tableName = "u"
    with (
        hive_4_client(lab.zones[0]) as oldest,
        pytest.raises(hive4.MetaException, match="Hive 2, which has no catalogs"),
    ):
        oldest.create_table(table)
    assert converged().names("table", db) == {"t"}


def test_removed_reads_work_through_the_proxy_without_rule_or_host(lab, unique):
    zone, db = lab.zones[-1], f"home_{unique}"
    with zone.client(direct=True) as direct:
        direct.create_database(hive.database(db))
        direct.create_table(hive.table(db, "t"))
        table = direct.get_table_req(ttypes.GetTableRequest(db, "t")).table
        with pytest.raises(TApplicationException, match="Invalid method name"):
            direct.get_table(db, "t")

    with killed(lab, f"{zone.name}/host"), zone.client() as client:
        assert client.get_table(db, "t") == table
        assert client.get_table(f"@hive#{db}", "t") == table
        assert [t.sd for t in client.get_table_objects_by_name(db, ["t", "absent"])] == [table.sd]
        assert client.get_indexes(db, "t", -1) == []
        with pytest.raises(ttypes.NoSuchObjectException):
            client.get_table(db, "absent")
        with pytest.raises(TApplicationException, match="absent"):
            client.get_table_objects_by_name("absent", ["t"])


def test_hive_4s_java_client_replicates_from_hive_2(lab, unique, tmp_path):
    db = f"rep_{unique}"
    assert_ordinary_calls_pass(
        lab.zones[-1].hive, {db: f"thrift://{lab.zones[0].proxy_address}"}, tmp_path
    )
    assert oracle.converged(lab, db).names("partition", db) == {"t.a", "t.b", "t.f", "t.g"}


def test_joined_adds_are_as_direct_ones_in_every_version(lab, unique):
    for zone in lab.zones[1:]:
        db = f"rep_{unique}_{zone.name}"
        with zone.client() as client:
            client.create_database(hive.database(db))
        assert_joined_adds_are_as_direct(lab, zone, db)
