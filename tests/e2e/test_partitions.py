"""Partitions, in each form of call that Hive 2.3 offers."""

import pytest

from lab import ttypes
from support import expressions, hive, tasks
from support.labs import on_both_storages
from support.oracle import WAREHOUSE
from support.relay import relayed

NONE = hive.context()
AWKWARD = ["a/b", "a b", " pad ", "12:30", "k=v", "%25", "%", "日本é", "UP", "up", "q'\"", "a\\b"]
AWKWARD += ["#?*", "[x]{y}^", "+", "..", "__HIVE_DEFAULT_PARTITION__"]


def _request(table, *values, if_not_exists=False, need_result=True):
    parts = [hive.partition(table, value) for value in values]
    return ttypes.AddPartitionsRequest(
        table.dbName, table.tableName, parts, if_not_exists, need_result
    )


def _listed_spec(table, value):
    listed = ttypes.PartitionListComposingSpec([hive.partition(table, value)])
    return ttypes.PartitionSpec(table.dbName, table.tableName, partitionList=listed)


def _shared_spec(table, value):
    bare = ttypes.PartitionWithoutSD([value], 0, 0, f"/p={value}", {})
    shared = ttypes.PartitionSpecWithSharedSD([bare], table.sd)
    return ttypes.PartitionSpec(table.dbName, table.tableName, table.sd.location, shared)


def _drop_request(db, delete_data=True, **spec):
    parts = ttypes.RequestPartsSpec(**spec)
    return ttypes.DropPartitionsRequest(db, "t", parts, delete_data, needResult=False)


def _adds(db, t):
    """Each adds the partition whose value is its key."""
    return {
        "1": ("add_partition", hive.partition(t, "1")),
        "2": ("add_partition_with_environment_context", hive.partition(t, "2"), NONE),
        "3": ("add_partitions", [hive.partition(t, "3")]),
        "4": ("add_partitions_req", _request(t, "4")),
        "5": ("add_partitions_req", _request(t, "5", need_result=False)),
        "6": ("add_partitions_pspec", [_listed_spec(t, "6")]),
        "7": ("add_partitions_pspec", [_shared_spec(t, "7")]),
        "8": ("append_partition", db, "t", ["8"]),
        "9": ("append_partition_with_environment_context", db, "t", ["9"], NONE),
        "10": ("append_partition_by_name", db, "t", "p=10"),
        "a/b": ("append_partition_by_name_with_environment_context", db, "t", "p=a%2Fb", NONE),
    }


def _drops(db):
    """Each drops the partition whose value is its key."""
    return {
        "1": ("drop_partition", db, "t", ["1"], True),
        "2": ("drop_partition_with_environment_context", db, "t", ["2"], True, NONE),
        "3": ("drop_partition_by_name", db, "t", "p=3", True),
        "a/b": ("drop_partition_by_name_with_environment_context", db, "t", "p=a%2Fb", True, NONE),
        "c:d": ("drop_partitions_req", _drop_request(db, names=["p=c%3Ad"])),
    }


def test_every_form_of_add(one, db, converged):
    added = set()
    for value, (method, *arguments) in _adds(db, hive.create(one, db, "t", keys=["p"])).items():
        getattr(one, method)(*arguments)
        added.add(value)
        assert converged().names("partition", db, "t") == added, method


def test_every_form_of_drop(one, db, converged):
    left = {"kept", *_drops(db)}
    hive.create(one, db, "t", *left)
    for value, (method, *arguments) in _drops(db).items():
        getattr(one, method)(*arguments)
        left.remove(value)
        assert converged().names("partition", db, "t") == left, method


def test_every_form_of_alter(one, db, converged):
    hive.create(one, db, "t", "a", "untouched")
    forms = {
        "alter_partition": lambda part: [part],
        "alter_partition_with_environment_context": lambda part: [part, NONE],
        "alter_partitions": lambda part: [[part]],
        "alter_partitions_with_environment_context": lambda part: [[part], NONE],
    }
    for method, arguments in forms.items():
        changed = one.get_partition(db, "t", ["a"])
        changed.parameters = {method: "1"}
        changed.sd.serdeInfo.parameters = {"by": method}
        changed.lastAccessTime += 1

        getattr(one, method)(db, "t", *arguments(changed))

        assert converged()["partition", db, "t", "a"]["parameters"] == {method: "1"}


