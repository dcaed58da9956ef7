"""Webhooks, and a real ActiveMQ with a JMS consumer."""

import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import Lab, ZoneSpec, activemq, free_addresses, wait_until
from lab.events import receivers
from lab.files import BUILD, read_site, write_secret, write_site
from support import hive
from support.events import INVALIDATE, REFRESH, Listener, actions, sinks, statements
from support.labs import reconfigured
from support.skepctl import skepctl


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with activemq.running(tmp_path_factory.mktemp("activemq")) as made:
        yield made


def about(db, events):
    return [event for event in events if event["db"] == db]


def once(events):
    """Without repeats, in the order of first arrival."""
    return list({event["id"]: event for event in events}.values())


def wait_drained(zone):
    wait_until(lambda: not any(sink["backlog"] for sink in sinks(zone)), "the sinks to catch up")


def consumed_as_logged(broker, db, logged):
    wait_until(lambda: len(once(about(db, broker.consumed()))) >= len(logged), "the consumer")
    assert once(about(db, broker.consumed())) == logged


def test_each_statement_gives_its_message_in_the_other_zone(lab, one, db, broker):
    here, there = (Listener(lab, zone, db) for zone in lab.zones)
    logged = []
    with reconfigured(lab, lab.zones[1], broker.settings):
        for statement, due in statements(one, db):
            events = there.events()
            assert (here(), actions(events)) == (due, due), statement
            logged += events
        consumed_as_logged(broker, db, logged)
    assert broker.password not in lab.zones[1].host.log.read_text()


@pytest.mark.soak
def test_each_statement_of_spark_gives_its_message(lab, db, broker, tmp_path):
    (tmp_path / "rows").write_text("7\x01seven\n")
    there = Listener(lab, lab.zones[1], db)
    logged = []
    renamed = [("t", "invalidate"), ("u", "invalidate")]
    hive_tables = {"spark.sql.legacy.createHiveTableByDefault": "true"}
    with (
        reconfigured(lab, lab.zones[1], broker.settings),
        lab.zones[0].spark(settings=hive_tables) as spark,
    ):
        spark.sql(f"USE {db}")
        for statement, due in [
            ("CREATE TABLE t (id INT, v STRING) PARTITIONED BY (p STRING)", INVALIDATE),
            ("MSCK REPAIR TABLE t", REFRESH),
            ("ALTER TABLE t ADD PARTITION (p='a') PARTITION (p='b')", REFRESH),
            ("INSERT INTO t PARTITION (p='a') VALUES (1, 'x')", REFRESH),
            ("INSERT INTO t PARTITION (p='a') VALUES (2, 'y')", REFRESH),
            (f"LOAD DATA LOCAL INPATH '{tmp_path}/rows' INTO TABLE t PARTITION (p='b')", REFRESH),
            ("ALTER TABLE t PARTITION (p='b') RENAME TO PARTITION (p='c')", REFRESH),
            ("ALTER TABLE t DROP PARTITION (p='c')", REFRESH),
            ("ALTER TABLE t SET TBLPROPERTIES ('a'='b')", INVALIDATE),
            ("ALTER TABLE t SET SERDEPROPERTIES ('escape.delim'='x')", []),
            ("ALTER TABLE t CHANGE v v STRING COMMENT 'changed'", INVALIDATE),
            ("ALTER TABLE t RENAME TO u", renamed),
            ("DROP TABLE u", renamed[1:]),
            ("CREATE TABLE t (id INT, v STRING)", INVALIDATE),
            ("INSERT INTO t VALUES (1, 'x')", REFRESH),
            (f"LOAD DATA LOCAL INPATH '{tmp_path}/rows' INTO TABLE t", REFRESH),
            ("ALTER TABLE t SET SERDEPROPERTIES ('escape.delim'='x')", []),
        ]:
            if statement.startswith("MSCK"):
                hive.put_file(hive.folder(lab.zones[0], db) / "t/p=found/rows", "")
            spark.sql(statement)
            events = there.events()
            # One statement may be several calls.
            assert set(actions(events)) == set(due), statement
            logged += events
        consumed_as_logged(broker, db, logged)


def test_nothing_is_lost_when_the_broker_and_the_host_are_killed(lab, one, db, broker):
    zone = lab.zones[1]
    there = Listener(lab, zone, db)
    names = []

    def write_until(done):
        while not done():
            names.append(f"t{len(names)}")
            hive.create(one, db, names[-1], "1")

    def consumed_more():
        goal = len(about(db, broker.consumed())) + 6
        return lambda: len(about(db, broker.consumed())) >= goal

    with reconfigured(lab, zone, broker.settings), ThreadPoolExecutor(1) as pool:
        for part in broker.part, zone.host:
            write_until(consumed_more())
            goal = len(names) + 8
            writing = pool.submit(write_until, lambda goal=goal: len(names) >= goal)
            wait_until(lambda goal=goal: len(names) > goal - 6, "some writes")
            part.kill()
            writing.result()
            if part is broker.part:
                wait_until(lambda: "error" in sinks(zone)[0], "the sink to fail")
                assert sinks(zone)[0]["backlog"] > 0
            part.start()
        zone.wait_host_running()
        logged = there.events()
        consumed_as_logged(broker, db, logged)
    for name in names:
        its_own = [event["action"] for event in logged if event["table"] == name]
        assert (its_own[0], its_own[-1]) == ("invalidate", "refresh"), name


