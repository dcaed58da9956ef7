"""Has a metastore keep its notification log."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lab import maven
from lab.files import LAB, cached, run_in

LISTENERS = "hive.metastore.transactional.event.listeners"
HIVES_LISTENER = "org.apache.hive.hcatalog.listener.DbNotificationListener"
HIVES_JAR = "org.apache.hive.hcatalog:hive-hcatalog-server-extensions"
STAND_IN = LAB / "event_log_4/LabNotificationListener.java"
VERSIONS = ("2.3", "3.1", "4.0")


def settings(hive: str) -> dict[str, str]:
    return {
        LISTENERS: STAND_IN.stem if hive >= "4" else HIVES_LISTENER,
        # Otherwise only a proxy user of Hadoop's may read the log.
        "hive.metastore.event.db.notification.api.auth": "false",
    }


def jars(version: str, chosen: Mapping[str, str], server: Sequence[str | Path]) -> list[Path]:
    """What a metastore with those settings needs beyond the class path `server`."""
    if chosen.get(LISTENERS) == HIVES_LISTENER:
        return [maven.fetch(f"{HIVES_JAR}:{version}")]
    if chosen.get(LISTENERS) != STAND_IN.stem:
        return []

    def compile_into(folder: Path) -> None:
        run_in(
            folder, "javac", "-proc:none", "-cp", ":".join(map(str, server)), "-d", ".", STAND_IN
        )

    return [cached(f"event-log-{version}", [STAND_IN.read_bytes()], compile_into)]
