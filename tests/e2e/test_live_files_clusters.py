"""HiveQL and Spark in a zone with Hive 3.1 on HDFS and in one with Hive 4 on S3.

SKEP_ROWS_SEED and SKEP_ROWS_ROUNDS choose the random run. SKEP_ROWS_LAB names a lab that is up.
"""

import itertools
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from lab import Lab, ZoneSpec, wait_until
from lab.session import SqlError
from lab.spark import SparkError
from support import tasks
from support.labs import killed
from support.mirrors import scan
from support.serial_order import Write, explains

SEED = int(os.environ.get("SKEP_ROWS_SEED") or random.randrange(1 << 32))
ROUNDS = int(os.environ.get("SKEP_ROWS_ROUNDS", "12"))
STATEMENTS_PER_ROUND = 4
PATIENT_SPARK = {
    "spark.hadoop.hive.metastore.failure.retries": "24",
    "spark.hadoop.hive.metastore.connect.retries": "120",
}
FAILED_MOVE_ON_S3 = "(Unable to move source|Error moving:?) s3a:"
NAMES = ("left_", "right_")  # Of the table that is renamed, dropped and made again.


@dataclass(frozen=True)
class Target:
    table: str
    day: str = ""
    engines: tuple[str, ...] = ("hive", "spark")

    def __str__(self):
        return self.table + (f" PARTITION (p='{self.day}')" if self.day else "")

    @property
    def query(self):
        return f"SELECT id FROM {self.table}" + (f" WHERE p='{self.day}'" if self.day else "")


TABLES = (
    "CREATE TABLE plain (id INT)",
    "CREATE TABLE bucketed (id INT) CLUSTERED BY (id) INTO 2 BUCKETS",
    "CREATE TABLE parts (id INT) PARTITIONED BY (p STRING)",
    "ALTER TABLE parts ADD PARTITION (p='1') PARTITION (p='2')",
    f"CREATE TABLE {NAMES[0]} (id INT)",
)
TARGETS = (
    *(Target("plain"), Target("parts", "1"), Target("parts", "2")),
    Target("bucketed", engines=("hive",)),
    # Spark's writes to it make no call that changes it.
    Target("parquet", engines=("spark",)),
)


@dataclass(frozen=True)
class Statement:
    engine: str
    text: str
    target: Target
    write: Write


class Engines:
    """Those of one zone."""

    def __init__(self, zone, stack, db):
        self.zone, self.db = zone, db
        self.spark = stack.enter_context(zone.spark(settings=PATIENT_SPARK))

    def hive(self, text):
        with self.zone.session() as session:
            session.sql(f"USE {self.db}")
            return session.sql(text)

    def run_on_clear_folder(self, engine, text, table=None):
        """The S3 server lists an emptied folder for some seconds, with or without Skep."""

        def runs():
            try:
                self.run(engine, text, table)
            except (SqlError, SparkError) as error:
                empties = text.startswith(("CREATE", "INSERT OVERWRITE"))
                if not empties or not re.search(FAILED_MOVE_ON_S3, str(error)):
                    raise
                print(f"{self.zone.name} {engine}: again: {text}")
                return False
            return True

        wait_until(runs, "the emptied folder to go")

    def run(self, engine, text, table):
        if engine == "hive":
            return self.hive(text)
        self.spark.sql(f"REFRESH TABLE {table}")
        return self.spark.sql(text)

    def read(self, engine, target):
        return sorted(row[0] for row in self.run(engine, target.query, target.table))

    def attempt(self, statement):
        try:
            self.run_on_clear_folder(statement.engine, statement.text, statement.target.table)
        except (SqlError, SparkError) as error:
            print(f"{self.zone.name} {statement.engine}: {statement.text}: {str(error)[:500]}")
            return replace(statement, write=replace(statement.write, is_acknowledged=False))
        print(f"{self.zone.name} {statement.engine}: {statement.text}")
        return statement


