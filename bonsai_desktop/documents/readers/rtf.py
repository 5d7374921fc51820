"""Rich Text Format, read as a Word file is. Outlook also wraps the HTML of a message in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from bonsai_desktop.documents.readers import rtf_tables
from bonsai_desktop.documents.readers.document import Document, one_line, picture_label
from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.office import with_addresses
from bonsai_desktop.documents.readers.prose import Extras, Span, inline, paragraph, stacked
from bonsai_desktop.documents.readers.rtf_syntax import Fonts, Group, Word, parsed, whole

_RAISED, _LOWERED = Look.RAISED, Look.LOWERED
_LOOKS = {"super": _RAISED, "up": _RAISED, "sub": _LOWERED, "dn": _LOWERED, "v": Look.HIDDEN}
_LOOKS |= {"strike": Look.STRUCK, "striked": Look.STRUCK}
# In half points. A smaller shift only lines text up.
_LEAST_SHIFT = 4
_UNSEEN = {
    *("fonttbl", "colortbl", "stylesheet", "info", "listtable", "revtbl", "xe", "tc", "tcn", "pn"),
    *("nonshppict", "nonesttables", "shprslt", "sp", "objdata", "ftnsep", "ftnsepc", "fldinst"),
    *("aftnsep", "aftnsepc", "template", "private", "pgdsctbl"),
}
# A star lets a reader skip a group that it does not know. These only wrap text or a picture.
_WRAPPERS = {"shppict", "shpinst", "shp", "shpgrp", "do", "ud", "result", "nesttableprops"}
_MARGIN = re.compile(r"(header|footer)[lrf]?")


@dataclass
class _State:
    """Each group starts with a copy of its parent's."""

    font: int | None = None
    look: Look = Look.PLAIN
    inserted: bool = False
    deleted: bool = False
    in_table: bool = False
    list_level: int = 0
    heading_level: int = 0

    def span(self, text: str) -> Span:
        return Span(text, self.look, "Deleted" if self.deleted else "Inserted" * self.inserted)

    def label(self, text: str) -> Span:
        return self.span(text)._replace(look=self.look & ~(_RAISED | _LOWERED))

    def apply(self, word: Word) -> None:
        match word:
            case ("plain", _):
                self.font, self.look, self.inserted, self.deleted = None, Look.PLAIN, False, False
            case ("pard", _):
                self.in_table, self.list_level, self.heading_level = False, 0, 0
            case ("f", font):
                self.font = font
            case ("revised", on):
                self.inserted = bool(on)
            case ("deleted", on):
                self.deleted = bool(on)
            case ("intbl" | "itap", on):
                self.in_table = bool(on)
            case ("ilvl", level):
                self.list_level = min(level, 8)
            case ("outlinelevel", level):
                self.heading_level = (level + 1) % 10
            case ("nosupersub", _):
                self.look &= ~(_RAISED | _LOWERED)
            case ("up" | "dn", shift) if 1 < shift < _LEAST_SHIFT:
                pass
            case (name, on) if name in _LOOKS:
                self.look = self.look | _LOOKS[name] if on else self.look & ~_LOOKS[name]


def opened(data: bytes) -> Document:
    root, extras = parsed(data), Extras()
    return extras.document(_Story(Fonts(root), extras).text(root, _State()))


def wrapped_html(data: bytes) -> str:
    """As in MS-OXRTFEX: tags have groups of their own, and \\htmlrtf shuts off the rest."""
    root = parsed(data)
    fonts = Fonts(root)

    def pieces(group: Group, font: int | None, shut: bool) -> Iterator[str]:
        for item in group:
            if isinstance(item, Group):
                if item.name == "htmltag":
                    yield from pieces(item, None, shut=False)
                elif item.name not in _UNSEEN and not item.optional:
                    yield from pieces(item, font, shut)
            elif isinstance(item, Word):
                font = item.value if item.name == "f" else font
                shut = bool(item.value) if item.name == "htmlrtf" else shut
                yield "\n" if item.name == "par" and not shut else ""
            elif not shut:
                yield fonts.decoded(item, font)

    return whole("".join(pieces(root, None, shut=False)))


