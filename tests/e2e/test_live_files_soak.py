"""Random writes with Hive's habits, in zones that mirror each other's files and go down."""

import random
import shutil
from contextlib import ExitStack

import pytest

from lab import Lab, ZoneSpec, wait_until
from support import hive
from support.labs import killed, reconfigured

pytestmark = pytest.mark.soak


class Tables:
    """Writes as Hive does, with the same few file names, and knows what each zone should hold."""

    def __init__(self, db, dice):
        self.db, self.dice, self.writes = db, dice, 0
        self.content = {}  # Table, partition, file name, text.

    def files(self):
        return {
            f"{table}/p={day}/{name}": text
            for table, days in self.content.items()
            for day, files in days.items()
            for name, text in files.items()
        }

    def change(self, client, folder):
        table, other = self.dice.sample("abc", 2)
        day, other_day = self.dice.sample("123", 2)
        days, chance = self.content.get(table), self.dice.random()
        if days is None:
            hive.create(client, self.db, table, keys=["p"])
            self.content[table] = {}
        elif chance < 0.05:
            client.drop_table(self.db, table, True)
            del self.content[table]
        elif chance < 0.25 and other not in self.content:
            hive.rename(client, self.db, table, other)
            self.content[other] = self.content.pop(table)
        elif day in days and chance < 0.35:
            client.drop_partition(self.db, table, [day], True)
            del days[day]
        elif day in days and chance < 0.55 and other_day not in days:
            hive.rename_partition(client, self.db, table, day, other_day)
            days[other_day] = days.pop(day)
        else:
            self.insert(client, table, day, folder / table / f"p={day}")

    def insert(self, client, table, day, folder):
        files = self.content[table].setdefault(day, {})
        is_new = not files
        if files and self.dice.random() < 0.6:
            shutil.rmtree(folder)
            files.clear()
        self.writes += 1
        name = f"000000_{len(files)}"
        files[name] = "x" * self.writes
        hive.put_file(folder / name, files[name])
        if is_new:
            client.add_partition(hive.partition(client.get_table(self.db, table), day))
        else:
            partition = client.get_partition(self.db, table, [day])
            partition.parameters["write"] = str(self.writes)
            client.alter_partition(self.db, table, partition)


@pytest.fixture(scope="module", params=[2, 3])
def mirrors(request, labs, tmp_path_factory):
    labs.down()
    with ExitStack() as stack:
        lab = stack.enter_context(
            Lab.up(tmp_path_factory.mktemp("mirrors"), [ZoneSpec()] * request.param)
        )
        for zone in lab.zones:
            stack.enter_context(reconfigured(lab, zone, {"skep.copy.interval.ms": "2000"}))
        lab.add_hive_rule("seed*")
        [rule] = lab.zones[0].api.call("GET", "/pathRules")["pathRules"]
        lab.zones[0].api.call(
            "PUT", f"/pathRules/{rule['ruleIdentity']}/files", {"files": "mirror"}
        )
        yield lab


def wait_for_files(zones, db, expected):
    def found():
        try:
            return [hive.files(hive.folder(zone, db)) for zone in zones]
        except FileNotFoundError:
            return None  # A host is moving one.

    wait_until(lambda: found() == [expected] * len(zones), "the zones' files to be as written")


def wait_for_marks(zone):
    """A host that is killed between a file and its mark gives a clash, as the manual says."""
    wait_until(lambda: not zone.api.status()["fileCopies"]["running"], "its copies to end")


@pytest.mark.parametrize("seed", range(3))
def test_mirrors_follow_overwrites_renames_and_outages(mirrors, seed):
    dice, db = random.Random(seed), f"seed{seed}"
    tables = Tables(db, dice)
    with mirrors.zones[0].client() as client:
        client.create_database(hive.database(db))
    for _ in range(10):
        mirrors.settle(timeout=120)
        wait_for_files(mirrors.zones, db, tables.files())
        writer, other = dice.sample(mirrors.zones, 2)
        with ExitStack() as stack:
            if dice.random() < 0.4:
                wait_for_marks(other)
                stack.enter_context(killed(mirrors, f"{other.name}/host"))
            client = stack.enter_context(writer.client())
            for _ in range(dice.randrange(3, 12)):
                tables.change(client, hive.folder(writer, db))
    mirrors.settle(timeout=120)
    wait_for_files(mirrors.zones, db, tables.files())
    with mirrors.zones[0].client() as client:
        client.drop_database(db, True, True)
