"""A chart's data for a spreadsheet."""

from collections.abc import Sequence

from bonsai_desktop.chat.transfer.spreadsheet import Cell, Figure, as_tabbed, as_xlsx
from bonsai_desktop.tools.chart import Chart


def as_text(chart: Chart, decimal_point: str = ".") -> str:
    """With tabs between the cells, as spreadsheets paste it."""
    return as_tabbed(_rows(chart, decimal_point))


def as_workbook(chart: Chart) -> bytes:
    """Blocking."""
    return as_xlsx(_rows(chart, "."))


def _rows(chart: Chart, decimal_point: str) -> list[Sequence[Cell]]:
    def figure(value: float | None) -> Figure | None:
        if value is None:
            return None
        return Figure(value, f"{value:.15g}".replace(".", decimal_point))

    rows = zip(chart.labels, *chart.series, strict=True)
    return [chart.headings, *([label, *map(figure, values)] for label, *values in rows)]
