"""The simulation's model metastore against a real one.

Each call goes to both. They must give the same result or the same kind of exception, and end with
the same objects and the same files.
"""

import copy
import random
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from thrift.Thrift import TException
from thrift.transport.TTransport import TTransportException

from lab import Lab, ZoneSpec, connect, objects, ttypes
from lab.files import BUILD

NO_STATS = ttypes.EnvironmentContext({"DO_NOT_UPDATE_STATS": "true"})
CASCADE = ttypes.EnvironmentContext({"CASCADE": "true"})
ROOT = "file:/ROOT"
USER = ttypes.PrincipalType.USER


def translate(value, old, new):
    """A copy of any Thrift value, with one root in place of another."""
    if isinstance(value, str):
        return value.replace(old, new)
    if isinstance(value, list):
        return [translate(item, old, new) for item in value]
    if isinstance(value, dict):
        return {key: translate(item, old, new) for key, item in value.items()}
    if not hasattr(value, "thrift_spec"):
        return value
    result = copy.copy(value)
    vars(result).update(translate(vars(value), old, new))
    return result


def plain(value):
    """Thrift values as dictionaries, with each time reduced to whether it is set."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if hasattr(value, "thrift_spec"):
        value = vars(value)
    if not isinstance(value, dict):
        return value
    times = ("createTime", "transient_lastDdlTime")
    return {key: bool(item) if key in times else plain(item) for key, item in value.items()}


class Side:
    def __init__(self, address, warehouse):
        self.address = address
        self.warehouse = warehouse
        self.connection = ExitStack()
        self.client = self.connection.enter_context(connect(address))

    def close(self):
        self.connection.close()

    def call(self, method, *arguments):
        root = f"file:{self.warehouse}"
        try:
            result = getattr(self.client, method)(*translate(list(arguments), ROOT, root))
        except TTransportException:
            raise
        except TException as error:
            if method == "exchange_partitions":
                # Hive leaves a transaction open, and would commit nothing more on this connection.
                self.close()
                self.client = self.connection.enter_context(connect(self.address))
            return type(error).__name__
        return translate(result, root, ROOT)

    def files(self, prefix):
        tops = list(self.warehouse.glob(f"{prefix}*"))
        paths = tops + [path for top in tops for path in top.rglob("*")]
        return sorted(str(path.relative_to(self.warehouse)) for path in paths)


class Twins:
    """Works in the databases `db` and `other`, and in the directory `elsewhere`."""

    def __init__(self, real, model, db):
        self.sides = (real, model)
        self.db = db
        self.other = f"{db}_other"
        self.elsewhere = f"{ROOT}/{db}_elsewhere"

    def __call__(self, method, *arguments):
        """The result, or the name of the exception."""
        real, model = (side.call(method, *arguments) for side in self.sides)
        assert plain(model) == plain(real), method
        return real

    def files(self):
        real, model = (side.files(self.db) for side in self.sides)
        assert model == real
        return [path.removeprefix(self.db) for path in real]

    def load(self, location, name="data"):
        for side in self.sides:
            folder = Path(location.replace(ROOT, str(side.warehouse)))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("rows")

    def compare(self):
        self.files()
        for db in (self.db, self.other):
            self("get_database", db)
            for name in self("get_functions", db, "*"):
                self("get_function", db, name)
            for name in self("get_all_tables", db):
                self("get_table", db, name)
                self("get_table_statistics_req", ttypes.TableStatsRequest(db, name, ["column0"]))
                self("list_privileges", None, None, reference(db, name))
                if names := self("get_partition_names", db, name, -1):
                    self("get_partitions_by_names", db, name, names)
                    request = ttypes.PartitionsStatsRequest(db, name, ["column0"], names)
                    self("get_partitions_statistics_req", request)

    def create(self, name, keys=(), external=False, location=None, db=None):
        table = objects.table(db or self.db, name, columns=1)
        table.partitionKeys = [ttypes.FieldSchema(key, "string") for key in keys]
        table.parameters = {"EXTERNAL": "TRUE"} if external else {}
        table.sd.location = location
        return self("create_table", table)

    def table(self, name):
        return self("get_table", self.db, name)

    def alter(self, name, context=NO_STATS, location=None, **fields):
        table = self.table(name)
        vars(table).update(fields)
        table.sd.location = location or table.sd.location
        return self("alter_table_with_environment_context", self.db, name, table, context)

    def new_partition(self, name, values, location=None):
        partition = objects.partition(objects.table(self.db, name, columns=1), "")
        partition.values = values.split(",")
        partition.sd.location = location
        return partition

    def add(self, name, *values, location=None):
        return self("add_partitions", [self.new_partition(name, v, location) for v in values])

    def rename_partition(self, name, old, new):
        partition = self.new_partition(name, new, self.elsewhere)
        return self("rename_partition", self.db, name, old.split(","), partition)

    def drop_partitions(self, name, names, delete=True, lenient=False):
        spec = ttypes.RequestPartsSpec(names=names)
        request = ttypes.DropPartitionsRequest(self.db, name, spec, delete, lenient)
        return self("drop_partitions_req", request)

    def exchange(self, source, target, value):
        return self("exchange_partitions", {"p": value}, self.db, source, self.db, target)

    def analyze(self, name, partition=None):
        about = ttypes.ColumnStatisticsDesc(partition is None, self.db, name, partition)
        data = ttypes.ColumnStatisticsData(stringStats=ttypes.StringColumnStatsData(9, 4.0, 0, 3))
        statistics = ttypes.ColumnStatistics(
            about, [ttypes.ColumnStatisticsObj("column0", "string", data)]
        )
        level = "table" if partition is None else "partition"
        return self(f"update_{level}_column_statistics", statistics)


def reference(db, table=None):
    kinds = ttypes.HiveObjectType
    return ttypes.HiveObjectRef(kinds.TABLE if table else kinds.DATABASE, db, table)


def bag(db, table=None):
    info = ttypes.PrivilegeGrantInfo("SELECT", 0, "ann", USER, False)
    return ttypes.PrivilegeBag(
        [ttypes.HiveObjectPrivilege(reference(db, table), "bob", USER, info)]
    )


def function(db, name, class_name="a.B", jar=f"{ROOT}/a.jar"):
    resources = [ttypes.ResourceUri(ttypes.ResourceType.JAR, jar)]
    return ttypes.Function(name, db, class_name, "ann", USER, 0, 1, resources)


@pytest.fixture(scope="module")
def zone(tmp_path_factory):
    with Lab.up(tmp_path_factory.mktemp("real"), [ZoneSpec()], metastores_only=True) as lab:
        yield lab.zones[0]


@pytest.fixture
def both(zone, unique, tmp_path):
    program = [BUILD / "tests/sim/model-metastore", tmp_path]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = f"127.0.0.1:{int(server.stdout.readline())}"
            with (
                closing(Side(zone.metastore_address, zone.warehouse_path)) as real,
                closing(Side(address, tmp_path)) as model,
            ):
                twins = Twins(real, model, unique)
                for db in (twins.db, twins.other):
                    twins("create_database", objects.database(db))
                yield twins
                twins.compare()
        finally:
            server.kill()


def test_databases(both):
    assert both("create_database", objects.database(both.db.upper())) == "AlreadyExistsException"
    assert both("create_database", objects.database("no good")) == "InvalidObjectException"
    changed = ttypes.Database(both.db, "words", both.elsewhere, {"k": "v"}, ownerName="bob")
    assert both("alter_database", both.db, changed) is None
    stored = both("get_database", both.db)
    assert (stored.description, stored.parameters, stored.ownerName) == (None, {"k": "v"}, "bob")
    assert stored.locationUri == f"{ROOT}/{both.db}.db"
    assert both("drop_database", "default", False, False) == "MetaException"


def test_dropping_a_database_deletes_external_tables_inside_it(both):
    both.create("inside", external=True)
    both.create("outside", location=f"{both.elsewhere}/managed")
    both.create("kept", external=True, location=f"{both.elsewhere}/external")
    assert both("drop_database", both.db, True, False) == "InvalidOperationException"
    assert both("drop_database", both.db, True, True) is None
    assert both.files() == ["_elsewhere", "_elsewhere/external", "_other.db"]


@pytest.mark.parametrize("missing", ["database", "table"])
def test_what_is_missing(both, missing):
    db = both.db if missing == "table" else f"{both.db}_none"
    assert both("get_table", db, "t") == "NoSuchObjectException"
    assert both("get_all_tables", db) == []
    assert both("get_functions", db, "*") == []
    assert both("get_partition_names", db, "t", -1) == "TApplicationException"
    assert both("list_privileges", None, None, reference(db, "t")) == []
    table = objects.table(db, "t", partitioned=True)
    partition = objects.partition(table, "1")
    for call in [
        ("get_function", db, "f"),
        ("get_partition_names_ps", db, "t", ["1"], -1),
        ("get_partitions_by_names", db, "t", ["day=1"]),
        ("get_partition_with_auth", db, "t", ["1"], None, None),
        ("get_partition_by_name", db, "t", "day=1"),
        ("get_indexes", db, "t", -1),
        ("get_primary_keys", ttypes.PrimaryKeysRequest(db, "t")),
        ("get_foreign_keys", ttypes.ForeignKeysRequest(None, None, db, "t")),
        ("get_table_statistics_req", ttypes.TableStatsRequest(db, "t", ["c"])),
        ("get_partitions_statistics_req", ttypes.PartitionsStatsRequest(db, "t", ["c"], ["d=1"])),
        ("alter_table", db, "t", table),
        ("drop_table", db, "t", True),
        ("add_partitions", [partition]),
        ("alter_partitions", db, "t", [partition]),
        ("rename_partition", db, "t", ["2"], partition),
        ("exchange_partitions", {"day": "1"}, db, "t", db, "u"),
        ("alter_function", db, "f", function(db, "f")),
        ("drop_function", db, "f"),
        ("grant_privileges", bag(db, "t")),
        ("alter_database", db, objects.database(db)),
        ("create_table", table),
        ("create_function", function(db, "f")),
        ("drop_database", db, True, True),
    ]:
        both(*call)


def test_what_the_server_assigns_to_a_table(both):
    table = objects.table(both.db.upper(), "Mixed", columns=1)
    table.sd.cols[0].name = "Column0"
    table.tableType = "EXTERNAL_TABLE"
    assert both("create_table", table) is None
    assert both("create_table", table) == "AlreadyExistsException"
    stored = both.table("mixed")
    assert (stored.tableType, stored.sd.location) == ("MANAGED_TABLE", f"{ROOT}/{both.db}.db/mixed")
    assert set(stored.parameters) == {"transient_lastDdlTime"}

    both.load(stored.sd.location)
    both.alter("mixed")
    assert "numFiles" not in both.table("mixed").parameters
    both.alter("mixed", context=None)
    assert both.table("mixed").parameters["numFiles"] == "1"
    both.create("counted", location=stored.sd.location + "/")
    assert both.table("counted").parameters["totalSize"] == "4"
    keys = [ttypes.FieldSchema("p", "string")]
    assert both.alter("mixed", partitionKeys=keys) == "InvalidOperationException"


def test_renaming_a_managed_table_moves_it_with_its_partitions(both):
    both.create("a", keys="p")
    both.add("a", "1")
    both.add("a", "2", location=both.elsewhere)
    both.load(f"{ROOT}/{both.db}.db/a/p=1")
    both.analyze("a", "p=1")
    both.analyze("a", "p=2")
    both.load(f"{ROOT}/{both.db}.db/taken")
    assert both.alter("a", tableName="taken") == "InvalidOperationException"
    assert both.alter("a", dbName=f"{both.db}_none") == "InvalidOperationException"
    assert both.alter("a", tableName="b", dbName=both.other) is None
    assert "_other.db/b/p=1/data" in both.files()


@pytest.mark.parametrize("why", ["external", "own place", "new place"])
def test_renames_that_move_nothing(both, why):
    place = both.elsewhere if why == "own place" else None
    both.create("a", keys="p", external=why == "external", location=place)
    both.add("a", "1")
    before = both.files()
    target = f"{ROOT}/{both.db}.db/b" if why == "new place" else None
    assert both.alter("a", tableName="b", location=target) is None
    assert both.files() == before


def test_a_view_becomes_a_table_without_a_directory(both):
    view = objects.table(both.db, "draft", columns=1)
    view.tableType = "VIRTUAL_VIEW"
    view.viewOriginalText = view.viewExpandedText = "select 1"
    both("create_table", view)
    assert both.table("draft").sd.location is None
    table = objects.table(both.db, "t", partitioned=True)
    table.sd.location = f"{ROOT}/{both.db}.db/t"
    assert both("alter_table_with_environment_context", both.db, "draft", table, NO_STATS) is None
    assert both.table("t").tableType == "MANAGED_TABLE"
    assert both.files() == [".db", "_other.db"]

    # Its keys can go only once it is a view again.
    view.tableName = "t"
    assert both("alter_table_with_environment_context", both.db, "t", view, NO_STATS) is not None
    table.tableType = "VIRTUAL_VIEW"
    for step in table, view:
        assert both("alter_table_with_environment_context", both.db, "t", step, NO_STATS) is None


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("delete", [False, True])
def test_drops(both, external, delete):
    both.create("t", keys="pq", external=external)
    both.add("t", "1,a", "2,a", "2,b")
    both.add("t", "3,a", location=f"{both.elsewhere}/p")
    assert both.drop_partitions("t", ["p=1/q=a", "p=9/q=a"]) == "NoSuchObjectException"
    both.drop_partitions("t", ["p=1/q=a", "p=2/q=a", "p=9/q=a"], delete, lenient=True)
    kept = external or not delete
    assert (".db/t/p=1" in both.files()) == kept
    both("drop_table", both.db, "t", delete)
    assert ("_elsewhere/p" in both.files()) == kept


def test_adding_and_altering_partitions(both):
    both.create("t", keys="p")
    assert both.add("t", "x/y", "c:d é", "1") == 3
    assert both("get_partition_names", both.db, "t", -1) == ["p=1", "p=c%3Ad é", "p=x%2Fy"]
    assert both("get_partition_names_ps", both.db, "t", ["x/y"], -1) == ["p=x%2Fy"]
    assert both.add("t", "1") == "AlreadyExistsException"
    assert both.add("t", "1,2") == "MetaException"
    again = ttypes.AddPartitionsRequest(both.db, "t", [both.new_partition("t", "1")], True)
    assert both("add_partitions_req", again).partitions == []

    moved = both.new_partition("t", "1", both.elsewhere)
    absent = both.new_partition("t", "9", both.elsewhere)
    assert isinstance(both("alter_partitions", both.db, "t", [moved, absent]), str)
    both("alter_partitions_with_environment_context", both.db, "t", [moved], NO_STATS)
    assert both("get_partition_by_name", both.db, "t", "p=1").createTime == 0
    assert "_elsewhere" not in both.files()

    table = both.table("t")
    table.sd.cols.append(ttypes.FieldSchema("more", "int"))
    both("alter_table_with_environment_context", both.db, "t", table, CASCADE)
    assert len(both("get_partition_by_name", both.db, "t", "p=1").sd.cols) == 2


@pytest.mark.parametrize("external", [False, True])
def test_renaming_and_exchanging_partitions(both, external):
    for name in "ab":
        both.create(name, keys="pq", external=external)
    both.add("a", "1,a", "1,b", "2,a")
    both.load(f"{ROOT}/{both.db}.db/a/p=2/q=a")
    assert both.rename_partition("a", "2,a", "1,a") == "InvalidOperationException"
    assert both.rename_partition("a", "2,a", "3,a") is None
    assert (".db/a/p=2/q=a/data" in both.files()) == external
    assert len(both.exchange("a", "b", "1")) == 2
    assert ".db/b/p=1/q=b" in both.files()
    both.add("a", "1,c")
    assert both.exchange("a", "b", "1") == "MetaException"


def test_functions(both):
    assert both("create_function", function(both.db, "f")) is None
    assert both("create_function", function(both.db, "f")) == "AlreadyExistsException"
    assert both("drop_database", both.db, True, False) == "InvalidOperationException"
    both("alter_function", both.db, "f", function(both.db, "g", "c.D", f"{ROOT}/b.jar"))
    stored = both("get_function", both.db, "g")
    assert (stored.className, stored.resourceUris[0].uri) == ("c.D", f"{ROOT}/a.jar")


def test_statistics_and_grants_follow_a_table(both):
    both.create("a")
    assert both.analyze("a") is True
    assert both("grant_privileges", bag(both.db, "a")) is True
    assert isinstance(both("grant_privileges", bag(both.db, "a")), str)
    both("grant_privileges", bag(both.db))
    assert len(both("list_privileges", None, None, reference(both.db))) == 1
    both.alter("a", tableName="b")
    both.compare()
    assert both("revoke_privileges", bag(both.db, "b")) is True
    assert isinstance(both("revoke_privileges", bag(both.db, "b")), str)
    assert both("delete_table_column_statistics", both.db, "b", "column0") is True
    assert both("delete_table_column_statistics", both.db, "b", "column0") == (
        "NoSuchObjectException"
    )


def take_random_step(both, dice, step):
    name, other = dice.sample("abc", 2)
    value, other_value = dice.sample("123", 2)
    place = dice.choice([None, None, None, f"{both.elsewhere}/{step}"])
    table = both.table(name)
    if isinstance(table, str):
        both.create(name, keys="p", external=dice.random() < 0.3, location=place)
        return
    dice.choice(
        [
            lambda: both.add(name, value, location=place),
            lambda: both.add(name, other_value),
            lambda: both.load(f"{table.sd.location}/p={value}", f"data{step}"),
            lambda: both.alter(name, tableName=other, location=place),
            lambda: both.alter(name, parameters=dice.choice([{}, {"EXTERNAL": "TRUE"}])),
            lambda: both.rename_partition(name, value, other_value),
            lambda: both.exchange(name, other, value),
            lambda: both.drop_partitions(name, [f"p={value}"], dice.random() < 0.7),
            lambda: both("drop_table", both.db, name, dice.random() < 0.7),
        ]
    )()


@pytest.mark.parametrize("seed", range(3))
def test_random_calls(both, seed):
    dice = random.Random(seed)
    for step in range(80):
        take_random_step(both, dice, step)
        both.files()
        if step % 10 == 0:
            both.compare()