def test_a_broker_that_refuses_or_is_down_is_reported_and_the_next_is_tried(lab, db, broker):
    zone = lab.zones[1]
    write_secret(zone.folder / "wrong", "not-the-password")
    urls = f"stomp://{next(free_addresses())}, {broker.settings['skep.events.activemq.urls']}"
    settings = broker.settings | {
        "skep.events.activemq.urls": urls,
        "skep.events.activemq.password.file": "wrong",
        "skep.events.invalidate.on.restart": "true",
    }
    with reconfigured(lab, zone, settings):
        wait_until(lambda: "password is invalid" in sinks(zone)[0].get("error", ""), "a refusal")
        assert any(row.startswith("activemq ") for row in skepctl(zone, "status").rows)
    assert "not-the-password" not in zone.host.log.read_text()


def test_a_bad_webhook_holds_up_no_other_and_catches_up_in_order(lab, one, db, tmp_path):
    zone = lab.zones[1]
    there = Listener(lab, zone, db)
    with receivers(tmp_path, 3) as (hooks, settings), reconfigured(lab, zone, settings):
        good, refusing, hanging = hooks
        wait_drained(zone)
        refusing.status = 500
        hanging.awake.clear()
        hive.create(one, db, "t", "1")
        one.drop_table(db, "t", True)
        logged = there.events()
        wait_until(lambda: about(db, good.events) == logged, "the good webhook")
        wait_until(lambda: [sink["backlog"] for sink in sinks(zone)] == [0, 3, 3], "the backlogs")
        assert sinks(zone)[1]["error"] == "It answered 500"

        zone.host.kill(signal.SIGTERM)
        refusing.status = 204
        hanging.awake.set()
        lab.start("zone2/host")
        wait_drained(zone)
        assert about(db, good.events) == logged
        assert once(about(db, refusing.events)) == once(about(db, hanging.events)) == logged
        shown = str(sinks(zone)) + zone.host.log.read_text()
    assert good.secret not in shown
    assert refusing.url.rpartition("/")[2] not in shown


def test_a_sink_past_the_retention_gets_one_invalidation(lab, one, db, tmp_path):
    zone = lab.zones[1]
    with receivers(tmp_path, 1) as ([hook], settings):
        settings |= {
            "skep.events.retention.count": "3",
            "skep.events.invalidate.on.restart": "true",
        }
        with reconfigured(lab, zone, settings):
            wait_drained(zone)
            assert hook.events.pop()["statement"] == "INVALIDATE METADATA"
            hook.status = 503
            hook.events.clear()
            for name in "abcde":
                hive.create(one, db, name)
                # Events keep their order for each table, not between tables.
                lab.settle()
            hook.status = 204
            wait_drained(zone)
            hive.create(one, db, "f")
            lab.settle()
            wait_drained(zone)
            kept = zone.api.call("GET", "/events?from=0")["events"]
    assert actions(hook.events) == [(None, "invalidate"), ("f", "invalidate")]
    assert [event["table"] for event in kept] == list("def")


@pytest.mark.soak
def test_a_standby_on_another_machine_carries_on_with_the_log_and_cursors(tmp_path):
    with receivers(tmp_path, 1) as ([hook], settings):
        spec = ZoneSpec(settings={"skep.state.store": "etcd", **settings})
        with Lab.up(tmp_path / "lab", [spec], order="etcd") as lab:
            zone = lab.zones[0]
            lab.add_hive_rule("sales")
            second = zone.second_machine(free_addresses())
            second.host.spawn()
            hook.status = 503
            with zone.client() as client:
                client.create_database(hive.database("sales"))
                hive.create(client, "sales", "t", "1")
            zone.host.kill()
            hook.status = 204
            second.wait_host_running()
            wait_drained(second)
    assert actions(hook.events) == INVALIDATE + REFRESH


@pytest.mark.soak
def test_sinks_over_tls_get_events_only_once_their_certificate_is_trusted(lab, one, db, tmp_path):
    zone = lab.zones[1]
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out pem -subj /O=sink "
        "-addext subjectAltName=IP:127.0.0.1",
        "pkcs12 -export -inkey key -in pem -out key-store -passout pass:key-store",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem", tmp_path / "key")
    there = Listener(lab, zone, db)
    with (
        activemq.running(tmp_path, tmp_path / "key-store") as guarded,
        receivers(tmp_path, 1, tls) as ([hook], settings),
    ):
        settings |= guarded.settings
        with reconfigured(lab, zone, settings):
            hive.create(one, db, "t", "1")
            wait_until(
                lambda: all("certificate" in sink.get("error", "") for sink in sinks(zone)),
                "both sinks to be distrusted",
            )
            lab.settle()  # A host that is killed in mid-change may announce it twice.
        assert hook.events == guarded.consumed() == []
        with reconfigured(lab, zone, settings | {"skep.events.ca.file": str(tmp_path / "pem")}):
            logged = there.events()
            consumed_as_logged(guarded, db, logged)
            wait_drained(zone)
    assert actions(about(db, hook.events)) == INVALIDATE + REFRESH


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("webhook.urls", "ftp://127.0.0.1/hunter2", "must begin with http:// or https://"),
        ("webhook.urls", "http://ann:hunter2@127.0.0.1/", "must not hold a user"),
        ("webhook.urls", "http://127.0.0.1/a http://127.0.0.1/hunter2", "hold no space"),
        ("webhook.urls", "http://127.0.0.1/hunter2", "skep.events.webhook.secret.file"),
        ("activemq.urls", "tcp://127.0.0.1:61616", "must begin with stomp://"),
    ],
)
def test_a_bad_sink_stops_the_host_with_its_setting_named(lab, tmp_path, name, value, message):
    config = tmp_path / "live-hive-site.xml"
    write_site(config, read_site(lab.zones[0].config) | {f"skep.events.{name}": value})
    command = [BUILD / "host/skepd", "--config", config]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)
    assert ended.returncode == 2
    assert message in ended.stderr
    assert "hunter2" not in ended.stderr
