"""skepd init, on hive-site.xml as clusters have it. test_installed.py runs what it writes."""

import re
import socket
import stat
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest

from lab.files import BUILD, read_site, write_site

URIS = "live.hive.proxy.remote.thrift.uris"
PLAIN = {"hive.metastore.uris": "thrift://hms:9083"}
PRINCIPAL = "hive/_HOST@EXAMPLE.COM"
KERBEROS = PLAIN | {
    "hive.metastore.sasl.enabled": "true",
    "hive.metastore.kerberos.principal": PRINCIPAL,
}
NEIGHBOURS = ["core-site.xml", "hive-site.xml", "hivemetastore-site.xml", "metastore-site.xml"]
ZOOKEEPER = {"hive.metastore.uris": "zk:2181", "metastore.service.discovery.mode": "zookeeper"}
ENTITY_BOMB = (
    '<!DOCTYPE c [<!ENTITY e0 "text">'
    + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    + "]><configuration>&e10;</configuration>"
).encode()


def init(folder: Path, site: Mapping[str, str] | bytes, *more: str) -> subprocess.CompletedProcess:
    if isinstance(site, bytes):
        (folder / "hive-site.xml").write_bytes(site)
    else:
        write_site(folder / "hive-site.xml", site)
    command = [BUILD / "host/skepd", "init", "--from", "hive-site.xml", *more]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, umask=0o077)


def written(folder: Path, site: Mapping[str, str] | bytes, *more: str) -> dict[str, str]:
    done = init(folder, site, *more)
    assert done.returncode == 0, done.stderr
    return read_site(folder / "live-hive-site.xml")


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (PLAIN, {URIS: "thrift://hms:9083"}),
        (PLAIN | {"metastore.thrift.uris": "thrift://new:1"}, {URIS: "thrift://new:1"}),
        (PLAIN | {"metastore.thrift.uris": ""}, {URIS: "thrift://hms:9083"}),
        ({"hive.metastore.port": "9999"}, {URIS: "thrift://127.0.0.1:9999"}),
        (
            {"metastore.thrift.port": "1", "metastore.thrift.bind.host": "hms"},
            {URIS: "thrift://hms:1"},
        ),
        (
            {"metastore.thrift.uris": "thrift://new:1", "hive.metastore.uris": "${unused}"},
            {URIS: "thrift://new:1"},
        ),
        (
            {"hive.metastore.uris": "thrift://${a}:1,thrift://${b}:2", "a": "${b}x", "b": "h"},
            {URIS: "thrift://hx:1,thrift://h:2"},
        ),
        (
            PLAIN | {"hive.metastore.server.max.message.size": "4096"},
            {"skep.proxy.request.max.bytes": "4096"},
        ),
        (PLAIN | {"hive.metastore.server.max.message.size": str(200 << 20)}, {}),
        (
            PLAIN
            | {
                "hive.metastore.thrift.compact.protocol.enabled": "TRUE",
                "metastore.thrift.framed.transport.enabled": "true",
                "hive.exec.scratchdir": "/tmp/${system:user.name}",
            },
            {"skep.metastore.protocol": "compact", "skep.metastore.framed": "true"},
        ),
    ],
)
def test_the_metastore_is_found(tmp_path: Path, site: dict, expected: dict) -> None:
    assert expected.items() <= written(tmp_path, site).items()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path: Path, encoding: str) -> None:
    text = (
        "<configuration>\r\n\r\n<property>\r\n<name> hive.metastore.uris </name>\r\n"
        "<value>\r\n thrift://hms:9083\N{NO-BREAK SPACE}\r\n</value><final>true</final>"
        "</property>\r\n</configuration>\r\n"
    )
    assert written(tmp_path, text.encode(encoding))[URIS] == "thrift://hms:9083"


def advice(done: subprocess.CompletedProcess) -> list[str]:
    """Each property to change, after the files that have it."""
    assert done.returncode == 0, done.stderr
    found = re.findall(r"In (.*):\n  <property><name>(.*)</name>", done.stdout)
    return [f"{files}: {name}" for files, name in found]


