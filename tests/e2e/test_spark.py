"""Real Spark work through one zone's proxy, read and continued from the other."""

import shutil

from support import hive, oracle
from support.labs import on_both_storages
from support.spark_workload import DATABASES, REMOVALS, STATEMENTS, TABLES

FOUR_COUNTS = next(line for line in STATEMENTS if line.count("count(*)") == 4)


@on_both_storages
def test_workload_leaves_the_zones_equal(lab, storage, unique, one):
    zone1, zone2 = lab.zones
    external = zone1.warehouse_path / unique
    for leftover in set(one.get_all_databases()) & set(DATABASES):
        one.drop_database(leftover, True, True)
    assert len(STATEMENTS) == 109

    rows = {}
    with zone1.spark() as spark:
        for statement in STATEMENTS:
            if statement in REMOVALS:
                oracle.converged(lab, *DATABASES)
            rows[statement] = spark.sql(statement.replace("${EXT}", str(external)))

    assert rows["SELECT count(*) FROM names WHERE id >= 0"] == [(100,)]
    assert rows["SELECT count(*) FROM people"] == [(100,)]
    assert rows[FOUR_COUNTS] == [(5, 3, 2, 2)]
    catalog = oracle.converged(lab, *DATABASES)
    assert catalog.names("database") == {"sales"}
    assert catalog.names("table", "sales") == TABLES
    assert catalog.names("function", "sales") == {"withjar", "plus1"}
    assert {"c:d é", "k=v%25", "far", "UP"} <= catalog.names("partition", "sales", "hp2")

    if storage == "separate":
        assert hive.files(zone2.warehouse_path / "sales.db") == {}
        for folder in ("sales.db", unique):
            source, target = zone1.warehouse_path / folder, zone2.warehouse_path / folder
            shutil.copytree(source, target, dirs_exist_ok=True)
    with zone2.spark() as spark:
        spark.sql("USE sales")
        assert spark.sql(FOUR_COUNTS) == [(5, 3, 2, 2)]
        spark.sql("INSERT INTO hp2 PARTITION (p='from zone 2') VALUES (9, 'z', 0.5)")
        spark.sql("ALTER TABLE dp2 RENAME TO dp3")
        assert spark.sql("SELECT count(*) FROM dp3") == [(3,)]
    catalog = oracle.converged(lab, *DATABASES)
    assert "from zone 2" in catalog.names("partition", "sales", "hp2")
    assert catalog.names("table", "sales") == TABLES - {"dp2"} | {"dp3"}
