"""Keeps the table of docs/performance.md, and draws its plot from that table."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from bench.rows import Pair, Row, cells
from lab.files import ROOT

PAGE = ROOT / "docs/performance.md"
BEGIN, END = "<!-- figures -->\n", "<!-- end of figures -->\n"
HEADING = (
    "| Row | Skep | Baseline | Baseline is | Ratio (range) | Target |\n|---|--:|--:|---|---|---|\n"
)
# The plot's axis is logarithmic, and reaches this factor each way.
REACH = 10
LABEL_WIDTH, AXIS_WIDTH, LINE_HEIGHT = 290, 480, 18


def _hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{os.cpu_count()} processors ({model[1] if model else 'unknown'}), {memory:.0f} GiB"


def is_of_this_hardware(page: Path = PAGE) -> bool:
    return f"Measured on {_hardware()}." in page.read_text()


def record(row: Row, pairs: Sequence[Pair], rows: Sequence[Row], page: Path = PAGE) -> None:
    """Replaces the row's line. Those of other `rows` on this hardware stay, in that order."""
    head, rest = page.read_text().split(BEGIN)
    old, tail = rest.split(END)
    kept = old.splitlines() if is_of_this_hardware(page) else []
    lines = [line.strip("| ").split(" | ") for line in kept]
    known = {line[0]: line for line in lines} | {row.name: cells(row, pairs)}
    table = [known[each.name] for each in rows if each.name in known]
    body = "".join(f"| {' | '.join(line)} |\n" for line in table)
    page.write_text(f"{head}{BEGIN}Measured on {_hardware()}.\n\n{HEADING}{body}{END}{tail}")
    _draw([line for line in table if line[-1] != "none"], page.with_suffix(".svg"))


def _place(share: float) -> float:
    exponent = math.log(min(max(share, 1 / REACH), REACH), REACH)
    return round(LABEL_WIDTH + AXIS_WIDTH * (1 + exponent) / 2, 1)


def _add(svg: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(svg, tag, named).text = text


def _draw(table: Sequence[Sequence[str]], path: Path) -> None:
    width, height = LABEL_WIDTH + AXIS_WIDTH + 20, LINE_HEIGHT * (len(table) + 3)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    svg.set("style", "font: 12px sans-serif")
    _add(svg, "rect", width=width, height=height, fill="white")
    title = "Cost as a share of its target: median and range"
    _add(svg, "text", title, x=_place(1), y=14, text_anchor="middle")
    for tick in 0.1, 0.2, 0.5, 1, 2, 5, 10:
        x, colour = _place(tick), "black" if tick == 1 else "#ddd"
        _add(svg, "line", x1=x, x2=x, y1=2 * LINE_HEIGHT, y2=height, stroke=colour)
        _add(svg, "text", f"{tick:g}", x=x, y=32, text_anchor="middle")
    for number, (name, *_, spread, verdict) in enumerate(table, start=3):
        target = float(re.findall(r"[\d.]+", verdict)[0])
        ratios = [max(float(each), 1e-9) for each in re.findall(r"-?[\d.]+|inf", spread)]
        shares = [target / each if verdict[0] == "≥" else each / target for each in ratios]
        y, colour = number * LINE_HEIGHT - 6, "#c62828" if "MISSED" in verdict else "#1565c0"
        _add(svg, "text", name, x=LABEL_WIDTH - 10, y=y + 4, text_anchor="end")
        _add(svg, "line", x1=_place(min(shares)), x2=_place(max(shares)), y1=y, y2=y, stroke=colour)
        _add(svg, "circle", cx=_place(shares[0]), cy=y, r=4, fill=colour)
    indent(svg)
    ElementTree(svg).write(path, encoding="utf-8")
