"""skepctl's command line, and its commands for rules, members and doctor."""

import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lab import free_addresses, wait_until
from lab.files import ROOT, read_site, write_site
from lab.net import port_of
from support.hosts import hosting, patterns
from support.skepctl import SKEPCTL, on_terminal, skepctl


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with hosting(tmp_path_factory.mktemp("skepctl")) as running:
        yield running


@pytest.fixture(scope="module")
def zones(hosts):
    return hosts.start("zone1"), hosts.start("zone2")


@pytest.fixture
def zone(zones):
    """Zone 1, with no rules."""
    yield zones[0]
    for rules in skepctl(zones[0], "rules", "--json").json.values():
        for rule in rules:
            assert skepctl(zones[0], "rules", "remove", rule["ruleIdentity"]).code == 0


def command_names():
    listing = skepctl(None, "help").out.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.strip().partition("  ")[0] for line in listing.splitlines()]


def test_status_shows_every_zone(zone):
    rows = {f"{name} running unreachable 0 - 0 -" for name in ("zone1", "zone2")}
    wait_until(lambda: rows <= set(skepctl(zone, "status").rows), "hosts to miss their metastores")
    run = skepctl(zone, "status")
    assert run.code == 1
    assert {"Zone zone1", "State running", "Metastore unreachable"} <= set(run.rows)
    assert skepctl(zone, "zones", "--json").json == zone.api.call("GET", "/zones")


def test_rules_of_both_kinds_are_added_changed_and_removed(zone, zones):
    for words in (
        "add sales --id a-b",
        "add 'hr|pay*.emp*' --id hr --zones 'zone1, zone2'",
        "add 'mbdb.*' 'tabl.*' --id guide --description 'as printed'",
        "add-path zone1=file:/a zone2=file:/b=c --id main --storage separate",
        "set-zones guide zone2 zone3",
        "set-zones hr",
        "set-writers hr zone2",
        "set-roots main zone1=file:/a zone2=file:/d",
    ):
        assert skepctl(zone, "rules", *shlex.split(words)).code == 0
    assert sorted(skepctl(zones[1], "rules").rows) == [
        "",
        "HIVE RULE DATABASES TABLES ZONES WRITERS ACTIVE DESCRIPTION",
        "PATH RULE ROOTS STORAGE FILES ACTIVE DESCRIPTION",
        "a-b sales * all all yes -",
        "guide mbdb.* tabl.* zone2, zone3 all yes as printed",
        "hr hr|pay* emp* all zone2 yes -",
        "main zone1=file:/a, zone2=file:/d separate none yes -",
    ]
    assert skepctl(zone, "rules", "show", "main", "--json").json["storage"] == "separate"
    assert skepctl(zone, "rules", "remove", "a-b").out == "Removed the rule a-b\n"
    assert patterns(zone) == ["hr|pay*", "mbdb.*"]


def test_schedules_are_set_and_removed(zone):
    zone.api.add_hive_rule("a", ruleIdentity="r")
    assert skepctl(zone, "schedules", "set", "r", "90m").code == 0
    assert skepctl(zone, "schedules").rows[1:] == ["r 1 h 30 min no zone1"]
    assert skepctl(zone, "schedules", "remove", "r").code == 0
    assert skepctl(zone, "schedules", "--json").json == {"schedules": []}
    assert "no schedule" in skepctl(zone, "schedules", "remove", "r").err


def test_text_stays_text_and_columns_stay_aligned(zone):
    text = "\x1b[2J\x9b1m\u202eevil\nrow"
    zone.api.add_hive_rule("a", ruleIdentity="a", description=text)
    zone.api.add_hive_rule("売上", ruleIdentity="b")
    lines = skepctl(zone, "rules").out.splitlines()
    assert lines[1:3] == [
        "a          a          *       all    all      yes     "
        r"\x1b[2J\xc2\x9b1m\xe2\x80\xaeevil\nrow",
        "b          売上       *       all    all      yes     -",
    ]
    run = skepctl(zone, "rules", "show", "a", "--json")
    assert run.out.isascii()
    assert run.json["description"] == text
    assert "\x1b" not in skepctl(zone, "rules", "show", text).err


def test_only_a_terminal_gets_colour(zone):
    assert "\x1b[1mZONE" in on_terminal(zone, "zones")
    for plain in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert on_terminal(zone, "zones", env=plain).startswith("ZONE")