class Workload:
    def __init__(self, lab, engines):
        self.lab, self.engines, self.dice = lab, engines, random.Random(SEED)
        self.ids = itertools.count(1)
        self.rows = {target: [] for target in TARGETS}
        self.moving, self.moving_rows = NAMES[0], []
        self.done = []

    def choose(self, zone, target):
        engine, chance = self.dice.choice(target.engines), self.dice.random()
        # Spark takes a table of Hive 4 for external, and will not truncate it.
        if chance < 0.15 and (engine == "hive" or zone.hive < "4"):
            return Statement(engine, f"TRUNCATE TABLE {target}", target, Write(frozenset(), True))
        ids, replaces = [next(self.ids), next(self.ids)], chance < 0.45
        verb = "OVERWRITE" if replaces else "INTO"
        text = f"INSERT {verb} TABLE {target} VALUES ({ids[0]}), ({ids[1]})"
        return Statement(engine, text, target, Write(frozenset(ids), replaces))

    def plan(self):
        targets = self.dice.sample(TARGETS, 3)
        return [
            [self.choose(zone, self.dice.choice(targets)) for _ in range(STATEMENTS_PER_ROUND)]
            for zone in self.lab.zones
        ]

    def take_conflicts(self):
        """The targets that both zones name, with the kinds of their conflicts."""
        first, second = (zone.api.status()["conflicts"] for zone in self.lab.zones)
        assert first == second
        if first:
            self.lab.zones[0].api.call("POST", "/files/accept")
        print(f"conflicts: {[(each['object'], each['kinds']) for each in first]}")
        return {(each["table"], (each["partition"] or "")[2:]): each["kinds"] for each in first}

    def write_at_once(self):
        plans = self.plan()
        with ThreadPoolExecutor() as pool:
            running = [
                pool.submit(list, map(engines.attempt, plan))
                for engines, plan in zip(self.engines, plans, strict=True)
            ]
            wait(running, self.dice.uniform(1, 10))
            zone = self.dice.choice(self.lab.zones)
            part = f"{zone.name}/{self.dice.choice(['host', 'host', 'proxy', 'metastore'])}"
            with killed(self.lab, part):
                print(f"{part} is killed")
                time.sleep(self.dice.uniform(0, 5))
        histories = [each.result() for each in running]
        self.done += itertools.chain(*histories)
        come_level(self.lab)
        conflicts = self.take_conflicts()
        for target, before in self.rows.items():
            writes = [[each.write for each in done if each.target == target] for done in histories]
            after = self.rows[target] = self.read_everywhere(target)
            if {"emptyFolder", "landing"} & set(conflicts.get((target.table, target.day), [])):
                assert explains_with_one_insert(before, writes, after), f"{target} has {after}"
                continue
            assert explains(before, writes, after), f"{target} had {before}, and has {after}"

    def move_while_the_other_zone_is_down(self):
        """It then finds the files of each change moved, replaced or gone."""
        writer, other = self.dice.sample(self.engines, 2)
        with killed(self.lab, f"{other.zone.name}/host"):
            for text in [text for _ in range(3) for text in self.move()]:
                print(f"{writer.zone.name} hive: {text}")
                writer.run_on_clear_folder("hive", text)
        come_level(self.lab)
        assert self.read_everywhere(Target(self.moving)) == self.moving_rows

    def move(self):
        name, chance = self.moving, self.dice.random()
        if chance < 0.3:
            self.moving = NAMES[name == NAMES[0]]
            return [f"ALTER TABLE {name} RENAME TO {self.moving}"]
        if chance < 0.45:
            return [f"INSERT OVERWRITE TABLE {name} SELECT * FROM {name}"]
        row = next(self.ids)
        if chance < 0.6:
            self.moving_rows = [row]
            return [f"DROP TABLE {name}", f"CREATE TABLE {name} AS SELECT {row} AS id"]
        self.moving_rows.append(row)
        return [f"INSERT INTO {name} VALUES ({row})"]

    def read_everywhere(self, target):
        readers = list(itertools.product(self.engines, ["hive", "spark"]))
        with ThreadPoolExecutor() as pool:
            found = list(pool.map(lambda reader: reader[0].read(reader[1], target), readers))
        assert found == [found[0]] * len(found), f"{target}, by Hive and by Spark in each zone"
        return found[0]


def explains_with_one_insert(before, writes, after):
    """Such a conflict says that an overwrite may have counted as an insert."""
    variants = [writes] + [
        [[replace(w, replaces=False) if w is changed else w for w in zone] for zone in writes]
        for changed in itertools.chain(*writes)
    ]
    return any(explains(before, variant, after) for variant in variants)


