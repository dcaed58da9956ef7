"""Two zones in realms that do not trust each other, and Hive's own Java client."""

import base64
import os
import subprocess
import time
from contextlib import ExitStack

import pytest
from thrift.Thrift import TException

from lab import Lab, LoginError, ZoneSpec, connect, free_addresses, ttypes, wait_until
from lab.files import BUILD
from lab.kerberos import SKEP
from support import hive, oracle
from support.labs import reconfigured

LEVELS = ["authentication", "integrity", "privacy"]
TICKET_SECONDS = 8
DELAY = "live.hive.cluster.delegation.token.delayed.removal.interval.in.seconds"
AUTHORIZING = {
    "hive.metastore.pre.event.listeners": (
        "org.apache.hadoop.hive.ql.security.authorization.AuthorizationPreEventListener"
    ),
}


def grant_all(client, user):
    everything = ttypes.HiveObjectRef(objectType=ttypes.HiveObjectType.GLOBAL)
    kind = ttypes.PrincipalType.USER
    right = ttypes.PrivilegeGrantInfo("ALL", 0, "hive", kind, False)
    grant = ttypes.HiveObjectPrivilege(everything, user, kind, right)
    assert client.grant_privileges(ttypes.PrivilegeBag([grant]))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The metastores let alice and Skep do anything, and bob nothing. Zone 1's demands privacy."""
    specs = [
        ZoneSpec(
            kerberos=True,
            ticket_seconds=TICKET_SECONDS,
            metastore_settings=AUTHORIZING | {"hadoop.rpc.protection": protection},
        )
        for protection in ("privacy", "authentication")
    ]
    with Lab.up(tmp_path_factory.mktemp("kerberos"), specs) as made:
        made.add_hive_rule("rep_*")
        for zone in made.zones:
            zone.start_java_client()
        for zone in made.zones:
            with zone.client(direct=True) as client:
                for user in "alice", "skep":
                    grant_all(client, user)
        yield made


def token_of(zone, user="alice"):
    with zone.java_client(user) as client:
        return client.get_delegation_token(user, user)


def admits(zone, **login):
    try:
        with zone.java_client(**login) as client:
            return "default" in client.get_all_databases()
    except LoginError:
        return False


def tables(lab, db):
    return oracle.converged(lab, db).names("table", db)


@pytest.mark.parametrize("protection", LEVELS)
@pytest.mark.parametrize("by_token", [False, True], ids=["ticket", "token"])
def test_a_write_in_one_zone_is_read_in_the_other(lab, db, protection, by_token):
    with ExitStack() as stack:
        one, two = (
            stack.enter_context(
                zone.java_client(token=token_of(zone) if by_token else None, protection=protection)
            )
            for zone in lab.zones
        )
        one.create_table(hive.table(db, "first"))
        two.create_table(hive.table(db, "second"))
        lab.settle()
        assert one.get_all_tables(db) == two.get_all_tables(db) == ["first", "second"]


