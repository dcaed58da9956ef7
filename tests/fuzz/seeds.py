"""Well-formed inputs, from which each target's fuzzer starts."""

import json
from typing import Any

from hmsclient.genthrift.hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TMessageType, TType
from thrift.transport.TTransport import TMemoryBuffer

from lab import objects, ttypes

RULE = {"ruleIdentity": "r", "dbNamePattern": "sales|hr*", "tableNamePattern": "t\\.."}
ROOTS = {"ruleIdentity": "p", "roots": {"zone1": "file:/a", "zone2": "s3a://b/c"}}


def _parts(*parts: bytes) -> bytes:
    """As take_part reads them."""
    return b"".join(bytes([min(len(part), 255)]) + part for part in parts)


def _requests() -> list[bytes]:
    table = objects.table("sales", "t", partitioned=True, columns=1)
    table.parameters = {"k": "v"}
    by_name = ttypes.DropPartitionsRequest("sales", "t", ttypes.RequestPartsSpec(["day=1"]), True)
    calls: dict[str, list[Any]] = {
        "get_partitions_by_names": ["sales", "t", ["day=1"]],
        "set_ugi": ["ann", ["staff"]],
        "alter_table": ["sales", "old", table],
        "add_partitions": [[objects.partition(table, "1")]],
        "drop_partitions_req": [by_name],
        "exchange_partition": [{"day": "1"}, "sales", "t", "hr", "t"],
        "cancel_delegation_token": ["AAAA"],
    }
    found = []
    for method, arguments in calls.items():
        for kind in TBinaryProtocol, TCompactProtocol:
            protocol = kind(TMemoryBuffer())
            protocol.writeMessageBegin(method, TMessageType.CALL, 1)
            getattr(ThriftHiveMetastore, f"{method}_args")(*arguments).write(protocol)
            found.append(protocol.trans.getvalue())
    return found


def _write_struct(protocol: Any, fields: dict[int, Any]) -> None:
    """A set stands for a claim's scope."""
    kinds = {int: TType.I64, str: TType.STRING, dict: TType.STRUCT, set: TType.MAP}
    protocol.writeStructBegin("")
    for number, value in fields.items():
        protocol.writeFieldBegin("", kinds.get(type(value), TType.LIST), number)
        match value:
            case int():
                protocol.writeI64(value)
            case str():
                protocol.writeString(value)
            case dict():
                _write_struct(protocol, value)
            case set():
                protocol.writeMapBegin(TType.STRING, TType.BOOL, len(value))
                for name in value:
                    protocol.writeString(name)
                    protocol.writeBool(True)
                protocol.writeMapEnd()
            case _:
                protocol.writeListBegin(TType.STRUCT, len(value))
                for element in value:
                    _write_struct(protocol, element)
                protocol.writeListEnd()
        protocol.writeFieldEnd()
    protocol.writeFieldStop()
    protocol.writeStructEnd()


def _struct(fields: dict[int, Any]) -> bytes:
    protocol = TCompactProtocol(TMemoryBuffer())
    _write_struct(protocol, fields)
    return bytes(protocol.trans.getvalue())


def _entries() -> list[bytes]:
    """Proposals by their kinds in state/entry.h; then a whole entry, and a change."""
    claim = {2: {1: {"sales.t"}, 2: "ann", 3: "create_table", 4: 6000}}
    edit = json.dumps({"add": "hiveRules", "rule": RULE})
    stories: list[list[dict[int, Any]]] = [
        [{1: {1: 1}}, claim, claim, {3: {1: 2, 2: "steps"}}, {5: {1: 3, 2: 0}}],
        [
            {1: {1: 1}},
            {7: {1: edit}},
            {8: {1: "proxy", 2: 1}},
            {6: {1: 2, 2: 1}},
            {9: {1: "zone1"}},
        ],
        [{1: {1: 1}}, {10: {1: "{}"}}, {11: {1: 2, 2: "{}"}}, {14: {1: "r", 2: "{}"}}],
        [{1: 1, 2: "zone2", 3: 1, 4: 1, 5: 0, 6: 0, 7: 2, 8: "half"}],
        [{1: [{2: {1: {1: 2, 2: "sales", 3: "t"}, 2: "image", 3: "zone1"}, 3: 0}]}],
    ]
    return [_parts(*map(_struct, story)) for story in stories]


def _sasl() -> list[bytes]:
    def framed(payload: bytes, status: bytes = b"") -> bytes:
        return status + len(payload).to_bytes(4) + payload

    password = framed(b"\0ann\0secret", b"\5")
    digest = b'username="aWQ=",realm="default",nonce="n",nc=00000001,qop=auth,response=0'
    return [
        _parts(framed(b"PLAIN", b"\1"), password, framed(b"one"), framed(b"two")),
        _parts(framed(b"WRAPPED", b"\1") + password, framed(b"one") + framed(b"two")),
        _parts(framed(b"DIGEST-MD5", b"\1"), framed(b"", b"\2"), framed(digest, b"\2")),
    ]


def all_seeds() -> dict[str, list[bytes]]:
    rules = json.dumps({"hiveRules": [RULE], "pathRules": [ROOTS]}).encode()
    return {
        "entries": _entries(),
        "link": [b"\6\0" + bytes(8) + b"\0\1method\0\0\1ann\0\0\1staff\0\0\0\1db.t\0\0body"],
        "partition_names": [b"day=2024%2F01/a%3Db=x y", b"A%3dB=/DAY=%00", b"@hive#db"],
        "patterns": [
            _parts(b"sales_eu", b"hr | sales*|a\\.b."),
            _parts(b"file:/root/a/%2e%2e/../b", rules),
            _parts(b"nn/h@A.TEST", b"RULE:[2:$1@$0](n.*)s/(.)@.*/$1/g/L DEFAULT"),
            _parts(b"s3a://key:secret@b/c?token=x", b"*"),
        ],
        "sasl": _sasl(),
        "scanner": _requests(),
        "token": [_parts(b"\0" + _parts(b"ann", b"yarn", b""), bytes(20), b"HIVE", b"")],
        "tree": _requests(),
    }
