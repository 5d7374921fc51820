"""The zip package around a Word, Excel or PowerPoint file, and the drawings that they share.

Names are matched without their namespace, which differs between Office's two standards.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from bonsai_desktop.documents.readers.document import one_line, picture_label, table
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


class Link(NamedTuple):
    """A relationship from one part of an Office file to another."""

    kind: str
    target: str


class Package:
    """The zip that an Office file is."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = {part.filename.lower(): part for part in self._zip.infolist()}
        self._links: dict[str, dict[str, Link]] = {}
        if "_rels/.rels" not in self._parts:
            other = _OTHER_DOCUMENTS & self._parts.keys()
            raise UnreadableFileError(
                RefusalCause.OTHER_DOCUMENT if other else RefusalCause.ARCHIVE
            )
        if sum(part.file_size for part in self._zip.infolist()) > MAX_UNPACKED_BYTES:
            raise UnreadableFileError(RefusalCause.UNPACKED_SIZE)
        if any(part.flag_bits & 1 for part in self._parts.values()):
            raise UnreadableFileError(RefusalCause.LOCKED)
        if not (mains := self.linked("", "officeDocument")):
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
                    target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
                    target = target if target.lower() in self._parts else unquote(target)
                links[link.get("Id", "")] = Link(link.get("Type", "").rpartition("/")[2], target)
        return self._links[part]

    def linked(self, part: str, kind: str) -> list[str]:
        return [link.target for link in self.links(part).values() if link.kind == kind]

    def target(self, part: str, element: Element, key: str = "id") -> str:
        """The part or address that an element refers to, if any."""
        ids = (value for full, value in element.items() if full.endswith(f"relationships}}{key}"))
        return self.links(part).get(next(ids, ""), Link("", "")).target


def name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(_anywhere(path))


def find_all(element: Element | None, path: str) -> list[Element]:
    return [] if element is None else element.findall(_anywhere(path))


def attribute(element: Element | None, key: str = "val", default: str = "") -> str:
    items = () if element is None else element.items()
    return next((value for full, value in items if full.rpartition("}")[2] == key), default)


def _anywhere(path: str) -> str:
    return "/".join(f"{{*}}{step}" if step.isalnum() else step for step in path.split("/"))


def drawn_text(package: Package, part: str, shape: Element) -> Iterator[str]:
    """The blocks of text in a shape or a group: paragraphs, tables, charts and diagrams."""
    match name(shape):
        case "txBody" | "rich":
            yield _paragraphs(package, part, shape)
        case "tbl":
            yield table(
                ["\n".join(drawn_text(package, part, cell)) for cell in find_all(row, "tc")]
                for row in find_all(shape, "tr")
            ).rstrip()
        case "pic":
            yield picture_label(attribute(find(shape, ".//cNvPr"), "descr"))
        case "chart" if chart := package.target(part, shape):
            yield _chart(package.xml(chart))
        case "relIds" if diagram := package.target(part, shape, "dm"):
            points = map(run_text, find_all(package.xml(diagram), ".//p"))
            yield "\n".join(["[Diagram]", *(f"- {point}" for point in points if point)])
        case _:
            for child in shape:
                yield from filter(str.strip, drawn_text(package, part, child))


def run_text(element: Element) -> str:
    pieces = element.iter("{*}t", "{*}br")
    return "".join("\n" if name(piece) == "br" else piece.text or "" for piece in pieces)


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
