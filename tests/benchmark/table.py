"""The table's rows, printed as Markdown so that docs/performance.md can hold them as they are."""

from dataclasses import dataclass

WIDTHS = {"Work": 44, "Measured": 26, "Beside": 28, "Ratio": 7, "Target": 16, "Met": 7}


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{number(self.value)} {self.unit}"


@dataclass(frozen=True)
class Row:
    """With something `beside` the measured figure, the bounds are on the ratio of the two."""

    work: str
    measured: Figure
    beside: Figure | None = None
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Skipped:
    work: str
    reason: str


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def print_cells(*cells: object) -> None:
    padded = (f"{cell!s:<{width}}" for cell, width in zip(cells, WIDTHS.values(), strict=True))
    print("|", " | ".join(padded), "|", flush=True)


def print_heading() -> None:
    print_cells(*WIDTHS)
    print_cells(*("-" * width for width in WIDTHS.values()))


def verdict(row: Row, value: float) -> tuple[str, str]:
    if row.at_least is not None:
        return f"≥ {number(row.at_least)}", "yes" if value >= row.at_least else "no"
    if row.at_most is not None:
        return f"≤ {number(row.at_most)}", "yes" if value <= row.at_most else "no"
    return "", ""


def print_row(row: Row | Skipped) -> None:
    if isinstance(row, Skipped):
        print_cells(row.work, row.reason, "", "", "", "skipped")
    elif row.beside:
        ratio = row.measured.value / row.beside.value
        print_cells(row.work, row.measured, row.beside, number(ratio), *verdict(row, ratio))
    else:
        print_cells(row.work, row.measured, "", "", *verdict(row, row.measured.value))
