"""The zip package around a Word, Excel or PowerPoint file, and the drawings that they share.

Names are matched without their namespace, which differs between Office's two standards.
"""

import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from bonsai_desktop.documents.readers.document import Cell, one_line, table
from bonsai_desktop.documents.readers.layout import Pictures
from bonsai_desktop.documents.readers.marks import Look, Run, hidden, marked
from bonsai_desktop.documents.readers.refusals import (
    MAX_UNPACKED_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.system.units import MIB

Element = etree._Element

# Tags and attributes in one part. Parsed, each takes over a hundred bytes.
MAX_NODES = 10_000_000
_OTHER_DOCUMENTS = {"mimetype", "index/document.iwa", "index.zip", "fixeddocseq.fdseq"}

_FORMULAS = {"num": "({})/", "den": "({})", "sup": "^({})", "sub": "_({})", "deg": "[{}]"}


class Link(NamedTuple):
    """A relationship from one part of an Office file to another."""

    kind: str
    target: str


class Package:
    """The zip that an Office file is."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = {_key(part.filename): part for part in self._zip.infolist()}
        self._links: dict[str, dict[str, Link]] = {}
        self.pictures = Pictures()
        if "_rels/.rels" not in self._parts:
            other = _OTHER_DOCUMENTS & self._parts.keys()
            raise UnreadableFileError(
                RefusalCause.OTHER_DOCUMENT if other else RefusalCause.ARCHIVE
            )
        if sum(part.file_size for part in self._zip.infolist()) > MAX_UNPACKED_BYTES:
            raise UnreadableFileError(RefusalCause.UNPACKED_SIZE)
        if any(part.flag_bits & 1 for part in self._parts.values()):
            raise UnreadableFileError(RefusalCause.LOCKED)
        mains = [link.target for link in self.links("").values() if link.kind == "officeDocument"]
        if not mains:
            raise UnreadableFileError(RefusalCause.OTHER_DOCUMENT)
        self.main = mains[0]
        if self.main.endswith(".bin"):
            raise UnreadableFileError(RefusalCause.OLD_EXCEL)
        self.root = self.xml(self.main)
        self.kind = name(self.root)

    def xml(self, part: str) -> Element:
        entry = self._parts[part.lower()]
        nodes = 0
        with self._zip.open(entry) as file:
            while chunk := file.read(MIB):
                nodes += chunk.count(b"<") + chunk.count(b"=")
                if nodes > MAX_NODES:
                    raise UnreadableFileError(RefusalCause.MEMORY)
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        with self._zip.open(entry) as file:
            root = etree.parse(file, parser).getroot()
        # Newer content comes twice, the second time as older programs can show it.
        for choices in list(root.iter("{*}AlternateContent")):
            del choices[1:]
        return root

    def each(self, part: str, *tags: str) -> Iterator[Element]:
        """For a part that is too long to hold at once. An element is gone after its turn."""
        with self._zip.open(self._parts[part.lower()]) as file:
            wanted = [f"{{*}}{tag}" for tag in tags]
            for _event, element in etree.iterparse(file, tag=wanted, resolve_entities=False):
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]

    def picture(self, part: str, reference: Element | None, key: str, description: str) -> str:
        """The label of the picture that an element refers to."""
        target = "" if reference is None else self.target(part, reference, key)
        return self.pictures.label(partial(self.data, target), description)

    def data(self, part: str) -> bytes:
        entry = self._parts[part.lower()]
        with self._zip.open(entry) as file:
            return file.read(entry.file_size)

    def links(self, part: str) -> dict[str, Link]:
        if part not in self._links:
            folder, file = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{file}.rels")
            links = self._links[part] = {}
            for link in self.xml(listing) if listing.lower() in self._parts else ():
                target = link.get("Target", "")
                if link.get("TargetMode") != "External":
                    target = target.replace("\\", "/")
                    target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
                    target = target if target.lower() in self._parts else unquote(target)
                links[link.get("Id", "")] = Link(link.get("Type", "").rpartition("/")[2], target)
        return self._links[part]

    def linked(self, part: str, kind: str) -> list[str]:
        """Programs that strip a file of its comments or drawings often leave the links."""
        targets = (link.target for link in self.links(part).values() if link.kind == kind)
        return [target for target in targets if target.lower() in self._parts]

    def target(self, part: str, element: Element, key: str = "id") -> str:
        """The part or address that an element refers to, if any."""
        ids = (value for full, value in element.items() if full.endswith(f"relationships}}{key}"))
        return self.links(part).get(next(ids, ""), Link("", "")).target


def _key(filename: str) -> str:
    return filename.replace("\\", "/").lstrip("/").lower()


def name(element: Element | None) -> str:
    tag = None if element is None else element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def is_on(value: str) -> bool:
    return value.lower() in ("1", "true", "on")


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(_anywhere(path))


def find_all(element: Element | None, path: str) -> list[Element]:
    return [] if element is None else element.findall(_anywhere(path))


def attribute(element: Element | None, key: str = "val", default: str = "") -> str:
    items = () if element is None else element.items()
    return next((value for full, value in items if full.rpartition("}")[2] == key), default)


@cache
def _anywhere(path: str) -> str:
    return "/".join(f"{{*}}{step}" if step.isalnum() else step for step in path.split("/"))


def drawn_text(package: Package, part: str, shape: Element) -> Iterator[str]:
    """The blocks of text in a shape or a group: paragraphs, tables, charts and diagrams."""
    blocks = _drawn_text(package, part, shape)
    return map(hidden, blocks) if is_hidden(shape) else blocks


def is_hidden(shape: Element) -> bool:
    return is_on(attribute(find(shape, "*/cNvPr"), "hidden"))


def _drawn_text(package: Package, part: str, shape: Element) -> Iterator[str]:
    match name(shape):
        case "txBody" | "rich":
            yield _paragraphs(package, part, shape)
        case "tbl":
            yield table(list(_cells(package, part, row)) for row in find_all(shape, "tr")).rstrip()
        case "pic":
            description = attribute(find(shape, ".//cNvPr"), "descr")
            yield package.picture(part, find(shape, ".//blip"), "embed", description)
        case "chart" if chart := package.target(part, shape):
            yield _chart(package.xml(chart))
        case "relIds" if diagram := package.target(part, shape, "dm"):
            points = map(run_text, find_all(package.xml(diagram), ".//p"))
            yield "\n".join(["[Diagram]", *(f"- {point}" for point in points if point)])
        case _:
            for child in shape:
                yield from filter(str.strip, drawn_text(package, part, child))


def _cells(package: Package, part: str, row: Element) -> Iterator[Cell]:
    for cell in find_all(row, "tc"):
        if not (is_on(cell.get("hMerge", "")) or is_on(cell.get("vMerge", ""))):
            text = "\n".join(drawn_text(package, part, cell))
            yield Cell(text, int(cell.get("gridSpan", 1)), int(cell.get("rowSpan", 1)))


def run_text(element: Element) -> str:
    return marked(_runs(element))


def _runs(element: Element) -> Iterator[Run]:
    for child in element:
        match name(child):
            case "t":
                yield child.text or "", _look(element)
            case "br":
                yield "\n", Look.PLAIN
            case "oMath":
                yield _equation(child), Look.PLAIN
            case _:
                yield from _runs(child)


def _look(run: Element) -> Look:
    """Its own, or else that which its shape gives to paragraphs of its level."""
    level = int(attribute(find(run, "../pPr"), "lvl", "0")) + 1
    sources = find(run, "rPr"), find(run, f"../../lstStyle/lvl{level}pPr/defRPr")
    strike, baseline = (
        attribute(sources[0], key) or attribute(sources[1], key) for key in ("strike", "baseline")
    )
    height = float(baseline.rstrip("%") or 0)
    look = Look.RAISED if height > 0 else Look.LOWERED if height < 0 else Look.PLAIN
    return look if strike in ("", "noStrike") else look | Look.STRUCK


def _equation(element: Element) -> str:
    def inside(parent: Element) -> str:
        return "".join(map(_equation, parent))

    if name(element) == "t":
        return element.text or ""
    return formula_text(element, inside(element), inside)


def formula_text(element: Element, text: str, inside: Callable[[Element], str]) -> str:
    """A part of a formula on one line, given the text within it."""
    if not text.strip():
        return text
    match name(element):
        case "rad":
            return f"√({text})"
        case "nary":
            return attribute(find(element, "naryPr/chr"), default="∫") + text
        case "d":
            opening = attribute(find(element, "dPr/begChr"), default="(")
            parts = find_all(element, "e")
            inner = ", ".join(map(inside, parts)) if len(parts) > 1 else text
            return opening + inner + attribute(find(element, "dPr/endChr"), default=")")
        case tag:
            return _FORMULAS.get(tag, "{}").format(text)


def _paragraphs(package: Package, part: str, body: Element) -> str:
    lines = []
    for paragraph in find_all(body, "p"):
        if (text := run_text(paragraph)).strip():
            links = (package.target(part, link) for link in find_all(paragraph, ".//hlinkClick"))
            text = with_addresses(text, *links)
            lines.append("  " * int(attribute(find(paragraph, "pPr"), "lvl", "0")) + text)
    return "\n".join(lines)


def with_addresses(text: str, *addresses: str) -> str:
    unseen = (a for a in dict.fromkeys(addresses) if a.startswith("http") and a not in text)
    return text + "".join(f" ({address})" for address in unseen)


def _chart(chart: Element) -> str:
    """The figures behind it, a series a row."""
    rows: list[list[str]] = []
    labels: dict[int, str] = {}
    for series in find_all(chart, ".//ser"):
        across = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        places = sorted(across or values)
        if across != labels:
            labels = across
            rows.append(["", *(across.get(place, "") for place in places)])
        title = " ".join(value.text or "" for value in find_all(series, "tx//v"))
        rows.append([title, *(values.get(place, "") for place in places)])
    title = one_line(" ".join(map(run_text, find_all(chart, ".//title"))))
    return f"[Chart: {title}]\n{table(rows)}".replace("[Chart: ]", "[Chart]").rstrip()


def _points(series: Element, role: str) -> dict[int, str]:
    # Of several levels of labels, the first is the finest.
    points = reversed(find_all(series, f"{role}//pt"))
    return {int(point.get("idx", 0)): point.findtext("{*}v", "") for point in points}
