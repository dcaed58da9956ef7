"""How many reads a proxy passes from a replay server, which costs next to nothing itself."""

from contextlib import ExitStack
from pathlib import Path
from statistics import mean
from tempfile import mkdtemp
from typing import TypeAlias

from bench import peers
from bench.rows import Pair, Row
from bench.stage import without_zones
from bench.wire import encode_call, encode_reply
from lab import Lab, objects
from lab.files import run_in
from lab.net import port_of

# A request and its reply.
Exchange: TypeAlias = tuple[bytes, bytes]

CONNECTIONS = 64
TURN_MS = 250


def small_read() -> Exchange:
    table = objects.table("sales", "orders")
    return encode_call("get_table", "sales", "orders"), encode_reply("get_table", table)


def _rates(lab: Lab, turn: int) -> Pair:
    folder = Path(mkdtemp(dir=lab.folder))
    with ExitStack() as stack:
        server = stack.enter_context(peers.replay(folder / "replay", *small_read()))
        proxies = [
            stack.enter_context(start(folder / start.__name__, server.address))
            for start in (peers.skep_proxy, peers.haproxy)
        ]
        rates: tuple[list[float], list[float]] = [], []
        forth = turn % 2, 1 - turn % 2
        for side in *forth, *reversed(forth), *reversed(forth), *forth:
            load = map(str, (port_of(proxies[side].address), CONNECTIONS, TURN_MS))
            rate = run_in(server.folder, peers.NATIVE / "flood", *load, "request", "reply")
            rates[side].append(float(rate))
    return Pair(*map(mean, rates))


ROWS = [
    Row(
        f"read: calls on {CONNECTIONS} connections",
        "/s",
        "HAProxy",
        0.9,
        _rates,
        without_zones,
        is_least=True,
    )
]
