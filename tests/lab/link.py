"""A stretch of network on loopback, which can be slowed or cut."""

import math
import queue
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from lab.net import LOOPBACK, port_of


class Link:
    """Relays connections from `address` to `target`. A `with` statement closes it."""

    def __init__(self, address: str, target: str) -> None:
        self.address = address
        # Each way, in seconds.
        self.delay = 0.0
        # In bytes. A connection closes once the target has sent more without being spoken to.
        self.longest_reply = math.inf
        # A request with these bytes arrives, but its first sending gets a close for a reply.
        self.loses_replies_to: bytes | None = None
        self.unanswered: set[bytes] = set()
        self._doomed: set[socket.socket] = set()
        self._sent_in_a_row: Counter[socket.socket] = Counter()
        self._target = (LOOPBACK, port_of(target))
        self._flowing = threading.Event()
        self._ends: set[socket.socket] = set()
        self._listener: socket.socket | None = None
        self._shunned: bytes | None = None
        self.mend()

    def stall(self) -> None:
        """Neither end is told, and what they send arrives after `mend`."""
        self._flowing.clear()

    def sever(self) -> None:
        """Closes every connection, and refuses new ones."""
        listener, self._listener = self._listener, None
        for end in (listener, *self._ends.copy()) if listener else ():
            _shut(end)

    def shun(self, mark: bytes) -> None:
        """Closes every connection, and from now on each whose first bytes have `mark` in them."""
        self._shunned = mark
        for end in self._ends.copy():
            _shut(end)

    def mend(self) -> None:
        self._shunned = None
        self._flowing.set()
        if self._listener is None:
            self._listener = socket.create_server((LOOPBACK, port_of(self.address)))
            _in_background(self._accept, self._listener)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sever()
        self._flowing.set()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError), listener:
            while True:
                _in_background(self._serve, listener.accept()[0])

    def _serve(self, near: socket.socket) -> None:
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            self._ends |= {near, far}
            mark = self._shunned
            if self._listener and not (mark and mark in near.recv(1 << 16, socket.MSG_PEEK)):
                back = _in_background(self._carry, far, near)
                self._carry(near, far)
                back.join()
            self._ends -= {near, far}

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        # Reading goes on while earlier bytes wait, so that delays do not add up.
        in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        _in_background(self._read, source, in_flight)
        try:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                due, data = in_flight.get()
                time.sleep(max(0, due - time.monotonic()))
                self._flowing.wait()
                if not data:
                    sink.shutdown(socket.SHUT_WR)
                    return
                self._sent_in_a_row[sink] = 0
                self._sent_in_a_row[source] += len(data)
                if self._sent_in_a_row[source] > self.longest_reply or source in self._doomed:
                    _shut(sink)
                if self._is_first_marked(data):
                    self._doomed.add(sink)
                sink.sendall(data)
        except OSError:
            _shut(source)

    def _is_first_marked(self, data: bytes) -> bool:
        mark = self.loses_replies_to
        if mark is None or mark not in data:
            return False
        request = data[data.index(mark) :]  # A second sending may have other headers.
        is_first = request not in self.unanswered
        self.unanswered.add(request)
        return is_first

    def _read(
        self, source: socket.socket, in_flight: queue.SimpleQueue[tuple[float, bytes]]
    ) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                in_flight.put((time.monotonic() + self.delay, data))
        in_flight.put((time.monotonic() + self.delay, b""))


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _shut(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
