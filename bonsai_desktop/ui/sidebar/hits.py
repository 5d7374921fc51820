"""Paints what a search found: a title, its date, and an excerpt with the words marked."""

import datetime
from collections.abc import Sequence

from PySide6.QtCore import QDate, QLocale, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QTextCharFormat, QTextLayout

from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.chat.store.words import places
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.mirroring import is_mirrored, visual

DAYS_WITHOUT_YEAR = 300


def date_of(hit: Hit) -> str:
    if not hit.updated:
        return ""
    day, today = datetime.date.fromtimestamp(hit.updated), datetime.date.today()
    if named := {0: _("Today"), 1: _("Yesterday")}.get((today - day).days):
        return named
    shape = _("d MMM") if (today - day).days < DAYS_WITHOUT_YEAR else _("MMM yyyy")
    return QLocale().toString(QDate(day.year, day.month, day.day), shape)


def paint_hit(painter: QPainter, area: QRectF, hit: Hit, terms: Sequence[str]) -> None:
    colours, half = theme.colours(), area.height() / 2 - 3
    first = area.adjusted(0, 4, 0, -half) if hit.excerpt else area
    date = date_of(hit)
    width = QFontMetrics(theme.font(12)).horizontalAdvance(date) + 2
    _write(
        painter,
        visual(first.adjusted(0, 0, -width - 6, 0), area),
        hit.title,
        14,
        colours.text,
        terms,
    )
    _write(
        painter,
        visual(first.adjusted(first.width() - width, 0, 0, 0), area),
        date,
        12,
        colours.quiet,
        (),
    )
    _write(painter, area.adjusted(0, half, 0, -4), hit.excerpt, 12, colours.quiet, terms)


def _write(
    painter: QPainter, area: QRectF, text: str, size: int, colour: str, terms: Sequence[str]
) -> None:
    font, marking = theme.font(size), QTextCharFormat()
    shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
    marking.setBackground(QColor(theme.colours().selection))
    marking.setForeground(QColor(theme.colours().text))
    marks = []
    for start, end in (span for term in terms for span in places(shown, term)):
        marks.append(mark := QTextLayout.FormatRange())
        mark.start, mark.length = _units(shown[:start]), _units(shown[start:end])
        mark.format = marking
    layout = QTextLayout(shown, font)
    layout.beginLayout()
    line = layout.createLine()
    layout.endLayout()
    painter.setPen(QColor(colour))
    left = area.right() - line.naturalTextWidth() if is_mirrored() else area.left()
    layout.draw(
        painter,
        QPointF(left - line.naturalTextRect().left(), area.center().y() - line.height() / 2),
        marks,
    )


def _units(text: str) -> int:
    """Qt counts in UTF-16."""
    return len(text.encode("utf-16-le", "replace")) // 2
