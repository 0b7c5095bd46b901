"""The pieces that the suites' reports are made of."""

import statistics
from collections.abc import Callable, Sequence
from typing import TypeVar

Row = TypeVar("Row")
# A heading, and how to fill a row's cell.
Column = tuple[str, Callable[[Row], str]]


def table(
    title: str, rows: Sequence[Row], labels: Sequence[Column[Row]], figures: Sequence[Column[Row]]
) -> str:
    columns = [*labels, *figures]
    lines = [
        [heading for heading, _ in columns],
        ["---"] * len(labels) + ["---:"] * len(figures),
        *([cell(row) for _, cell in columns] for row in rows),
    ]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def mean_and_lowest(ratios: Sequence[float]) -> str:
    return f"Geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x."


def conditions(machine: str | None, threads: int, *, tuned_malloc: bool) -> str:
    malloc = "tuned" if tuned_malloc else "stock"
    return f"{machine or 'This machine'}; threads: {threads}; peers with {malloc} malloc."