@pytest.mark.parametrize(
    "names",
    [
        ["hive.metastore.uris"],
        ["metastore.thrift.uris"],
        ["metastore.thrift.uris", "hive.metastore.uris"],
    ],
)
def test_the_advice_has_each_name_that_the_file_uses(tmp_path: Path, names: list[str]) -> None:
    done = init(tmp_path, dict.fromkeys(names, "thrift://hms:9083"))
    assert advice(done) == [f"hive-site.xml: {name}" for name in names]
    assert "embedded metastore" not in done.stdout


def test_a_zone_without_a_proxy_needs_no_certificate(tmp_path: Path) -> None:
    site = PLAIN | {"hive.metastore.use.SSL": "true"}
    assert "needs a certificate" in init(tmp_path, site).stderr
    done = init(tmp_path, site, "--no-proxy")
    assert (done.returncode, advice(done)) == (0, [])


def test_clients_of_zookeeper_are_told_to_leave_it(tmp_path: Path) -> None:
    done = init(tmp_path, ZOOKEEPER, f"--set={URIS}=thrift://hms:9083")
    assert advice(done) == ["hive-site.xml: hive.metastore.uris"]
    assert "remove metastore.service.discovery.mode" in done.stdout


def test_clients_with_an_embedded_metastore_are_warned(tmp_path: Path) -> None:
    done = init(tmp_path, {"hive.metastore.port": "9083"})
    assert advice(done) == ["hive-site.xml: hive.metastore.uris"]
    assert "embedded metastore" in done.stdout


@pytest.mark.parametrize("last", range(1, len(NEIGHBOURS)))
def test_neighbours_count_in_hives_order(tmp_path: Path, last: int) -> None:
    files = NEIGHBOURS[: last + 1]
    for name in [*files, "hiveserver2-site.xml"]:
        write_site(tmp_path / name, {"hive.metastore.uris": f"thrift://{name}:${{port}}"})
    write_site(tmp_path / files[0], {"hive.metastore.uris": "thrift://core:1", "port": "7"})
    done = init(tmp_path, (tmp_path / "hive-site.xml").read_bytes())
    assert advice(done) == [f"{', '.join(files)}, hiveserver2-site.xml: hive.metastore.uris"]
    assert read_site(tmp_path / "live-hive-site.xml")[URIS] == f"thrift://{files[-1]}:7"


@pytest.mark.parametrize(
    "assignment",
    [f"{URIS}=thrift://hms:1", "hive.metastore.uris=thrift://hms:1", "system:host=hms"],
)
def test_set_supplies_what_the_file_leaves_open(tmp_path: Path, assignment: str) -> None:
    site = {"metastore.thrift.uris": "thrift://${system:host}:1"}
    assert written(tmp_path, site, "--set", assignment)[URIS] == "thrift://hms:1"


@pytest.mark.parametrize("value", ["true", "${open}"])
def test_set_overrides_all_that_the_file_says(tmp_path: Path, value: str) -> None:
    chosen = {
        "skep.metastore.protocol": "binary",
        "skep.metastore.framed": "false",
        "skep.metastore.transport": "socket",
        "skep.proxy.request.max.bytes": "2048",
        "skep.metastore.tls": "false",
    }
    endings = (
        "thrift.compact.protocol.enabled thrift.framed.transport.enabled use.SSL sasl.enabled "
        "client.thrift.transport.mode client.thrift.http.path server.max.message.size "
        "kerberos.principal"
    )
    site = PLAIN | {f"metastore.{ending}": value for ending in endings.split()}
    options = [f"--set={name}={choice}" for name, choice in chosen.items()]
    found = written(tmp_path, site, *options, "--set=live.hive.proxy.keytab=")
    assert chosen.items() <= found.items()


@pytest.mark.parametrize(
    ("prefix", "value", "framed"),
    [("hive.", " true\n", "true"), ("", " true\n", None), ("hive.", "yes", None)],
)
def test_an_odd_flag_is_as_hive_takes_it(
    tmp_path: Path, prefix: str, value: str, framed: str | None
) -> None:
    done = init(tmp_path, PLAIN | {f"{prefix}metastore.thrift.framed.transport.enabled": value})
    assert read_site(tmp_path / "live-hive-site.xml").get("skep.metastore.framed") == framed
    assert ("takes it for false" in done.stderr) == (framed is None)


