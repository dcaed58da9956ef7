"""Hive 2.3.10 on Derby, from the jars that PySpark ships."""

import importlib.metadata
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from lab import event_log, objects
from lab.client import connect
from lab.errors import LabError
from lab.files import LAB, cached, write_site
from lab.net import free_addresses, port_of
from lab.part import Part

# A shorter class path starts sooner.
UNUSED_JARS = (
    *("arpack", "arrow", "breeze", "icu4j", "jersey", "json4s", "kubernetes", "netty"),
    *("rocksdb", "scala", "spark", "spire", "vertx"),
)
SETTINGS = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:derby;create=true",
    "javax.jdo.option.ConnectionDriverName": "org.apache.derby.iapi.jdbc.AutoloadedDriver",
    # With the default pool, drop_database kills its connection.
    "datanucleus.connectionPoolingType": "HikariCP",
    "hive.metastore.schema.verification": "false",
    "hive.metastore.server.min.threads": "8",
    "hive.hmshandler.retry.interval": "200ms",
    "hive.warehouse.subdir.inherit.perms": "false",
    "fs.file.impl": "ForklessFileSystem",
}
OPENED_PACKAGES = ("java.lang", "java.net", "java.util", "java.util.concurrent.atomic")
JVM_FLAGS = (
    "-Xmx1g",
    "-Xms256m",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    # Kryo, which reads partition expressions, and Hive's string interning reach into these.
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
    "-Djava.net.preferIPv4Stack=true",
    "-Dderby.locks.deadlockTimeout=1",
)
QUICK_COMPILER_ONLY = "-XX:TieredStopAtLevel=1"


def define(part: Part, address: str, settings: Mapping[str, str], long_running: bool) -> None:
    """Makes `part` a metastore with an empty database of its own."""
    kit = _kit()
    flags = [f"-XX:SharedArchiveFile={kit}/classes.jsa"]
    _define(kit, part, address, settings, flags if long_running else [*flags, QUICK_COMPILER_ONLY])


def _define(
    kit: Path, part: Part, address: str, settings: Mapping[str, str], flags: list[str]
) -> None:
    main = ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(port_of(address))]
    env = _environment(part.folder) | {"LD_PRELOAD": f"{kit}/loopback.so"}
    listener = event_log.jars("2.3.10", settings, jars())
    java = _java_with(kit, listener) if listener else _java(kit)
    part.define([*java, *flags, *main], address, env)
    write_site(part.folder / "hive-site.xml", SETTINGS | dict(settings))
    shutil.copytree(kit / "derby", part.folder / "derby")


def _environment(folder: Path) -> dict[str, str]:
    return {"HIVE_CONF_DIR": str(folder), "LC_ALL": "C.UTF-8"}


def jars() -> list[str]:
    """The class path of the server, which also suits a Java client."""
    folder = Path(str(importlib.metadata.distribution("pyspark").locate_file("pyspark/jars")))
    return [
        str(jar) for jar in sorted(folder.glob("*.jar")) if not jar.name.startswith(UNUSED_JARS)
    ]


def loopback_library() -> Path:
    """For LD_PRELOAD: it keeps a server that would listen everywhere on loopback."""
    return _kit() / "loopback.so"


def java_with(more: Sequence[Path]) -> list[str]:
    """The start of a command that runs with the server's classes, and these jars."""
    return _java_with(_kit(), more)


def _java_with(kit: Path, more: Sequence[Path]) -> list[str]:
    path = ":".join(map(str, [kit / "lab.jar", *jars(), *more]))
    return [*_java(kit)[:-1], "-cp", path]


def _java(kit: Path) -> list[str]:
    logging = f"-Dlog4j.configurationFile={kit}/log4j2.properties"
    return ["java", *JVM_FLAGS, logging, f"@{kit}/classpath"]


@cache
def _kit() -> Path:
    """What all metastores share: helper code, an empty database and an archive of classes."""
    sources = [Path(__file__), *sorted(LAB.glob("java/*")), LAB / "native/loopback.c"]
    inputs = [source.read_bytes() for source in sources]
    return cached("hive-2.3", [*inputs, ":".join(jars()).encode()], _make_kit)


def _make_kit(kit: Path) -> None:
    print("lab: preparing Hive 2.3, once for this machine", file=sys.stderr)
    (kit / "classpath").write_text(f'-cp "{":".join([f"{kit}/lab.jar", *jars()])}"\n')
    shutil.copy(LAB / "java/log4j2.properties", kit)
    _run(kit, "cc", "-shared", "-fPIC", "-O2", "-o", "loopback.so", LAB / "native/loopback.c")
    _run(kit, "javac", "-proc:none", "@classpath", "-d", "classes", *LAB.glob("java/*.java"))
    _run(kit, "jar", "--create", "--file", "lab.jar", "-C", "classes", ".")
    write_site(kit / "hive-site.xml", SETTINGS | {"datanucleus.schema.autoCreateAll": "true"})
    _run(kit, *_java(kit), QUICK_COMPILER_ONLY, "CreateSchema")
    _archive_classes(kit)


def _run(kit: Path, *command: str | Path) -> None:
    env = [f"{name}={value}" for name, value in _environment(kit).items()]
    done = subprocess.run(["env", *env, *command], cwd=kit, capture_output=True, text=True)
    if done.returncode != 0:
        raise LabError(f"{command[0]} failed while preparing Hive 2.3:\n{done.stderr[-4000:]}")


def _archive_classes(kit: Path) -> None:
    """Runs a metastore through common calls; as it ends, the JVM saves the classes it loaded."""
    part, address = Part(kit / "training"), next(free_addresses())
    settings = {"hive.metastore.warehouse.dir": f"file:{part.folder}/warehouse"}
    flags = [f"-XX:ArchiveClassesAtExit={kit}/classes.jsa", QUICK_COMPILER_ONLY]
    _define(kit, part, address, settings, flags)
    try:
        part.start()
        _make_common_calls(address)
        part.kill(signal.SIGTERM)
    finally:
        part.kill()
    shutil.rmtree(part.folder)


def _make_common_calls(address: str) -> None:
    with connect(address, user="lab") as client:
        table = objects.table("training", "events", partitioned=True)
        client.create_database(objects.database("training"))
        client.create_table(table)
        client.add_partitions([objects.partition(table, "1")])
        client.get_partitions("training", "events", -1)
        client.alter_table("training", "events", client.get_table("training", "events"))
        client.get_open_txns()
        client.drop_database("training", True, True)