class _Story:
    """Text that runs on: the body, or a note, a header or a text box."""

    def __init__(self, fonts: Fonts, extras: Extras) -> None:
        self._fonts, self._extras = fonts, extras
        self._blocks: list[str] = []
        self._cell: list[str] = []
        self._spans: list[Span] = []
        self._table = rtf_tables.Table()
        self._marker = self._author = ""

    def text(self, group: Group, state: _State) -> str:
        self._read(group, state)
        self._end_paragraph(state, in_table=False)
        return stacked(self._blocks)

    def _apart(self, group: Group | None, font: int | None = None) -> str:
        return _Story(self._fonts, self._extras).text(group, _State(font)) if group else ""

    def _read(self, group: Group, state: _State) -> None:
        for item in group:
            if isinstance(item, Group):
                self._enter(item, replace(state))
            elif not isinstance(item, Word):
                self._spans.append(state.span(self._fonts.decoded(item, state.font)))
            elif item.name in ("par", "sect", "page", "column", "nestrow"):
                self._end_paragraph(state, state.in_table)
            elif item.name == "cell":
                self._end_paragraph(state, in_table=True)
                self._table.cells.append(stacked(self._cell))
                self._cell = []
            elif item.name == "nestcell":
                self._spans.append(Span(" | "))
            elif item.name == "row":
                self._table.end_row()
            elif item.name not in rtf_tables.WORDS:
                state.apply(item)
            elif group.name != "nesttableprops":
                self._table.lay_out(item)

    def _end_paragraph(self, state: _State, in_table: bool) -> None:
        marker = f"{'  ' * state.list_level}{self._marker} " if self._marker else ""
        text = paragraph(whole(inline(self._spans)), marker, state.heading_level)
        self._spans, self._marker = [], ""
        if in_table:
            self._cell.append(text)
        else:
            self._blocks += self._table.take(), *self._cell, text
            self._cell = []

    def _enter(self, group: Group, state: _State) -> None:
        match name := group.name:
            case "listtext" | "pntext":
                # A bullet is often a letter of a symbol font, or Word's "o".
                marker = one_line(self._apart(group, state.font))
                self._marker = marker if re.search(r"\d|\w[.)]|\w\w|^$", marker) else "-"
            case "footnote":
                kind = "endnote" if group.value("ftnalt") else "footnote"
                self._spans.append(self._extras.note(kind, self._apart(group, state.font)))
            case "atnauthor":
                self._author = self._apart(group)
            case "annotation":
                self._spans.append(self._extras.note("comment", self._apart(group), self._author))
            case "shptxt" | "dptxbxtext":
                if text := self._apart(group):
                    self._spans.append(state.label(f"\n[Text box]\n{text}\n"))
            case "pict":
                self._spans.append(state.label(self._picture(group)))
            case "sp":
                self._spans += (state.label(self._picture(each)) for each in group.groups("pict"))
            case "NeXTGraphic":
                self._spans.append(Span(picture_label()))
            case "field":
                self._field(group, state)
            case "upr":
                # The same text twice: in a code page, then in Unicode.
                self._read(next(group.groups("ud"), group), state)
            case _ if margin := _MARGIN.fullmatch(name):
                self._extras.margins[margin[1].title()].append(self._apart(group))
            case _ if name in _WRAPPERS or not (name in _UNSEEN or group.optional):
                self._read(group, state)

    def _field(self, field: Group, state: _State) -> None:
        spans, start = self._spans, len(self._spans)
        self._read(field, state)
        shown = "".join(span.text for span in spans[start:])
        code = self._apart(next(field.groups("fldinst"), None))
        if link := re.search(r'HYPERLINK\s+"?([^"\s]+)', code):
            self._spans.append(state.label(with_addresses(shown, link[1]).removeprefix(shown)))
        elif (symbol := re.search(r'SYMBOL (\d+) \\f "([^"]+)', code)) and not shown:
            self._spans.append(state.span(Fonts.symbol(symbol[2], int(symbol[1]))))
        elif (form := next(field.groups("formfield"), None)) and not shown.strip():
            self._spans.append(state.span(self._choice(form)))

    def _choice(self, form: Group) -> str:
        settings = next((item for item in form if isinstance(item, Group)), form)
        # 25 stands for a field that was left as it came.
        chosen = settings.value("ffres", 25)
        chosen = settings.value("ffdefres") if chosen == 25 else chosen
        if settings.value("fftype") == 1:
            return "☒" if chosen else "☐"
        return "".join(map(self._apart, list(settings.groups("ffl"))[chosen : chosen + 1]))

    def _picture(self, picture: Group) -> str:
        properties = {
            self._apart(next(each.groups("sn"), None)): next(each.groups("sv"), None)
            for each in picture.groups("sp")
        }
        description = self._apart(properties.get("wzDescription"))
        return self._extras.pictures.label(partial(_picture_data, picture), description)


def _picture_data(picture: Group) -> bytes:
    digits = b"".join(item for item in picture if isinstance(item, bytearray))
    raw = (item for item in picture if isinstance(item, bytes))
    return next(raw, b"") or bytes.fromhex(digits.decode())