@pytest.mark.parametrize(
    "text",
    [
        '<configuration><include href="URL"><fallback/></include></configuration>',
        '<!DOCTYPE c SYSTEM "URL"><configuration/>',
        '<!DOCTYPE c [<!ENTITY e SYSTEM "URL">]><configuration>&e;</configuration>',
        '<!DOCTYPE c [<!ENTITY % e SYSTEM "URL"> %e;]><configuration/>',
    ],
)
def test_nothing_is_fetched(tmp_path: Path, text: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://me:sesame@127.0.0.1:{server.getsockname()[1]}/more.xml"
        done = init(tmp_path, text.replace("URL", url).encode())
        assert (done.returncode, "is not fetched" in done.stderr) == (2, True), done.stderr
        assert "sesame" not in done.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("password", "uris"),
    [
        *((each, "") for each in ("a&sesame;", "a<sesame>", "<![CDATA[sesame", "<!--sesame")),
        ("sesame", "thrift://${javax.jdo.option.ConnectionPassword}:1"),
        ("", "thrift://me:sesame@hms:1"),
    ],
)
def test_no_refusal_shows_a_password(tmp_path: Path, password: str, uris: str) -> None:
    text = (
        f'<configuration><property name="hive.metastore.uris" value="{uris}"/>'
        f'<property name="javax.jdo.option.ConnectionPassword"><value>{password}</value>'
        "</property></configuration>"
    )
    done = init(tmp_path, text.encode())
    assert (done.returncode, "sesame" in done.stdout + done.stderr) == (2, False)


def test_a_secured_metastore_stays_one_change_away(tmp_path: Path) -> None:
    certificate = [f"--set=skep.proxy.tls.{part}.file={part}.pem" for part in ("cert", "key")]
    site = KERBEROS | {"metastore.use.SSL": "true"}
    done = init(tmp_path, site, "--keytab", "skep.keytab", "--host", "0.0.0.0", *certificate)
    assert done.stdout.count("<property>") == 1, done.stderr
    assert "0.0.0.0" not in done.stdout
    expected = {
        "live.hive.proxy.keytab": str(tmp_path / "skep.keytab"),
        "live.hive.proxy.principal": PRINCIPAL,
        "metastore.service.principal": PRINCIPAL,
        "skep.metastore.tls": "true",
    }
    assert expected.items() <= read_site(tmp_path / "live-hive-site.xml").items()


def test_a_principal_of_its_own_is_a_second_change(tmp_path: Path) -> None:
    done = init(tmp_path, KERBEROS, "--keytab=k", "--set=live.hive.proxy.principal=skep/_HOST")
    assert "hive.metastore.kerberos.principal</name><value>skep/_HOST<" in done.stdout


@pytest.mark.parametrize("side", ["client", "server"])
def test_clients_on_http_stay_on_it(tmp_path: Path, side: str) -> None:
    http = {"transport.mode": "HTTP", "http.path": "hms"}
    site = PLAIN | {f"metastore.{side}.thrift.{name}": value for name, value in http.items()}
    assert "thrift://127.0.0.1:7003<" in init(tmp_path, site, "--port", "7000").stdout
    expected = {
        "skep.metastore.transport": "http",
        "skep.metastore.http.path": "hms",
        "skep.proxy.http.listen": "127.0.0.1:7003",
    }
    assert expected.items() <= read_site(tmp_path / "live-hive-site.xml").items()


def test_options_stay_text_and_secrets_stay_behind(tmp_path: Path) -> None:
    site = PLAIN | {"javax.jdo.option.ConnectionPassword": "sesame"}
    options = ("--zone", "east", "--port", "7000", "--order", "http://a:2379,http://b:2379")
    assert written(tmp_path, site, *options, "--set", "Skep.Metastore.User = <é&=>") == {
        URIS: "thrift://hms:9083",
        "skep.zone.name": "east",
        "skep.state.dir": "state",
        "skep.metastore.user": "<é&=>",
        "live.hive.proxy.thrift.port": "7000",
        "skep.link.addresses": "127.0.0.1:7001",
        "skep.link.token.file": "link.token",
        "skep.api.port": "7002",
        "skep.api.token.file": "api.token",
        "skep.order": "etcd",
        "skep.order.etcd.endpoints": "http://a:2379,http://b:2379",
    }


