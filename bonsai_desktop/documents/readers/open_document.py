"""OpenDocument text and slides, packed in a zip or as one XML file."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from bonsai_desktop.documents.readers.archive import Zip
from bonsai_desktop.documents.readers.document import Document, headed, one_line
from bonsai_desktop.documents.readers.layout import paged
from bonsai_desktop.documents.readers.office import Element, attribute, find_all, name
from bonsai_desktop.documents.readers.open_package import OpenPackage
from bonsai_desktop.documents.readers.open_styles import Styles
from bonsai_desktop.documents.readers.open_text import Reader
from bonsai_desktop.documents.readers.prose import Extras, stacked

_MARGIN = re.compile(r"(header|footer)(?:-left|-first)?")
_MILLIMETRES = {"cm": 10, "mm": 1, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6}


def opened(file: Zip | bytes) -> Document:
    package, extras = OpenPackage(file), Extras()
    body, content, common = package.body, package.content, package.common
    styles, reader = Styles(common, content), partial(Reader, package, extras=extras)
    if name(body) != "text":
        return paged(_slides(body, styles, reader(styles)), extras.pictures)
    text = reader(styles).text(body)
    # A template brings many page styles that the document does not use.
    used = {attribute(style, "master-page-name") for style in content.iter("{*}style")}
    names = {attribute(each, "style-name") for each in body.iter("{*}p", "{*}h")}
    used |= {styles.setting("paragraph", each, "master-page-name") for each in names}
    pages = list(common.iter("{*}master-page"))
    used |= {"Standard", *(attribute(page, "name") for page in pages[:1])}
    used |= {
        attribute(page, "next-style-name") for page in pages if attribute(page, "name") in used
    }
    margins = reader(Styles(common))
    for child in (child for page in pages if attribute(page, "name") in used for child in page):
        if (margin := _MARGIN.fullmatch(name(child))) and attribute(child, "display") != "false":
            extras.margins[margin[1].title()].append(margins.text(child))
    return extras.document(text)


def _slides(body: Element, styles: Styles, reader: Reader) -> Iterator[str]:
    footers = {attribute(each, "name"): each.text or "" for each in body.iter("{*}footer-decl")}
    for number, page in enumerate(find_all(body, "page"), 1):
        style = attribute(page, "style-name")
        shown = styles.setting("drawing-page", style, "visibility")
        blocks = list(_shapes(page, reader))
        if styles.setting("drawing-page", style, "display-footer") != "false":
            blocks.append(footers.get(attribute(page, "use-footer-name"), ""))
        spoken = (s for s in find_all(page, "notes/*") if attribute(s, "class") in ("notes", ""))
        if notes := stacked(_shapes(spoken, reader)):
            blocks.append(f"[Notes]\n{notes}")
        blocks += (f"[Comment: {one_line(reader.text(c))}]" for c in find_all(page, "annotation"))
        yield headed(f"Slide {number}" + ", hidden" * (shown == "hidden"), stacked(blocks))


def _shapes(group: Iterable[Element], reader: Reader) -> Iterator[str]:
    for shape in sorted(group, key=_place):
        role = attribute(shape, "class")
        if name(shape) == "g":
            yield from _shapes(shape, reader)
        elif name(shape) in ("notes", "annotation") or role == "page-number":
            continue
        elif attribute(shape, "placeholder") != "true" and (text := stacked(reader.blocks(shape))):
            yield f"# {one_line(text)}" if role == "title" else text


def _place(shape: Element) -> tuple[bool, float, float]:
    """The title first, then from the top down. A group is where its first shape is."""
    placed = next((each for each in shape.iter() if attribute(each, "y")), None)
    lengths = (re.fullmatch(r"(-?[\d.]+)(\w\w)", attribute(placed, axis)) for axis in "yx")
    top, left = (float(n[1]) * _MILLIMETRES.get(n[2], 1) if n else 0 for n in lengths)
    return attribute(shape, "class") != "title", top, left
