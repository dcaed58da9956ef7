"""A relay between a host and its metastore. It records calls, and misbehaves on request."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from hmsclient.genthrift.hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

from lab import Lab, Zone
from lab.net import LOOPBACK, port_of
from support.labs import reconfigured

URIS = "live.hive.proxy.remote.thrift.uris"
PATIENCE = 60


@dataclass(frozen=True)
class Call:
    method: str
    user: str | None
    settings: Mapping[str, str]
    request: bytes

    @property
    def arguments(self) -> Any:
        protocol = TBinaryProtocol(TMemoryBuffer(self.request))
        protocol.readMessageBegin()
        decoded = getattr(ThriftHiveMetastore, f"{self.method}_args")()
        decoded.read(protocol)
        return decoded


@dataclass
class Fault:
    """What happens to one call."""

    # The caller's connection closes, and the call goes on without it.
    hang_up_before: bool = False
    # The call waits in the relay until `land`.
    hold: bool = False
    # The metastore's reply is thrown away, and the connection closes.
    lose_reply: bool = False
    # The call is answered with this, and never reaches the metastore.
    reply: bytes | None = None
    # After this call, the relay is down.
    then_down: bool = False
    _arrived: threading.Event = field(default_factory=threading.Event)
    _released: threading.Event = field(default_factory=threading.Event)
    _landed: threading.Event = field(default_factory=threading.Event)

    def wait_arrived(self) -> None:
        assert self._arrived.wait(PATIENCE), "the call never reached the relay"

    def land(self) -> None:
        """Lets a held call go, and returns once the metastore has answered it."""
        self._released.set()
        assert self._landed.wait(PATIENCE), "the metastore never answered the call"


class _Messages:
    """Reads whole messages of the unframed binary protocol from a socket."""

    def __init__(self, source: socket.socket) -> None:
        self._stream = source.makefile("rb")
        self._taken = bytearray()

    def readAll(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        self._taken += data
        return data

    def next(self) -> tuple[str, bytes]:
        self._taken.clear()
        protocol = TBinaryProtocol(self)
        method = protocol.readMessageBegin()[0]
        protocol.skip(TType.STRUCT)
        return method, bytes(self._taken)


class Relay:
    def __init__(self, metastore: str) -> None:
        self.calls: list[Call] = []
        self._metastore = (LOOPBACK, port_of(metastore))
        self._faults: dict[str, Fault] = {}
        self._callers: list[socket.socket] = []
        self._down = False
        self._listener = socket.create_server((LOOPBACK, 0))
        self.uri = f"thrift://{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def on_next(self, method: str, **how: Any) -> Fault:
        self._faults[method] = fault = Fault(**how)
        return fault

    def calls_of(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    def hang_up(self) -> None:
        """Closes every connection, as a metastore that restarts does."""
        while self._callers:
            _shut(self._callers.pop())

    def come_up(self) -> None:
        self._down = False

    def close(self) -> None:
        _shut(self._listener)
        self._listener.close()
        self.hang_up()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                caller = self._listener.accept()[0]
                self._callers.append(caller)
                threading.Thread(target=self._serve, args=(caller,), daemon=True).start()

    def _serve(self, caller: socket.socket) -> None:
        with (
            suppress(OSError, EOFError),
            caller,
            socket.create_connection(self._metastore) as metastore,
        ):
            requests, replies, user = _Messages(caller), _Messages(metastore), None
            settings: dict[str, str] = {}
            while True:
                method, request = requests.next()
                if self._down:
                    return
                self.calls.append(call := Call(method, user, settings, request))
                if method == "set_ugi":
                    user = call.arguments.user_name
                if method == "setMetaConf":
                    settings = settings | {call.arguments.key: call.arguments.value}
                self._pass_on(call, caller, metastore, replies)

    def _pass_on(
        self, call: Call, caller: socket.socket, metastore: socket.socket, replies: _Messages
    ) -> None:
        fault = self._faults.pop(call.method, None) or Fault()
        fault._arrived.set()
        if fault.hang_up_before:
            _shut(caller)
        if fault.hold and not fault._released.wait(PATIENCE):
            raise EOFError
        if (reply := fault.reply) is None:
            metastore.sendall(call.request)
            reply = replies.next()[1]
        if fault.then_down:
            self._down = True
        fault._landed.set()
        if fault.lose_reply:
            raise EOFError
        caller.sendall(reply)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def relayed(lab: Lab, zone: Zone, settings: Mapping[str, str] | None = None) -> Iterator[Relay]:
    """Within the block, the zone's host, but not its proxy, talks through a relay."""
    relay = Relay(zone.metastore_address)
    try:
        with reconfigured(lab, zone, {URIS: relay.uri, **(settings or {})}):
            yield relay
    finally:
        relay.close()
