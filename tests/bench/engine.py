"""The engine and its order alone, before a metastore that costs nothing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from bench.peers import NATIVE
from bench.rows import Pair, Row
from bench.stage import without_zones
from bench.wire import encode_call, encode_reply
from lab import Lab, free_addresses, objects, ttypes
from lab.files import BUILD, run_in, write_site
from lab.orders import ORDERS

WRITERS = 64
TURN_MS = 2000
# native/engine_rate.c fills these with numbers.
BLANK = "_" * 8


@contextmanager
def _new_zone(lab: Lab, order_name: str) -> Iterator[Path]:
    """A folder with the settings of a zone that is alone on a new order."""
    folder, addresses = Path(mkdtemp(dir=lab.folder)), free_addresses()
    order = ORDERS[order_name](folder, addresses)
    own = {
        "skep.zone.name": "null",
        "skep.state.dir": "state",
        "skep.library.path": str(BUILD / "libplugin/libskep.so"),
        "live.hive.proxy.remote.thrift.uris": f"thrift://{next(addresses)}",
    }
    write_site(folder / "site.xml", order.settings | own)
    with ExitStack() as stack:
        for server in order.servers:
            stack.callback(server.kill)
            server.spawn()
        for server in order.servers:
            server.wait_listening()
        yield folder


def _write_messages(folder: Path) -> None:
    table = objects.table("sales", f"t{BLANK}")
    table.sd.location = "file:/null/sales.db/t"
    table.parameters["comment"] = BLANK
    (folder / "request").write_bytes(encode_call("alter_table", "sales", table.tableName, table))
    (folder / "reply").write_bytes(encode_reply("alter_table"))
    (folder / "table").write_bytes(encode_reply("get_table_req", ttypes.GetTableResult(table)))


def _rate(lab: Lab, order_name: str, program: str, *arguments: object) -> float:
    with _new_zone(lab, order_name) as folder:
        _write_messages(folder)
        return float(run_in(folder, NATIVE / f"{program}-rate", "site.xml", *map(str, arguments)))


def _engine(order_name: str, lab: Lab, _round: int) -> Pair:
    entries = _rate(lab, order_name, "order", TURN_MS)
    return Pair(_rate(lab, order_name, "engine", WRITERS, TURN_MS, "."), entries / 2)


def _floor(order_name: str, lab: Lab, _round: int) -> Pair:
    entries = _rate(lab, order_name, "order", TURN_MS)
    return Pair(_rate(lab, order_name, "floor", WRITERS, TURN_MS, "table"), entries / 2)


ROWS = [
    Row(
        f"{title}: writes, {name}",
        "/s",
        "order alone",
        target,
        partial(measure, name),
        without_zones,
        is_least=True,
    )
    for title, target, measure in (("engine", 0.5, _engine), ("engine's floor", None, _floor))
    for name in ORDERS
]
