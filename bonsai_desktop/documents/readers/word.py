"""A Word document in reading order, with its headers, notes, comments and tracked changes."""

from collections.abc import Iterator

from bonsai_desktop.documents.readers.document import (
    Allowance,
    Cell,
    Document,
    headed,
    table,
)
from bonsai_desktop.documents.readers.headings import MERGED_ABOVE, covered
from bonsai_desktop.documents.readers.layout import formatted
from bonsai_desktop.documents.readers.marks import Look, Run, marked
from bonsai_desktop.documents.readers.office import (
    Element,
    Package,
    attribute,
    drawn_text,
    find,
    find_all,
    formula_text,
    name,
    with_addresses,
)
from bonsai_desktop.documents.readers.symbol_fonts import symbol_sign
from bonsai_desktop.documents.readers.word_styles import Styles

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote": "", "endnote": "end ", "comment": "comment "}
_CHANGES = {"ins": "Inserted", "del": "Deleted"}
_UNSEEN = {"pPr", "rPr", "sdtPr", "instrText", "delInstrText", "moveFrom", "rt"}
_WRAPPERS = {"smartTag", "sdt", "sdtContent", "fldSimple", "customXml", "moveTo"}
_WIDEST_TABLE = 64


def opened(package: Package) -> Document:
    styles = Styles(package)

    def margins(kind: str) -> str:
        parts = package.linked(package.main, kind)
        texts = (_Part(package, part, styles).text(package.xml(part)) for part in parts)
        text = "\n".join(dict.fromkeys(filter(None, texts)))
        return headed(kind.title(), text) if text else ""

    body = _Part(package, package.main, styles).text(package.root)
    header, footer, notes = margins("header"), margins("footer"), "".join(_notes(package, styles))
    text = f"{header}{body}\n\n{footer}{notes}".strip("\n") + "\n"
    return formatted(text, package.pictures)


def _notes(package: Package, styles: Styles) -> Iterator[str]:
    for kind, prefix in _NOTES.items():
        for part in package.linked(package.main, f"{kind}s"):
            reader = _Part(package, part, styles)
            for note in package.xml(part):
                if attribute(note, "type", "normal") == "normal" and (text := reader.text(note)):
                    author = f"({who}) " if (who := attribute(note, "author")) else ""
                    yield f"[^{prefix}{attribute(note, 'id')}]: {author}{text.strip()}\n"


class _Part:
    def __init__(self, package: Package, part: str, styles: Styles) -> None:
        self._package = package
        self._part = part
        self._styles = styles

    def text(self, container: Element) -> str:
        allowance = Allowance()
        blocks = (allowance.spend(block) for block in self._blocks(container) if block.strip())
        return "\n".join(blocks).replace("\n\n\n", "\n\n").strip("\n")

    def _blocks(self, container: Element) -> Iterator[str]:
        for child in container:
            if name(child) == "p":
                yield self._paragraph(child)
            elif name(child) == "tbl":
                yield "\n" + table(self._rows(child))
            elif name(child) == "altChunk":
                yield self._enclosed(child)
            else:
                yield from self._blocks(child)

    def _enclosed(self, chunk: Element) -> str:
        """Report generators put a whole web page or document inside, for Word to convert."""
        from bonsai_desktop.documents.readers import kinds

        return kinds.enclosed_text(self._package.data(self._package.target(self._part, chunk)))

    def _paragraph(self, paragraph: Element) -> str:
        text = self._inside(paragraph).rstrip()
        properties = find(paragraph, "pPr")
        gone = any(find(properties, f"rPr/{change}") is not None for change in ("del", "moveFrom"))
        marker = "" if gone else self._styles.marker(properties)
        if not text:
            return ""
        if level := self._styles.heading_level(properties):
            return f"\n{'#' * level} {marker.lstrip()}{text}"
        return marker + text

    def _rows(self, grid: Element) -> Iterator[list[Cell]]:
        above: dict[int, str] = {}
        for line in _within(grid, "tr"):
            column = min(int(attribute(find(line, "trPr/gridBefore"), default="0")), _WIDEST_TABLE)
            row, texts = [Cell("")] * column, {}
            for cell in _within(line, "tc"):
                text = self.text(cell)
                if _continues(cell, "vMerge"):
                    text = text or covered(above.get(column, ""), MERGED_ABOVE, not column)
                span = max(1, int(attribute(find(cell, "tcPr/gridSpan"), default="1")))
                if _continues(cell, "hMerge") and row and not text:
                    row[-1] = Cell(row[-1].text, row[-1].columns + span)
                else:
                    row.append(Cell(text, span))
                texts[column] = text
                column += span
            above = texts
            yield row

    def _inside(self, element: Element) -> str:
        return marked(self._runs(element)) if len(element) else ""

    def _runs(self, element: Element) -> Iterator[Run]:
        for child in element:
            tag = name(child)
            if tag in _WRAPPERS:
                yield from self._runs(child)
            elif tag == "r":
                look = self._styles.look(child)
                for piece in child:
                    # A note's mark has a form of its own.
                    is_note = name(piece).endswith("Reference")
                    yield self._inline(piece), look & Look.STRUCK if is_note else look
            else:
                yield self._inline(child), Look.PLAIN

    def _inline(self, element: Element) -> str:
        tag = name(element)
        if tag in ("t", "delText"):
            return element.text or ""
        if tag in _UNSEEN:
            return ""
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag.endswith("Reference") and (kind := tag.removesuffix("Reference")) in _NOTES:
            return f"[^{_NOTES[kind]}{attribute(element, 'id')}]"
        match tag:
            case "txbxContent":
                return f"\n[Text box]\n{self.text(element)}\n"
            case "chart" | "relIds":
                return "\n" + "".join(drawn_text(self._package, self._part, element)) + "\n"
            case "pic":
                frame = next(element.iterancestors("{*}inline", "{*}anchor"), None)
                source, about = find(element, ".//blip"), attribute(find(frame, "docPr"), "descr")
                return self._package.picture(self._part, source, "embed", about)
            case "imagedata":
                return self._package.picture(self._part, element, "id", attribute(element, "title"))
            case "checkBox":
                state = find(element, "checked")
                state = find(element, "default") if state is None else state
                ticked = state is not None and attribute(state) not in ("0", "false")
                return "☒" if ticked else "☐"
            case "ddList":
                chosen = int(attribute(find(element, "result"), default="0"))
                return "".join(map(attribute, find_all(element, "listEntry")[chosen : chosen + 1]))
            case "sym":
                return symbol_sign(attribute(element, "font"), int(attribute(element, "char"), 16))
        return self._dressed(element, tag, self._inside(element))

    def _dressed(self, element: Element, tag: str, text: str) -> str:
        if not text.strip():
            return "" if tag == "del" else text
        if tag in _CHANGES:
            return f"[{_CHANGES[tag]}: {text}]"
        if tag == "hyperlink":
            return with_addresses(text, self._package.target(self._part, element))
        return formula_text(element, text, self._inside)


def _continues(cell: Element, direction: str) -> bool:
    merge = find(cell, f"tcPr/{direction}")
    return merge is not None and attribute(merge) != "restart"


def _within(element: Element, tag: str) -> Iterator[Element]:
    """Rows and cells may be wrapped in content controls."""
    for child in element:
        if name(child) == tag:
            yield child
        else:
            yield from _within(child, tag)