def test_a_rule_that_names_no_joined_zone_is_pointed_out(zone):
    def rules(words):
        return skepctl(zone, "rules", *words.split())

    assert rules("add sales --id sales --zones zone1,zone2").err == ""
    assert "as Zone2." in rules("set-zones sales zone1 Zone2").err
    assert "as zon2." in rules("add-path zone1=file:/a zon2=file:/b --id main").err
    assert "one zone only" in rules("add-path zone1=file:/x,zone2=file:/y").err
    assert [line for line in findings(zone, "warning") if "names" in line] == [
        "rules: The rule sales names Zone2, as which no zone has joined",
        "rules: The rule main names zon2, as which no zone has joined",
    ]


def test_a_pasted_byte_order_mark_is_no_part_of_a_pattern(zone):
    assert skepctl(zone, "rules", "add", "\ufeffsales", "--json").json["dbNamePattern"] == "sales"


def test_the_api_and_token_come_from_options_before_the_environment(zone, zones, tmp_path):
    saved = tmp_path / "token"
    saved.write_bytes(f"\ufeff {zone.api.token}\r\n\r\n".encode())
    origin = zone.api.url.removesuffix("/plugin/hive")
    other = {"SKEP_API": zones[1].api.url, "SKEP_TOKEN": zones[1].api.token}
    unused_proxy = {"http_proxy": f"http://{next(free_addresses())}"}
    for words, env in (
        (["--api", origin + "/", "--token-file", saved], other),
        (["-c", zone.config], other | unused_proxy),
        ([], {"SKEP_CONFIG": str(zone.config)}),
        ([], {"SKEP_API": origin.removeprefix("http://"), "SKEP_TOKEN_FILE": str(saved)}),
        ([], {"SKEP_API": zone.api.url, "SKEP_TOKEN": zone.api.token + "\n"}),
    ):
        assert skepctl(None, "status", "--json", *words, env=env).json["zone"] == "zone1"


def test_a_missing_or_misplaced_token_is_explained_and_never_printed(zone):
    url = zone.api.url
    for words, env, cause in (
        ([], {}, "--config"),
        (["--api", url], {}, "SKEP_TOKEN"),
        (["--api", url], {"SKEP_TOKEN": "s3cret"}, "refused the token"),
        (["--api", url], {"SKEP_TOKEN": "s3cret\r\nX: y"}, "one line"),
        (["--api", url, "--token=s3cret"], {}, "never an argument"),
        (["--api", url, "--token", "s3cret"], {}, "never an argument"),
        (["--api", url.replace("//", "//me:s3cret@")], {}, "no user"),
    ):
        run = skepctl(None, "status", *words, env=env)
        assert (run.code, run.out) == (2, "")
        assert cause in run.err
        assert "s3cret" not in run.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stauts", "no command 'stauts'"),
        ("status --dryrun", "--dryrun"),
        ("check --dry-run", "check takes no --dry-run"),
        ("rules ad sales", "also: rules show, rules add"),
        ("rules add", "DB[.TABLE] is missing"),
        ("rules add 'a(b)'", "no meaning in a Hive pattern"),
        ("rules add a --id x --id y", "--id is given twice"),
        ("rules add-path zone1", "must be ZONE=ROOT"),
        ("rules remove nothing", "no rule 'nothing'"),
        ("zones evict zone9", "no zone 'zone9'"),
        ("zones evict ..", "no zone '..'"),
        ("proxies evict zone2 ''", "empty"),
        ("resume", "not stale"),
        ("repair sales", "--truth"),
        ("repair --truth zone1", "Say what to repair"),
        ("repair sales. --truth zone1", "must be DB or DB.TABLE"),
        ("repair sales.t --truth zone1 --partition ''", "--partition is empty"),
        ("transfer sales --truth zone9", "no zone 'zone9'"),
        ("transfer sales --zones zone1,Zone2", "no zone has joined as Zone2"),
        ("transfer sales --zones zone2", "must name zone1"),
        ("transfer sales --rate fast", "--rate"),
        ("transfer sales --rule r", "either"),
        ("check --rule nothing", "nothing"),
        ("diff thrift://a:1", "two metastores"),
        ("diff sales --framed", "only for diff thrift://"),
        ("diff thrift://127.0.0.1:1 thrift://127.0.0.1:1 --timeout 0", "whole seconds from 1"),
        ("ls --metastore thrift://127.0.0.1:1 --timeout soon", "whole seconds from 1"),
        ("ls --user ann", "only for use with --metastore"),
        ("schedules set r 10", "INTERVAL"),
        ("tasks wait 999999", "999999"),
        ("completion csh", "bash or zsh"),
    ],
)
def test_a_mistake_exits_2_names_its_cause_and_changes_nothing(zone, line, cause):
    run = skepctl(zone, "--json", *shlex.split(line))
    assert run.code == 2
    assert cause in run.err
    assert cause in run.json["error"]
    assert patterns(zone) == []