@pytest.mark.parametrize(("folder_mode", "token_mode"), [(0o755, 0o600), (0o2755, 0o640)])
def test_tokens_are_secret_and_nothing_is_replaced(
    tmp_path: Path, folder_mode: int, token_mode: int
) -> None:
    tmp_path.chmod(folder_mode)
    written(tmp_path, PLAIN)
    tokens = list(tmp_path.glob("*.token"))
    assert [stat.S_IMODE(token.stat().st_mode) for token in tokens] == [token_mode] * 2
    secrets = {token.read_text() for token in tokens}
    assert len(secrets) == 2

    again = init(tmp_path, {"hive.metastore.uris": "thrift://other:1"})
    assert (again.returncode, "exists" in again.stderr) == (2, True)
    assert read_site(tmp_path / "live-hive-site.xml")[URIS] == "thrift://hms:9083"
    (tmp_path / "live-hive-site.xml").unlink()
    written(tmp_path, PLAIN)
    assert {token.read_text() for token in tokens} == secrets


@pytest.mark.parametrize(
    ("site", "options", "cause"),
    [
        ({}, (), "hive.metastore.uris is empty or not set"),
        (PLAIN | {"metastore.thrift.uris": " "}, (), "embedded metastore"),
        ({"Hive.Metastore.URIs": "thrift://hms:1"}, (), 'knows only "hive.metastore.uris"'),
        (b"<configuration><Property/></configuration>", (), ":1: <Property> is ignored"),
        (ZOOKEEPER, (), "ZooKeeper's"),
        (PLAIN | {"metastore.sasl.enabled": "${a}"}, (), "--set metastore.sasl.enabled="),
        ({"hive.metastore.uris": "hms:9083"}, (), "thrift://HOST:PORT"),
        ({"hive.metastore.uris": "thrift://${env.HMS}:1"}, (), "no value for ${env.HMS}"),
        ({"hive.metastore.uris": "${a}", "a": "${a}${a}"}, (), "${a} holds itself"),
        ({"hive.metastore.uris": "thrift://localhost:9090"}, (), "the proxy's own"),
        (
            b'<configuration><include href="more.xml"/></configuration>',
            (),
            "more.xml, which is missing",
        ),
        (b'<configuration><include href="hive-site.xml"/></configuration>', (), "includes itself"),
        (b'<configuration><include href="."/></configuration>', (), "is no file"),
        (ENTITY_BOMB, (), "grow too large"),
        (b"<configuration>", (), "not well-formed"),
        (KERBEROS, (), "--keytab"),
        (KERBEROS | {"metastore.client.thrift.transport.mode": "http"}, (), "no login over"),
        (PLAIN | {"metastore.client.auth.mode": "PLAIN"}, (), "skep.metastore.password.file"),
        (PLAIN, ("--keytab", "skep.keytab"), "live.hive.proxy.principal"),
        (PLAIN | {"hive.metastore.use.SSL": "true"}, (), "skep.proxy.tls.cert.file"),
        (PLAIN, ("--host", "0.0.0.0"), "skep.proxy.allow.unauthenticated"),
        (PLAIN, ("--zone", "a b"), "skep.zone.name"),
        (PLAIN, ("--port", "65535"), "--port"),
        (PLAIN, ("--order", "etcd:2379"), "http://"),
        (PLAIN, ("--set", "skep.api.prot=1"), "did you mean skep.api.port?"),
        (
            {"hive.metastore.uris": "thrift://${hms.host}:1"},
            ("--set", "hms.hots=x"),
            "hms.hots is neither a setting, nor a property or variable of the files",
        ),
        (PLAIN, ("--set", "block.txn.service=true"), "did you mean block.txn.services?"),
        (PLAIN, ("--set", "skep.metastore.user=a\x01"), "not plain UTF-8"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(
    tmp_path: Path, site: dict | bytes, options: tuple[str, ...], cause: str
) -> None:
    done = init(tmp_path, site, *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["hive-site.xml"]
