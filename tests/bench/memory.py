"""The proxy's peak memory with many idle clients, in front of a replay server."""

import resource
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import peers
from bench.rows import Pair, Row
from bench.stage import without_zones
from bench.throughput import Exchange, small_read
from lab import Lab, LabError, Part
from lab.net import LOOPBACK, port_of

BASE_LIMIT_MB = 20
IDLE_CONNECTIONS, KB_FOR_EACH = 10_000, 16


def peak_mb(part: Part) -> float:
    return part.memory("VmHWM") / 2**20


def _allow_all_files() -> int:
    """Returns how many a process may open."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


@contextmanager
def _new_proxy(lab: Lab, exchange: Exchange) -> Iterator[Part]:
    """New, since a peak never falls."""
    with (
        TemporaryDirectory(dir=lab.folder) as folder,
        peers.replay(Path(folder, "replay"), *exchange) as server,
        peers.skep_proxy(Path(folder, "proxy"), server.address) as proxy,
    ):
        yield proxy


def _connect(proxy: Part) -> socket.socket:
    return socket.create_connection((LOOPBACK, port_of(proxy.address)), timeout=60)


def _call(connection: socket.socket, exchange: Exchange) -> None:
    request, reply = exchange
    connection.sendall(request)
    with connection.makefile("rb") as replies:
        if replies.read(len(reply)) != reply:
            raise LabError("the proxy passed another reply")


def _peak_with_idle(lab: Lab, _round: int) -> Pair:
    count = IDLE_CONNECTIONS
    # One that has made a call takes the proxy two files.
    callers = min(count, _allow_all_files() - count - 100)
    exchange = small_read()
    with _new_proxy(lab, exchange) as proxy, ExitStack() as stack:
        for number in range(count):
            connection = stack.enter_context(_connect(proxy))
            if number >= count - callers:
                _call(connection, exchange)
        return Pair(peak_mb(proxy), BASE_LIMIT_MB + count * KB_FOR_EACH / 1024)


ROWS = [
    Row(
        f"proxy's memory: {IDLE_CONNECTIONS:,} idle clients",
        "MB",
        "limit",
        1,
        _peak_with_idle,
        without_zones,
        most_rounds=3,
    )
]
