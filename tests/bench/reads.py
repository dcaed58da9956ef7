"""The latency that the proxy adds to a small read, beside what its peers add."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from bench import peers
from bench.rows import Pair, Row
from bench.stage import REPLICATED, ZONES, furnish
from bench.wire import encode_call, require_result
from lab import Lab, Part
from lab.files import run_in
from lab.net import LOOPBACK, port_of

METHOD = "get_database"
CALLS = 2000
# What a relay adds is small beside a call's own spread, so telling two apart takes more calls.
CALLS_BESIDE = {"Waggle Dance": CALLS, "HAProxy": 10_000}
JVM_WARM_UPS = 6


def _reply_to(request: bytes, address: str) -> bytes:
    with socket.create_connection((LOOPBACK, port_of(address)), timeout=30) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        reply = b"".join(iter(partial(connection.recv, 65536), b""))
    require_result(METHOD, reply)
    return reply


def _time_calls(lab: Lab, addresses: Sequence[str], turns: int) -> list[list[float]]:
    """For each turn, the microseconds that the call took at each address."""
    request = lab.folder / "request"
    request.write_bytes(encode_call(METHOD, REPLICATED))
    arguments: list[str | Path] = []
    for number, address in enumerate(addresses):
        reply = lab.folder / f"reply{number}"
        reply.write_bytes(_reply_to(request.read_bytes(), address))
        arguments += [str(port_of(address)), request, reply]
    output = run_in(lab.folder, peers.NATIVE / "probe", str(turns), *arguments)
    return [[int(ns) / 1000 for ns in line.split()] for line in output.splitlines()]


@contextmanager
def beside_peers(folder: Path) -> Iterator[Lab]:
    with Lab.up(folder, ZONES) as lab:
        furnish(lab)
        metastore = lab.zones[0].metastore_address
        with (
            peers.haproxy(folder / "HAProxy", metastore),
            peers.waggle_dance(folder / "Waggle Dance", metastore),
        ):
            yield lab


def _added_latency(peer: str, lab: Lab, turn: int) -> Pair:
    """What Skep's proxy and the peer each add to the direct call."""
    zone, peer_address = lab.zones[0], Part(lab.folder / peer).address
    for _ in range(JVM_WARM_UPS if turn == 0 and peer == "Waggle Dance" else 0):
        _time_calls(lab, [peer_address], CALLS)
    addresses = zone.metastore_address, zone.proxy_address, peer_address
    turns = _time_calls(lab, addresses, CALLS_BESIDE[peer])
    return Pair(
        skep=median(skep - direct for direct, skep, _ in turns),
        baseline=median(other - direct for direct, _, other in turns),
    )


ROWS = [
    Row(
        f"read: latency added, beside {peer}",
        "µs",
        peer,
        most,
        partial(_added_latency, peer),
        beside_peers,
    )
    for peer, most in (("Waggle Dance", 0.1), ("HAProxy", 1.1))
]
