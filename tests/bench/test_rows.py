"""A miss is reported as a miss."""

from dataclasses import replace
from pathlib import Path

import pytest

from bench import report, writes
from bench.rows import Pair, describe, misses

ROW = replace(writes.ROWS[0], target=3)


@pytest.mark.parametrize(
    ("pairs", "missed"),
    [
        ([Pair(6, 2)], False),
        ([Pair(6.1, 2)], True),
        ([Pair(2, 2), Pair(8, 2), Pair(8, 2)], True),
        ([Pair(2, 2), Pair(2, 2), Pair(80, 2)], False),
        ([Pair(5, -1)], True),
        ([Pair(5, 0)], True),
        ([Pair(-1, 5)], True),
    ],
)
def test_the_median_ratio_decides(pairs: list[Pair], missed: bool) -> None:
    assert misses(ROW, pairs) == missed
    assert describe(ROW, pairs).endswith("3 MISSED" if missed else "3 met")


def test_a_rate_passes_at_or_above_its_target() -> None:
    rate = replace(ROW, target=0.9, is_least=True)
    assert [misses(rate, [Pair(each, 10)]) for each in (8, 9, 20, 0)] == [True, False, False, True]


def test_a_recorded_row_replaces_its_own_line_alone(tmp_path: Path) -> None:
    page, other = tmp_path / "page.md", replace(ROW, name="other")
    page.write_text(f"above\n{report.BEGIN}{report.END}below\n")
    for row, pair in (other, Pair(8, 2)), (ROW, Pair(1, 1)), (ROW, Pair(3, 2)):
        report.record(row, [pair], [ROW, other], page)
    assert page.read_text().endswith(
        f"| {ROW.name} | 3.00 ms | 2.00 ms | direct | 1.50 | ≤ 3 met |\n"
        f"| other | 8.00 ms | 2.00 ms | direct | 4.00 | ≤ 3 MISSED |\n{report.END}below\n"
    )
    assert page.with_suffix(".svg").read_text().count("<circle") == 2


def test_rows_from_other_hardware_are_not_given_this_ones_name(tmp_path: Path) -> None:
    page, other = tmp_path / "page.md", replace(ROW, name="other")
    page.write_text(f"{report.BEGIN}{report.END}")
    report.record(other, [Pair(8, 2)], [ROW, other], page)
    page.write_text(page.read_text().replace("Measured on ", "Measured on an abacus and "))
    report.record(ROW, [Pair(3, 2)], [ROW, other], page)
    assert f"| {ROW.name} |" in page.read_text()
    assert "| other |" not in page.read_text()
