"""The text of an OpenDocument file: paragraphs, lists, tables, frames, notes and changes."""

import base64
import re
from collections.abc import Iterator
from functools import partial
from itertools import repeat

from bonsai_desktop.documents.readers.document import Cell, one_line, table
from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.office import (
    Element,
    attribute,
    find,
    find_all,
    name,
    with_addresses,
)
from bonsai_desktop.documents.readers.open_package import OpenPackage
from bonsai_desktop.documents.readers.open_styles import Numbering, Styles
from bonsai_desktop.documents.readers.prose import Extras, Span, inline, paragraph, stacked
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    RefusalCause,
    UnreadableFileError,
)

_CHARACTERS = {"tab": "\t", "line-break": "\n"}
# Templates of indexes, and what only describes something else.
_UNSEEN = re.compile(
    r"tracked-changes|change-info|.*-source|number|ruby-text|script|forms|binary-.*"
)
_CHANGES = {"insertion": "Inserted", "deletion": "Deleted"}
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_WIDEST_TABLE, _LONGEST_GAP = 1_024, 100


class Reader:
    def __init__(self, package: OpenPackage, styles: Styles, extras: Extras) -> None:
        self._package, self._styles, self._extras = package, styles, extras
        body = package.body
        self._changes = {attribute(each, "id"): each for each in body.iter("{*}changed-region")}
        self._open_changes: dict[str, str] = {}
        self._controls = {attribute(each, "id"): each for each in body.iterfind(".//{*}form//*")}
        self._headings = Numbering()
        # By a list's own name, and by its style's: the count that a later list may take up.
        self._lists: dict[tuple[str, str], Numbering] = {}
        # Counted before the rows are made, since a repeat costs the file nothing.
        self._table_characters = 0

    def text(self, container: Element | None, look: Look = Look.PLAIN) -> str:
        children = find_all(container, "*")
        return stacked(block for child in children for block in self.blocks(child, look))

    def blocks(self, element: Element, look: Look = Look.PLAIN) -> Iterator[str]:
        if ":drawing:" in str(element.tag):
            for family in ("graphic", "presentation"):
                look |= self._styles.strike(family, attribute(element, "style-name"))
        match tag := name(element):
            case "p" | "h":
                yield self._paragraph(element, look)
            case "list":
                yield from self._list(element, look)
            case "numbered-paragraph":
                count = self._lists.setdefault(("id", attribute(element, "list-id")), Numbering())
                style = self._styles.list_style(attribute(element, "style-name"))
                level = min(int(attribute(element, "level", "1")), 10)
                yield from self._item(element, look, style, count, level)
            case "table":
                yield "\n" + table(self._rows(element, look))
            case "frame":
                yield self._frame(element, look)
            case "change" | "change-start" | "change-end" | "annotation" | "control":
                yield inline(self._element(element, look))
            case _ if not _UNSEEN.fullmatch(tag):
                if tag == "section" and attribute(element, "display") == "none":
                    look |= Look.HIDDEN
                for child in element:
                    yield from self.blocks(child, look)

    def _paragraph(self, element: Element, look: Look, marker: str | None = None) -> str:
        style = attribute(element, "style-name")
        spans = list(self._inside(element, self._styles.look("paragraph", style, look)))
        if name(element) == "h":
            level = min(int(attribute(element, "outline-level") or 1), 10)
            if marker is None and attribute(element, "is-list-header") != "true":
                start = attribute(element, "start-value")
                number = self._headings.next(self._styles.outline, level, start)
                marker = f"{number} " if number.strip("-") else ""
        else:
            names = (attribute(each, "name") for each in self._styles.lineage("paragraph", style))
            level = int("Title" in names)
        return paragraph(inline(spans).strip("\n"), marker or "", level)

    def _list(
        self,
        element: Element,
        look: Look,
        style: Element | None = None,
        count: Numbering | None = None,
        level: int = 1,
    ) -> Iterator[str]:
        own = attribute(element, "style-name")
        if not own and style is None:
            first = attribute(next(element.iter("{*}p", "{*}h"), None), "style-name")
            own = self._styles.setting("paragraph", first, "list-style-name")
        style = self._styles.list_style(own) if own else style
        if count is None:
            key = "id", attribute(element, "continue-list")
            if not key[1] and attribute(element, "continue-numbering") == "true":
                key = "style", own
            count = self._lists.get(key) or Numbering()
            self._lists["style", own] = self._lists["id", element.get(_XML_ID, "?")] = count
        for item in element:
            yield from self._item(item, look, style, count, level)

    def _item(
        self, item: Element, look: Look, style: Element | None, count: Numbering, level: int
    ) -> Iterator[str]:
        counted, indent = name(item) == "list-header", "  " * (level - 1)
        for child in item:
            if name(child) == "list":
                counted = True
                yield from self._list(child, look, style, count, level + 1)
            elif name(child) in ("p", "h"):
                start = attribute(item, "start-value")
                number = "" if counted else count.next(style, level, start)
                counted = True
                yield self._paragraph(child, look, f"{indent}{number} " if number else indent)
            else:
                yield from self.blocks(child, look)

    def _rows(self, grid: Element, look: Look) -> Iterator[list[Cell]]:
        for line in grid.iter("{*}table-row"):
            if next(line.iterancestors("{*}table")) is not grid:
                continue
            row: list[Cell] = []
            for cell in line.iterchildren("{*}table-cell"):
                style = attribute(cell, "style-name") or attribute(line, "default-cell-style-name")
                text = self.text(cell, look | self._styles.strike("table-cell", style))
                spans = (_count(cell, f"number-{way}-spanned") for way in ("columns", "rows"))
                times = _count(cell, "number-columns-repeated")
                if text and len(row) + times > _WIDEST_TABLE:
                    raise UnreadableFileError(RefusalCause.MEMORY)
                row += [Cell(text, *spans)] * min(times, _WIDEST_TABLE - len(row))
            size = 2 + sum(len(cell.text) + 3 for cell in row)
            times = _count(line, "number-rows-repeated") if any(cell.text for cell in row) else 1
            self._table_characters += size * times
            if self._table_characters > MAX_CHARACTERS:
                raise UnreadableFileError(RefusalCause.TEXT_SIZE)
            yield from repeat(row, times)

    def _frame(self, frame: Element, look: Look) -> str:
        """Its first child is the content. The others show the same to simpler programs."""
        content = next((each for each in frame if name(each) not in ("title", "desc")), None)
        if content is None:
            return ""
        if name(content) == "text-box":
            return self.text(content, look)
        if name(content) == "table":
            return stacked(self.blocks(content, look))
        if name(content) == "object" and (text := self._object(content)):
            return text
        description = frame.findtext("{*}desc") or frame.findtext("{*}title") or ""
        load = partial(self._picture, find(frame, "image"))
        return stacked([self._extras.pictures.label(load, description), self.text(content, look)])

    def _picture(self, image: Element | None) -> bytes:
        within = "" if image is None else image.findtext("{*}binary-data")
        return base64.b64decode(within) if within else self._package.part(attribute(image, "href"))

    def _object(self, link: Element) -> str:
        root = next(link.iterchildren("{*}document", "{*}math"), None)
        if root is None and (root := self._package.embedded(attribute(link, "href"))) is None:
            return ""
        if name(root) == "math":
            return one_line(
                root.findtext(".//{*}annotation") or " ".join(map(str, root.itertext()))
            )
        if (chart := find(root, "body/chart")) is None:
            return self.text(find(root, "body"))
        title = one_line(" ".join(map(self.text, find_all(chart, ".//title"))))
        figures = stacked(b for grid in chart.iter("{*}table") for b in self.blocks(grid))
        return f"[Chart: {title}]\n{figures}" if title else f"[Chart]\n{figures}"

    def _inside(self, element: Element, look: Look) -> Iterator[Span]:
        if element.text:
            yield self._span(re.sub(r"[ \t\r\n]+", " ", element.text), look)
        for child in element:
            yield from self._element(child, look)
            if child.tail:
                yield self._span(re.sub(r"[ \t\r\n]+", " ", child.tail), look)

    def _span(self, text: str, look: Look) -> Span:
        return Span(text, look, next(reversed(self._open_changes.values()), ""))

    def _element(self, element: Element, look: Look) -> Iterator[Span]:
        level = look & ~(Look.RAISED | Look.LOWERED)
        match tag := name(element):
            case "span":
                style = attribute(element, "style-name")
                yield from self._inside(element, self._styles.look("text", style, look))
            case "s":
                yield self._span(" " * min(_count(element, "c"), _LONGEST_GAP), look)
            case "tab" | "line-break":
                yield self._span(_CHARACTERS[tag], look)
            case "a":
                yield from (spans := list(self._inside(element, look)))
                shown = "".join(span.text for span in spans)
                linked = with_addresses(shown, attribute(element, "href"))
                yield self._span(linked.removeprefix(shown), level)
            case "note":
                kind = "endnote" if attribute(element, "note-class") == "endnote" else "footnote"
                yield self._extras.note(kind, self.text(element.find("{*}note-body")))
            case "annotation":
                author = element.findtext("{*}creator", "")
                yield self._extras.note("comment", self.text(element), author)
            case "change" | "change-start" | "change-end":
                yield from self._change(tag, attribute(element, "change-id"))
            case "hidden-text" if attribute(element, "is-hidden") == "true":
                yield self._span(attribute(element, "string-value"), look | Look.HIDDEN)
            case "control":
                yield self._span(
                    _filled_in(self._controls.get(attribute(element, "control"))), look
                )
            case "fieldmark" if "CHECKBOX" in attribute(element, "type"):
                ticked = any(attribute(each, "value") == "true" for each in element)
                yield self._span("☒" if ticked else "☐", look)
            case _ if ":drawing:" in str(element.tag):
                if text := stacked(self.blocks(element, level & Look.HIDDEN)):
                    boxed = tag != "frame" or element.find("{*}text-box") is not None
                    text = f"[Text box]\n{text}" if boxed else text
                    yield self._span(f"\n{text}\n" if "\n" in text else text, Look.PLAIN)
            case _ if not _UNSEEN.fullmatch(tag):
                yield from self._inside(element, look)

    def _change(self, tag: str, key: str) -> Iterator[Span]:
        """Deleted text is kept apart from the body, or else stands between two marks."""
        change = next(iter(find_all(self._changes.get(key), "*")), None)
        if tag == "change-end":
            self._open_changes.pop(key, None)
        elif change is None or name(change) not in _CHANGES:
            return
        elif tag == "change-start":
            self._open_changes[key] = _CHANGES[name(change)]
        else:
            del self._changes[key]
            around, self._open_changes = self._open_changes, {}
            text, self._open_changes = self.text(change), around
            yield Span(text, change=_CHANGES[name(change)])


def _filled_in(control: Element | None) -> str:
    if control is not None and name(control) in ("checkbox", "radio"):
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        return f"{'☒' if state in ('checked', 'true') else '☐'} {attribute(control, 'label')}"
    options = find_all(control, "option")
    chosen = (each for each in options if attribute(each, "current-selected") == "true")
    return attribute(control, "current-value") or ", ".join(attribute(o, "label") for o in chosen)


def _count(element: Element, key: str) -> int:
    return max(1, int(attribute(element, key, "1")))
