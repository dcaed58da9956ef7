"""Members come and go on real etcd and metastores, while clients write.

The tests share one lab. Zone 3 joins it in the first test that needs that zone.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from chaos.history import Outcome
from chaos.writers import Workload
from lab import Lab, Link, ZoneSpec, connect, free_addresses, ttypes, wait_until
from support import hive, oracle, tasks
from support.labs import reconfigured

URIS = "live.hive.proxy.remote.thrift.uris"
# No checkpoint, so the log is trimmed only where a test asks for that.
SETTINGS = {"skep.checkpoint.entries": "1000000", "skep.doubt.settle.ms": "2000"}
PATIENCE = 120


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    folder, specs = tmp_path_factory.mktemp("members"), [ZoneSpec(settings=SETTINGS)] * 3
    with Lab.up(folder, specs, order="etcd", metastores_only=True) as lab:
        first_two(lab).start_skep()
        yield lab


@pytest.fixture
def pair(trio):
    return first_two(trio)


def first_two(lab):
    return replace(lab, zones=lab.zones[:2])


def names(zones):
    return [zone.name for zone in zones]


def members(zone):
    return [each["name"] for each in zone.api.call("GET", "/zones")["zones"]]


def join_third(lab):
    lab.start("zone3/host")
    lab.start("zone3/proxy")
    api = lab.zones[0].api
    [rule] = api.call("GET", "/pathRules")["pathRules"]
    roots = {zone.name: zone.warehouse for zone in lab.zones}
    assert api.call("PUT", f"/pathRules/{rule['ruleIdentity']}/roots", {"roots": roots})["active"]


def set_zones(lab, db, zones):
    rule = lab.zones[0].api.call("PUT", f"/hiveRegex/{db}/zones", {"zones": names(zones)})
    assert rule["active"]


def finish(zone, method, path):
    """Starts a task, and waits for it to succeed."""
    task = f"/tasks/{zone.api.call(method, path)['taskIdentity']}"
    wait_until(lambda: zone.api.call("GET", task)["state"] != "running", path, PATIENCE)
    ended = zone.api.call("GET", task)
    assert ended["state"] == "done", ended
    return ended


@contextmanager
def writing(lab, db, through=None):
    """Under a rule named `db`, for the lab's zones. Afterwards, they have kept every promise."""
    lab.add_hive_rule(db, ruleIdentity=db, zones=names(lab.zones))
    workload = Workload(through or lab.zones, db)
    workload.prepare()
    with workload.running(seed=1, writers_per_zone=1):
        yield workload
    lab.wait_at_rest()
    assert workload.broken_promises() == []
    oracle.converged(lab, db)


def assert_undisturbed(workload):
    assert [call for call in workload.history if "Skep" in call.said] == []


def create_error(client, db, name):
    with pytest.raises(ttypes.MetaException) as error:
        client.create_table(hive.table(db, name))
    return error.value.message


def test_a_zone_joins_and_a_rule_takes_it_in_and_lets_it_go(trio, pair):
    one, two, three = trio.zones
    often = {"skep.checkpoint.entries": "10"}
    with (
        reconfigured(trio, one, often),
        reconfigured(trio, two, often),
        writing(pair, "joined") as workload,
    ):
        assert members(one) == ["zone1", "zone2"]
        wait_until(pair.members[0].has_trimmed, "the log to be trimmed")
        join_third(trio)
        assert members(one) == names(trio.zones)
        workload.wait_for_writes()
        assert oracle.read(three, "joined") == {}

        set_zones(trio, "joined", trio.zones)
        assert finish(one, "POST", "/transfer/joined")["consistent"]
        workload.wait_for_writes()
    assert_undisturbed(workload)
    oracle.converged(trio, "joined")

    with workload.running(seed=2, writers_per_zone=1):
        set_zones(trio, "joined", pair.zones)
        # A write that was claimed under the old rule still reaches zone 3.
        workload.wait_for_writes()
        trio.settle(zones=[three])
        kept = oracle.read(three, "joined")
        workload.wait_for_writes()
    assert_undisturbed(workload)
    assert oracle.converged(pair, "joined") != kept
    assert workload.broken_promises() == []
    assert oracle.read(three, "joined") == kept


def test_a_table_that_one_zone_lacks_arrives_before_its_partitions(trio, pair):
    """An index makes the table's repair unit claim again, and fall behind its partitions'."""
    one = trio.zones[0]
    join_third(trio)
    trio.add_hive_rule("indexed", ruleIdentity="indexed", zones=names(pair.zones))
    with one.client() as client:
        client.create_database(hive.database("indexed"))
        hive.create(client, "indexed", "t", "1", "2")
        hive.add_index(client, "indexed", "t", "i")
    trio.settle()
    set_zones(trio, "indexed", trio.zones)
    assert finish(one, "POST", "/transfer/indexed")["consistent"]
    oracle.converged(trio, "indexed")


