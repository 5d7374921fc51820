"""Draws an SVG, after taking out everything by which it could reach another file."""

import base64
import contextlib
import io
import math
import re
from functools import cache

import resvg_py
from lxml import etree
from PIL import Image, ImageFont

from bonsai_desktop.documents.readers.document import one_line
from bonsai_desktop.documents.readers.picture import Picture

# A drawing has no pixels of its own, so even an icon is drawn this large.
AREA = 2_048 * 2_048
_TRIAL_EDGE = 512
_NAMESPACE = "http://www.w3.org/2000/svg"
_INSIDE = re.compile(r"#[^/\\]+\Z|data:image/(?:png|jpe?g|gif|webp);base64,")
_NESTED = "data:image/svg+xml;base64,"


def opened(text: str) -> Picture:
    source = _closed_off(text)
    trial = _drawn(source, _TRIAL_EDGE)
    scale = math.sqrt(AREA / (trial.width * trial.height))
    return Picture(_drawn(source, int(_TRIAL_EDGE * scale)))


def _drawn(source: str, edge: int) -> Image.Image:
    sans = _family("Arial", "LiberationSans-Regular", "DejaVuSans", "NotoSans-Regular")
    png = resvg_py.svg_to_bytes(
        svg_string=source,
        width=edge,
        height=edge,
        dpi=96,
        font_family=sans,
        sans_serif_family=sans,
        # The serif one also stands in for every font that is missing.
        serif_family=sans,
        monospace_family=_family("cour", "Courier New", "DejaVuSansMono") or sans,
    )
    return Image.open(io.BytesIO(png), formats=["PNG"])


@cache
def _family(*files: str) -> str | None:
    """The first that this computer has. Text in a font that it lacks would not be drawn."""
    for file in files:
        with contextlib.suppress(OSError):
            return ImageFont.truetype(f"{file}.ttf").getname()[0]
    return None


def _closed_off(text: str) -> str:
    # Illustrator names its namespaces through entities. One that points outside becomes empty.
    text = re.sub(r"""(<!ENTITY\s+\S+\s+)(?:SYSTEM|PUBLIC)\s[^>]*""", r'\1""', text)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities="internal", no_network=True, huge_tree=True
    )
    root = etree.fromstring(text.lstrip().encode(), parser)
    for element in list(root.iter(etree.Element)):
        for key, value in element.items():
            if key.rpartition("}")[2] != "href" or _INSIDE.match(value):
                continue
            del element.attrib[key]
            if value.startswith(_NESTED):
                inner = base64.b64decode(value.removeprefix(_NESTED)).decode(errors="replace")
                element.set(key, _NESTED + base64.b64encode(_closed_off(inner).encode()).decode())
    for box in list(root.iter("{*}foreignObject")):
        _as_label(box)
    if not etree.QName(root).namespace:
        root.set("xmlns", _NAMESPACE)
    return etree.tostring(root, encoding="unicode")


def _as_label(box: etree._Element) -> None:
    """Diagram tools write their labels as HTML, which would not be drawn at all."""
    parent = box.getparent()
    if parent is None or etree.QName(parent).localname == "switch":
        return
    label = etree.Element(f"{{{_NAMESPACE}}}text")
    label.text = one_line(" ".join(box.itertext()))
    for place, side in (("x", "width"), ("y", "height")):
        label.set(place, str(_number(box.get(place)) + _number(box.get(side)) / 2))
    label.set("style", "text-anchor:middle;dominant-baseline:central;fill:#222;stroke:none")
    parent.replace(box, label)


def _number(length: str | None) -> float:
    found = re.match(r"-?\d*\.?\d+", length or "")
    return float(found[0]) if found else 0.0
