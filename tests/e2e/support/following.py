"""Labs whose metastores keep an event log, and waiting for what their followers publish."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab import Client, Lab, Zone, ZoneSpec, ttypes, wait_until
from support import oracle
from support.labs import with_rules


@contextmanager
def logging_lab(folder: Path, versions: list[str], hiveserver2: bool = False) -> Iterator[Lab]:
    """Each zone has its own files, which are mirrored."""
    zones = [ZoneSpec(hive=each, event_log=True, hiveserver2=hiveserver2) for each in versions]
    with Lab.up(folder, zones, files="mirror") as lab:
        caught_up(with_rules(lab))
        yield lab


@contextmanager
def client(zone: Zone, direct: bool = True) -> Iterator[Client]:
    """Hive 4 has no `get_table`, and no proxy is there to translate it."""
    with zone.client(direct=direct) as made:
        made.get_table = lambda db, name: made.get_table_req(ttypes.GetTableRequest(db, name)).table
        yield made


def follower(zone: Zone) -> Any:
    return zone.api.status()["follower"]


def held(zone: Zone, db: str) -> dict[str, str]:
    """The reasons, by table."""
    return {
        each.get("table"): each["reason"] for each in follower(zone)["held"] if each["db"] == db
    }


def _has_caught_up(zone: Zone) -> bool:
    with client(zone) as direct:
        last = direct.get_current_notificationEventId().eventId
    now = follower(zone)
    return now.get("event", -1) >= last and not now["pending"] and not now["adopting"]


def caught_up(lab: Lab) -> None:
    """Every zone has published what its log holds, and has applied what the others published."""
    for _ in range(2):
        for zone in lab.zones:
            wait_until(lambda zone=zone: _has_caught_up(zone), f"{zone.name}'s follower")
        lab.settle()


def converged(lab: Lab, *databases: str) -> oracle.Catalog:
    caught_up(lab)
    for zone in lab.zones:
        for db in databases:
            assert not held(zone, db), zone.name
    return oracle.converged(lab, *databases)


def scan(zone: Zone) -> None:
    assert zone.api.call("POST", "/catalog/scans?wait=true")["state"] == "done"
