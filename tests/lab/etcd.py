"""A cluster of real etcd members on loopback."""

import base64
import json
import secrets
import ssl
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.part import Part


@dataclass(frozen=True)
class Member:
    part: Part
    url: str
    tls: ssl.SSLContext | None = None
    token: str | None = None

    def call(self, method: str, **request: object) -> Any:
        """Posts to the JSON gateway. Bytes are sent as base64."""
        body = json.dumps(request, default=lambda data: base64.b64encode(data).decode())
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        )
        opener.addheaders = [("Authorization", self.token)] if self.token else []
        with opener.open(f"{self.url}/v3/{method}", body.encode(), 10) as response:
            return json.load(response)

    def has_trimmed(self) -> bool:
        """Whether the log under Skep's usual prefix has lost its first entries."""
        [floor] = self.call("kv/range", key=b"/skep/floor")["kvs"]
        return int(base64.b64decode(floor["value"]), 16) > 0

    def is_leader(self) -> bool:
        status = self.call("maintenance/status")
        return bool(status.get("leader") == status["header"]["member_id"])


def define(
    folder: Path,
    addresses: Iterator[str],
    count: int = 3,
    scheme: str = "http",
    flags: Sequence[str] = (),
    route: Callable[[str], str] = str,
) -> list[Member]:
    """Makes the parts etcd1, etcd2 and so on, and starts nothing.

    `route` turns the address where a member listens to its peers into the one that they dial.
    """
    listening = {f"etcd{number}": next(addresses) for number in range(1, count + 1)}
    peers = {name: f"http://{route(address)}" for name, address in listening.items()}
    cluster = [
        "--initial-cluster=" + ",".join(f"{name}={url}" for name, url in peers.items()),
        f"--initial-cluster-token={secrets.token_hex(8)}",
    ]
    members = []
    for name, peer in peers.items():
        address = next(addresses)
        member = Member(Part(folder / name), f"{scheme}://{address}")
        own = [
            f"--name={name}",
            "--data-dir=data",
            f"--listen-client-urls={member.url}",
            f"--advertise-client-urls={member.url}",
            f"--listen-peer-urls=http://{listening[name]}",
            f"--initial-advertise-peer-urls={peer}",
        ]
        member.part.define(["etcd", *own, *cluster, *flags], address)
        members.append(member)
    return members
