"""Checks that the manual's links work as it is packaged, and that the sources it names exist."""

import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

# debian/rules keeps pages from being compressed, and debhelper never compresses pictures.
KEEPS_ITS_NAME = (".md", ".png", ".svg")
PATH = re.compile(r"\w[\w./-]*")
SOURCE_SUFFIXES = (".awk", ".c", ".def", ".h", ".hql", ".java", ".js", ".md", ".py", ".sh")


def sources() -> set[Path]:
    """Every file and folder of the repository."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    files = map(Path, subprocess.check_output(command, text=True).splitlines())
    return {each for path in files if path.exists() for each in (path, *path.parents[:-1])}


def packaged(paths: set[Path]) -> dict[Path, Path]:
    """The source of each file, by its place in /usr/share/doc/skep-common."""
    entries = map(Path, Path("debian/skep-common.docs").read_text().split())
    return {
        path.relative_to(entry.parent): path
        for entry in entries
        for path in paths
        if path.is_file() and path.is_relative_to(entry)
    }


@cache
def blocks(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them from the headings."""
    seen: Counter[str] = Counter()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(span.content for span in heading.children or ())
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def follow(page: Path, path: str) -> Path:
    return Path(os.path.normpath(page.parent / unquote(path))) if path else page


def link_faults(link: str, place: Path, package: dict[Path, Path]) -> Iterator[str]:
    url = urlsplit(link)
    if url.scheme:
        return
    target = follow(package[place], url.path)
    if package.get(follow(place, url.path)) != target or target.suffix not in KEEPS_ITS_NAME:
        yield f"{link} is not in the packaged manual; name a source file in backticks"
    elif url.fragment and url.fragment not in anchors(target):
        yield f"{link} names no heading"


def name_faults(name: str, paths: set[Path]) -> Iterator[str]:
    """A path from the top must exist. A source file may also be named by the end of its path."""
    if not PATH.fullmatch(name):
        return
    from_top = "/" in name and Path(name.partition("/")[0]) in paths
    if (from_top or name.endswith(SOURCE_SUFFIXES)) and not any(p.match(name) for p in paths):
        yield f"`{name}` is not in the repository"


def page_faults(place: Path, package: dict[Path, Path], paths: set[Path]) -> Iterator[str]:
    for span in (span for block in blocks(package[place]) for span in block.children or ()):
        if span.type == "code_inline":
            yield from name_faults(span.content, paths)
        elif link := span.attrs.get("href") or span.attrs.get("src"):
            yield from link_faults(str(link), place, package)


def faults() -> Iterator[str]:
    paths = sources()
    package = packaged(paths)
    for place, page in sorted(package.items()):
        if page.suffix == ".md":
            yield from (f"{page}: {fault}" for fault in page_faults(place, package, paths))


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
