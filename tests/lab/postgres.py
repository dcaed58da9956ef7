"""PostgreSQL as a metastore's database."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.files import run_in
from lab.net import LOOPBACK, free_addresses, port_of
from lab.part import Part

USER = "hive"


@contextmanager
def database(schema: Path) -> Iterator[dict[str, str]]:
    """Starts a server with that schema, and gives the settings with which a metastore uses it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    address = next(free_addresses())
    port = str(port_of(address))
    # PostgreSQL refuses to run as root, and nobody else may enter root's temporary folders.
    is_root = os.geteuid() == 0
    owner = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if is_root else []
    with tempfile.TemporaryDirectory(prefix="skep-postgres-") as name:
        server = Part(Path(name))
        if is_root:
            shutil.chown(server.folder, "nobody")
        run_in(server.folder, *owner, programs / "initdb", "-N", "-A", "trust", "-U", USER, "data")
        listening = ["-h", LOOPBACK, "-p", port]
        server.define([*owner, programs / "postgres", "-D", "data", "-k", "", *listening], address)
        try:
            server.start()
            server.wait_for_log("ready to accept")
            psql: list[str | Path] = [
                programs / "psql",
                *listening,
                "-U",
                USER,
                "-v",
                "ON_ERROR_STOP=1",
            ]
            run_in(server.folder, *psql, "--file", schema, "postgres")
            yield {
                "javax.jdo.option.ConnectionURL": f"jdbc:postgresql://{address}/postgres",
                "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
                "javax.jdo.option.ConnectionUserName": USER,
            }
        finally:
            server.kill(signal.SIGQUIT)
