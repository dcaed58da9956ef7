"""Metastore objects to send, and short forms of common calls."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lab import Client, Zone, objects, ttypes
from lab.objects import database

__all__ = ["database"]

COLUMNS = {"id": "int", "v": "string"}


def fields(columns: Mapping[str, str]) -> list[Any]:
    return [ttypes.FieldSchema(name, kind) for name, kind in columns.items()]


def context(**properties: str) -> Any:
    return ttypes.EnvironmentContext(properties)


def table(
    db: str,
    name: str,
    keys: Sequence[str] = (),
    *,
    columns: Mapping[str, str] = COLUMNS,
    location: str | None = None,
    external: bool = False,
    parameters: Mapping[str, str] | None = None,
) -> Any:
    made = objects.table(db, name)
    made.sd.cols = fields(columns)
    made.sd.location = location
    made.partitionKeys = fields(dict.fromkeys(keys, "string"))
    made.parameters = dict(parameters or {})
    if external:
        made.tableType = "EXTERNAL_TABLE"
        made.parameters["EXTERNAL"] = "TRUE"
    return made


def view(db: str, name: str, query: str = "SELECT 1") -> Any:
    made = table(db, name)
    made.tableType = "VIRTUAL_VIEW"
    made.viewOriginalText = made.viewExpandedText = query
    return made


def partition(of: Any, *values: str, location: str | None = None) -> Any:
    storage = copy.deepcopy(of.sd)
    storage.location = location
    return ttypes.Partition(list(values), of.dbName, of.tableName, 0, 0, storage, {})


def function(db: str, name: str, class_name: str = "org.example.F", *jars: str) -> Any:
    resources = [ttypes.ResourceUri(ttypes.ResourceType.JAR, jar) for jar in jars]
    user, java = ttypes.PrincipalType.USER, ttypes.FunctionType.JAVA
    return ttypes.Function(name, db, class_name, "ann", user, 0, java, resources)


def long_statistics(db: str, name: str, high: int, partition_name: str | None = None) -> Any:
    """Of the column `id`."""
    data = ttypes.ColumnStatisticsData(longStats=ttypes.LongColumnStatsData(0, high, 1, 5))
    about = ttypes.ColumnStatisticsDesc(partition_name is None, db, name, partition_name)
    return ttypes.ColumnStatistics(about, [ttypes.ColumnStatisticsObj("id", "int", data)])


def primary_key(db: str, name: str, *columns: str, named: bool = True) -> list[Any]:
    key_name = f"pk_{name}_{db}" if named else None
    return [
        ttypes.SQLPrimaryKey(db, name, column, number, key_name, False, False, True)
        for number, column in enumerate(columns, start=1)
    ]


def foreign_key(db: str, child: str, parent: str, parent_db: str | None = None) -> list[Any]:
    """From `id` to `id`. Hive wants a constraint's name to be unique in the whole metastore."""
    ends = (parent_db or db, parent, "id", db, child, "id")
    return [ttypes.SQLForeignKey(*ends, 1, 0, 0, f"fk_{child}_{db}", None, False, False, True)]


def privileges(
    on: Any, principal: str, privilege: str, kind: int = ttypes.PrincipalType.USER
) -> Any:
    """With the grant option."""
    info = ttypes.PrivilegeGrantInfo(privilege, 0, "admin", ttypes.PrincipalType.USER, True)
    return ttypes.PrivilegeBag([ttypes.HiveObjectPrivilege(on, principal, kind, info)])


def add_index(
    client: Client,
    db: str,
    base: str,
    name: str,
    location: str | None = None,
    days: Sequence[str] = (),
) -> str:
    """Returns the name of the index's table, which has a key `p` if it is given days."""
    columns = {"id": "int", "_bucketname": "string"}
    holder = table(db, f"{db}__{base}_{name}__", ["p"] if days else [], columns=columns)
    holder.tableType = "INDEX_TABLE"
    storage = copy.deepcopy(holder.sd)
    storage.cols = fields({"id": "int"})
    handler = "org.apache.hadoop.hive.ql.index.compact.CompactIndexHandler"
    index = ttypes.Index(name, handler, db, base, 0, 0, holder.tableName, storage, {}, True)
    holder.sd.location = location
    client.add_index(index, holder)
    if days:
        client.add_partitions([partition(holder, day) for day in days])
    return str(holder.tableName)


def create(client: Client, db: str, name: str, *days: str, **options: Any) -> Any:
    """Creates a table and reads it back. Given days, it has a key `p` and those partitions."""
    keys = options.pop("keys", ["p"] if days else [])
    client.create_table(table(db, name, keys, **options))
    made = client.get_table(db, name)
    if days:
        client.add_partitions([partition(made, day) for day in days])
    return made


def set_parameters(client: Client, db: str, name: str, **parameters: str) -> None:
    changed = client.get_table(db, name)
    changed.parameters |= parameters
    client.alter_table(db, name, changed)


def rename(client: Client, db: str, name: str, new_name: str, new_db: str | None = None) -> None:
    """As Hive and Spark do it: the new name with the old location."""
    renamed = client.get_table(db, name)
    renamed.dbName, renamed.tableName = new_db or db, new_name
    client.alter_table(db, name, renamed)


def rename_partition(client: Client, db: str, name: str, value: str, new_value: str) -> None:
    renamed = client.get_partition(db, name, [value])
    renamed.values = [new_value]
    client.rename_partition(db, name, [value], renamed)


def relocate(client: Client, db: str, name: str, location: str) -> None:
    moved = client.get_table(db, name)
    moved.sd.location = location
    client.alter_table(db, name, moved)


def put_file(path: Path, text: str = "rows") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def tree(root: Path) -> dict[str, str | None]:
    """Everything below `root`: a file's text, or None for a directory."""
    return {
        str(path.relative_to(root)): None if path.is_dir() else path.read_text("latin-1")
        for path in root.rglob("*")
    }


def files(root: Path) -> dict[str, str]:
    return {name: text for name, text in tree(root).items() if text is not None}


def folder(zone: Zone, db: str) -> Path:
    """A database's default directory."""
    return zone.warehouse_path / f"{db}.db"


def add_other_kinds(client, db):
    """A view, a function, keys and statistics. Needs `orders`, `parent` and `child`."""
    client.create_table(view(db, "v"))
    client.create_function(function(db, "f"))
    client.add_primary_key(ttypes.AddPrimaryKeyRequest(primary_key(db, "parent", "id")))
    client.add_foreign_key(ttypes.AddForeignKeyRequest(foreign_key(db, "child", "parent")))
    client.update_table_column_statistics(long_statistics(db, "parent", 7))
    client.update_partition_column_statistics(long_statistics(db, "orders", 9, "p=1"))
