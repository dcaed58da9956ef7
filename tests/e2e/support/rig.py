"""A real proxy between scripted peers, for the faults that real ones will not make on demand."""

import json
import socket
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from hmsclient.genthrift.hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TMessageType
from thrift.transport.TTransport import TMemoryBuffer

from lab import Part, free_addresses, wait_until
from lab.files import BUILD, write_secret, write_site
from lab.net import LOOPBACK, port_of
from support.shared_key import SharedKeySocket

PATIENCE = 10
HELLO, WELCOME, REFUSED, RULES, STORED, WRITE, REPLY, HEARTBEAT = range(1, 9)
UNAVAILABLE, UNKNOWN = 4, 5


def _message(kind: int, method: str, body: Any) -> bytes:
    protocol = TBinaryProtocol(TMemoryBuffer())
    protocol.writeMessageBegin(method, kind, 0)
    body.write(protocol)
    return bytes(protocol.trans.getvalue())


def request(method: str, *arguments: Any) -> bytes:
    body = getattr(ThriftHiveMetastore, f"{method}_args")(*arguments)
    return _message(TMessageType.CALL, method, body)


def reply(method: str, *result: Any) -> bytes:
    body = getattr(ThriftHiveMetastore, f"{method}_result")(*result)
    return _message(TMessageType.REPLY, method, body)


class Peer:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            more = self.socket.recv(size - len(data))
            assert more, "the connection ended"
            data += more
        return bytes(data)

    def expect(self, data: bytes) -> None:
        assert self.read(len(data)) == data

    def read_to_end(self) -> bytes:
        return b"".join(iter(lambda: self.socket.recv(1 << 16), b""))

    def read_error(self) -> str:
        """The text of an error reply, which the proxy writes in one piece."""
        data = self.socket.recv(1 << 16)
        start = data.index(b"Skep: ")
        return data[start : start + int.from_bytes(data[start - 4 : start])].decode()

    def close(self) -> None:
        self.socket.close()

    def reset(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


class Host(Peer):
    """The host's end of the link."""

    def __init__(self, connection: socket.socket, token: str = "sesame") -> None:
        super().__init__(connection)
        self.socket = SharedKeySocket(connection, token, PATIENCE)

    def tell(self, kind: int, number: int = 0, body: bytes = b"", status: int = 0) -> None:
        frame = struct.pack(">BBQ", kind, status, number) + bytes(8) + body
        self.send(struct.pack(">I", len(frame)) + frame)

    def _frame(self) -> tuple[int, int, bytes]:
        frame = self.read(int.from_bytes(self.read(4)))
        if frame[0] == HEARTBEAT:
            self.tell(HEARTBEAT)
        return frame[0], int.from_bytes(frame[2:10]), frame[10:]

    def hear(self, kind: int) -> tuple[int, bytes]:
        """The number and the rest of the next message, which must be of that kind."""
        while (frame := self._frame())[0] == HEARTBEAT:
            pass
        assert frame[0] == kind
        return frame[1:]

    def hear_only_heartbeats(self) -> None:
        assert [self._frame()[0] for _ in range(2)] == [HEARTBEAT, HEARTBEAT]

    def push_rules(self, version: int, databases: str) -> None:
        rule = {"ruleIdentity": "r", "dbNamePattern": databases, "tableNamePattern": "*"}
        document = {"format": 1, "version": version, "hiveRules": [rule], "pathRules": []}
        self.tell(RULES, version, json.dumps(document).encode())


class Rig:
    """A proxy with two metastore addresses and two host addresses, on which tests may listen."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._listeners: dict[str, socket.socket] = {}
        addresses = free_addresses()
        self.address = next(addresses)
        self.metastores = [next(addresses), next(addresses)]
        self.hosts = [next(addresses), next(addresses)]
        self.config = folder / "live-hive-site.xml"
        self.state = folder / "state"
        self.command = [BUILD / "proxy/skep-proxy", "--config", self.config]
        write_secret(folder / "link.token", "sesame")
        self.proxy = Part(folder / "proxy")
        self.proxy.define(self.command, self.address)
        cleanup.callback(self.proxy.kill)

    def configure(self, settings: Mapping[str, str]) -> None:
        usual = {
            "skep.zone.name": "zone1",
            "live.hive.proxy.remote.thrift.uris": ",".join(
                f"thrift://{a}" for a in self.metastores
            ),
            "live.hive.proxy.thrift.port": str(port_of(self.address)),
            "skep.library.path": str(BUILD / "libplugin/libskep.so"),
            "skep.state.dir": "state",
            "skep.link.addresses": ",".join(self.hosts),
            "skep.link.token.file": "link.token",
        }
        write_site(self.config, {**usual, **settings})

    def start(self, settings: Mapping[str, str] | None = None) -> None:
        self.proxy.kill()
        self.configure(settings or {})
        self.proxy.start()

    def listen(self, address: str) -> None:
        listener = socket.create_server((LOOPBACK, port_of(address)))
        listener.settimeout(PATIENCE)
        self._listeners[address] = self._cleanup.enter_context(listener)

    def unlisten(self, address: str) -> None:
        self._listeners.pop(address).close()

    def _accept(self, address: str) -> socket.socket:
        return self._cleanup.enter_context(self._listeners[address].accept()[0])

    def accept_metastore(self, index: int = 0) -> Peer:
        """Passes over the connections on which the proxy only looks whether it is there."""
        while True:
            peer = Peer(self._accept(self.metastores[index]))
            if peer.socket.recv(1, socket.MSG_PEEK):
                return peer

    def accept_host(
        self, index: int = 0, answer: int = WELCOME, token: str = "sesame", body: bytes = b"repeats"
    ) -> Host:
        host = Host(self._accept(self.hosts[index]), token)
        assert b"zone1" in host.hear(HELLO)[1]
        host.tell(answer, 1, body if answer == WELCOME else b"standing by")
        return host

    def start_with_rules(self, settings: Mapping[str, str] | None = None) -> Host:
        """Databases named rep_* replicate."""
        self.listen(self.hosts[0])
        self.start(settings)
        host = self.accept_host()
        host.push_rules(1, "rep_*")
        assert host.hear(STORED)[0] == 1
        return host

    def connect(self) -> Peer:
        connection = socket.create_connection((LOOPBACK, port_of(self.address)))
        return Peer(self._cleanup.enter_context(connection))

    def last_error(self) -> str:
        """Of the clients that named no user."""
        client = self.connect()
        client.send(request("getMetaConf", "skep.last.error"))
        return client.socket.recv(1 << 16).decode(errors="replace")

    def sockets(self) -> int:
        """How many the proxy has open."""
        found = 0
        for descriptor in Path(f"/proc/{self.proxy.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                found += descriptor.readlink().name.startswith("socket:")
        return found

    def wait_for_no_clients(self) -> None:
        wait_until(lambda: self.sockets() == 1, "the proxy to keep only its listener", PATIENCE)

    def memory(self, which: str) -> int:
        return self.proxy.memory(which)


@contextmanager
def rigged(folder: Path) -> Iterator[Rig]:
    """The first metastore address listens."""
    with ExitStack() as cleanup:
        rig = Rig(folder, cleanup)
        rig.listen(rig.metastores[0])
        yield rig
