"""TeX to SVG with ziamath. Slow to import and to run, so never on the interface thread."""

import math
import re
import sys
import time
import unicodedata
import warnings
from collections import defaultdict
from types import FrameType
from typing import NamedTuple
from xml.etree import ElementTree

from bonsai_desktop.ui.markdown.chemistry import with_chemistry_spelt_out

# On Python 3.11 and 3.12, ziamath finds its font in a way that warns.
warnings.filterwarnings("ignore", "path is deprecated", DeprecationWarning, "ziamath|ziafont")

from ziamath.config import config  # noqa: E402
from ziamath.tex import tex2mml  # noqa: E402
from ziamath.zmath import Math, denamespace, loadedfonts  # noqa: E402

# Of this thread's own work, so that a busy computer fails no formula.
MOST_SECONDS = 3.0
# In ems.
MOST_WIDTH, MOST_HEIGHT = 200, 60
_EM = 100

# What models write, in the terms that ziamath knows.
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:begin|end)\{(?:equation|displaymath)\*?\}|\\label\{[^{}]*\}", ""),
        (r"\\(?:nonumber|notag)\b", ""),
        (r"\\(begin|end)\{(?:align|split|eqnarray|flalign)\*?\}", r"\\\1{aligned}"),
        (r"\\begin\{align(?:ed)?at\*?\}\{\d+\}", r"\\begin{aligned}"),
        (r"\\end\{align(?:ed)?at\*?\}", r"\\end{aligned}"),
        (r"\\begin\{(?:gather|gathered|multline)\*?\}", r"\\begin{array}{c}"),
        (r"\\end\{(?:gather|gathered|multline)\*?\}", r"\\end{array}"),
        (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
        (r"\\\\(?:\[[^\[\]]*\])?\s*(?=\\end|\Z)", ""),
        (r"\\tag\*?\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
        (r"\\bm\b", r"\\boldsymbol"),
        (r"\\[dt]?binom\b", r"\\binom "),
        (r"\\bmod\b", r"\\;\\text{mod}\\;"),
        (r"\\not ?=", r"\\neq "),
        (r"\\(?:implies|impliedby|iff)\b", r"\\;\g<0>\\;"),
        # To TeX it begins a comment, which would hide the rest of 7 % 2 = 1.
        (r"(?<!\\)%", r"\\%"),
        (r"(?<=\d),(?=\d{3}(?!\d))", r"{,}"),
        (r"\s+", " "),
    )
)
_NESTING = re.compile(r"(\\begin\b|\{)|(\\end\b|\})|(\\.|&)")
_TEXT_ESCAPE = re.compile(r"\\([%$&#_{} ])")
_BARE_AMPERSAND = re.compile(r"&(?!#x[0-9A-Fa-f]+;|\w+;)")
_LABEL = "label-"


class Drawing(NamedTuple):
    """Lengths are in ems. The ink is `currentColor`."""

    svg: bytes
    width: float
    ascent: float
    descent: float


def typeset(tex: str, displayed: bool) -> Drawing | None:
    """None for a formula that is wrong, enormous or too slow."""
    deadline, calls = time.thread_time() + MOST_SECONDS, 0

    def watch(frame: FrameType, event: str, argument: object) -> None:
        nonlocal calls
        if not calls % 1_000 and time.thread_time() >= deadline:
            raise TimeoutError
        calls += 1

    # A thread cannot be stopped from outside, but its trace function can end what it does.
    earlier = sys.gettrace()
    sys.settrace(watch)
    try:
        drawing = _draw(tex, displayed)
    except Exception:
        # ziamath and latex2mathml raise all kinds of errors for TeX that they do not know.
        return None
    finally:
        sys.settrace(earlier)
    fits = 0 < drawing.width <= MOST_WIDTH and 0 < drawing.ascent + drawing.descent <= MOST_HEIGHT
    return drawing if fits else None


