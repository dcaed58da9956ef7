"""Checks the structure of the C sources: each file says what it is for, and includes point one way."""

import graphlib
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

PRODUCT = ("api", "common", "host", "include", "install", "libplugin", "proxy")
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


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


def faults() -> Iterator[str]:
    paths = sources()
    for path in paths:
        if not path.read_text().startswith("/*"):
            yield f"{path}: open it with a comment that says what it is for"
    product = [path for path in paths if path.parts[0] in PRODUCT]
    yield from find_circle(product, lambda path: path.parent)
    # A source file and its header are one module.
    yield from find_circle(product, lambda path: path.with_suffix(""))


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
