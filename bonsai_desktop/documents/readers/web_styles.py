"""Which text of a web page is raised, lowered, struck out or hidden, by its tags and its CSS.

Of a style sheet only the plainest rules count: those for one tag, class or id.
"""

import re

from lxml import etree

from bonsai_desktop.documents.readers.marks import Look

Settings = dict[str, str]

_TAGS: dict[object, Settings] = {
    "sup": {"vertical-align": "super"},
    "sub": {"vertical-align": "sub"},
    **{tag: {"text-decoration": "line-through"} for tag in ("del", "s", "strike")},
}
_HEIGHTS = {"super": Look.RAISED, "sub": Look.LOWERED}
_SETTING = re.compile(
    r"(?<![\w-])(display|visibility|vertical-align|text-decoration|list-style)"
    r"(?:-line|-type)?\s*:([^;!]*)"
)
_SIMPLE = re.compile(r"\w*(?:[.#][\w-]+)?")


class Styles:
    def __init__(self, root: etree._Element) -> None:
        self._rules: dict[str, Settings] = {}
        # Classes and ids that another rule may show again, as on a wider screen.
        shown: set[str] = set()
        for sheet in root.iter("style"):
            for selector, settings, nested in _rules(sheet.text or ""):
                if (
                    not nested
                    and "print" not in sheet.get("media", "")
                    and _SIMPLE.fullmatch(selector)
                ):
                    self._rules.setdefault(selector, {}).update(settings)
                elif settings.get("display", "none") != "none":
                    shown.update(re.findall(r"[.#]?[\w-]+", selector))
        for selector in shown & self._rules.keys():
            self._rules[selector].pop("display", None)

    def of(self, element: etree._Element) -> Settings:
        tag, settings = element.tag, {"display": "none"} if "hidden" in element.attrib else {}
        if self._rules:
            classes = [f".{each}" for each in element.get("class", "").split()]
            own = [*classes, *(f"{tag!s}{each}" for each in classes), f"#{element.get('id')}"]
            for selector in [str(tag), *own]:
                settings |= self._rules.get(selector, {})
        # Style sheets often reset `sup` to the line, and then raise it by other means.
        return settings | _TAGS.get(tag, {}) | _settings(element.get("style", ""))

    def look(self, element: etree._Element, around: Look) -> Look:
        if not (settings := self.of(element)):
            return around
        look = around
        if height := _HEIGHTS.get(settings.get("vertical-align", "")):
            look = look & ~(Look.RAISED | Look.LOWERED) | height
        if "line-through" in settings.get("text-decoration", ""):
            look |= Look.STRUCK
        unseen = settings.get("display") == "none" or settings.get("visibility") == "hidden"
        # A whole page is hidden only until its script has run.
        return look | Look.HIDDEN if unseen and element.tag not in ("html", "body") else look


def _rules(css: str) -> list[tuple[str, Settings, bool]]:
    """Each selector with its settings, and whether it lies within a condition such as @media."""
    rules, around = [], []
    parts = re.split(r"([{}])", re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", css, flags=re.DOTALL))
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            around.append(text.rpartition(";")[2])
        elif around:
            selectors = around.pop().split(",")
            if settings := _settings(text):
                rules += [(selector.strip(), settings, bool(around)) for selector in selectors]
    return rules


def _settings(declarations: str) -> Settings:
    return {key: value.strip() for key, value in _SETTING.findall(declarations.lower())}
