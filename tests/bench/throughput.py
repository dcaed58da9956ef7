"""How many reads a proxy passes from a replay server, which costs next to nothing itself."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import mean
from tempfile import mkdtemp
from typing import TypeAlias

from bench import peers
from bench.rows import Pair, Row
from bench.stage import without_zones
from bench.wire import encode_call, encode_reply
from lab import Lab, Part, objects
from lab.files import run_in
from lab.net import port_of

# A request and its reply.
Exchange: TypeAlias = tuple[bytes, bytes]
Starter: TypeAlias = Callable[[Path, str], AbstractContextManager[Part]]
# A kind of proxy, and how many connections it gets.
Contender: TypeAlias = tuple[Starter, int]

TURN_MS = 250


def small_read() -> Exchange:
    table = objects.table("sales", "orders")
    return encode_call("get_table", "sales", "orders"), encode_reply("get_table", table)


@cache
def _large_read() -> Exchange:
    table = objects.table("sales", "orders", partitioned=True)
    partition = objects.partition(table, "2024-05-01")
    count = 8_000_000 // (
        len(encode_reply("get_partitions", [partition])) - len(encode_reply("get_partitions", []))
    )
    request = encode_call("get_partitions", "sales", "orders", -1)
    return request, encode_reply("get_partitions", [partition] * count)


def _rates(
    exchange: Callable[[], Exchange], contenders: Sequence[Contender], lab: Lab, turn: int
) -> Pair:
    folder = Path(mkdtemp(dir=lab.folder))
    with ExitStack() as stack:
        server = stack.enter_context(peers.replay(folder / "replay", *exchange()))
        commands = []
        for number, (start, connections) in enumerate(contenders):
            proxy = stack.enter_context(start(folder / f"proxy{number}", server.address))
            commands.append([str(each) for each in (port_of(proxy.address), connections, TURN_MS)])
        rates: list[list[float]] = [[], []]
        for side in (turn + step for step in (0, 1, 1, 0, 1, 0, 0, 1)):
            flood: list[str | Path] = [
                peers.NATIVE / "flood",
                *commands[side % 2],
                "request",
                "reply",
            ]
            rates[side % 2].append(float(run_in(server.folder, *flood)))
    return Pair(*map(mean, rates))


def _beside_haproxy(
    name: str, exchange: Callable[[], Exchange], connections: int, target: float | None = 0.9
) -> Row:
    contenders: list[Contender] = [(peers.skep_proxy, connections), (peers.haproxy, connections)]
    measure = partial(_rates, exchange, contenders)
    return Row(f"rate: {name}", "/s", "HAProxy", target, measure, without_zones, is_least=True)


def _more_connections(start: Starter, lab: Lab, turn: int) -> Pair:
    rates = _rates(small_read, [(start, 640), (start, 64)], lab, turn)
    return Pair(*(1e6 / rate for rate in rates))


ROWS = [
    _beside_haproxy("reads on 64 connections", small_read, 64),
    _beside_haproxy("reads on 640 connections", small_read, 640, target=None),
    _beside_haproxy("8 MB replies", _large_read, 1),
    *(
        Row(
            f"{name}: a read, 640 connections",
            "µs",
            "64",
            target,
            partial(_more_connections, start),
            without_zones,
        )
        for name, start, target in (
            ("tenfold", peers.skep_proxy, 1.3),
            ("tenfold's floor", peers.haproxy, None),
        )
    ),
]
