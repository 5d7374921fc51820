"""A presentation, a slide a page: its title, its shapes from the top down, then its notes."""

from collections.abc import Iterator

from bonsai_desktop.documents.readers.document import Document, headed, one_line
from bonsai_desktop.documents.readers.layout import paged
from bonsai_desktop.documents.readers.marks import hidden
from bonsai_desktop.documents.readers.office import (
    Element,
    Package,
    attribute,
    drawn_text,
    find,
    find_all,
    is_hidden,
    name,
    run_text,
)

_TITLES = ("title", "ctrTitle")


def opened(package: Package) -> Document:
    return paged(_slides(package), package.pictures)


def _slides(package: Package) -> Iterator[str]:
    for number, entry in enumerate(find_all(package.root, "sldIdLst/sldId"), 1):
        part = package.target(package.main, entry)
        slide = package.xml(part)
        heading = f"Slide {number}" + ", hidden" * (slide.get("show") in ("0", "false"))
        blocks = [*_shapes(package, part, find(slide, "cSld/spTree")), *_remarks(package, part)]
        yield headed(heading, "\n".join(blocks))


def _shapes(package: Package, part: str, group: Element | None) -> Iterator[str]:
    for shape in sorted(find_all(group, "*"), key=_place):
        if name(shape) == "grpSp":
            blocks = _shapes(package, part, shape)
            yield from map(hidden, blocks) if is_hidden(shape) else blocks
        elif _role(shape) in _TITLES:
            if title := one_line(" ".join(drawn_text(package, part, shape))):
                yield f"# {title}"
        elif _role(shape) != "sldNum":
            yield from drawn_text(package, part, shape)


def _role(shape: Element) -> str:
    return attribute(find(shape, "nvSpPr/nvPr/ph"), "type")


def _place(shape: Element) -> tuple[bool, int, int]:
    """A shape that takes its place from the layout has none here, and keeps its order."""
    corner = find(shape, ".//xfrm/off")
    top, left = (int(float(attribute(corner, axis, "0"))) for axis in "yx")
    return _role(shape) not in _TITLES, top, left


def _remarks(package: Package, part: str) -> Iterator[str]:
    for notes in package.linked(part, "notesSlide"):
        shapes = find_all(package.xml(notes), ".//sp")
        spoken = (shape for shape in shapes if _role(shape) in ("body", ""))
        if lines := [line for shape in spoken for line in drawn_text(package, notes, shape)]:
            yield "\n".join(["[Notes]", *lines])
    for comments in package.linked(part, "comments"):
        for comment in package.xml(comments).iter("{*}text", "{*}txBody"):
            yield f"[Comment: {one_line(comment.text or run_text(comment))}]"