@pytest.mark.parametrize("by_token", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_encrypted_messages_over_16_mb_pass(lab, by_token):
    one = lab.zones[0]
    with one.java_client(token=token_of(one) if by_token else None, protection="privacy") as client:
        # The metastore echoes the groups, which makes a large frame each way and stores nothing.
        groups = [letter * (1 << 20) for letter in "abcdefghijklmnopq"]
        assert client.set_ugi("alice", groups)[:17] == groups


def test_a_wrong_key_and_another_realms_token_are_refused(lab):
    one, two = lab.zones
    with pytest.raises(LoginError, match="Skep: the delegation token is not valid here"):
        one.java_client(token=token_of(two)).__enter__()
    for_metastore = {"hive.metastore.kerberos.principal": one.realm.principal("hive/localhost")}
    with pytest.raises(LoginError, match="Skep: Kerberos: "):
        one.java_client(settings=for_metastore).__enter__()


def test_a_token_with_another_owner_or_password_is_refused(lab):
    one = lab.zones[0]
    token = base64.urlsafe_b64decode(token_of(one) + "==")
    last_of_password = token.index(b"HIVE_DELEGATION_TOKEN") - 2
    changed = bytearray(token)
    changed[last_of_password] ^= 1
    for forged in token.replace(b"alice", b"carol", 1), changed:
        assert not admits(one, token=base64.urlsafe_b64encode(forged).decode().rstrip("="))


def test_a_client_without_sasl_gets_nothing(lab):
    with connect(lab.zones[0].proxy_address) as client, pytest.raises(TException):
        client.get_all_databases()
    lab.zones[0].proxy.wait_for_log("SASL is required here")


def test_the_metastore_judges_each_caller_and_set_ugi_changes_nobody(lab, db, home_db):
    one = lab.zones[0]
    with one.java_client("alice") as alice, one.java_client("bob") as bob:
        with pytest.raises(ttypes.MetaException, match="another user than the one who logged in"):
            bob.set_ugi("alice", [])
        bob.set_ugi("bob", [])
        for turn in range(2):
            for where in db, home_db:
                alice.create_table(hive.table(where, f"alices{turn}"))
                with pytest.raises(TException, match="No privilege 'Create'"):
                    bob.create_table(hive.table(where, "bobs"))
        assert alice.get_all_tables(home_db) == ["alices0", "alices1"]
    assert tables(lab, db) == {"alices0", "alices1"}


def test_a_user_whom_skep_may_not_act_as_gets_nothing(lab, db):
    with lab.zones[0].java_client("carol") as carol:
        for call in carol.get_all_databases, lambda: carol.create_table(hive.table(db, "t")):
            with pytest.raises(ttypes.MetaException, match="not allowed to impersonate carol"):
                call()
    assert tables(lab, db) == set()


def test_secrets_and_other_users_tokens_are_not_handed_out(lab):
    with lab.zones[0].java_client("bob") as bob:
        with pytest.raises(ttypes.MetaException, match="not allowed to impersonate alice"):
            bob.get_delegation_token("alice", "bob")
        with pytest.raises(TException, match="never forwarded"):
            bob.get_master_keys()


def test_a_token_works_at_any_proxy_until_it_is_cancelled(lab):
    one = lab.zones[0]
    token = token_of(one)
    second = one.second_machine(free_addresses())
    second.proxy.add_environment(one.realm.environment)
    second.proxy.start()
    one.proxy.kill()
    lab.start("zone1/proxy")
    at_second = {"hive.metastore.uris": f"thrift://{second.proxy_address}"}
    assert admits(one, token=token) and admits(one, token=token, settings=at_second)
    with one.java_client("bob") as bob, pytest.raises(ttypes.MetaException, match="bob"):
        bob.renew_delegation_token(token)
    with one.java_client(settings=at_second) as alice:
        assert alice.renew_delegation_token(token) > time.time() * 1000
        alice.cancel_delegation_token(token)
    second.proxy.kill()
    with pytest.raises(LoginError, match="delegation token of alice was not accepted"):
        one.java_client(token=token).__enter__()
    assert all(token not in part.log.read_text() for part in (one.proxy, second.proxy, one.host))


def test_settings_delay_a_cancellation_demand_privacy_and_map_names(lab):
    two = lab.zones[1]
    settings = {
        DELAY: "1",
        "skep.proxy.protection.min": "privacy",
        "hadoop.security.auth_to_local": "RULE:[1:$1@$0](carol@.*)s/.*/alice/ RULE:[1:$1](alice)",
        "live.hive.proxy.remote.thrift.uris": "thrift://"
        + two.metastore_address.replace("127.0.0.1", "LocalHost"),
        "metastore.service.principal": "hive/_HOST",
    }
    with reconfigured(lab, two, settings, ("proxy",)):
        with two.java_client("carol") as as_alice:
            token = as_alice.get_delegation_token("alice", "alice")
            assert not admits(two, protection="integrity")
            assert not admits(two, token=token, protection="integrity")
            assert not admits(two, user="bob")
            as_alice.cancel_delegation_token(token)
        assert admits(two, token=token)
        wait_until(lambda: not admits(two, token=token), "the token to be cancelled", 10)


def test_host_in_the_service_principal_is_that_of_the_uri_that_answers(lab):
    one, two = lab.zones
    live = two.metastore_address.replace("127.0.0.1", "localhost")
    uris = f"thrift://{next(free_addresses())},thrift://{live}"
    settings = {
        "live.hive.proxy.remote.thrift.uris": uris,
        "metastore.service.principal": "hive/_HOST",
    }
    with reconfigured(lab, two, settings, ("host", "proxy")), two.java_client() as client:
        client.create_database(hive.database("rep_second_uri"))
        lab.settle()
    with one.java_client() as client:
        assert "rep_second_uri" in client.get_all_databases()


def test_wrapped_replies_count_as_held_and_a_bad_keytab_is_reported(lab):
    one = lab.zones[0]
    with reconfigured(lab, one, {"skep.proxy.held.max.bytes": "3000000"}, ("proxy",)):
        # The request fits, but not beside its echo.
        with one.java_client(protection="authentication") as client, pytest.raises(TException):
            client.set_ugi("alice", ["x" * 2_000_000])
        assert "closed a client: the proxy holds as much" in one.proxy.log.read_text()
        keytab = one.realm.keytab(SKEP)
        moved = keytab.rename(keytab.with_suffix(".moved"))
        one.proxy.reload()
        moved.rename(keytab)
        assert "could not reload: no key of skep/localhost" in one.proxy.log.read_text()
        assert admits(one)


def test_doctor_logs_in_to_the_metastore(lab):
    zone = lab.zones[1]
    command = [BUILD / "api/skepctl/skepctl", "doctor", "--config", zone.config]
    environment = os.environ | zone.realm.environment
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert f"{zone.metastore_address} answers" in ended.stdout
    assert f"{zone.proxy_address} listens" in ended.stdout


@pytest.mark.soak
def test_work_outlasts_tickets_tokens_keys_and_a_metastores_restart(lab, db):
    one = lab.zones[0]
    token = token_of(one)
    with one.java_client() as by_ticket, one.java_client(token=token) as by_token:
        by_ticket.create_table(hive.table(db, "before"))
        time.sleep(TICKET_SECONDS + 3)
        one.realm.new_key(SKEP)
        for part in one.host, one.proxy:
            part.reload()
        one.metastore.kill()
        lab.start("zone1/metastore")
        by_ticket.create_table(hive.table(db, "by_ticket"))
        by_token.create_table(hive.table(db, "by_token"))
        assert len(by_ticket.get_all_tables(db)) == len(by_token.get_all_tables(db)) == 3
    assert not admits(one, token=token)
    time.sleep(TICKET_SECONDS + 3)
    one.metastore.kill()
    lab.start("zone1/metastore")
    with lab.zones[1].java_client() as two:
        two.create_table(hive.table(db, "later"))
    assert tables(lab, db) == {"before", "by_ticket", "by_token", "later"}
    assert admits(one)
