"""Works out what Word does not store as text: headings, the numbers of clauses, a run's look."""

import re
from collections.abc import Iterator

from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.office import (
    Element,
    Package,
    attribute,
    find,
    find_all,
    is_on,
    name,
)

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LEVELS = 9
_SWITCHES = {"strike": Look.STRUCK, "dstrike": Look.STRUCK, "vanish": Look.HIDDEN}
_HEIGHTS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}
# Each with its bit in a table's choice of them.
_TABLE_PARTS = {"firstRow": 0x20, "lastRow": 0x40, "firstCol": 0x80, "lastCol": 0x100}


class Styles:
    def __init__(self, package: Package) -> None:
        def by_id(kind: str, tag: str, key: str) -> dict[str, Element]:
            roots = map(package.xml, package.linked(package.main, kind))
            return {attribute(each, key): each for root in roots for each in find_all(root, tag)}

        self._styles = by_id("styles", "style", "styleId")
        self._lists = by_id("numbering", "num", "numId")
        self._schemes = by_id("numbering", "abstractNum", "abstractNumId")
        # Lists that share a scheme count on from each other, unless one says where it starts.
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()
        self._fonts: dict[str, dict[str, str]] = {}
        self._parts: dict[str, list[tuple[str, dict[str, str]]]] = {}

    def look(self, run: Element) -> Look:
        """A run's own settings come first, then its style's, its paragraph's and its table's."""
        own = _font(run)
        paragraph = find(next(run.iterancestors("{*}p"), None), "pPr/pStyle")
        font = self._cell_font(run) | self._style_font(attribute(paragraph))
        font |= self._style_font(own.get("rStyle", "")) | own
        look = _HEIGHTS.get(font.get("vertAlign", ""), Look.PLAIN)
        if not look and "position" in own:
            look = _shift(run)
        for switch, mark in _SWITCHES.items():
            if is_on(font.get(switch, "")):
                look |= mark
        return look

    def _cell_font(self, run: Element) -> dict[str, str]:
        """A table's style may set the first and last rows and columns apart."""
        around = [next(run.iterancestors(f"{{*}}{tag}"), None) for tag in ("tc", "tr", "tbl")]
        cell, row, grid = around
        if cell is None or row is None or grid is None:
            return {}
        # Its settings come first. A search would go through every row.
        key = attribute(find(grid[0], "tblStyle"))
        font = dict(self._style_font(key))
        for part, settings in self._table_parts(key):
            item, tag = (row, "{*}tr") if part.endswith("Row") else (cell, "{*}tc")
            others = item.itersiblings(tag, preceding=part.startswith("first"))
            if next(others, None) is None and _applies(find(grid[0], "tblLook"), part):
                font |= settings
        return font

    def _table_parts(self, key: str) -> list[tuple[str, dict[str, str]]]:
        if key not in self._parts:
            styles = reversed(list(self._lineage(key)))
            parts = (part for style in styles for part in find_all(style, "tblStylePr"))
            fonts = ((attribute(part, "type"), _font(part)) for part in parts)
            self._parts[key] = [(part, font) for part, font in fonts if part in _TABLE_PARTS]
        return self._parts[key]

    def _style_font(self, key: str) -> dict[str, str]:
        if key not in self._fonts:
            fonts = map(_font, reversed(list(self._lineage(key))))
            self._fonts[key] = {setting: value for font in fonts for setting, value in font.items()}
        return self._fonts[key]

    def heading_level(self, properties: Element | None) -> int:
        """0 for ordinary text."""
        for style in self._lineage(attribute(find(properties, "pStyle"))):
            title = attribute(find(style, "name")).lower()
            if found := re.fullmatch(r"title|heading (\d)", title):
                return int(found[1] or 1)
        return (int(self._inherited(properties, "outlineLvl") or _LEVELS) + 1) % (_LEVELS + 1)

    def marker(self, properties: Element | None) -> str:
        """The bullet or number before the next paragraph. Each call counts."""
        key = self._inherited(properties, "numPr/numId")
        listed = self._lists.get(key)
        if listed is None or (scheme := self._scheme(listed)) is None:
            return ""
        depth = min(int(self._inherited(properties, "numPr/ilvl") or 0), _LEVELS - 1)
        changes = {int(attribute(each, "ilvl")): each for each in find_all(listed, "lvlOverride")}
        levels = {
            int(attribute(level, "ilvl", "0")): level
            for level in find_all(scheme, "lvl") + find_all(listed, "lvlOverride/lvl")
        }

        def setting(at: int, path: str, default: str) -> str:
            return attribute(find(levels.get(at), path), default=default)

        counts = self._counts.setdefault(scheme, {})
        restart = attribute(find(changes.get(depth), "startOverride"))
        if restart and (key, depth) not in self._begun:
            counts[depth] = int(restart) - 1
        self._begun.add((key, depth))
        for at in range(depth + 1):
            if at not in counts:
                counts[at] = int(setting(at, "start", "1"))
            elif at == depth:
                counts[at] += 1
        for deeper in range(depth + 1, _LEVELS):
            if setting(deeper, "lvlRestart", "") != "0":
                counts.pop(deeper, None)

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            legal = find(levels.get(depth), "isLgl") is not None
            return spelled(counts.get(at, 1), "" if legal else setting(at, "numFmt", ""))

        bullet = setting(depth, "numFmt", "") == "bullet"
        label = "-" if bullet else re.sub(r"%(\d)", number, setting(depth, "lvlText", ""))
        return f"{'  ' * depth}{label} " if label else ""

    def _scheme(self, listed: Element) -> Element | None:
        scheme = self._schemes.get(attribute(find(listed, "abstractNumId")))
        if link := attribute(find(scheme, "numStyleLink")):
            shared = (s for s in self._schemes.values() if attribute(find(s, "styleLink")) == link)
            return next(shared, scheme)
        return scheme

    def _lineage(self, key: str) -> Iterator[Element]:
        seen = set()
        while key in self._styles and key not in seen:
            seen.add(key)
            yield self._styles[key]
            key = attribute(find(self._styles[key], "basedOn"))

    def _inherited(self, properties: Element | None, path: str) -> str:
        styles = self._lineage(attribute(find(properties, "pStyle")))
        sources = [properties, *(find(style, "pPr") for style in styles)]
        return next(filter(None, (attribute(find(source, path)) for source in sources)), "")


def _font(owner: Element | None) -> dict[str, str]:
    return {name(setting): attribute(setting, default="1") for setting in find_all(owner, "rPr/*")}


def _applies(choice: Element | None, part: str) -> bool:
    if switch := attribute(choice, part.replace("Col", "Column")):
        return is_on(switch)
    bits = attribute(choice)
    return bool(re.fullmatch(r"[0-9A-Fa-f]+", bits) and int(bits, 16) & _TABLE_PARTS[part])


def _shift(run: Element) -> Look:
    """Digits that were moved up or down by hand, by two points or more, beside level text."""
    before = next(run.itersiblings("{*}r", preceding=True), None)
    height = _font(run)["position"]
    if before is None or "position" in _font(before) or not re.fullmatch(r"-?\d+", height):
        return Look.PLAIN
    if abs(int(height)) < 4 or not run.findtext("{*}t", "").strip(" -").isdigit():
        return Look.PLAIN
    return Look.RAISED if int(height) > 0 else Look.LOWERED


def spelled(number: int, form: str) -> str:
    """`form` is as Word names it, such as "lowerRoman"."""
    if form.endswith("Letter") and 0 < number < 1_000:
        rounds, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    elif form.endswith("Roman") and 0 < number < 4_000:
        text = ""
        for sign, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += sign * times
    else:
        return f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text
