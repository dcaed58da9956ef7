"""What skepctl doctor finds out by asking and trying real metastores, storage and etcd."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab import Lab, Zone, ZoneSpec, free_addresses, hdfs, objects, wait_until
from lab.event_log import HIVES_LISTENER, LISTENERS
from lab.files import read_site, write_secret, write_site
from lab.part import Part
from support import hive
from support.hosts import hosting, start_host
from support.rest import fetch
from support.skepctl import skepctl

SUBJECTS = ("writes", "files", "acid", "discovery", "etcd")
TASK = "org.apache.hadoop.hive.metastore.PartitionManagementTask"


def doctor(zone: Zone, *words: str | Path) -> list[str]:
    found = skepctl(zone, "doctor", "--json", *words).json["findings"]
    return [
        f"{each['level']} {each['subject']}: {each['detail']} | {each.get('remedy', '')}"
        for each in found
        if each["subject"] in SUBJECTS
    ]


def troubles(zone: Zone, *words: str | Path) -> list[str]:
    return [each for each in doctor(zone, *words) if not each.startswith("ok")]


@contextmanager
def alone(folder: Path, spec: ZoneSpec) -> Iterator[Zone]:
    """A zone with the databases sales, which replicates, and home."""
    with Lab.up(folder, [spec], metastores_only=True) as lab:
        [zone] = lab.zones
        lab.start("zone1/host")
        with zone.client(direct=True) as client:
            client.create_database(objects.database("sales"))
            client.create_database(objects.database("home"))
        zone.api.add_path_rule({"zone1": zone.warehouse, "far": f"file:{folder}/far"})
        lab.add_hive_rule("sales|many_*")
        yield zone


def restart_host(zone: Zone) -> None:
    zone.host.kill()
    start_host(zone)


def restart_metastore(zone: Zone, settings: dict[str, str]) -> None:
    [site] = zone.metastore.folder.glob("*-site.xml")
    write_site(site, read_site(site) | settings)
    zone.metastore.kill()
    zone.metastore.start()


@pytest.fixture(
    scope="module",
    params=["4.0", *(pytest.param(each, marks=pytest.mark.soak) for each in ("2.3", "3.1", "4.1"))],
)
def zone(request, tmp_path_factory):
    settings = {
        "hive.create.as.acid": "true",
        "hive.strict.managed.tables": "true",
    }
    if request.param >= "4":
        settings |= {
            "metastore.housekeeping.threads.on": "true",
            "metastore.task.threads.remote": TASK,
            "metastore.partition.management.table.pattern": "t_*",
        }
    spec = ZoneSpec(
        request.param, settings={"skep.metastore.user": "skep"}, metastore_settings=settings
    )
    with alone(tmp_path_factory.mktemp("doctor"), spec) as running:
        yield running


def test_trials_at_once_pass_and_leave_nothing(zone):
    before = hive.tree(zone.warehouse_path), zone.api.status()["position"]
    with ThreadPoolExecutor() as pool, zone.client(direct=True) as client:
        runs = [pool.submit(doctor, zone) for _ in range(3)]
        while not all(run.done() for run in runs):
            assert client.get_all_tables("sales") == []
        assert client.get_all_tables("sales") == []
    for run in runs:
        assert [each for each in run.result() if " writes:" in each] == [
            "ok writes: The user skep can write in the metastore; "
            "roots and databases' folders that passed: 2 | "
        ]
    assert (hive.tree(zone.warehouse_path), zone.api.status()["position"]) == before


def test_a_folder_that_cannot_be_written_is_named(zone):
    # A file in the folder's place stops even root.
    folder = zone.warehouse_path / "sales.db"
    folder.rmdir()
    folder.touch()
    try:
        [fault] = [each for each in doctor(zone) if each.startswith("fault")]
    finally:
        folder.unlink()
        folder.mkdir()
    assert f"The user skep cannot make a folder in file:{folder}, the folder of sales" in fault
    assert "not a directory" in fault
    assert "skep.metastore.user" in fault


def test_roots_are_tried_through_the_metastore_and_by_the_host(zone, tmp_path):
    def roots(own):
        return {"zone1": own, "far": f"file:{tmp_path}/far{len(own)}"}

    (tmp_path / "good").mkdir()
    (tmp_path / "good/_skep_doctor_zone1._COPYING_").write_text("left by a host that was killed")
    zone.api.add_path_rule(roots(f"file:{tmp_path}/good"), ruleIdentity="good", files="mirror")
    zone.api.add_path_rule(roots("nofs://bucket/bad"), ruleIdentity="bad", files="mirror")
    try:
        found = [each for each in doctor(zone) if each.startswith(("fault", "ok files"))]
    finally:
        for rule in "good", "bad":
            zone.api.call("DELETE", f"/pathRules/{rule}")
    by_metastore, by_host, passed = found
    assert "in nofs://bucket/bad, the root of the path rule bad" in by_metastore
    assert "No FileSystem for scheme" in by_metastore
    assert "The host cannot keep files in nofs://bucket/bad" in by_host
    assert "passed: 1" in passed
    assert list((tmp_path / "good").iterdir()) == []


def test_the_roots_of_other_zones_are_listed(zone, tmp_path):
    hive.put_file(tmp_path / "full/t/f")
    others = {
        "full": f"file:{tmp_path}/full",
        "unmounted": f"file:{tmp_path}/unmounted",
        "guarded": f"file:{zone.folder}/state",
    }
    rule = zone.api.add_path_rule({"zone1": f"file:{tmp_path}/own", **others}, files="mirror")
    try:
        found = sorted(each for each in troubles(zone) if " files: " in each)
    finally:
        zone.api.call("DELETE", f"/pathRules/{rule['ruleIdentity']}")
    guarded, unmounted = found
    assert guarded.startswith(f"fault files: The host cannot list {others['guarded']}")
    assert unmounted.startswith(f"warning files: The host does not find {others['unmounted']}")
    assert set(hive.files(tmp_path)) == {"full/t/f"}


def test_acid_by_default_is_a_warning_where_hive_has_it(zone):
    found = [each for each in troubles(zone) if "create.as.acid" in each]
    assert len(found) == (zone.hive != "2.3")
    with zone.client(direct=True) as client:
        database = objects.database("many_acid")
        database.parameters["defaultTableType"] = "ACID"
        client.create_database(database)
        found = troubles(zone)
        client.drop_database("many_acid", True, True)
    assert any("defaultTableType of many_acid" in each for each in found)


def event_log(zone: Zone) -> dict[str, str]:
    findings = skepctl(zone, "doctor", "--json").json["findings"]
    [found] = [each for each in findings if each["subject"] == "event log"]
    return found


def test_an_event_log_that_is_off_gets_the_settings_of_that_version(zone):
    found = event_log(zone)
    assert found["level"] == "warning"
    assert f"{LISTENERS}={HIVES_LISTENER}" in found["remedy"]
    assert ("hadoop.proxyuser.skep.hosts" in found["remedy"]) == (zone.hive != "2.3")


def test_an_event_log_that_is_on_must_be_readable(tmp_path):
    spec = ZoneSpec("3.1", settings={"skep.metastore.user": "skep"}, event_log=True)
    with alone(tmp_path, spec) as zone:
        assert event_log(zone)["level"] == "ok"
        wait_until(lambda: "zone1 event log" in " ".join(skepctl(zone, "status").rows), "the log")
        assert b"skep_follower_event_log 1" in fetch(zone.host.address, "/metrics").body

        restart_metastore(zone, {"hive.metastore.event.db.notification.api.auth": "true"})
        refusal = "event log: .*get_current_notificationEventId"
        wait_until(lambda: re.search(refusal, skepctl(zone, "status").out), "the refusal")
        assert skepctl(zone, "status").code == 1
        assert b"skep_follower_failing 1" in fetch(zone.host.address, "/metrics").body
        found = event_log(zone)
        assert found["level"] == "fault"
        assert "hadoop.proxyuser.skep.hosts" in found["remedy"]


def add_discovered(zone: Zone, db: str, name: str, partitioned=True, **parameters: str) -> None:
    table = objects.table(db, name, partitioned)
    table.tableType = "EXTERNAL_TABLE"
    table.parameters = {"EXTERNAL": "TRUE", "discover.partitions": "true", **parameters}
    with zone.client(direct=True) as client:
        client.create_table(table)


def discoveries(zone: Zone) -> list[str]:
    return [each for each in troubles(zone) if " discovery:" in each]


def test_discovery_is_a_warning_only_where_it_acts(zone):
    with zone.client(direct=True) as client:
        client.create_database(objects.database("many_found"))
    add_discovered(zone, "home", "t_unreplicated")
    add_discovered(zone, "many_found", "outside_the_pattern")
    add_discovered(zone, "many_found", "t_flat", partitioned=False)
    add_discovered(zone, "many_found", "t_off", **{"discover.partitions": "false"})
    assert discoveries(zone) == []
    add_discovered(zone, "many_found", "t_on", **{"partition.retention.period": "7d"})
    found = discoveries(zone)
    with zone.client(direct=True) as client:
        client.drop_database("many_found", True, True)
    assert len(found) == (zone.hive >= "4")
    for each in found:
        assert "(1 or more), such as many_found.t_on, whose partition.retention.period" in each
        assert "out of metastore.task.threads.remote" in each


@pytest.mark.soak
def test_discovery_acts_just_when_doctor_says_so(tmp_path):
    often = {
        "metastore.task.threads.remote": TASK,
        "metastore.partition.management.task.frequency": "1s",
    }
    with alone(tmp_path, ZoneSpec("4.0", metastore_settings=often)) as zone:
        add_discovered(zone, "sales", "t")
        hive.put_file(zone.warehouse_path / "sales.db/t/day=1/rows")

        def partitions():
            with zone.client(direct=True) as client:
                return client.get_partition_names("sales", "t", -1)

        assert (discoveries(zone), partitions()) == ([], [])
        uris = f"thrift://{zone.metastore_address}"
        zone.configure({"live.hive.proxy.remote.thrift.uris": f"{uris},{uris}"})
        restart_host(zone)
        assert "Any other metastore" in discoveries(zone)[0]
        assert partitions() == []
        restart_metastore(zone, {"metastore.housekeeping.threads.on": "true"})
        zone.metastore.wait_until(partitions, "to discover the partition")
        assert "The metastore adds and drops" in discoveries(zone)[0]


@pytest.mark.soak
def test_a_large_catalog_is_tried_in_part_and_a_read_only_metastore_fails(tmp_path):
    with alone(tmp_path, ZoneSpec()) as zone:
        with zone.client(direct=True) as client:
            for number in range(101):
                client.create_database(objects.database(f"many_{number:03}"))
        [warning] = troubles(zone)
        assert "2 of 102 replicated databases were not tested, from many_100 on" in warning
        assert troubles(zone, "many_1*|sales") == []
        read_only = {"datanucleus.readOnlyDatastore": "true", "hive.hmshandler.retry.attempts": "1"}
        restart_metastore(zone, read_only)
        fault, untested = troubles(zone, "sales")
        assert "The metastore's own user cannot create tables in the database sales" in fault
        assert "was not tested" in untested


def test_a_read_only_token_proves_no_write(zone, tmp_path):
    write_secret(tmp_path / "users", "dana read-only danas-token")
    write_secret(tmp_path / "token", "danas-token")
    zone.configure({"skep.api.users.file": str(tmp_path / "users")})
    restart_host(zone)
    found = doctor(zone, "--token-file", tmp_path / "token")
    [writes] = [each for each in found if " writes:" in each]
    assert writes.startswith("warning writes: They were not tested: The token of dana is read-only")


def test_etcd_without_its_gateway_is_named_by_doctor_and_by_the_host(tmp_path):
    addresses = free_addresses()
    address, peer = next(addresses), f"http://{next(addresses)}"
    url = f"http://{address}"
    etcd = Part(tmp_path / "etcd")
    etcd.define(["etcd", "--config-file", "etcd.yaml"], address)
    settings = f"""
        data-dir: data
        listen-client-urls: {url}
        advertise-client-urls: {url}
        listen-peer-urls: {peer}
        initial-advertise-peer-urls: {peer}
        initial-cluster: default={peer}
        heartbeat-interval: 20
        election-timeout: 200
        enable-grpc-gateway: """
    with hosting(tmp_path) as hosts:
        order = {"skep.order.etcd.endpoints": url, "skep.order.etcd.timeout.ms": "1000"}
        zone = hosts.define("zone1", {"skep.order": "etcd", **order})
        try:
            (etcd.folder / "etcd.yaml").write_text(settings + "false")
            etcd.start()
            zone.host.spawn()
            zone.host.wait_for_log("--enable-grpc-gateway=true")
            [fault] = doctor(zone)
            assert fault.startswith(f"fault etcd: etcd at {url}: HTTP 404")
            assert "enable-grpc-gateway: true" in fault
            etcd.kill()
            (etcd.folder / "etcd.yaml").write_text(settings + "true")
            etcd.start()
            zone.wait_host_running()
            assert doctor(zone)[0].startswith("ok etcd")
        finally:
            etcd.kill()


@pytest.mark.soak
@pytest.mark.parametrize("version", ["2.3", "4.0"])
def test_permissions_on_hdfs(tmp_path, version):
    spec = ZoneSpec(version, settings={"skep.metastore.user": "carol"})
    with Lab.up(tmp_path, [spec, ZoneSpec()], storage="hdfs,file", files="mirror") as lab:
        zone = lab.zones[0]
        with zone.client(direct=True, user="alice") as client:
            client.create_database(objects.database("sales"))
        lab.add_hive_rule("sales")
        zone.configure({"skep.hdfs.user": "carol"})
        restart_host(zone)

        def everything() -> set[str]:
            top = zone.store.remote("").removesuffix("warehouse/")
            return set(zone.store.rclone("lsf", "--recursive", top).stdout.splitlines())

        before = everything()
        assert "warehouse/sales.db/" in before
        by_metastore, by_host, at_root = troubles(zone)
        assert f"user carol cannot make a folder in {zone.warehouse}/sales.db" in by_metastore
        assert "Permission denied: user=carol, access=WRITE" in by_metastore
        assert f"The host cannot keep files in {zone.warehouse}/sales.db" in by_host
        assert "Permission denied: user=carol" in by_host
        assert "only a superuser of HDFS can keep owners" in at_root

        zone.configure({"skep.metastore.user": "hive", "skep.hdfs.user": "hdfs"})
        restart_host(zone)
        assert [each.partition(":")[0] for each in doctor(zone)] == ["ok writes", "ok files"]
        assert everything() == before


@pytest.mark.soak
def test_safe_mode_and_a_full_quota_are_not_taken_for_missing_rights(tmp_path):
    spec = ZoneSpec(settings={"skep.metastore.user": "hive"})
    with Lab.up(tmp_path, [spec, ZoneSpec()], storage="hdfs,file", files="mirror") as lab:
        zone = lab.zones[0]
        with zone.client(direct=True, user="alice") as client:
            client.create_database(objects.database("sales"))
        lab.add_hive_rule("sales")

        def assert_only_faults(remedy: str) -> None:
            found = doctor(zone)
            assert {each.partition(":")[0] for each in found} == {"fault writes", "fault files"}
            assert all(f"| {remedy}" in each for each in found), found

        hdfs.administer(zone.store.server.address, "-safemode", "enter")
        assert_only_faults("HDFS is in safe mode")
        hdfs.administer(zone.store.server.address, "-safemode", "leave")
        assert troubles(zone) == []
        hdfs.administer(zone.store.server.address, "-setQuota", "1", "/warehouse")
        assert_only_faults("An HDFS quota is used up")