def test_a_server_that_is_absent_or_not_skep_is_named():
    env = {"SKEP_TOKEN": "t"}
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert "is not Skep's API" in skepctl(None, "status", "--api", address, env=env).err
    run = skepctl(None, "status", "--api", address, env=env)
    assert run.code == 2
    assert f"No answer from http://{address}" in run.err


def test_every_command_is_in_the_manual_and_its_examples_are_well_formed():
    manual = (ROOT / "docs/skepctl.md").read_text()
    assert len(command_names()) > 30
    for name in command_names():
        assert f"`{name}" in manual
        examples = skepctl(None, *name.split(), "--help").out.partition("Examples:\n")[2]
        assert examples
        for example in examples.splitlines():
            if not any(mark in example for mark in ("thrift://", "--config", " > ", " help ")):
                assert "Say which zone to ask" in skepctl(None, *shlex.split(example)[1:]).err


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("skepctl re", "resume repair"),
        ("skepctl -c file rules set", "set-zones set-writers set-roots set-aliases set-files"),
        ("skepctl --config = file help tasks ''", "show wait cancel"),
        ("skepctl repair sales --d", "--dry-run --delete-files"),
        ("skepctl --config ''", ""),
    ],
)
def test_bash_completes_commands_and_their_options(words, offers):
    script = f"""
        source <(skepctl completion bash)
        COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _skepctl; echo "${{COMPREPLY[*]}}"
    """
    env = {"PATH": str(SKEPCTL.parent)}
    assert subprocess.check_output(["/bin/bash", "-c", script], env=env, text=True) == offers + "\n"


def findings(zone, level, config=None):
    run = skepctl(None, "doctor", "--json", "--config", config or zone.config)
    assert run.code == (0 if run.json["healthy"] else 1)
    chosen = [finding for finding in run.json["findings"] if finding["level"] == level]
    assert all(finding["remedy"] for finding in chosen)
    return [f"{finding['subject']}: {finding['detail']}" for finding in chosen]


def test_doctor_finds_each_fault_until_it_is_mended(tmp_path):
    with hosting(tmp_path) as hosts:
        zone = hosts.define("zone1")

        def faulty(config=None):
            return [fault.partition(":")[0] for fault in findings(zone, "fault", config)]

        assert faulty() == ["metastore", "host"]
        try:
            zone.metastore.start()
            zone.host.start()
            zone.wait_host_running()
            assert faulty() == []
            assert "the zone needs none" in skepctl(zone, "doctor").out
            assert skepctl(zone, "status").code == 0
            zone.proxy.start()
            zone.wait_proxy_registered()
            assert faulty() == []
            assert skepctl(zone, "status").code == 0
            assert findings(zone, "warning") == [
                "zones: There is no other zone",
                "rules: No path rule has a root in zone1, so no table replicates there",
                "rules: There is no Hive rule, so nothing replicates",
                "event log: It is off, so only a scan finds writes that bypass the proxy, "
                "and their drops wait to be confirmed",
            ]
            assert "mend: skepctl transfer DB" in skepctl(zone, "doctor").rows

            changed = zone.folder / "changed.xml"
            for name, value, subject in (
                ("skep.zone.nmae", "a", "settings"),
                ("skep.order.embedded.path", "", "settings"),
                ("skep.zone.name", "zone2", "host"),
                ("skep.library.path", "./absent.so", "library"),
                ("live.hive.proxy.thrift.port", str(port_of(next(free_addresses()))), "proxy"),
                ("skep.api.token.file", "absent", "token"),
                ("skep.api.token.file", "link.token", "host"),
            ):
                write_site(changed, read_site(zone.config) | {name: value})
                assert faulty(changed) == [subject], name
            (zone.folder / "api.token").chmod(0o644)
            assert findings(zone, "warning")[0].startswith("token: Every user may read")
        finally:
            zone.metastore.kill()