def test_add_if_not_exists_of_an_existing_partition_succeeds(one, two, db, converged):
    table = hive.create(one, db, "t", "a")
    before = converged()

    for client in (one, two):
        request = _request(client.get_table(db, "t"), "a", if_not_exists=True)
        assert client.add_partitions_req(request).partitions == []
    assert converged() == before

    added = one.add_partitions_req(_request(table, "a", "b", if_not_exists=True)).partitions
    assert [part.values for part in added] == [["b"]]
    assert converged().names("partition", db, "t") == {"a", "b"}


def test_drop_by_expression(one, db, converged):
    hive.create(one, db, "t", "a", "b", "c", "d")
    below_c = ttypes.DropPartitionsExpr(expressions.less_than("p", "c"))

    one.drop_partitions_req(_drop_request(db, exprs=[below_c]))

    assert converged().names("partition", db, "t") == {"c", "d"}


@on_both_storages
@pytest.mark.parametrize("external", [False, True], ids=["managed", "external"])
def test_rename(one, db, converged, external):
    hive.create(one, db, "t", "a/b", "other", external=external)

    hive.rename_partition(one, db, "t", "a/b", "c:d é")

    catalog = converged()
    assert catalog.names("partition", db, "t") == {"c:d é", "other"}
    directory = "p=a%2Fb" if external else "p=c%3Ad é"
    assert catalog["partition", db, "t", "c:d é"]["sd"]["location"].endswith(f"/t/{directory}")


@on_both_storages
def test_exchange_of_one_and_of_several(one, two, db, converged):
    other = f"{db}_b"
    one.create_database(hive.database(other))
    source = hive.create(one, db, "source", keys=["p", "q"])
    hive.create(one, other, "target", keys=["p", "q"])
    one.add_partitions([hive.partition(source, p, q) for p, q in ("a1", "b1", "b2", "c1")])

    one.exchange_partition({"p": "a", "q": "1"}, db, "source", other, "target")
    assert converged(other).names("partition", other, "target") == {"a/1"}

    two.exchange_partitions({"p": "b"}, db, "source", other, "target")
    catalog = converged(other)
    assert catalog.names("partition", db, "source") == {"c/1"}
    assert catalog.names("partition", other, "target") == {"a/1", "b/1", "b/2"}
    location = catalog["partition", other, "target", "b/2"]["sd"]["location"]
    assert location == f"file:{WAREHOUSE}/{other}.db/target/p=b/q=2"


def test_writes_after_a_refused_exchange_are_committed(one, db, converged):
    """Hive leaves that call's transaction open, and never commits on its connection again."""
    hive.create(one, db, "source", "a")
    hive.create(one, db, "target", keys=["p"], columns={"other": "int"})
    with pytest.raises(ttypes.MetaException, match="different schemas"):
        one.exchange_partition({"p": "a"}, db, "source", db, "target")

    one.append_partition(db, "source", ["b"])

    assert converged().names("partition", db) == {"source.a", "source.b"}


def test_writes_after_a_failed_partition_read_are_committed(one, two, db, converged):
    """Derby finds "a" for "a ", and get_partition then leaves its transaction open."""
    table = hive.create(one, db, "t", "a")
    with pytest.raises(ttypes.MetaException, match="Expecting a partition with name"):
        one.add_partition(hive.partition(table, "a "))

    one.append_partition(db, "t", ["own"])
    two.append_partition(db, "t", ["applied"])

    assert converged().names("partition", db, "t") == {"a", "own", "applied"}


def test_an_empty_value_is_not_taken_for_the_default_partitions_name(one, two, db, converged):
    table = hive.create(one, db, "t", keys=["p"])
    one.add_partition(hive.partition(table, ""))
    assert converged().names("partition", db, "t") == {""}

    partition = two.get_partition(db, "t", [""])
    partition.parameters["altered"] = "yes"
    two.alter_partition(db, "t", partition)
    assert converged()["partition", db, "t", ""]["parameters"]["altered"] == "yes"


