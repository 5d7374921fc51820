import statistics

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QApplication, QFileDialog, QPushButton, QScrollBar

from bonsai_desktop.markdown.highlight import file_name_for
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.body import Body
from bonsai_desktop.ui.transcript.copying import selected_text
from tests.support.replies import document
from tests.support.waiting import until

WIDE = "Before\n\n" + "| 1234567.89 " * 12 + "| last |\n" + "|-" * 13 + "|\n\nAfter"


@pytest.fixture
def show(qt):
    bodies = []

    def body_of(text):
        bodies.append(body := Body(document(text)))
        body.fit(600)
        body.place_code_tools(0, body.height())
        body.show()
        return body

    yield body_of
    for body in bodies:
        body.close()


def test_found_words_are_marked_beneath_the_selection(show):
    body = show("😀 Café $x$ and\n\n| 😀 cafe |\n|-|\n\n```\nCAFE\n```")
    spans = body.text.find("cafe")
    assert [selected_text(body.text, *span) for span in spans] == ["Café", "cafe", "CAFE"]
    body.mark(spans)
    body.select(spans[1])
    picture, colours = body.grab().toImage(), theme.colours()

    def ground(start):
        """The commonest colour at a word's start, since any one pixel may be a letter's."""
        corner = body.text.rect_at(start).topLeft().toPoint()
        near = (corner + QPoint(x, y) for x in range(2, 14) for y in range(2, 8))
        return statistics.mode(picture.pixelColor(point).name().upper() for point in near)

    assert [ground(start) for start, _end in spans] == [
        colours.warning_ground,
        colours.selection,
        colours.warning_ground,
    ]


@pytest.mark.parametrize("number", ["100", "1984", "123456789"])
def test_a_long_list_number_widens_the_indent_of_its_item(qt, number):
    pad = " " * (len(number) + 2)
    text = document(f"10. a\n{number}. b\n\n{pad}c\n{pad}- d")
    short, long, further, nested = (text.rect_at(placed.position).left() for placed in text.placed)
    width = QFontMetrics(theme.font(formats.TEXT_SIZE)).horizontalAdvance
    assert long - width(f"{number}. ") == pytest.approx(short - width("10."), abs=2)
    assert (further, nested) == (long, long + short)


def test_a_wide_table_scrolls_while_the_rest_holds_still(show):
    body = show(WIDE)
    [bar], strip = body.findChildren(QScrollBar), body.text.strip(1).toRect()
    parts = [(0, 0, 600, strip.top()), strip.getRect(), (0, bar.geometry().bottom() + 1, 600, 20)]
    before = body.grab().toImage()
    [last] = body.text.find("last")
    body.select(last)
    body.select(None)
    assert bar.value() == bar.maximum() > 400
    after = body.grab().toImage()
    assert [before.copy(*part) == after.copy(*part) for part in parts] == [True, False, True]
    assert body.position_at(QPoint(580, strip.center().y())) == last[1]
    assert bar.geometry().bottom() < body.text.rect_of(2).top()


async def test_code_is_saved_and_a_failure_is_told(show, tmp_path):
    body, problems = show("```python\nprint('é')\n```"), []
    body.failed.connect(problems.append)
    [save] = (b for b in body.findChildren(QPushButton) if b.accessibleName() == "Save code")

    async def save_to(path):
        save.click()
        dialog = await until(QApplication.activeModalWidget)
        assert isinstance(dialog, QFileDialog)
        assert dialog.selectedFiles()[0].endswith("code.py")
        dialog.fileSelected.emit(str(path))
        dialog.reject()

    await save_to(file := tmp_path / "a.py")
    await until(file.exists)
    assert file.read_text(encoding="utf-8") == "print('é')\n"
    await save_to(file / "b.py")
    await until(lambda: problems)
    assert "cannot write" in problems[0].what


def test_the_ending_comes_from_the_language():
    languages = ("js", "bash", "csv", "dockerfile", "../x", "")
    names = ["a.js", "a.sh", "a.csv", "Dockerfile", "a.txt", "a.txt"]
    assert [file_name_for(language, "a") for language in languages] == names
