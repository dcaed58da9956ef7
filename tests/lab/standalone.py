"""Hive 3.1, 4.0 and 4.1 on Derby, from Apache's artifacts, with PySpark's Hadoop and logging."""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lab import event_log, hive23, maven
from lab.files import LAB, cached, run_in, write_site
from lab.net import port_of
from lab.part import Part

# PySpark's other jars stand in for a Hadoop installation, behind the distribution's own.
HIVE_23_JARS = ("datanucleus", "derby", "hive-", "javax.jdo", "jdo-", "libfb303", "libthrift")
BORROWED_JARS = ("hadoop-", "log4j-", "slf4j-")
# Hive 4 names one of its exceptions, which PySpark's Hadoop client lacks.
HDFS = "org.apache.hadoop:hadoop-hdfs:3.4.1"
METASTORE = "org.apache.hadoop.hive.metastore"
RUN_SCRIPT = LAB / "standalone/RunScript.java"
SETTINGS = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:derby",
    # The defaults of these two are classes of hive-exec, which the distributions lack.
    "metastore.expression.proxy": f"{METASTORE}.DefaultPartitionExpressionProxy",
    "metastore.task.threads.always": f"{METASTORE}.events.EventCleanerTask",
    "hive.metastore.server.min.threads": "8",
    "hive.hmshandler.retry.interval": "200ms",
    "fs.file.impl": "ForklessFileSystem",
}


@dataclass(frozen=True)
class Release:
    version: str
    distribution: str
    schema: str
    # Jars that replace those of the distribution whose names begin so, and SQL to suit them.
    newer_jars: tuple[str, ...] = ()
    older_jars: tuple[str, ...] = ()
    upgrade: str = ""

    def define(
        self, part: Part, address: str, settings: Mapping[str, str], long_running: bool
    ) -> None:
        """Makes `part` a metastore with an empty database of its own."""
        kit = self._kit()
        flags = [] if long_running else [hive23.QUICK_COMPILER_ONLY]
        main = [f"{METASTORE}.HiveMetaStore", "-p", str(port_of(address))]
        env = {
            "METASTORE_CONF_DIR": str(part.folder),
            "LC_ALL": "C.UTF-8",
            "LD_PRELOAD": f"{kit}/loopback.so",
        }
        own = (kit / "classpath").read_text().split('"')[1].split(":")
        if listener := event_log.jars(self.version, settings, own):
            flags += ["-cp", ":".join(map(str, [*own, *listener]))]
        part.define([*_java(kit), *flags, *main], address, env)
        write_site(part.folder / "metastore-site.xml", SETTINGS | dict(settings))
        shutil.copytree(kit / "derby", part.folder / "derby")

    def java(self) -> list[str]:
        """The start of a command that runs with this release's classes, its client among them."""
        return _java(self._kit())

    def schema_script(self, database: str) -> Path:
        """For derby or postgres."""
        return self._script(self._kit(), database)

    def _script(self, kit: Path, database: str) -> Path:
        return (
            kit / f"scripts/metastore/upgrade/{database}/hive-schema-{self.schema}.{database}.sql"
        )

    def _kit(self) -> Path:
        sources = [RUN_SCRIPT, *sorted(LAB.glob("java/*")), LAB / "native/loopback.c"]
        inputs = [source.read_bytes() for source in [Path(__file__), *sources]]
        return cached(f"hive-{self.version}", [*inputs, *map(str.encode, _borrowed())], self._make)

    def _make(self, kit: Path) -> None:
        print(f"lab: preparing Hive {self.version}, once for this machine", file=sys.stderr)
        archive = maven.fetch(f"org.apache.hive:{self.distribution}:tar.gz:bin")
        run_in(kit, "tar", "--extract", "--strip-components=1", "--file", archive)
        replaced = (*BORROWED_JARS, *self.older_jars)
        own = [jar for jar in sorted(kit.glob("lib/*.jar")) if not jar.name.startswith(replaced)]
        newer = map(maven.fetch, self.newer_jars)
        jars = [".", kit / "lab.jar", *newer, *own, *_borrowed(), maven.fetch(HDFS)]
        (kit / "classpath").write_text(f'-cp "{":".join(map(str, jars))}"\n')
        shutil.copy(LAB / "java/log4j2.properties", kit)
        run_in(kit, "cc", "-shared", "-fPIC", "-O2", "-o", "loopback.so", LAB / "native/loopback.c")
        file_system = LAB / "java/ForklessFileSystem.java"
        run_in(kit, "javac", "-proc:none", "@classpath", "-d", "classes", file_system, RUN_SCRIPT)
        run_in(kit, "jar", "--create", "--file", "lab.jar", "-C", "classes", ".")
        (kit / "schema.sql").write_text(self._script(kit, "derby").read_text() + self.upgrade)
        run_in(kit, *_java(kit), hive23.QUICK_COMPILER_ONLY, "RunScript", "schema.sql")


HIVE_31 = Release("3.1.3", "hive-standalone-metastore:3.1.3", schema="3.1.0")
HIVE_40 = Release("4.0.1", "hive-standalone-metastore-server:4.0.1", schema="4.0.0")
# All of 4.1's server is in hive-exec, which has neither its libraries nor its schema. The schema
# differs from 4.0's in that column statistics no longer repeat their owner's names.
HIVE_41 = Release(
    "4.1.0",
    HIVE_40.distribution,
    HIVE_40.schema,
    newer_jars=(
        "org.datanucleus:datanucleus-api-jdo:6.0.3",
        "org.datanucleus:datanucleus-core:6.0.10",
        "org.datanucleus:datanucleus-rdbms:6.0.10",
        "org.apache.hive:hive-exec:4.1.0",
    ),
    older_jars=("datanucleus-", "hive-", "orc-"),
    upgrade="".join(
        f"ALTER TABLE {table} DROP COLUMN {column};"
        for table, more in (("TAB_COL_STATS", []), ("PART_COL_STATS", ["PARTITION_NAME"]))
        for column in ["CAT_NAME", "DB_NAME", "TABLE_NAME", *more]
    )
    + "UPDATE VERSION SET SCHEMA_VERSION = '4.1.0';",
)
RELEASES = {"3.1": HIVE_31, "4.0": HIVE_40, "4.1": HIVE_41}


def _borrowed() -> list[str]:
    return [jar for jar in hive23.jars() if not Path(jar).name.startswith(HIVE_23_JARS)]


def _java(kit: Path) -> list[str]:
    logging = f"-Dlog4j.configurationFile={kit}/log4j2.properties"
    return ["java", *hive23.JVM_FLAGS, logging, f"@{kit}/classpath"]