def come_level(lab):
    for zone in lab.zones:
        lab.wait_at_rest()
        scan(zone)
    lab.wait_at_rest()
    for zone in lab.zones:
        wait_until(lambda api=zone.api: not api.status()["fileCopies"]["failing"], "its files")


@pytest.fixture(scope="module")
def clusters(labs, tmp_path_factory):
    if running := os.environ.get("SKEP_ROWS_LAB"):
        yield Lab.open(Path(running))
        return
    labs.down()
    settings = {"skep.doubt.settle.ms": "15000"}  # Each round waits for it after a killed call.
    zones = [ZoneSpec(each, settings=settings, hiveserver2=True) for each in ("3.1", "4.0")]
    with Lab.up(tmp_path_factory.mktemp("rows"), zones, storage="hdfs,s3", files="mirror") as lab:
        yield lab


@pytest.fixture
def db(clusters, unique):
    clusters.add_hive_rule(name := f"rep_{unique}")
    clusters.zones[0].sql(f"CREATE DATABASE {name}")
    clusters.settle()
    return name


@pytest.mark.soak
@pytest.mark.timeout(900 + 120 * ROUNDS)
def test_random_statements_and_kills_leave_rows_that_a_serial_order_explains(clusters, db):
    print(f"SKEP_ROWS_SEED={SEED}")
    with ExitStack() as stack:
        engines = [Engines(zone, stack, db) for zone in clusters.zones]
        for text in TABLES:
            engines[0].hive(text)
        for each in engines:
            each.spark.sql(f"USE {db}")
        engines[0].spark.sql("CREATE TABLE parquet (id INT) USING parquet")
        come_level(clusters)
        workload = Workload(clusters, engines)
        for number in range(ROUNDS):
            print(f"round {number}: { {str(each): ids for each, ids in workload.rows.items()} }")
            workload.write_at_once()
            if number % 3 == 2:
                workload.move_while_the_other_zone_is_down()
    acknowledged = [each for each in workload.done if each.write.is_acknowledged]
    assert len(acknowledged) >= 0.8 * len(workload.done)
    report = tasks.check(clusters.zones[0], db)
    assert (report["consistent"], report["diffs"]) == (True, [])
    assert [zone.api.status()["diverged"] for zone in clusters.zones] == [[], []]


@pytest.mark.soak
def test_two_zones_insert_into_the_same_buckets_and_one_compacts_them(clusters, db):
    table = f"{db}.t"
    first, second = clusters.zones
    second.sql(f"CREATE TABLE {table} (id INT) CLUSTERED BY (id) INTO 2 BUCKETS")
    clusters.settle()

    def buckets(zone):
        found = zone.sql(f"SELECT id, INPUT__FILE__NAME FROM {table}")
        return sorted((row, int(file.rpartition("/")[2][:6])) for row, file in found)

    inserts = [f"INSERT INTO {table} VALUES ({n}), ({n + 1}), ({n + 2})" for n in (0, 3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda zone, text: zone.sql(text), clusters.zones, inserts))
    come_level(clusters)
    inserted = buckets(first)
    assert ([row for row, _ in inserted], buckets(second)) == (list(range(6)), inserted)

    with second.session() as session:  # Hive 3.1 would use an older hash, even without Skep.
        # Otherwise Hive takes each file for a bucket, as it does after two inserts in one zone.
        session.sql("SET hive.optimize.bucketingsorting=false")
        session.sql(f"INSERT OVERWRITE TABLE {table} SELECT * FROM {table}")
    clusters.settle()
    assert buckets(first) == buckets(second) == inserted
    assert first.store.files(f"{db}.db/t") == {"000000_0", "000001_0"}


def test_the_oracle_refuses_rows_that_no_order_gives():
    insert, overwrite = Write(frozenset([2])), Write(frozenset([3]), replaces=True)
    results = [[3], [2, 3], [2], [1, 2, 3], [], [3, 3]]
    verdicts = [explains([1], [[insert], [overwrite]], after) for after in results]
    assert verdicts == [True, True, False, False, False, False]
    assert not explains([1], [[insert, overwrite], []], [2, 3])
    assert explains([1], [[replace(overwrite, is_acknowledged=False)], []], [1])
