"""A lab: several zones and their order, in one folder."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from lab import event_log, installation
from lab.errors import LabError
from lab.etcd import Member
from lab.files import write_secret
from lab.net import free_addresses, wait_until
from lab.orders import ORDERS, OrderMaker
from lab.part import Part
from lab.storage import Layout, join_remotes
from lab.zone import HIVE_VERSIONS, Zone, ZoneSpec

FILES = ("none", "copy", "mirror")
# Marks a folder whose zones the next lab may clear away.
MARKER = ".lab"
PLAIN_PATH = re.compile(r"[\w/.+=@~-]+")
MADE = (
    *("zone[0-9]*", "etcd[0-9]*", "warehouse", "hdfs", "s3"),
    *("order.db*", "rclone.conf", "lab.json"),
)


@dataclass(frozen=True)
class Lab:
    """Used in a `with` statement, it is taken down at the end."""

    folder: Path
    zones: tuple[Zone, ...]
    # What the path rule does with files.
    files: str = "none"

    @classmethod
    def up(
        cls,
        folder: Path,
        zones: Sequence[ZoneSpec] = (ZoneSpec(), ZoneSpec()),
        *,
        order: str | OrderMaker = "embedded",
        storage: str = "separate",
        files: str = "none",
        metastores_only: bool = False,
    ) -> Self:
        """Starts a new lab, with a path rule over its warehouses and no Hive rule."""
        layout = Layout.parse(storage, len(zones))
        for spec, kind in zip(zones, layout.kinds, strict=True):
            _require_possible(spec, kind)
        if isinstance(order, str):
            _require("order", order, ORDERS)
            order = ORDERS[order]
        _require("way to treat files", files, FILES)
        if files != "none" and layout.sharing > 1:
            raise LabError(f"zones share the storage '{storage}', so there are no files to copy")
        folder = folder.resolve()
        if any(spec.hiveserver2 for spec in zones) and not PLAIN_PATH.fullmatch(str(folder)):
            raise LabError(
                f"HiveServer2 needs a path with no odd character, such as a space: {folder}"
            )
        _claim(folder)
        try:
            lab = replace(cls._create(folder, zones, order, layout), files=files)
            if not metastores_only:
                lab.start_skep()
        except BaseException:
            _kill_all(folder)
            raise
        description = {"zones": [zone.to_json() for zone in lab.zones], "files": files}
        write_secret(folder / "lab.json", json.dumps(description, indent=2))
        return lab

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The lab that `up` left in this folder, whether or not it is running."""
        folder = folder.resolve()
        if not (folder / MARKER).exists():
            raise LabError(f"there is no lab in {folder}")
        file = folder / "lab.json"
        description = json.loads(file.read_text()) if file.exists() else {"zones": []}
        zones = tuple(Zone.from_json(folder, entry) for entry in description["zones"])
        return cls(folder, zones, description.get("files", "none"))

    @classmethod
    def _create(
        cls, folder: Path, specs: Sequence[ZoneSpec], make: OrderMaker, layout: Layout
    ) -> Self:
        addresses = free_addresses()
        order = make(folder, addresses)
        homes = [folder / f"zone{number}" for number in range(1, len(specs) + 1)]
        stores = layout.define(folder, homes, addresses)
        settings = order.settings | join_remotes(folder / "rclone.conf", stores)
        zones = [
            Zone.create(home, spec, store, settings, addresses)
            for home, spec, store in zip(homes, specs, stores, strict=True)
        ]
        _start_together([store.server for store in stores if store.server])
        for store in stores:
            store.wait_writable()
        _start_together([zone.realm.kdc for zone in zones if zone.realm])
        _start_together([*order.servers, *(zone.metastore for zone in zones)])
        return cls(folder, tuple(zones))

    def start_skep(self) -> None:
        """Finishes a lab that was started with its metastores only."""
        for zone in self.zones:
            zone.host.start()
            zone.proxy.start()
        for zone in self.zones:
            zone.wait_host_running()
            zone.wait_proxy_registered()
        roots = {zone.name: zone.warehouse for zone in self.zones}
        self.zones[0].api.add_path_rule(roots, files=self.files)
        self.settle()
        for zone in self.zones:
            zone.wait_others_heard()
        _start_together([zone.hiveserver2 for zone in self.zones if zone.hiveserver2])

    def zone(self, name: str) -> Zone:
        zones = {zone.name: zone for zone in self.zones}
        _require("zone", name, zones)
        return zones[name]

    @property
    def members(self) -> list[Member]:
        """Of etcd, if the lab runs on it."""
        parts = [Part(folder) for folder in sorted(self.folder.glob("etcd[0-9]*"))]
        return [Member(part, f"http://{part.address}") for part in parts]

    def leader(self) -> Member:
        """Waits for one."""
        found: list[Member] = []

        def ask_each() -> list[Member]:
            for member in self.members:
                with suppress(OSError):
                    found.extend([member] if member.is_leader() else [])
            return found

        wait_until(ask_each, "etcd to elect a leader")
        return found[0]

    @property
    def parts(self) -> dict[str, Part]:
        """By their paths in the lab's folder."""
        return {str(part.folder.relative_to(self.folder)): part for part in _parts(self.folder)}

    def part(self, name: str) -> Part:
        """By its path in the lab's folder, such as zone1/host."""
        parts = self.parts
        _require("part", name, parts)
        return parts[name]

    def start(self, name: str) -> None:
        """Starts a part again, and waits until what is running of its zone works with it."""
        part = self.part(name)
        part.start()
        for zone in self.zones:
            if part == zone.store.server:
                zone.store.wait_writable()
            if part == zone.metastore and zone.proxy.pid:
                zone.proxy.wait_listening()
            if part in (zone.host, zone.proxy) and zone.host.pid:
                zone.wait_host_joined()
                if zone.proxy.pid:
                    zone.wait_proxy_registered()

    def add_hive_rule(self, databases: str, tables: str = "*", **fields: object) -> Any:
        return self.zones[0].api.add_hive_rule(databases, tables, **fields)

    def settle(self, timeout: float = 60, zones: Sequence[Zone] | None = None) -> None:
        """Waits until each zone has finished with every write acknowledged so far."""
        for zone in zones or self.zones:
            _settle(zone, timeout)

    def wait_at_rest(self, timeout: float = 180) -> None:
        """Further than `settle`: until no claim is open and no object is in doubt."""
        statuses: list[Any] = []

        def at_rest() -> bool:
            statuses[:] = [zone.api.status() for zone in self.zones]
            return all(
                (each["state"], each["order"]) == ("running", "current")
                and not (each["lag"] or each["openClaims"] or each["inDoubt"])
                for each in statuses
            )

        try:
            wait_until(at_rest, "the zones to come to rest", timeout)
        except LabError as error:
            raise LabError(f"{error}: {statuses}") from None

    def down(self) -> None:
        """Kills every part. Files and logs stay."""
        _kill_all(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()


def _require(what: str, chosen: str, offered: Collection[str]) -> None:
    if chosen not in offered:
        raise LabError(f"the lab has no {what} '{chosen}'; it has: {', '.join(offered)}")


def _require_possible(spec: ZoneSpec, kind: str) -> None:
    _require("Hive version", spec.hive, HIVE_VERSIONS)
    if spec.event_log:
        _require("event log for Hive", spec.hive, event_log.VERSIONS)
    what = "HiveServer2" if spec.hiveserver2 else f"{kind} storage"
    if spec.needs_installation(kind) and spec.hive not in installation.RELEASES:
        offered = " and ".join(installation.RELEASES)
        raise LabError(f"the lab has no {what} for Hive {spec.hive}, only for {offered}")
    if spec.kerberos and (spec.hiveserver2 or kind != "file"):
        raise LabError(f"the lab has no {what} with Kerberos")


def _claim(folder: Path) -> None:
    """Clears away a stopped lab, and touches no other file."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(part.pid for part in _parts(folder)):
        raise LabError(f"a lab is running in {folder}; take it down first")
    leftovers = [path for pattern in MADE for path in folder.glob(pattern)]
    if leftovers and not (folder / MARKER).exists():
        raise LabError(f"{leftovers[0]} is in the way, and no lab made it")
    for path in leftovers:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    (folder / MARKER).touch()


def _parts(folder: Path) -> list[Part]:
    homes = ("*", "zone*/*", "zone*/second/*/*")
    recipes = [recipe for home in homes for recipe in folder.glob(f"{home}/part.json")]
    return [Part(recipe.parent) for recipe in sorted(recipes)]


def _start_together(parts: Sequence[Part]) -> None:
    for part in parts:
        part.spawn()
    for part in parts:
        part.wait_listening()


def _kill_all(folder: Path) -> None:
    for part in _parts(folder):
        part.kill()


def _settle(zone: Zone, timeout: float) -> None:
    try:
        wait_until(lambda: zone.api.status()["lag"] == 0, f"{zone.name} to settle", timeout)
    except LabError as error:
        raise LabError(f"{error}: {zone.api.status()}") from None
