"""Metrics, health and logs, of host and proxy."""

import json
import re
import subprocess
from datetime import datetime, timedelta

import pytest

from lab import free_addresses, ttypes, wait_until
from lab.files import BUILD, ROOT, read_site, write_site
from support import hive, tasks
from support.labs import killed, reconfigured
from support.rest import fetch

ALERTS = ROOT / "api/alerts.yaml"


@pytest.fixture
def proxy_page(lab):
    """The address of zone 1's proxy's pages."""
    address = next(free_addresses())
    with reconfigured(lab, lab.zones[0], {"skep.proxy.monitor.listen": address}, ("proxy",)):
        yield address


def metrics(address):
    text = fetch(address, "/metrics").body.decode()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def test_metrics_count_calls_writes_lag_and_checks(lab, db, proxy_page):
    zone = lab.zones[0]
    rule = zone.api.add_hive_rule(db)["ruleIdentity"]
    host_before = metrics(zone.host.address)
    with killed(lab, "zone2/host"), zone.client() as client:
        for name in "a", "b", "c":
            client.create_table(hive.table(db, name))
        client.get_table(db, "a")
        with pytest.raises(ttypes.TApplicationException):
            client.get_master_keys()
        assert metrics(zone.host.address)['skep_lag_changes{zone="zone2"}'] >= 3
    lab.settle()  # A check of a zone that lags would agree a reference copy, which is a change too.
    tasks.finish(zone, tasks.start(zone, "POST", f"/consistencyCheck/{rule}"))

    host, proxy = metrics(zone.host.address), metrics(proxy_page)

    agreed = 'skep_write_duration_seconds_count{outcome="agreed"}'
    assert host[agreed] - host_before[agreed] == 3
    assert host["skep_changes_total"] - host_before["skep_changes_total"] == 3
    assert host[f'skep_last_check_consistent{{rule="{rule}"}}'] == 1
    assert host['skep_zone_state{zone="zone1",state="running"}'] == 1
    assert host["skep_metastore_reachable"] == 1
    calls = 'skep_proxy_call_duration_seconds_count{{kind="{}",route="{}"}}'
    assert proxy[calls.format("write", "host")] == 3
    assert proxy[calls.format("read", "metastore")] == 1
    assert proxy[calls.format("secret", "refused")] == 1
    assert proxy["skep_proxy_host_linked"] == 1
    zone.api.call("DELETE", f"/hiveRegex/{rule}")


def test_the_alerts_are_valid_and_use_only_documented_metrics_that_are_declared(lab, proxy_page):
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True, capture_output=True)
    pages = fetch(lab.zones[0].host.address, "/metrics").body + fetch(proxy_page, "/metrics").body
    declared = set(re.findall(r"# TYPE (\w+)", pages.decode()))
    used = {name.removesuffix("_count") for name in re.findall(r"skep_\w+", ALERTS.read_text())}
    assert used <= declared
    assert declared == set(re.findall(r"skep_\w+", (ROOT / "docs/monitoring.md").read_text()))


def test_a_proxy_stays_ready_without_its_host(lab, proxy_page):
    for address in lab.zones[0].host.address, proxy_page:
        assert fetch(address, "/health/live").status == 200
        assert fetch(address, "/health/ready").status == 200
    with killed(lab, "zone1/host"):
        wait_until(lambda: metrics(proxy_page)["skep_proxy_host_linked"] == 0, "the link to drop")
        assert fetch(proxy_page, "/health/ready").status == 200
    assert fetch(proxy_page, "/other").status == 404


def test_one_id_follows_a_write_through_text_and_json_logs(lab, db):
    first, second = lab.zones
    style = {"skep.log.format": "JSON", "skep.log.time.zone": "+05:30"}
    with reconfigured(lab, second, style), first.client() as client:
        client.create_table(hive.table(db, "t"))
        lab.settle()

    said = f"agreed: create_table of table {db}.t, in zone zone1"
    (write,) = re.findall(rf"Z INFO write (\d+): {said}\n", first.host.log.read_text())
    records = [
        json.loads(line) for line in second.host.log.read_text().split("\n") if line[:1] == "{"
    ]
    its = [record for record in records if record.get("write") == int(write)]
    assert [record["message"] for record in its] == [said, "applied"]
    assert (its[0]["zone"], its[0]["level"]) == ("zone2", "INFO")
    assert datetime.fromisoformat(its[0]["time"]).utcoffset() == timedelta(hours=5, minutes=30)


def test_an_unknown_time_zone_is_named(lab, tmp_path):
    config = tmp_path / "live-hive-site.xml"
    write_site(config, read_site(lab.zones[0].config) | {"skep.log.time.zone": "Mars/Olympus"})
    ended = subprocess.run([BUILD / "host/skepd", "-c", config], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "skep.log.time.zone: 'Mars/Olympus'" in ended.stderr
