"""Whole Hive 3.1 and 4.0, with their query engine and their own Hadoop, from Maven."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab import event_log, hadoop, hive23, maven, standalone
from lab.files import cached, run_in, write_site
from lab.net import LOOPBACK, port_of
from lab.part import Part
from lab.storage import Store

HADOOP_MODULES = (
    *("common", "hdfs", "hdfs-client"),
    *("mapreduce-client-core", "mapreduce-client-common", "mapreduce-client-jobclient"),
)
EXCLUDED = (
    # Not on Maven Central.
    *("org.pentaho:*", "org.glassfish:javax.el", "jdk.tools:*", "net.shibboleth.tool:*"),
    # Large, and of no use here.
    *("net.shibboleth.utilities:*", "org.opensaml:*", "org.apache.hbase:*", "co.cask.tephra:*"),
    *("org.apache.directory.server:*", "org.apache.hadoop:hadoop-yarn-server-resourcemanager"),
    # Second copies of Hadoop, of logging and of Jetty.
    *("org.apache.hadoop:hadoop-client-api", "org.apache.hadoop:hadoop-client-runtime"),
    *("org.slf4j:slf4j-log4j12", "org.slf4j:slf4j-reload4j", "log4j:log4j"),
    *("ch.qos.reload4j:*", "org.eclipse.jetty:jetty-runner", "org.apache.logging.log4j:log4j-web"),
)
METASTORE_SETTINGS = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:derby",
    "hive.metastore.event.db.notification.api.auth": "false",
    "hive.metastore.server.min.threads": "8",
    "hive.hmshandler.retry.interval": "200ms",
}
HIVESERVER2_SETTINGS = {
    "hive.server2.thrift.bind.host": LOOPBACK,
    # As Cloudera and Hortonworks ship it. With these retries a client outlasts a restart.
    "hive.support.concurrency": "true",
    "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
    "hive.exec.dynamic.partition.mode": "nonstrict",
    "hive.server2.enable.doAs": "true",
    "hive.metastore.failure.retries": "24",
    "hive.metastore.connect.retries": "120",
    # By default Hive keeps S3's keys from its own jobs.
    "hive.conf.hidden.list": "javax.jdo.option.ConnectionPassword",
    # Jobs run in the server's JVM, with no YARN.
    "hive.execution.engine": "mr",
    "mapreduce.framework.name": "local",
    "hive.exec.submit.local.task.via.child": "false",
    "hive.auto.convert.join": "false",
    "mapreduce.task.io.sort.mb": "8",
    "hive.exec.counters.pull.interval": "50",
    "mapreduce.client.completion.pollinterval": "50",
    "hive.server2.logging.operation.enabled": "false",
    # Rows come from files, never from a cache or from statistics.
    "hive.query.results.cache.enabled": "false",
    "hive.compute.query.using.stats": "false",
}


@dataclass(frozen=True)
class Release:
    metastore: standalone.Release
    hadoop_version: str
    # What hive-exec and hive-service lack, or bring in the wrong version.
    more: tuple[str, ...]
    hiveserver2_settings: Mapping[str, str] = field(default_factory=dict)
    # Whether it keeps ACID tables in a warehouse of their own.
    two_warehouses: bool = False

    def jars(self) -> list[Path]:
        hive = [
            f"org.apache.hive:hive-{name}:{self.metastore.version}" for name in ("exec", "service")
        ]
        own = [*hive, *self.more, *hadoop.artifacts(self.hadoop_version, *HADOOP_MODULES)]
        # hive-exec holds its own versions of libraries that others bring too.
        jars = maven.resolve(own, EXCLUDED)
        return sorted(jars, key=lambda jar: not jar.name.startswith("hive-exec-"))

    def s3_jars(self) -> list[Path]:
        return maven.resolve(hadoop.artifacts(self.hadoop_version, "aws"))


RELEASES = {
    "3.1": Release(
        standalone.HIVE_31,
        hadoop_version="3.1.0",
        more=(
            "org.apache.hive:hive-metastore:3.1.3",
            "org.apache.derby:derby:10.14.1.0",
            "com.google.guava:guava:19.0",
            "com.lmax:disruptor:3.3.6",
        ),
        hiveserver2_settings={
            "hive.server2.webui.port": "0",
            # This metastore cannot merge column statistics, so a second INSERT would fail.
            "hive.stats.column.autogather": "false",
        },
    ),
    "4.0": Release(
        standalone.HIVE_40,
        hadoop_version="3.3.6",
        more=(
            "org.apache.hive:hive-standalone-metastore-server:4.0.1",
            "org.apache.derby:derby:10.14.2.0",
            "org.apache.tez:tez-dag:0.10.3",
        ),
        hiveserver2_settings={"hive.server2.webui.port": "-1"},
        two_warehouses=True,
    ),
}


@dataclass(frozen=True)
class Installation:
    """A release, set up for one warehouse."""

    release: Release
    store: Store

    def define_metastore(
        self, part: Part, address: str, settings: Mapping[str, str], long_running: bool
    ) -> None:
        """Makes `part` a metastore with an empty database of its own."""
        flags = ["-Xmx600m", *([] if long_running else [hive23.QUICK_COMPILER_ONLY])]
        main = [f"{standalone.METASTORE}.HiveMetaStore", "-p", str(port_of(address))]
        self._define(part, address, flags, main, METASTORE_SETTINGS | {**settings})
        shutil.copytree(self._empty_database(), part.folder / "derby")

    def define_hiveserver2(self, part: Part, address: str, settings: Mapping[str, str]) -> None:
        own = {"hive.server2.thrift.port": str(port_of(address))}
        if self.store.kind != "hdfs":
            own["hive.exec.scratchdir"] = f"file:{part.folder}/scratch"
        own |= {**self.release.hiveserver2_settings, **settings}
        main = ["org.apache.hive.service.server.HiveServer2"]
        flags = ["-Xmx1g", hive23.QUICK_COMPILER_ONLY]
        self._define(part, address, flags, main, HIVESERVER2_SETTINGS | own)

    def _define(
        self,
        part: Part,
        address: str,
        flags: Sequence[str],
        main: Sequence[str],
        settings: Mapping[str, str],
    ) -> None:
        listener = event_log.jars(self.release.metastore.version, settings, self._jars())
        jvm = hadoop.Jvm([*self._jars(), *listener], hadoop.HIVE_USER, flags)
        jvm.define(part, address, main, self._hadoop_settings())
        write_site(part.folder / "hive-site.xml", {**settings} | self._warehouses())

    def _hadoop_settings(self) -> dict[str, str]:
        """Local files all belong to one Unix user, so Hive's users need the rights of others."""
        if self.store.kind != "file":
            return self.store.hadoop_settings
        Path(self.store.remote("")).chmod(0o777)
        return {"fs.permissions.umask-mode": "000"}

    def _warehouses(self) -> dict[str, str]:
        root = self.store.warehouse
        if not self.release.two_warehouses:
            return {"hive.metastore.warehouse.dir": root}
        return {
            "hive.metastore.warehouse.dir": f"{root}/managed",
            "hive.metastore.warehouse.external.dir": root,
        }

    def _jars(self) -> list[Path]:
        return self.release.jars() + (self.release.s3_jars() if self.store.kind == "s3" else [])

    def _empty_database(self) -> Path:
        script = self.release.metastore.schema_script("derby")
        derby = next(jar for jar in self._jars() if jar.name.startswith("derby-"))

        def make(folder: Path) -> None:
            run_in(folder, "java", "-cp", derby, standalone.RUN_SCRIPT, script)

        return cached("derby", [script.read_bytes(), derby.name.encode()], make) / "derby"