def _draw(tex: str, displayed: bool) -> Drawing:
    config.svg2 = False
    config.precision = 1
    mathml = _BARE_AMPERSAND.sub("&amp;", tex2mml(_rewritten(tex), inline=not displayed))
    tree = denamespace(ElementTree.fromstring(mathml))
    _loosen(tree, displayed)
    labels = _prepare(tree)
    svg = Math(tree, size=_EM, margin=_EM / 20).svgxml()
    _write_labels(svg, labels)
    _left, top, width, height = (float(n) / _EM for n in svg.attrib["viewBox"].split())
    text = ElementTree.tostring(svg).replace(b'"black"', b'"currentColor"')
    return Drawing(text, width, -top, height + top)


def _rewritten(tex: str) -> str:
    tex = with_chemistry_spelt_out(tex)
    for pattern, replacement in _REWRITES:
        tex = pattern.sub(replacement, tex)
    depth, outermost = 0, set()
    for opens, closes, sign in _NESTING.findall(tex):
        depth += bool(opens) - bool(closes)
        if not depth:
            outermost.add(sign)
    if "\\\\" not in outermost:
        return tex
    if "&" in outermost:
        return rf"\begin{{aligned}}{tex}\end{{aligned}}"
    return rf"\begin{{array}}{{c}}{tex}\end{{array}}"


def _loosen(tree: ElementTree.Element, displayed: bool) -> None:
    """Brings ziamath's spacing nearer to TeX's."""
    for table in tree.iter("mtable"):
        table.attrib.setdefault("columnspacing", "0.9em")
        table.set("rowspacing", "0.5em" if displayed else "0.3em")
    for box in tree.findall(".//menclose[@notation='box']"):
        for at in (len(box), 0):
            box.insert(
                at, ElementTree.Element("mspace", width="0.15em", height="0.85em", depth="0.25em")
            )
    # The brackets of a binomial have a displayed formula's height wherever they stand.
    for bracket in [] if displayed else tree.findall(".//mo[@minsize='2.047em']"):
        bracket.attrib.update(minsize="1.2em", maxsize="1.2em")


def _prepare(tree: ElementTree.Element) -> list[str]:
    """Leaves room for words that the maths font has no letters for, and returns them."""
    labels: list[str] = []
    for element in tree.iter():
        if element.tag == "mtext":
            element.text = _TEXT_ESCAPE.sub(r"\1", element.text or "\u200a")
        text = element.text or ""
        if re.search(r"\\[A-Za-z]", text) or (text == "&" and element.tag == "mi"):
            raise ValueError(text)
        if not all(loadedfonts["default"].glyphindex(letter) for letter in text.strip()):
            wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
            element.tag = "mtext"
            element.text = f"[{'0' * math.ceil(0.9 * (len(text) + wide) - 1.4)}]"
            element.attrib = {"mathcolor": f"{_LABEL}{len(labels)}"}
            labels.append(text)
    return labels


def _write_labels(svg: ElementTree.Element, labels: list[str]) -> None:
    """Puts each word, as text in the system's fonts, where its stand-in was drawn."""
    outlines: defaultdict[str, list[float]] = defaultdict(list)
    for parent in list(svg.iter()):
        for path in [child for child in parent if child.get("fill", "").startswith(_LABEL)]:
            outlines[path.attrib["fill"]] += map(float, re.findall(r"-?[\d.]+", path.attrib["d"]))
            parent.remove(path)
    for name, numbers in outlines.items():
        across, down = numbers[::2], numbers[1::2]
        size = (max(down) - min(down)) * 0.95
        place = {"x": (min(across) + max(across)) / 2, "y": max(down) - size / 6, "font-size": size}
        look = {"text-anchor": "middle", "fill": "black"} | {k: str(v) for k, v in place.items()}
        ElementTree.SubElement(svg, "text", look).text = labels[int(name.removeprefix(_LABEL))]
