"""Real hosts on the embedded order: starting, standing by, and logs that are not what they were."""

import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from lab import ApiError, wait_until
from support.hosts import hosting, patterns, run_to_end, start_host


@pytest.fixture
def hosts(tmp_path):
    with hosting(tmp_path) as running:
        yield running


def query(path, text):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(text).fetchall()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"skep.order.embedded.path": ""}, "skep.order.embedded.path"),
        ({"skep.api.token.file": "missing"}, "skep.api.token.file"),
        ({"skep.state.store": "etcd"}, "skep.state.store"),
        ({"skep.order": "etcd"}, "skep.order.etcd.endpoints"),
        ({"skep.order": "etcd", "skep.order.etcd.endpoints": "127.0.0.1:1"}, "http://HOST:PORT"),
        (
            {"skep.order": "etcd", "skep.order.etcd.endpoints": "http://me:hush@127.0.0.1:1"},
            "may not hold a user",
        ),
    ],
)
def test_a_bad_setting_is_named(hosts, settings, cause):
    status, log = run_to_end(hosts.define("zone1", settings))
    assert status == 2
    assert cause in log
    assert "hush" not in log


def test_a_second_host_is_refused_unless_it_stands_by(hosts):
    zone = hosts.start("zone1")
    status, log = run_to_end(zone)
    assert status == 1
    assert "Another skepd is using" in log

    shared = {"skep.state.dir": str(zone.folder / "state"), "skep.host.standby": "true"}
    standby = hosts.standby(zone, shared)
    zone.proxy.start()
    zone.wait_proxy_registered()
    zone.api.add_hive_rule("before")
    incarnation = zone.api.status()["incarnation"]
    zone.host.kill()
    standby.wait_host_running()
    standby.api.add_hive_rule("after")
    assert patterns(standby) == ["after", "before"]
    assert standby.api.status()["incarnation"] > incarnation


def test_a_proxy_of_another_zone_or_with_another_token_is_refused(hosts):
    zone = hosts.start("zone1")
    zone.configure({"skep.zone.name": "elsewhere"})
    zone.proxy.start()
    zone.host.wait_for_log("elsewhere")
    zone.proxy.kill()
    zone.configure({"skep.zone.name": "zone1", "skep.link.token.file": "api.token"})
    zone.proxy.start()
    zone.host.wait_for_log("token")
    assert zone.api.call("GET", "/zones/zone1/proxies") == {"proxies": []}


def test_a_proxy_registers_once_a_hung_writer_lets_go(hosts):
    zone = hosts.start("zone1", {"skep.order.timeout.ms": "500"})
    with closing(sqlite3.connect(hosts.folder / "order.db")) as hung:
        hung.execute("BEGIN IMMEDIATE")
        zone.proxy.start()
        with pytest.raises(ApiError) as refusal:
            zone.api.add_hive_rule("held")
        assert refusal.value.status in (503, 504)
        zone.host.wait_for_log("Cannot yet record proxy")
    zone.wait_proxy_registered()


@pytest.mark.parametrize("fate", ["restored", "swapped"])
def test_a_log_that_is_not_the_one_read_is_refused(hosts, fate):
    log, backup = hosts.folder / "order.db", hosts.folder / "backup.db"
    zone = hosts.start("zone1", {"skep.checkpoint.entries": "2"})
    query(log, f"VACUUM INTO '{backup}'")
    for number in range(10):
        zone.api.add_hive_rule(f"db{number}")
    zone.host.kill(signal.SIGTERM)
    for file in hosts.folder.glob("order.db*"):
        file.unlink()
    if fate == "restored":
        shutil.copy(backup, log)
    status, said = run_to_end(zone)
    assert status == 1
    assert "restored" in said


def test_state_of_a_newer_format_is_refused(hosts):
    zone = hosts.start("zone1")
    zone.host.kill()
    query(zone.folder / "state/host.db", "PRAGMA user_version = 2")
    status, log = run_to_end(zone)
    assert status == 1
    assert "has format 2" in log


def test_a_policy_of_a_newer_format_is_refused(hosts):
    zone = hosts.start("zone1")
    zone.host.kill()
    policy = zone.folder / "state/policies/definitions/later.json"
    policy.parent.mkdir(parents=True, exist_ok=True)
    policy.write_text('{"format": 2, "record": {}}')
    status, log = run_to_end(zone)
    assert status == 1
    assert "later.json has a format that is newer" in log


def test_a_zone_that_stays_away_cannot_grow_the_log_and_says_so_on_return(hosts):
    settings = {"skep.checkpoint.entries": "10", "skep.order.retention.bytes": "1000"}
    here, away = hosts.start("zone1", settings), hosts.start("zone2", settings)
    away.host.kill()
    for number in range(100):
        here.api.add_hive_rule(f"db{number}")
    count = "SELECT count(*) FROM entries"
    wait_until(lambda: query(hosts.folder / "order.db", count)[0][0] < 30, "the log to shrink")

    away.host.start()
    wait_until(lambda: away.api.status()["state"] == "stale", "zone2 to notice")
    assert "retention" in away.api.status()["reason"]
    assert patterns(away) == patterns(here)
    assert away.api.call("POST", "/resume")["state"] == "running"
    away.host.kill(signal.SIGTERM)
    assert patterns(start_host(away)) == patterns(here)
