"""One zone: a metastore, a proxy, a host and perhaps a HiveServer2."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from lab import event_log, hive23, installation, java_client, standalone
from lab.api import Api, ApiError
from lab.client import Client, Wire, connect
from lab.errors import LabError
from lab.files import BUILD, read_site, write_secret, write_site
from lab.hadoop import HIVE_USER
from lab.kerberos import PROTECTIONS, USERS, Realm, write_token_file
from lab.net import LOOPBACK, port_of
from lab.part import Part
from lab.session import Row, Session
from lab.spark import Spark, s3_settings
from lab.storage import Store, local_store

# For each Hive version, what makes a part into a metastore of that version.
HIVE_VERSIONS: dict[str, Callable[[Part, str, Mapping[str, str], bool], None]] = {
    "2.3": hive23.define,
    **{version: release.define for version, release in standalone.RELEASES.items()},
}


@dataclass(frozen=True)
class ZoneSpec:
    hive: str = "2.3"
    wire: Wire = field(default_factory=Wire)
    # These add to, or replace, the lab's own in live-hive-site.xml and in hive-site.xml.
    settings: Mapping[str, str] = field(default_factory=dict)
    metastore_settings: Mapping[str, str] = field(default_factory=dict)
    # Starts more slowly and ends up faster, as a metastore in production does.
    long_running: bool = False
    # Gives the zone a realm of its own, with tickets that last so long.
    kerberos: bool = False
    ticket_seconds: int = 36000
    # Gives the zone a HiveServer2 before its proxy, with these in its hive-site.xml.
    hiveserver2: bool = False
    hiveserver2_settings: Mapping[str, str] = field(default_factory=dict)
    # Gives the metastore the query engine's classes, such as those of ORC, without a HiveServer2.
    whole_installation: bool = False
    event_log: bool = False

    def needs_installation(self, kind_of_storage: str) -> bool:
        """Whether the metastore's own jars are too few."""
        return self.whole_installation or self.hiveserver2 or kind_of_storage == "s3"


