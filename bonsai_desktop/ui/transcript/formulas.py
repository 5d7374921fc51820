"""Formulas as objects in a document's text, typeset by one background thread."""

import functools
import logging
import math
import queue
import threading
import weakref
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QPainter,
    QPyTextObject,
    QTextCharFormat,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtSvg import QSvgRenderer

from bonsai_desktop.markdown.as_text import written
from bonsai_desktop.markdown.pieces import Run, Style
from bonsai_desktop.ui.common import theme

if TYPE_CHECKING:
    from bonsai_desktop.ui.markdown.typesetting import Drawing

log = logging.getLogger(__name__)

OBJECT = "\ufffc"
OBJECT_TYPE = QTextFormat.ObjectTypes.UserObject.value
# The maths font's letters are smaller than an interface font's.
ENLARGED = 1.13
# To fit its line a formula shrinks this far. Past that it scrolls, or shows its source if inline.
LEAST_DISPLAYED, LEAST_INLINE = 0.8, 0.55
SOURCE_SIZE = 13

_TEX, _DISPLAYED, _INDENT, _ALONE = (QTextFormat.Property.UserProperty.value + n for n in range(4))
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextWrapAnywhere | Qt.TextFlag.TextDontClip

Key = tuple[str, bool]
Order = Future["Drawing | None"]


class _Typesetter:
    """Its thread lives only while there is work, and skips what nobody waits for any more."""

    def __init__(self) -> None:
        self._orders: queue.SimpleQueue[tuple[Key, weakref.ref[Order]]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._working = False

    def order(self, key: Key) -> Order:
        order = Order()
        with self._lock:
            self._orders.put((key, weakref.ref(order)))
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, name="formulas", daemon=True).start()
        return order

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._orders.empty():
                    self._working = False
                    return
                key, waiting = self._orders.get()
            if order := waiting():
                order.set_result(_typeset(key))


def _typeset(key: Key) -> "Drawing | None":
    try:
        from bonsai_desktop.ui.markdown.typesetting import typeset
    except (ImportError, OSError):
        log.exception("Formulas cannot be typeset")
        return None
    return typeset(*key)


_order = functools.lru_cache(maxsize=512)(_Typesetter().order)


class _Shape(NamedTuple):
    width: float
    ascent: float
    descent: float
    # None while it is awaited, and where the source is shown.
    drawing: "Drawing | None" = None


def formula_format(
    run: Run, text: QTextCharFormat, indent: int | None, alone: bool
) -> QTextCharFormat:
    """`indent` is None in a table, which makes room for whatever it holds."""
    result = QTextCharFormat(text)
    result.setObjectType(OBJECT_TYPE)
    result.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
    result.setProperty(_TEX, run.text)
    result.setProperty(_DISPLAYED, Style.DISPLAYED in run.style)
    result.setProperty(_INDENT, -1 if indent is None else indent)
    result.setProperty(_ALONE, alone)
    return result


class Formulas(QPyTextObject):
    """Those of one document. Each is one character whatever becomes of it, so positions hold."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._awaited: dict[Key, Order] = {}
        self._drawings: dict[Key, Drawing | None] = {}
        self._source_font = theme.font(SOURCE_SIZE, mono=True)

    @property
    def waiting(self) -> bool:
        return bool(self._awaited)

    def request(self, run: Run) -> bool:
        """Whether it is there already."""
        key = key_of(run)
        if key not in self._drawings and key not in self._awaited:
            order = _order(key)
            if order.done():
                self._drawings[key] = order.result()
            else:
                self._awaited[key] = order
        return key in self._drawings

    def collect(self) -> set[Key]:
        """Those that have arrived since the last call."""
        arrived = {key for key, order in self._awaited.items() if order.done()}
        self._drawings.update({key: self._awaited.pop(key).result() for key in arrived})
        return arrived

    def width(self, look: QTextCharFormat, room: float) -> int:
        return math.ceil(self._shape(look, room).width)

    def intrinsicSize(self, doc: QTextDocument, position: int, form: QTextFormat, /) -> QSizeF:
        look = form.toCharFormat()
        shape, middle = self._shape(look, doc.textWidth()), _middle(look)
        # Qt can only centre an object on the line, so it is made as high as it is deep.
        half = max(shape.ascent - middle, shape.descent + middle) + 1
        return QSizeF(min(shape.width, _room(look, doc.textWidth())), 2 * half)

    def drawObject(
        self,
        painter: QPainter,
        rect: QRectF | QRect,
        doc: QTextDocument,
        position: int,
        form: QTextFormat,
        /,
    ) -> None:
        look = form.toCharFormat()
        shape, colour = self._shape(look, doc.textWidth()), look.foreground().color()
        top = rect.center().y() + _middle(look) - shape.ascent
        box = QRectF(rect.left(), top, shape.width, shape.ascent + shape.descent)
        painter.save()
        if shape.drawing:
            _renderer(shape.drawing.svg, colour.name()).render(painter, box)
        elif _key(look) in self._drawings:
            painter.setFont(self._source_font)
            painter.setPen(colour)
            painter.drawText(box, _WRAPPED, _source(look))
        painter.restore()

    def _shape(self, look: QTextCharFormat, width: float) -> _Shape:
        key, room = _key(look), _room(look, width)
        em, alone = look.font().pixelSize() * ENLARGED, look.boolProperty(_ALONE)
        if key not in self._drawings:
            return _Shape(min(room, em * 0.3 * (len(key[0]) + 1)), em * (1.3 if alone else 0.7), 0)
        if drawing := self._drawings[key]:
            scale = min(1, room / (drawing.width * em))
            if alone or scale >= LEAST_INLINE:
                em *= max(scale, LEAST_DISPLAYED * alone)
                return _Shape(
                    drawing.width * em, drawing.ascent * em, drawing.descent * em, drawing
                )
        metrics = QFontMetricsF(self._source_font)
        area = QRectF(0, 0, min(room, theme.px(theme.COLUMN)) - 1, 0)
        size = metrics.boundingRect(area, _WRAPPED, _source(look)).size()
        beyond = (size.height() - metrics.height()) / 2
        return _Shape(size.width() + 1, metrics.ascent() + beyond, metrics.descent() + beyond)


def key_of(run: Run) -> Key:
    return run.text, Style.DISPLAYED in run.style


def _key(look: QTextCharFormat) -> Key:
    return look.stringProperty(_TEX), look.boolProperty(_DISPLAYED)


def _source(look: QTextCharFormat) -> str:
    tex, displayed = _key(look)
    return written(Run(tex, Style.MATHS | Style.DISPLAYED if displayed else Style.MATHS))


def _room(look: QTextCharFormat, width: float) -> float:
    indent = look.intProperty(_INDENT)
    return math.inf if indent < 0 or width <= 0 else max(20, width - indent - 1)


def _middle(look: QTextCharFormat) -> float:
    """How far above the baseline Qt puts the middle of an object."""
    return QFontMetricsF(look.font()).xHeight() / 4


@functools.lru_cache(maxsize=128)
def _renderer(svg: bytes, colour: str) -> QSvgRenderer:
    return QSvgRenderer(svg.replace(b"currentColor", colour.encode()))
