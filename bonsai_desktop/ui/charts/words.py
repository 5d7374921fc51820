"""A chart in words, for screen readers and tool tips."""

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.ui.charts.canvas import one_line
from bonsai_desktop.ui.charts.numbers import percent, written
from bonsai_desktop.ui.charts.shares import shares_of

MOST_READ_OUT = 24


def title_of(chart: Chart) -> str:
    return one_line(chart.title) or one_line(", ".join(chart.headings[1:])) or _("Chart")


def name_of(chart: Chart) -> str:
    if shares_of(chart):
        name = _("Chart of shares: {title}")
    elif chart.kind is ChartKind.LINES:
        name = _("Line chart: {title}")
    else:
        name = _("Bar chart: {title}")
    return name.format(title=title_of(chart))


def entry(chart: Chart, index: int) -> str:
    """One label with its values."""
    values = [each[index] for each in chart.series]
    texts = [_("no value") if value is None else written(value, exact=True) for value in values]
    if len(texts) > 1:
        texts = [f"{name} {text}" for name, text in zip(chart.headings[1:], texts, strict=True)]
    elif shares := shares_of(chart):
        texts.append(percent(shares[index]))
    return f"{one_line(chart.labels[index])}: {', '.join(texts)}"


def description(chart: Chart) -> str:
    count = len(chart.labels)
    lines = [entry(chart, index) for index in range(min(count, MOST_READ_OUT))]
    if count > MOST_READ_OUT:
        more = _("The left and right arrow keys go through all {count}")
        lines.append(more.format(count=written(count)))
    return ". ".join(lines) + "."
