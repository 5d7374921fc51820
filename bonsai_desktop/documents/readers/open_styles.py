"""The looks and list numbers of OpenDocument text, which lie in its styles."""

from collections.abc import Iterator

from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.office import Element, attribute, find, find_all, name
from bonsai_desktop.documents.readers.word_styles import spelled

_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LINE_THROUGH = ("text-line-through-style", "text-line-through-type")
# In percent of the font's height. A smaller shift only lines text up.
_LEAST_SHIFT = 10


class Styles:
    """Of several with one name, that of the last root counts."""

    def __init__(self, *roots: Element) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._lists: dict[str, Element] = {}
        self.outline: Element | None = None
        for root in roots:
            for style in root.iter("{*}style"):
                self._styles[attribute(style, "family"), attribute(style, "name")] = style
            self._lists |= {attribute(each, "name"): each for each in root.iter("{*}list-style")}
            self.outline = next(root.iter("{*}outline-style"), self.outline)
        self._looks: dict[tuple[str, str, Look], Look] = {}

    def lineage(self, family: str, style_name: str) -> Iterator[Element]:
        seen = set()
        while (
            style_name not in seen and (style := self._styles.get((family, style_name))) is not None
        ):
            seen.add(style_name)
            yield style
            style_name = attribute(style, "parent-style-name")

    def setting(self, family: str, style_name: str, key: str) -> str:
        places = (each for style in self.lineage(family, style_name) for each in (style, *style))
        return next(filter(None, (attribute(place, key) for place in places)), "")

    def look(self, family: str, style_name: str, around: Look) -> Look:
        if (key := (family, style_name, around)) not in self._looks:
            self._looks[key] = self._look(family, style_name, around)
        return self._looks[key]

    def strike(self, family: str, style_name: str) -> Look:
        return self.look(family, style_name, Look.PLAIN) & Look.STRUCK

    def list_style(self, style_name: str) -> Element | None:
        return self._lists.get(style_name)

    def _look(self, family: str, style_name: str, look: Look) -> Look:
        # Programs give the line a style, a type or both. The nearest that has either decides.
        fonts = (find(style, "{*}text-properties") for style in self.lineage(family, style_name))
        lines = ({attribute(font, key) for key in _LINE_THROUGH} - {""} for font in fonts)
        if line := next(filter(None, lines), None):
            look = look & ~Look.STRUCK if "none" in line else look | Look.STRUCK
        if shown := self.setting(family, style_name, "display"):
            look = look | Look.HIDDEN if shown == "none" else look & ~Look.HIDDEN
        if position := self.setting(family, style_name, "text-position").split():
            shift = {"super": 33.0, "sub": -33.0}.get(position[0]) or float(position[0].rstrip("%"))
            look &= ~(Look.RAISED | Look.LOWERED)
            if abs(shift) >= _LEAST_SHIFT:
                look |= Look.RAISED if shift > 0 else Look.LOWERED
        return look


class Numbering:
    """The count of one list, or of the headings. Levels start at 1."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def next(self, style: Element | None, level: int, start: str = "") -> str:
        """The bullet or number of the next item."""
        levels = {int(attribute(each, "level", "1")): each for each in find_all(style, "*")}
        counts = {at: count for at, count in self._counts.items() if at <= level}
        if start or level not in counts:
            counts[level] = int(start or attribute(levels.get(level), "start-value", "1"))
        else:
            counts[level] += 1
        for at in range(1, level):
            counts.setdefault(at, int(attribute(levels.get(at), "start-value", "1")))
        self._counts = counts
        own = levels.get(level)
        if own is None or name(own).endswith(("bullet", "image")):
            return "" if style is not None and name(style) == "outline-style" else "-"
        first = max(1, level + 1 - int(attribute(own, "display-levels", "1")))
        forms = ((at, attribute(levels.get(at), "num-format")) for at in range(first, level + 1))
        number = ".".join(spelled(counts[at], _FORMS.get(form, "")) for at, form in forms if form)
        return (attribute(own, "num-prefix") + number + attribute(own, "num-suffix")).strip()
