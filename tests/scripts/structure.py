"""Checks the C sources: each file says what it is for, and includes point one way."""

import graphlib
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

PRODUCT = ("api", "common", "host", "include", "install", "libplugin", "proxy")
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
METASTORE = Path("libplugin/metastore")
RAW_CALLS = {METASTORE / "rpc.h", METASTORE / "details.h"}
KNOW_METHODS = ("metastore", "classify", "interpret", "connector")


def sources() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.[ch]"]
    paths = map(Path, subprocess.check_output(command, text=True).splitlines())
    return [path for path in paths if path.exists() and not path.is_relative_to("tests/frozen")]


def includes(path: Path) -> Iterator[Path]:
    for name in INCLUDE.findall(path.read_text()):
        places = (path.parent / name, Path("libplugin", name), Path(name))
        yield from [place for place in places if place.exists()][:1]


def find_circle(paths: list[Path], node_of: Callable[[Path], Path]) -> Iterator[str]:
    graph: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for path in paths:
        graph.add(node_of(path), *({node_of(used) for used in includes(path)} - {node_of(path)}))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        yield "includes form a circle: " + " -> ".join(map(str, reversed(error.args[1])))


def find_raw_calls(paths: list[Path]) -> Iterator[str]:
    """Outside metastore/, the library reaches a metastore only through typed operations."""
    rows = Path("rules/methods.def").read_text()
    methods = set(re.findall(r"^[A-Z_]+\((\w+),", rows, re.MULTILINE))
    for path in paths:
        if path.parent != METASTORE and RAW_CALLS.intersection(includes(path)):
            yield f"{path}: use an operation of metastore/client.h, and not the raw calls"
        if path.parts[0] == "libplugin" and path.parts[1] not in KNOW_METHODS:
            for name in sorted(methods.intersection(re.findall(r'"(\w+)"', path.read_text()))):
                yield f"{path}: name the method {name} only in {METASTORE}/"


def faults() -> Iterator[str]:
    paths = sources()
    for path in paths:
        if not path.read_text().startswith("/*"):
            yield f"{path}: open it with a comment that says what it is for"
    product = [path for path in paths if path.parts[0] in PRODUCT]
    yield from find_raw_calls(product)
    yield from find_circle(product, lambda path: path.parent)
    # A source file and its header are one module.
    yield from find_circle(product, lambda path: path.with_suffix(""))


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
