"""On shared storage, no drop or rename in zone 1 takes files that only zone 2 knows of."""

import pytest

from lab import ttypes
from support import hive, oracle
from support.labs import killed, on_shared_storage

pytestmark = on_shared_storage


@pytest.fixture
def edge_db(lab, one, unique):
    """Only its tables named in_* replicate."""
    name = f"edge_{unique}"
    one.create_database(hive.database(name))
    lab.settle()
    return name


@pytest.fixture
def folder(lab, edge_db):
    return hive.folder(lab.zones[0], edge_db)


@pytest.fixture
def behind(lab):
    """A client of zone 2's metastore."""
    with lab.zones[1].client(direct=True) as client:
        yield client


def reasons(lab, db):
    lab.settle()
    return {
        mark.get("table"): mark["reason"] for mark in oracle.marks(lab.zones[1], "diverged", db)
    }


def fill(client, db, folder):
    """Replicated tables of each kind. Gives the files that Hive keeps when it drops them all."""
    away = folder.with_name(f"{db}_away")
    hive.create(client, db, "in_plain")
    hive.create(client, db, "in_external", external=True)
    hive.create(client, db, "in_kept", external=True, location=f"file:{away}/kept")
    parted = hive.create(client, db, "in_parted", "a")
    client.add_partition(hive.partition(parted, "b", location=f"file:{away}/b"))
    for each in "in_plain", "in_external", "in_parted/p=a", away / "kept", away / "b":
        hive.put_file(folder / each / "ROWS")
    return away, {"kept/ROWS"}


def drop_as_hives_client_does(client, db):
    for name in client.get_all_tables(db):
        client.drop_table(db, name, True)
    client.drop_database(db, True, True)


def drop_in_one_call(client, db):
    client.drop_database(db, True, True)


@pytest.mark.parametrize("drop", [drop_as_hives_client_does, drop_in_one_call])
def test_a_database_goes_but_for_the_other_zones_table(lab, one, two, edge_db, folder, drop):
    away, kept = fill(one, edge_db, folder)
    hive.create(two, edge_db, "mine")
    hive.put_file(folder / "mine/ROWS")

    drop(one, edge_db)

    assert set(hive.tree(folder)) == {"mine", "mine/ROWS"}
    assert set(hive.files(away)) == kept
    assert "keeps it for its tables: mine" in reasons(lab, edge_db)[None]
    assert two.get_all_tables(edge_db) == ["mine"]
    assert not [name for name in one.get_all_tables("default") if name.startswith("skep_")]


def test_a_database_goes_whole_while_the_other_zone_is_down(lab, one, edge_db, folder):
    away, kept = fill(one, edge_db, folder)
    lab.settle()
    with killed(lab, "zone2/host"):
        drop_as_hives_client_does(one, edge_db)
        assert not folder.exists()
        assert set(hive.files(away)) == kept
    assert not oracle.converged(lab, edge_db)


def test_a_namesake_takes_no_files_of_an_acid_table(lab, one, behind, edge_db, folder):
    acid = hive.table(edge_db, "in_t", parameters={"transactional": "true"})
    acid.sd.inputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat"
    acid.sd.outputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat"
    acid.sd.numBuckets, acid.sd.bucketCols = 2, ["id"]
    behind.create_table(acid)
    hive.put_file(folder / "in_t/delta_1_1/ROWS")

    hive.create(one, edge_db, "in_t")
    with pytest.raises(ttypes.MetaException, match="zone zone2 has its own table"):
        hive.rename(one, edge_db, "in_t", "in_u")
    one.drop_table(edge_db, "in_t", True)

    assert set(hive.files(folder)) == {"in_t/delta_1_1/ROWS"}
    assert "transactional (ACID)" in reasons(lab, edge_db)["in_t"]
    assert behind.get_all_tables(edge_db) == ["in_t"]


def test_a_table_stays_for_a_partition_that_one_zone_has(lab, one, behind, edge_db, folder):
    hive.create(one, edge_db, "in_t", "a")
    lab.settle()
    behind.append_partition(edge_db, "in_t", ["b"])
    hive.put_file(folder / "in_t/p=b/ROWS")

    one.drop_table(edge_db, "in_t", True)

    assert set(hive.files(folder)) == {"in_t/p=b/ROWS"}
    assert "has files of its own" in reasons(lab, edge_db)["in_t"]
    assert "p=b" in behind.get_partition_names(edge_db, "in_t", -1)
