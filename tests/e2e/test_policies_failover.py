"""Policies, their history and their checkpoints follow a zone to another machine, and back."""

import json
import secrets
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from lab import free_addresses, wait_until
from support import hive, runs
from support.hosts import hosting, start_host
from support.rest import fetch
from support.runs import Policy, Series, done, metastore_of

COPIER = """
import os, shutil, sys, time
gate, source, target = (word.removeprefix("file:") for word in sys.argv[1:])
while os.path.exists(gate):
    open(gate + ".reached", "w").close()
    time.sleep(0.02)
shutil.copytree(source, target, dirs_exist_ok=True)
"""


@pytest.fixture
def machines(lab, tmp_path):
    """A host and its standby, in front of zone 2's metastore. Copies wait while there is a gate."""
    hive.put_file(tmp_path / "copier.py", COPIER)
    copier = f"{sys.executable} {tmp_path}/copier.py {tmp_path}/gate"
    settings = {
        "skep.state.store": "etcd",
        "live.hive.proxy.remote.thrift.uris": metastore_of(lab.zones[1]),
        "skep.copy.command": copier + " {source} {target}",
    }
    with hosting(tmp_path) as hosts:
        hosts.start_etcd(count=1)
        first = hosts.start("standby", settings)
        second = first.second_machine(free_addresses())
        second.host.spawn()
        try:
            yield first, second
        finally:
            (tmp_path / "gate").unlink(missing_ok=True)
            second.host.kill()


def carry(zone):
    """Returns the dump's report."""
    dumped = done(Policy(zone, "out").run())
    done(Policy(zone, "in").run())
    return dumped["dump"]


def test_a_standby_with_an_empty_disk_goes_on_with_the_policies(lab, home_db, machines, tmp_path):
    db, (first, second), staging = home_db, machines, str(tmp_path / "staging")
    series, gate = Series(lab, db, staging), tmp_path / "gate"
    for fields in (
        {"name": "out", "source": metastore_of(lab.zones[0]), "target": staging, "series": db},
        {"name": "in", "source": staging, "series": db, "useCommand": True, "schedule": "1d"},
        {"name": "often", "source": staging, "schedule": "3s"},
    ):
        first.api.call("POST", "/policies", {"dbName": db, **fields})
    with lab.zones[0].client(direct=True) as source:
        table = hive.create(source, db, "t", "1", "2")
        hive.create(source, db, "dropped")
        carry(first)

        hive.create(source, db, "slow")
        hive.put_file(hive.folder(lab.zones[0], db) / "slow/f")
        done(Policy(first, "out").run())
        gate.touch()
        interrupted = Policy(first, "in").call("POST", "/run")
        wait_until(gate.with_suffix(".reached").exists, "the load to copy files")
        wait_until(Policy(first, "often").history, "a scheduled run")
        history, planned = Policy(first, "out").history(), Policy(first, "in").call("GET")
        first.host.kill()
        killed_at = time.time() * 1000
        gate.unlink()

        second.wait_host_running()
        assert Policy(second, "out").history() == history
        assert Policy(second, "in").call("GET")["nextRunAt"] == planned["nextRunAt"]
        assert done(runs.finish(second, interrupted))["interruptions"] == 1
        source.drop_table(db, "dropped", True)
        source.drop_partition(db, "t", ["2"], True)
        source.add_partition(hive.partition(table, "3"))
        assert not carry(second)["bootstrap"]
        assert series.equal().names("table", db) == {"t", "slow"}
        often = Policy(second, "often")
        wait_until(lambda: often.history()[0]["startedAt"] > killed_at, "the schedule to go on")
        for later, sooner in pairwise(often.history()):
            assert later["startedAt"] - sooner["startedAt"] >= 2000

        stale = first.folder / "state/policies/state/policy-out/stale"
        stale.touch()
        often.call("POST", "/pause")
        often.wait_idle()
        often.call("DELETE")
        second.host.kill(signal.SIGTERM)
        first.host.start()
        first.wait_host_running()
        listed = first.api.call("GET", "/policies")["policies"]
        assert [policy["name"] for policy in listed] == ["in", "out"]
        source.drop_partition(db, "t", ["3"], True)
        source.add_partition(hive.partition(table, "2"))
        assert not carry(first)["bootstrap"]
        assert series.equal().names("partition", db) == {"t.1", "t.2"}
        assert not stale.exists()


