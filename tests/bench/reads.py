"""The latency that the proxy adds to a small read, beside what its peers add."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeAlias

from bench import peers
from bench.rows import Pair, Row
from bench.stage import READ_TABLE, REPLICATED, ZONES, furnish, on_hive_4
from bench.wire import encode_call, require_result
from lab import Lab, Part, ttypes
from lab.files import run_in
from lab.net import LOOPBACK, port_of

# An address, a method and its arguments.
Call: TypeAlias = tuple[str, str, tuple[object, ...]]

CALLS = 2000
# What a relay adds is small beside a call's own spread, so telling two apart takes more calls.
CALLS_BESIDE = {"Waggle Dance": CALLS, "HAProxy": 10_000}
JVM_WARM_UPS = 6


def _reply_to(method: str, request: bytes, address: str) -> bytes:
    with socket.create_connection((LOOPBACK, port_of(address)), timeout=30) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        reply = b"".join(iter(partial(connection.recv, 65536), b""))
    require_result(method, reply)
    return reply


def _time_calls(lab: Lab, calls: Sequence[Call], turns: int = CALLS) -> list[list[float]]:
    """For each turn, the microseconds that each call took."""
    arguments: list[str | Path] = []
    for number, (address, method, values) in enumerate(calls):
        request, reply = lab.folder / f"request{number}", lab.folder / f"reply{number}"
        request.write_bytes(encode_call(method, *values))
        reply.write_bytes(_reply_to(method, request.read_bytes(), address))
        arguments += [str(port_of(address)), request, reply]
    output = run_in(lab.folder, peers.NATIVE / "probe", str(turns), *arguments)
    return [[int(ns) / 1000 for ns in line.split()] for line in output.splitlines()]


def time_in_turns(
    lab: Lab, method: str, arguments: tuple[str, ...], addresses: list[str]
) -> list[list[float]]:
    """The same call at each address."""
    return _time_calls(lab, [(address, method, arguments) for address in addresses])


def _added_latencies(
    lab: Lab, direct: Call, skep: Call, baseline: Call, count: int = CALLS
) -> Pair:
    """What each of the two adds to the direct call."""
    turns = _time_calls(lab, [direct, skep, baseline], count)
    return Pair(
        skep=median(skep - direct for direct, skep, _ in turns),
        baseline=median(other - direct for direct, _, other in turns),
    )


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


def _added_latency(peer: str, method: str, arguments: tuple[str, ...], lab: Lab, turn: int) -> Pair:
    zone = lab.zones[0]
    addresses = (zone.metastore_address, zone.proxy_address, Part(lab.folder / peer).address)
    calls = [(address, method, arguments) for address in addresses]
    for _ in range(JVM_WARM_UPS if turn == 0 and peer == "Waggle Dance" else 0):
        _time_calls(lab, calls[2:])
    direct, skep, baseline = calls
    return _added_latencies(lab, direct, skep, baseline, CALLS_BESIDE[peer])


def _added_by_translation(lab: Lab, _round: int) -> Pair:
    zone, names = lab.zones[0], (REPLICATED, READ_TABLE)
    successor = ("get_table_req", (ttypes.GetTableRequest(*names),))
    return _added_latencies(
        lab,
        direct=(zone.metastore_address, *successor),
        skep=(zone.proxy_address, "get_table", names),
        baseline=(zone.proxy_address, *successor),
    )


ROWS = [
    Row(
        f"read: {method} beside {peer}",
        "µs",
        peer,
        target,
        partial(_added_latency, peer, method, tuple(arguments)),
        beside_peers,
    )
    for peer, target in (("Waggle Dance", 0.1), ("HAProxy", 1.1))
    for method, *arguments in (("get_database", REPLICATED), ("get_table", REPLICATED, READ_TABLE))
]
HIVE_4_ROWS = [
    Row(
        "read: get_table, translated",
        "µs",
        "untranslated",
        2,
        _added_by_translation,
        on_hive_4,
    )
]
