"""Charts: what is drawn, what is read out, and what is copied and saved."""

import asyncio
import csv
import io

import openpyxl
import pytest
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QAccessible, QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QPushButton, QToolTip

from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.ui.charts.card import ChartCard
from bonsai_desktop.ui.charts.picture import chart_image, plot_image
from bonsai_desktop.ui.common import theme
from tests.support.waiting import until

LIGHT, DARK = (theme.Colours(**read_toml("theme.toml")[name]) for name in ("light", "dark"))
FORMULAS = ("=1+1", " +1", "\t-2", "@SUM(A1)", "a\t=1\n=2", "\u200b=1", "#N/A", "\x01\ud800")


def chart(*series, kind=ChartKind.BARS, labels=None):
    labels = labels or tuple(f"L{index}" for index in range(len(series[0])))
    headings = ("Month", *(f"S{index}" for index in range(len(series))))
    return Chart(kind, "Car", headings, labels, series)


def painted(image, colour, x):
    return [y for y in range(image.height()) if image.pixelColor(int(x), y) == QColor(colour)]


@pytest.fixture
def show(qt, cleanup):
    def shown(data, width=720):
        tasks = Tasks(lambda problem: card.problems.append(problem))
        card = ChartCard(data, tasks.start)
        card.problems = []
        card.resize(width, 10)
        card.show()
        cleanup.callback(card.deleteLater)
        cleanup.callback(card.hide)
        cleanup.push_async_callback(tasks.finish)
        return card

    return shown


def buttons(card):
    return {b.accessibleName(): b for b in card.findChildren(QPushButton) if b.isVisible()}


@pytest.mark.parametrize("colours", [LIGHT, DARK])
def test_bars_are_in_proportion_on_both_sides_of_zero(qt, colours):
    image, places = plot_image(chart((100, 50, None, -50)), colours, QSize(600, 300), 1, 13)
    full, half, none, below = (
        painted(image, colours.accent, p.center().x()) for p in places.values()
    )
    assert len(full) > 150 and len(half) == pytest.approx(len(full) / 2, abs=2) and not none
    assert len(below) == pytest.approx(len(half), abs=2) and below[0] > full[-1] == half[-1]
    assert image.pixelColor(0, 0) == QColor(colours.card)


def test_a_missing_value_breaks_a_line(qt):
    data = chart((1, 2, None, 4, 5), kind=ChartKind.LINES)
    image, places = plot_image(data, LIGHT, QSize(600, 300), 1, 13)
    drawn = [bool(painted(image, LIGHT.accent, places[index].right())) for index in range(4)]
    assert drawn == [True, False, False, True]


def test_slices_are_in_proportion(qt):
    image = chart_image(chart((1, 3), kind=ChartKind.SHARES), LIGHT, scale=1)
    areas = [
        sum(len(painted(image, colour, x)) for x in range(0, image.width(), 6))
        for colour in (LIGHT.accent, LIGHT.blue)
    ]
    assert areas[0] / areas[1] == pytest.approx(3, rel=0.15)


@pytest.mark.parametrize("kind", ChartKind)
@pytest.mark.parametrize(
    "series",
    [
        [(0, 0)],
        [(5,)],
        [(1.7e308, -1.7e308, 5e-324)],
        [(5e-324, 0)],
        [(1e15, 1e15 + 0.125)],
        [tuple(index % 97 for index in range(2_000))],
        [(index, None, -index) for index in range(30)],
    ],
)
def test_awkward_values_are_drawn_even_in_the_least_room(qt, kind, series):
    labels = tuple(f"{index} long " * 30 for index in range(len(series[0])))
    for text_size in (13, 26):
        data = chart(*series, kind=kind, labels=labels)
        image, places = plot_image(data, LIGHT, QSize(216, 15 * text_size), 1, text_size)
        assert places and all(QRectF(image.rect()).contains(p.center()) for p in places.values())


async def test_a_screen_reader_and_the_keyboard_get_every_value(show):
    card = show(chart((1200, None), (2.5, -3)))
    plot = QAccessible.queryAccessibleInterface(card.plot)
    assert plot.text(QAccessible.Text.Name) == "Bar chart: Car"
    said = plot.text(QAccessible.Text.Description).replace("1,200", "1200")
    assert said == "L0: S0 1200, S1 2.5. L1: S0 no value, S1 -3."
    for _ in range(3):
        QTest.keyClick(card.plot, Qt.Key.Key_Right)
    assert "L1: S0 no value" in QToolTip.text()
    QToolTip.hideText()


async def test_a_narrow_card_is_as_high_and_keeps_its_actions(show):
    wide, narrow = (show(chart((1, 2)), width) for width in (720, 250))
    await asyncio.sleep(0.05)
    assert narrow.size() == QSize(250, wide.height())
    assert [*buttons(wide)] == ["Copy", "Save as picture", "Save as spreadsheet"]
    assert [*buttons(narrow)] == ["Copy", "Save the chart"]


async def test_what_is_copied_and_saved_holds_no_formula(show, tmp_path):
    values = (-1.5, None, *range(len(FORMULAS) - 2))
    card = show(chart(values, labels=FORMULAS))
    buttons(card)["Copy"].click()
    rows = list(csv.reader(io.StringIO(QApplication.clipboard().text()), delimiter="\t"))
    assert rows[:3] == [["Month", "S0"], ["'=1+1", "-1.5"], ["'+1", ""]]
    assert [row[0] for row in rows[3:7]] == ["'-2", "'@SUM(A1)", "a =1 =2", "'\u200b=1"]

    for label, name in (("Save as spreadsheet", "car.xlsx"), ("Save as picture", "car.png")):
        buttons(card)[label].click()
        dialog = next(each for each in card.findChildren(QFileDialog) if each.isVisible())
        dialog.fileSelected.emit(str(tmp_path / name))
        dialog.reject()
        await until((tmp_path / name).exists)
    sheet = openpyxl.load_workbook(tmp_path / "car.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"} and sheet["A2"].value == "=1+1"
    assert tuple(cell.value for cell in sheet["B"][1:]) == values
    assert QImage(str(tmp_path / "car.png")).size() == QSize(1440, 600) and not card.problems
