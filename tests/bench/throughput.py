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
) -> list[float]:
    folder = Path(mkdtemp(dir=lab.folder))
    with ExitStack() as stack:
        server = stack.enter_context(peers.replay(folder / "replay", *exchange()))
        commands = []
        for number, (start, connections) in enumerate(contenders):
            proxy = stack.enter_context(start(folder / f"proxy{number}", server.address))
            commands.append([str(each) for each in (port_of(proxy.address), connections, TURN_MS)])
        rates: list[list[float]] = [[] for _ in contenders]
        forth = [(turn + step) % len(contenders) for step in range(len(contenders))]
        for side in *forth, *reversed(forth), *reversed(forth), *forth:
            flood: list[str | Path] = [peers.NATIVE / "flood", *commands[side], "request", "reply"]
            rates[side].append(float(run_in(server.folder, *flood)))
    return [mean(each) for each in rates]


def _beside_haproxy(name: str, exchange: Callable[[], Exchange], connections: int) -> Row:
    contenders: list[Contender] = [(peers.skep_proxy, connections), (peers.haproxy, connections)]

    def measure(lab: Lab, turn: int) -> Pair:
        return Pair(*_rates(exchange, contenders, lab, turn))

    return Row(f"rate: {name}", "/s", "HAProxy", 0.9, measure, without_zones, is_least=True)


@cache
def _growths(lab: Lab, turn: int) -> dict[Starter, Pair]:
    """Both proxies' in the same turns, as the machine's speed drifts by more than they differ."""
    starters: list[Starter] = [peers.skep_proxy, peers.haproxy]
    contenders = [(start, connections) for start in starters for connections in (640, 64)]
    times = (1e6 / rate for rate in _rates(small_read, contenders, lab, turn))
    return {start: Pair(next(times), next(times)) for start in starters}


def _more_connections(start: Starter, lab: Lab, turn: int) -> Pair:
    return _growths(lab, turn)[start]


ROWS = [
    _beside_haproxy("reads on 64 connections", small_read, 64),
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