def test_metrics_say_which_policies_have_failed(lab, home_db, tmp_path):
    zone = lab.zones[0]
    with (
        runs.policy(zone, "sound", dbName=home_db, target=str(tmp_path / "out")) as sound,
        runs.policy(zone, "broken", dbName=home_db, source=str(tmp_path / "none")) as broken,
    ):
        done(sound.run())
        assert broken.run()["state"] == "failed"
        samples = fetch(zone.host.address, "/metrics").body.decode().splitlines()
    assert 'skep_policy_failed{policy="sound"} 0' in samples
    assert 'skep_policy_failed{policy="broken"} 1' in samples


def test_a_load_outlasts_the_removal_of_the_dump_that_it_reads_again(
    lab, home_db, machines, tmp_path
):
    db, (zone, _), staging = home_db, machines, str(tmp_path / "staging")
    gate = tmp_path / "gate"
    for fields in (
        {"name": "out", "source": metastore_of(lab.zones[0]), "target": staging},
        {"name": "in", "source": staging, "useCommand": True, "parallel": 1},
    ):
        zone.api.call("POST", "/policies", {"dbName": db, "series": db, **fields})
    with lab.zones[0].client(direct=True) as source:
        for name in "a", "z":
            hive.create(source, db, name)
            hive.put_file(hive.folder(lab.zones[0], db) / name / "f")
        carry(zone)
        gate.touch()
        idle = Policy(zone, "in").call("POST", "/run")
        wait_until(gate.with_suffix(".reached").exists, "the load to copy files")
        source.drop_table(db, "z", True)
    done(Policy(zone, "out").run())
    gate.unlink()
    done(runs.finish(zone, idle))
    done(Policy(zone, "in").run())
    assert Series(lab, db, staging).equal().names("table", db) == {"a"}


def test_a_host_shows_its_policies_and_that_it_lives_while_etcd_hangs(tmp_path):
    with hosting(tmp_path) as hosts, ThreadPoolExecutor(1) as pool:
        (member,) = hosts.start_etcd(count=1)
        patient = {"skep.order.etcd.timeout.ms": "10000", "skep.order.timeout.ms": "30000"}
        zone = hosts.start("hung", {"skep.state.store": "etcd", **patient})
        policy = {"name": "in", "dbName": "d", "source": str(tmp_path / "none")}
        zone.api.call("POST", "/policies", policy)
        member.part.pause()
        try:
            saving = pool.submit(Policy(zone, "in").call, "POST", "/run")
            wait_until(Policy(zone, "in").history, "the run's save to begin")
            assert Policy(zone, "in").call("GET")["lastRun"]["state"] == "running"
            assert fetch(zone.host.address, "/health/live").status == 200
            assert not saving.done()
        finally:
            member.part.resume()


def test_old_files_larger_than_an_etcd_request_follow_the_state_to_a_standby(tmp_path):
    policy = {"name": "in", "dbName": "d", "series": "d", "source": "file:/in", "target": "local"}
    rows = [{"object": secrets.token_hex(200), "state": "removed"} for _ in range(10_000)]
    run = {"runIdentity": "7", "policy": "in", "state": "done", "load": {"rows": rows}}
    with hosting(tmp_path) as hosts:
        hosts.start_etcd(count=1)
        first = hosts.define("moved")
        old = first.folder / "state/policies"
        for name, record in (("definitions/in", policy), ("runs/7", run)):
            hive.put_file(old / f"{name}.json", json.dumps({"format": 1, "record": record}))
        for number, row in enumerate(rows):
            hive.put_file(old / f"state/policy-in/load-1/receipts/{number}", json.dumps(row))
        start_host(first).host.kill()
        assert not list(old.glob("state/*/*/receipts/*"))
        first.configure({"skep.state.store": "etcd"})
        second = start_host(first).second_machine(free_addresses())
        second.host.spawn()
        try:
            first.host.kill(signal.SIGTERM)
            second.wait_host_running()
            assert second.api.call("GET", "/runs/7")["load"]["rows"] == rows
            Policy(second, "in").call("DELETE")
        finally:
            second.host.kill(signal.SIGTERM)
        assert start_host(first).api.call("GET", "/policies")["policies"] == []
        assert first.api.call("GET", "/runs")["runs"] == []