def test_a_partitions_own_privileges_are_no_difference(lab, one, db):
    """With this parameter, a partition that is read singly comes with a set of privileges."""
    table = hive.create(one, db, "t", keys=["p"], parameters={"PARTITION_LEVEL_PRIVILEGE": "TRUE"})
    one.add_partition(hive.partition(table, "single"))
    assert one.get_partition_with_auth(db, "t", ["single"], None, None).privileges is not None
    one.add_partitions([hive.partition(table, f"batch{number}") for number in range(5)])
    one.alter_table_with_cascade(db, "t", one.get_table(db, "t"), True)
    one.alter_partition(db, "t", one.get_partition(db, "t", ["single"]))
    tasks.assert_checks_clean(lab, db)


def test_awkward_values_are_added_altered_and_dropped(one, two, db, converged):
    hive.create(one, db, "t", *AWKWARD)
    assert converged().names("partition", db, "t") == set(AWKWARD)

    parts = two.get_partitions(db, "t", -1)
    for part in parts:
        part.parameters["value"] = part.values[0]
    two.alter_partitions(db, "t", parts)
    catalog = converged()
    assert [catalog["partition", db, "t", v]["parameters"]["value"] for v in AWKWARD] == AWKWARD

    for value in AWKWARD:
        one.drop_partition(db, "t", [value], True)
    assert converged().names("partition", db, "t") == set()


def test_partition_names_in_another_spelling(one, db, converged):
    hive.create(one, db, "t", keys=["p", "q"])

    one.append_partition_by_name(db, "t", "q=2/p=a%2fb")
    assert converged().names("partition", db, "t") == {"a/b/2"}

    one.drop_partition_by_name(db, "t", "q=2/p=a%2fb", True)
    assert converged().names("partition", db, "t") == set()


def _batch_size(call):
    """The longest list of partitions, or of their names, in a call's arguments."""
    arguments = list(vars(call.arguments).values())
    while nested := [each for each in arguments if hasattr(each, "thrift_spec")]:
        arguments = [each for each in arguments if isinstance(each, list)]
        arguments += [field for each in nested for field in vars(each).values()]
    return max((len(each) for each in arguments if isinstance(each, list)), default=0)


def test_key_given_in_two_cases_names_the_partition_that_hive_takes(one, db, converged):
    hive.create(one, db, "t", "a", "b")
    one.drop_partition_by_name(db, "t", "p=a/P=b", False)
    assert converged().names("partition", db, "t") == {"b"}


def test_partitions_are_read_and_applied_in_bounded_batches(lab, one, db, converged):
    values = [f"{number:03}" for number in range(60)]
    small = {"skep.metastore.batch.size": "20"}
    with relayed(lab, lab.zones[0], small) as origin, relayed(lab, lab.zones[1], small) as replica:
        table = hive.create(one, db, "t", *values)
        table.sd.cols += hive.fields({"w": "double"})
        one.alter_table_with_cascade(db, "t", table, True)
        assert converged().names("partition", db, "t") == set(values)
        one.drop_partitions_req(_drop_request(db, names=[f"p={value}" for value in values]))
        assert converged().names("partition", db, "t") == set()

    reads = [call for call in origin.calls if call.method.startswith("get_")]
    for calls in (reads, replica.calls):
        assert max(map(_batch_size, calls)) == 20
        whole = [call for call in calls if call.method in ("get_partitions", "get_partitions_ps")]
        assert all(0 <= call.arguments.max_parts <= 20 for call in whole)
        one_by_one = ("get_partition", "get_partition_by_name", "get_partition_with_auth")
        one_by_one += ("add_partition", "drop_partition")
        assert sum(call.method in one_by_one for call in calls) < len(values)


def test_a_change_costs_what_changed_and_not_the_table(lab, one, db, converged):
    table = hive.create(one, db, "t", *(f"old{number}" for number in range(10)))
    converged()
    with relayed(lab, lab.zones[0]) as origin, relayed(lab, lab.zones[1]) as replica:
        one.add_partition(hive.partition(table, "new"))
        hive.set_parameters(one, db, "t", a="1")
        assert "new" in converged().names("partition", db, "t")

    calls = origin.calls + replica.calls
    assert [call.method for call in calls if b"p=old" in call.request] == []
    assert [call.method for call in calls if call.method == "get_partitions"] == []