def test_the_partitions_of_an_index_s_table_wait_with_it(trio):
    """That table is put off in case its index comes, and so falls behind its partitions."""
    join_third(trio)
    trio.add_hive_rule("put_off", zones=names(trio.zones))
    with trio.zones[0].client() as client:
        client.create_database(hive.database("put_off"))
        hive.create(client, "put_off", "t", "1", "2")
        holder = hive.add_index(client, "put_off", "t", "i", days=["1", "2"])
    trio.settle()
    with trio.zones[2].client(direct=True) as third:
        third.drop_index_by_name("put_off", "t", "i", False)

        task = tasks.repair(trio.zones[0], "put_off", tableName=holder)

        assert task["state"] == "done", task
        assert third.get_partition_names("put_off", holder, -1) == ["p=1", "p=2"]


def test_an_evicted_zone_refuses_writes_and_catches_up_when_it_rejoins(trio, pair):
    one, _, three = trio.zones
    join_third(trio)
    with writing(trio, "evicted", through=pair.zones) as workload:
        one.api.call("DELETE", "/zones/zone3")
        wait_until(lambda: three.api.status()["state"] == "halted", "zone3 to halt")
        assert members(one) == names(pair.zones)
        with three.client() as client:
            said = create_error(client, "evicted", "refused")
            assert "failed" in said and "was evicted" in said
            assert "default" in client.get_all_databases()
        pair.add_hive_rule("added_meanwhile")
        workload.wait_for_writes()

        three.host.kill()
        trio.start("zone3/host")
        assert members(one) == names(trio.zones)
        with three.client() as client:
            client.create_database(hive.database("added_meanwhile"))
    assert_undisturbed(workload)
    assert oracle.converged(trio, "added_meanwhile").names("database") == {"added_meanwhile"}


def test_a_second_proxy_takes_writes_and_once_dead_holds_up_a_rule_until_evicted(pair):
    one, two = pair.zones
    second = one.second_machine(free_addresses())
    second.proxy.start()
    second.proxy.wait_for_log("rules, from the host")
    with writing(pair, "proxies", through=[second, two]) as workload, ThreadPoolExecutor() as pool:
        second.proxy.kill()
        adding = pool.submit(pair.add_hive_rule, "held_up", ruleIdentity="held_up")
        wait_until(lambda: "held_up" in str(two.api.call("GET", "/hiveRegex")), "the rule")
        with one.client() as client:
            client.create_function(hive.function("proxies", "meanwhile"))
        assert not two.api.call("GET", "/hiveRegex/held_up")["active"]
        two.api.call("DELETE", "/zones/zone1/proxies/second")
        assert adding.result()["active"]
    assert_undisturbed(workload)


def test_without_a_majority_replicated_writes_fail_and_all_else_goes_on(pair):
    one = pair.zones[0]
    # Half of what a write may wait for its claim.
    with writing(pair, "minority") as workload, one.client(timeout=30) as client:
        with ExitStack() as outage:
            for member in pair.members[1:]:
                member.part.kill()
                outage.callback(member.part.start)
            said = create_error(client, "minority", "refused")
            assert "failed" in said and "unknown" not in said
            assert "common1" in client.get_all_tables("minority")
            assert "refused" not in client.get_all_tables("minority")
            client.create_database(hive.database("unreplicated"))
            assert hive.create(client, "unreplicated", "t").tableName == "t"
        workload.wait_for_writes()
    errors = [call.said for call in workload.history if "Skep" in call.said]
    assert errors and all(("failed" in said) != ("unknown" in said) for said in errors)


def test_writes_go_on_through_whichever_metastore_uri_answers(pair):
    two, addresses = pair.zones[1], free_addresses()
    with ExitStack() as stack:
        doors = [stack.enter_context(Link(next(addresses), two.metastore_address)) for _ in "ab"]
        uris = ",".join(f"thrift://{door.address}" for door in doors)
        stack.enter_context(reconfigured(pair, two, {URIS: uris}, ("host", "proxy")))
        with writing(pair, "uris") as workload:
            for door in doors:
                door.sever()
                workload.wait_for_writes()
                with connect(two.proxy_address) as client:
                    assert "common1" in client.get_all_tables("uris")
                door.mend()
    outcomes = [call.outcome for call in workload.history]
    # At most one for each writer that was in mid-call at each cut.
    assert outcomes.count(Outcome.UNKNOWN) <= 2 * len(doors)


@pytest.mark.soak
def test_a_zone_that_lagged_past_the_retention_says_so_and_is_repaired(trio, pair):
    one, _, three = trio.zones
    join_third(trio)
    forgetful = {"skep.checkpoint.entries": "30", "skep.order.retention.bytes": "20000"}
    with reconfigured(trio, one, forgetful), writing(trio, "lagged", pair.zones) as workload:
        trio.settle(zones=[three])
        three.host.kill()
        workload.wait_for_writes(40)
        three.host.start()
        wait_until(lambda: three.api.status()["state"] == "stale", "zone3 to notice")
        assert "retention" in three.api.status()["reason"]
        three.wait_proxy_registered()
        with three.client() as client:
            said = create_error(client, "lagged", "refused")
        assert "failed" in said and "retention" in said

        for rule in one.api.call("GET", "/hiveRegex")["hiveRules"]:
            if "zone3" in rule["zones"]:
                finish(one, "PUT", f"/repair/{rule['ruleIdentity']}?truthZone=zone1&confirm=true")
        wait_until(lambda: three.api.status()["state"] == "running", "the repairs to level zone3")
        with three.client() as client:
            client.create_function(hive.function("lagged", "f"))
    assert oracle.read(one, "lagged").names("function", "lagged") == {"f"}
