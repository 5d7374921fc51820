"""What all readers of formatted documents share: marks, merged cells and figures."""

import io

import pytest
from PIL import Image

from bonsai_desktop.documents.readers.document import Cell, table
from bonsai_desktop.documents.readers.layout import Pictures, formatted, paged
from bonsai_desktop.documents.readers.marks import Look, marked
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from tests.support.documents import saved

PLAIN, UP, DOWN, OUT, HIDE = Look.PLAIN, Look.RAISED, Look.LOWERED, Look.STRUCK, Look.HIDDEN


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([("10", PLAIN), ("-", UP), ("1", UP), ("2", UP), (" m", PLAIN)], "10^-12 m"),
        ([("$500", PLAIN), ("1", UP), ("20 more", PLAIN)], "$500^(1)20 more"),
        ([("$500", PLAIN), ("1,2", UP)], "$500^(1,2)"),
        ([("1", PLAIN), ("st", UP), (" x", PLAIN), ("n+1", UP)], "1st x^(n+1)"),
        ([("H", PLAIN), ("2", DOWN), ("O", PLAIN)], "H_2O"),
        ([("9", OUT), ("0 ", OUT), ("70", PLAIN)], "~~90~~ 70"),
        ([("10", OUT), ("6", OUT | UP), ("\nnext", OUT)], "~~10^6~~\n~~next~~"),
        ([("a", PLAIN), (" b ", HIDE), ("c", HIDE | OUT)], "a [Hidden: b ~~c~~]"),
        ([("a", PLAIN), (" ", HIDE | OUT | UP), ("b", PLAIN)], "a b"),
    ],
)
def test_marks(runs, text):
    assert marked(runs) == text


def test_merged_cells_keep_their_value_and_a_title_stands_once():
    rows = [
        [Cell("Staff", columns=4)],
        ["Team", Cell("Name", columns=2), Cell("Pay", rows=2)],
        [Cell("North", rows=2), "Ann"],
        [Cell("Tom", columns=2)],
    ]
    assert table(rows) == (
        "| Staff |  |  |  |\n| Team | Name | Name | Pay |\n| North | Ann |  | Pay |\n"
        "| North | Tom | Tom |\n"
    )


def picture(colour, size=(90, 60)):
    return lambda: saved(Image.new("RGB", size, colour), format="PNG")


def test_a_figure_is_on_the_page_of_its_label():
    pictures = Pictures()
    labels = [
        pictures.label(picture("red"), "Logo"),
        pictures.label(picture("green", (16, 16))),
        pictures.label(lambda: b"\1\0\0\0 EMF"),
        pictures.label(picture("blue"), "Map"),
    ]
    document = formatted(("A line of words.\n" * 300).join(labels), pictures)
    pages, (logo, chart) = document.pages(), document.figures()
    assert pages[0].text.startswith("[Picture: Logo]A line")
    assert pages[-1].text.endswith("words.\n[Picture: Map]")
    assert (logo.page, chart.page) == (1, len(pages))
    drawn = Image.open(io.BytesIO(chart.draw(600)))
    assert (drawn.size, drawn.getpixel((0, 0))) == ((30, 20), (0, 0, 255))


def test_pictures_alone_open_only_if_one_can_be_drawn():
    pictures = Pictures()
    broken, sound = pictures.label(bytes), pictures.label(picture("red"))
    assert [figure.page for figure in paged([broken, sound], pictures).figures()] == [2]
    with pytest.raises(UnreadableFileError) as refused:
        paged([broken], pictures)
    assert refused.value.cause == RefusalCause.ONLY_PICTURES


@pytest.mark.parametrize(
    "figure",
    ["250", "2000", "$1,200.50", "12 kg", "5 hours", "EUR 90", "$500[^1]", "~~90~~", "=A1*2"],
)
def test_a_merged_figure_stands_once(figure):
    rows = [["Name", "In", "Out"], ["Ann", Cell(figure, rows=2), "1"], ["Tom", "2"]]
    assert table([*rows, ["Sum", Cell(figure, columns=2)]]) == (
        f"| Name | In | Out |\n| Ann | {figure} | 1 |\n| Tom | [Merged with above] | 2 |\n"
        f"| Sum | {figure} | [Merged with left] |\n"
    )


def test_merged_years_and_dates_are_labels():
    rows = [
        [Cell("Costs", columns=4)],
        ["Year", "Day", Cell("2025 Budget", columns=2)],
        [Cell("2024", rows=2), Cell("1.2.2024", rows=2), "1", "2"],
        ["3", "4"],
    ]
    assert table(rows).splitlines()[1:] == [
        "| Year | Day | 2025 Budget | 2025 Budget |",
        "| 2024 | 1.2.2024 | 1 | 2 |",
        "| 2024 | 1.2.2024 | 3 | 4 |",
    ]