@dataclass(frozen=True)
class Zone:
    folder: Path
    hive: str
    wire: Wire
    proxy_address: str
    metastore_address: str
    api: Api
    store: Store

    @classmethod
    def create(
        cls,
        folder: Path,
        spec: ZoneSpec,
        store: Store | Path,
        order_settings: Mapping[str, str],
        addresses: Iterator[str],
    ) -> Self:
        """Writes the zone's files, and starts nothing. A path is that of a local warehouse."""
        folder.mkdir(exist_ok=True)
        store = local_store(store) if isinstance(store, Path) else store
        proxy, metastore, api_address, link = (next(addresses) for _ in range(4))
        api = Api(f"http://{api_address}/plugin/hive", secrets.token_hex(16))
        zone = cls(folder, spec.hive, spec.wire, proxy, metastore, api, store)
        if spec.kerberos:
            realm = Realm(folder / "kdc")
            realm.create(next(addresses), spec.ticket_seconds)
            spec = replace(
                spec,
                settings=realm.skep_settings() | {**spec.settings},
                metastore_settings=realm.metastore_settings() | {**spec.metastore_settings},
            )
        zone._define_metastore(spec)
        if spec.hiveserver2:
            zone._define_hiveserver2(spec, next(addresses))
        zone._define_skep(api_address, link, {**order_settings, **spec.settings})
        if zone.realm:
            for part in zone.metastore, zone.host, zone.proxy:
                part.add_environment(zone.realm.environment)
        return zone

    @classmethod
    def from_json(cls, lab_folder: Path, entry: Mapping[str, Any]) -> Self:
        return cls(
            folder=lab_folder / entry["name"],
            hive=entry["hive"],
            wire=Wire(*(entry.get(name, False) for name in ("compact", "framed", "http"))),
            proxy_address=entry["proxy"],
            metastore_address=entry["metastore"],
            api=Api(entry["api"], entry["token"]),
            store=Store.from_json(lab_folder, entry),
        )

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "hive": self.hive,
            "proxy": self.proxy_address,
            "metastore": self.metastore_address,
            "api": self.api.url,
            "token": self.api.token,
            **self.store.to_json(self.folder.parent),
            **({"hiveserver2": self.hiveserver2.address} if self.hiveserver2 else {}),
            **({"kerberos": self.realm.to_json()} if self.realm else {}),
        } | {name: True for name, chosen in vars(self.wire).items() if chosen}

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def config(self) -> Path:
        return self.folder / "live-hive-site.xml"

    @property
    def warehouse(self) -> str:
        return self.store.warehouse

    @property
    def warehouse_path(self) -> Path:
        return Path(self.warehouse.removeprefix("file:"))

    @property
    def metastore(self) -> Part:
        return Part(self.folder / "metastore")

    @property
    def proxy(self) -> Part:
        return Part(self.folder / "proxy")

    @property
    def host(self) -> Part:
        return Part(self.folder / "host")

    @property
    def hiveserver2(self) -> Part | None:
        folder = self.folder / "hiveserver2"
        return Part(folder) if folder.exists() else None

    @property
    def realm(self) -> Realm | None:
        return Realm(self.folder / "kdc") if (self.folder / "kdc").exists() else None

    def start_java_client(self) -> Part:
        """In the background. It ends with the lab."""
        part = Part(self.folder / "java-client")
        java_client.start(part, self.realm.java_options if self.realm else "")
        return part

    def java_client(
        self,
        user: str = USERS[0],
        *,
        token: str | None = None,
        protection: str = PROTECTIONS,
        direct: bool = False,
        settings: Mapping[str, str] | None = None,
    ) -> AbstractContextManager[Client]:
        """Through Hive's own client. In a realm it logs in by the token, or else as the user."""
        login = {}
        if realm := self.realm:
            ticket = {"gate.principal": user, "gate.keytab": str(realm.keytab(user))}
            login = realm.client_settings(direct, protection)
            login |= {"gate.token": token} if token else ticket
        return java_client.connect(
            self.start_java_client(), self._address(direct), login | {**(settings or {})}
        )

    def client(
        self, direct: bool = False, user: str | None = None, timeout: float = 120
    ) -> AbstractContextManager[Client]:
        """A Thrift client of the proxy or, if direct, of the metastore."""
        if self.realm:
            return self.java_client(user or USERS[0], direct=direct)
        wire = replace(self.wire, http=self.wire.http and direct)
        return connect(self._address(direct), wire, user, timeout)

    def spark(
        self,
        direct: bool = False,
        settings: Mapping[str, str] | None = None,
        token: str | None = None,
    ) -> Spark:
        """On the proxy or, if direct, on the metastore. In a realm, as alice or by the token."""
        folder = Path(tempfile.mkdtemp(prefix="spark-", dir=self.folder))
        own = {f"spark.hadoop.{name}": value for name, value in self._hive_wire().items()}
        settings = own | _spark_storage(self.store) | {**(settings or {})}
        if self.realm:
            settings = _spark_login(self.realm, folder, direct, token) | settings
        user = USERS[0] if self.store.kind == "hdfs" and not self.realm else None
        return Spark(folder, self._address(direct), self.warehouse, settings, user)

    def session(self, user: str = USERS[0], direct: bool = False) -> Session:
        """Of the zone's HiveServer2, which uses the proxy or, if direct, the metastore."""
        if not self.hiveserver2:
            raise LabError(f"{self.name} has no HiveServer2: start the lab with --hiveserver2")
        past_proxy = {"hive.metastore.uris": f"thrift://{self.metastore_address}"}
        return Session(self.hiveserver2, user, past_proxy if direct else {})

    def sql(self, statement: str, user: str = USERS[0]) -> list[Row]:
        """Runs one statement in a session of its own."""
        with self.session(user) as session:
            return session.sql(statement)

    def configure(self, settings: Mapping[str, str]) -> None:
        """Changes Skep's settings, for the next start of the host or the proxy."""
        write_site(self.config, read_site(self.config) | {**settings})

    def second_machine(self, addresses: Iterator[str]) -> Self:
        """The zone as seen through a standby host and a second proxy, neither of them started.

        The first proxy learns of the standby at its next start.
        """
        proxy, api_address, link = (next(addresses) for _ in range(3))
        api = replace(self.api, url=f"http://{api_address}/plugin/hive")
        folder = self.folder / "second" / self.name
        second = replace(self, folder=folder, proxy_address=proxy, api=api)
        (folder / "state").mkdir(parents=True)
        for file in (self.config, *self.folder.glob("*.token")):
            shutil.copy(file, folder)
        for zone in self, second:
            hosts = f"{read_site(zone.config)['skep.link.addresses']},{link}"
            zone.configure({"skep.link.addresses": hosts})
        own = {
            "live.hive.proxy.thrift.port": str(port_of(proxy)),
            "skep.proxy.name": "second",
            "skep.link.listen": link,
            "skep.api.port": str(port_of(api_address)),
        }
        second.configure(own)
        second._define_programs(api_address)
        return second

    def wait_host_running(self) -> None:
        self.host.wait_until(lambda: self._status().get("state") == "running", "to run")

    def wait_host_joined(self) -> None:
        self.host.wait_until(lambda: self._status().get("state") in ("running", "stale"), "to join")

    def wait_proxy_registered(self) -> None:
        """Until the proxy has stored the current rules."""

        def registered() -> bool:
            status = self._status()
            return any(
                proxy["rulesVersion"] == status["rulesVersion"]
                for zone in status.get("zones", [])
                if zone["name"] == self.name
                for proxy in zone["proxies"]
            )

        self.proxy.wait_until(registered, "to register with its host")

    def wait_others_heard(self) -> None:
        """Until its host has judged every zone that sends heartbeats, and its metastore."""

        def heard() -> bool:
            zones = self._status().get("zones", [])
            return not any(
                zone.get("heartbeats")
                and zone["host"] != "silent"
                and zone["metastore"] == "unknown"
                for zone in zones
            )

        self.host.wait_until(heard, "to hear the other zones")

    def _status(self) -> Any:
        """Empty while the host does not answer."""
        try:
            return self.api.status()
        except (OSError, ApiError):
            return {}

    def _address(self, direct: bool) -> str:
        return self.metastore_address if direct else self.proxy_address

    def _hive_wire(self) -> dict[str, str]:
        return {
            "hive.metastore.thrift.compact.protocol.enabled": str(self.wire.compact).lower(),
            "hive.metastore.thrift.framed.transport.enabled": str(self.wire.framed).lower(),
        }

    def _define_metastore(self, spec: ZoneSpec) -> None:
        settings = {
            "hive.metastore.warehouse.dir": self.warehouse,
            "metastore.server.thrift.transport.mode": "http" if self.wire.http else "binary",
            **self._hive_wire(),
        }
        define = HIVE_VERSIONS[self.hive]
        if spec.needs_installation(self.store.kind):
            define = self._installation().define_metastore
        else:
            settings |= self.store.hadoop_settings
        settings |= event_log.settings(self.hive) if spec.event_log else {}
        settings |= spec.metastore_settings
        define(self.metastore, self.metastore_address, settings, spec.long_running)
        if self.store.kind == "hdfs":
            self.metastore.add_environment({"HADOOP_USER_NAME": HIVE_USER})

    def _define_hiveserver2(self, spec: ZoneSpec, address: str) -> None:
        settings = {
            "hive.metastore.uris": f"thrift://{self.proxy_address}",
            **self._hive_wire(),
            **spec.hiveserver2_settings,
        }
        self._installation().define_hiveserver2(
            Part(self.folder / "hiveserver2"), address, settings
        )

    def _installation(self) -> installation.Installation:
        return installation.Installation(installation.RELEASES[self.hive], self.store)

    def _define_skep(self, api_address: str, link: str, more: Mapping[str, str]) -> None:
        (self.folder / "state").mkdir()
        write_secret(self.folder / "api.token", self.api.token)
        write_secret(self.folder / "link.token", secrets.token_hex(16))
        settings = {
            "skep.zone.name": self.name,
            "live.hive.proxy.remote.thrift.uris": f"thrift://{self.metastore_address}",
            "live.hive.proxy.thrift.host": LOOPBACK,
            "live.hive.proxy.thrift.port": str(port_of(self.proxy_address)),
            "skep.metastore.protocol": "compact" if self.wire.compact else "binary",
            "skep.metastore.transport": "http" if self.wire.http else "socket",
            "skep.metastore.framed": str(self.wire.framed).lower(),
            "skep.library.path": str(BUILD / "libplugin/libskep.so"),
            "skep.state.dir": "state",
            "skep.proxy.name": "proxy",
            "skep.link.addresses": link,
            "skep.link.token.file": "link.token",
            "skep.api.host": LOOPBACK,
            "skep.api.port": str(port_of(api_address)),
            "skep.api.token.file": "api.token",
        }
        write_site(self.config, settings | {**more})
        self._define_programs(api_address)

    def _define_programs(self, api_address: str) -> None:
        # Past a file-size limit a write then just fails, as it does on a full disk.
        skepd: list[str | Path] = ["env", "--ignore-signal=XFSZ", BUILD / "host/skepd"]
        self.host.define([*skepd, "--config", self.config], api_address)
        self.proxy.define([BUILD / "proxy/skep-proxy", "--config", self.config], self.proxy_address)


def _spark_storage(store: Store) -> dict[str, str]:
    """Its scratch folders stay local, so it gets no default file system."""
    hadoop = {name: text for name, text in store.hadoop_settings.items() if name != "fs.defaultFS"}
    settings = {f"spark.hadoop.{name}": value for name, value in hadoop.items()}
    return settings | (
        s3_settings(installation.RELEASES["4.0"].s3_jars()) if store.kind == "s3" else {}
    )


def _spark_login(realm: Realm, folder: Path, direct: bool, token: str | None) -> dict[str, str]:
    login = {f"spark.hadoop.{name}": value for name, value in realm.client_settings(direct).items()}
    options = realm.java_options
    if token:
        write_token_file(folder / "tokens", token)
        options += f" -Dhadoop.token.files={folder}/tokens"
    else:
        login["spark.kerberos.principal"] = realm.principal(USERS[0])
        login["spark.kerberos.keytab"] = str(realm.keytab(USERS[0]))
    return login | {"spark.driver.defaultJavaOptions": options}
