"""The scan of the catalog, and what skepctl and the metrics say of bypassing writes."""

import pytest

from lab import wait_until
from support import hive
from support.labs import reconfigured
from support.rest import fetch, send
from support.skepctl import skepctl


@pytest.fixture
def following(lab):
    first, second = lab.zones
    settings = {"skep.metastore.exclusive": "false"}
    with reconfigured(lab, first, settings), reconfigured(lab, second, settings):
        wait_until(lambda: not first.api.status()["follower"]["adopting"], "the adoption")
        yield


def held(zone, db):
    return [each["object"] for each in zone.api.status()["follower"]["held"] if each["db"] == db]


def tables(zone, db):
    with zone.client(direct=True) as client:
        return sorted(client.get_all_tables(db))


@pytest.mark.usefixtures("following")
def test_a_scan_publishes_new_tables_and_holds_drops_until_they_are_confirmed(lab, db):
    first, second = lab.zones
    with first.client(direct=True) as direct:
        for name in "a", "b":
            hive.create(direct, db, name)
        assert send(first, "POST", "/catalog/scans?wait=true").json["state"] == "done"
        wait_until(lambda: tables(second, db) == ["a", "b"], "the tables")
        assert skepctl(first, "catalog", "confirm", db).code == 2
        for name in "a", "b":
            direct.drop_table(db, name, False)

    scan = skepctl(first, "catalog", "scan")
    assert scan.code == 1
    assert "Run skepctl status" in scan.out
    assert held(first, db) == [f"table {db}.a", f"table {db}.b"]
    status = skepctl(first, "status")
    assert status.code == 1
    assert any(row.startswith("zone1 scan ") and " ago " in row for row in status.rows)
    assert any(
        row.startswith(f"table {db}.b skepctl catalog confirm {db}.b ") for row in status.rows
    )
    wait_until(lambda: "HELD IN zone1" in skepctl(second, "status").out, "the heartbeat")
    page = fetch(first.host.address, "/metrics").body.decode().splitlines()
    assert "skep_follower_event_log 0" in page
    assert not {"skep_follower_held 0", "skep_follower_published_total 0"} & set(page)
    assert any(line.startswith("skep_follower_scan_age_seconds ") for line in page)

    assert skepctl(first, "catalog", "confirm", f"{db}.a", "--json").json == {"confirmed": 1}
    wait_until(lambda: tables(second, db) == ["b"], "the first drop")
    assert send(first, "POST", f"/catalog/confirm?dbName={db}").json == {"confirmed": 1}
    wait_until(lambda: tables(second, db) == held(first, db) == [], "the second drop")
    assert send(first, "GET", "/catalog/scans/1000000").status == 404
    assert send(first, "GET", "/catalog/scans/last").status == 400


def test_an_exclusive_zone_follows_nothing(lab):
    zone = lab.zones[0]
    with reconfigured(lab, zone, {"skep.metastore.exclusive": "true"}):
        assert zone.api.status()["follower"] == {"source": "none"}
        assert send(zone, "POST", "/catalog/scans").status == 409
        assert not any(row.startswith("zone1 scan") for row in skepctl(zone, "status").rows)
