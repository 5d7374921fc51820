"""Makes a chart of a result's rows."""

import math
from collections.abc import Sequence
from typing import Any

from bonsai_desktop.documents.tables.table import Field
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.tools.tool import Arguments, Tool

MOST_LABELS = 400
MOST_SERIES = 8
PARAMETERS: dict[str, Any] = {
    "chart": {
        "type": "string",
        "enum": [kind.value for kind in ChartKind],
        "description": "Also draw the result: labels, then numbers",
    },
    "title": {"type": "string", "description": "Of the chart"},
}
_KINDS = {
    **{kind.value: kind for kind in ChartKind},
    **{"bar": ChartKind.BARS, "line": ChartKind.LINES, "pie": ChartKind.SHARES},
}
_LONGEST_TEXT = 200

Rows = Sequence[Sequence[Field]]


class NoChartError(Exception):
    """Says why, for the model."""


def offer_charts(tool: Tool) -> None:
    properties = {**tool.parameters["properties"], **PARAMETERS}
    tool.parameters = {**tool.parameters, "properties": properties}


def chart_of(arguments: Arguments, headings: Sequence[str], rows: Rows) -> Chart | None:
    """None if none was asked for."""
    asked = str(arguments.get("chart") or "none").strip().lower()
    if asked == "none":
        return None
    if not (kind := _KINDS.get(asked)):
        raise NoChartError("chart must be bars, lines or shares.")
    if len(rows) > MOST_LABELS:
        raise NoChartError(f"it can show {MOST_LABELS} rows at most. Group them.")
    if len(rows) == 1 and len(headings) > 1 and all(map(_is_number, rows[0])):
        headings, rows = ["", ""], [*zip(headings, rows[0], strict=True)]
    elif len(headings) == 3 and rows and all(isinstance(row[1], str) for row in rows):
        headings, rows = _pivoted(headings, rows)
    columns = [*zip(*rows, strict=True)]
    drawn = [at for at in range(1, len(columns)) if _are_numbers(columns[at])]
    if not drawn:
        raise NoChartError("the result must be rows of a label and numbers, or a dict of numbers.")
    if len(drawn) > (most := 1 if kind == ChartKind.SHARES else MOST_SERIES):
        raise NoChartError(f"it has {len(drawn)} series of numbers, and can show {most}.")
    series = tuple(tuple(map(_number, columns[at])) for at in drawn)
    shares = [value for value in series[0] if value]
    if kind == ChartKind.SHARES and (not shares or min(shares) < 0):
        raise NoChartError("shares must be positive. Use bars.")
    if len(rows) == 1 == len(series):
        raise NoChartError("it is a single number.")
    names = tuple(_text(headings[at]) for at in (0, *drawn))
    return Chart(kind, _text(arguments.get("title")), names, tuple(map(_text, columns[0])), series)


def _pivoted(headings: Sequence[str], rows: Rows) -> tuple[Sequence[str], Rows]:
    """Month, category and sum make a series for each category."""
    values = {(label, name): value for label, name, value in rows}
    labels, names = (dict.fromkeys(row[at] for row in rows) for at in (0, 1))
    if len(values) < len(rows) or len(labels) == len(rows):
        return headings, rows
    wide = [[label, *(values.get((label, name)) for name in names)] for label in labels]
    return [headings[0], *map(str, names)], wide


def _are_numbers(values: Sequence[Field]) -> bool:
    return any(map(_is_number, values)) and not any(isinstance(value, str) for value in values)


def _is_number(value: Field) -> bool:
    return _number(value) is not None


def _number(value: Field) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _text(value: Field) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
    return " ".join(text.split())[:_LONGEST_TEXT].encode(errors="replace").decode()
