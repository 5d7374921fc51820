"""HTML as the text that a reader of the page would see."""

import base64
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from urllib.parse import unquote_to_bytes

from lxml import etree

from bonsai_desktop.documents.readers.document import Cell, Document, flowing, one_line, table
from bonsai_desktop.documents.readers.layout import Pictures, formatted
from bonsai_desktop.documents.readers.marks import Look, hidden, marked
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.web_styles import Styles
from bonsai_desktop.documents.readers.word_styles import spelled

Element = etree._Element

_UNSEEN = {"script", "style", "template", "svg", "iframe", "datalist", "xml", "annotation"}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
_PARAGRAPHS = {"p", "blockquote", "figure", "section", "article", "dl", "hr", "address"}
_LINES = {
    *("div", "header", "footer", "main", "nav", "aside", "form", "fieldset", "legend", "center"),
    *("details", "summary", "dt", "dd", "figcaption", "caption", "option", "tr", "td", "th", "li"),
}
_LIST_TYPES = {
    **{"decimal": "1", "lower-roman": "i", "upper-roman": "I"},
    **{"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"},
}
# Marks for what outlasts the collapsing of white space: a line's end, a blank line, kept spaces.
_LINE, _GAP, _SPACE, _NEWLINE, _TAB = "\x01", "\x02", "\x03", "\x04", "\x05"
_KEPT = str.maketrans(" \n\t", _SPACE + _NEWLINE + _TAB)
_RESTORED = str.maketrans(_SPACE + _NEWLINE + _TAB, " \n\t")
# Text with a look stands between a character for that look and an end mark, until it is laid out.
_LOOKS, _END = 0xFDE0, "\x06"
_RUN = re.compile("([\ufde0-\ufdef])([^\ufde0-\ufdef\x06]*)\x06")
_RUNS = re.compile(f"(?:{_RUN.pattern})++(?=(?P<next>.?))", re.DOTALL)


def opened(source: str, load: Callable[[str], bytes] | None = None) -> Document:
    """`load` gives a picture that came with the page, by its address. None is ever fetched."""
    pictures = Pictures()
    try:
        return formatted(_page_text(source, pictures, load) + "\n", pictures)
    except UnreadableFileError as error:
        if error.cause == RefusalCause.NO_TEXT and "<script" in source.lower():
            # A page that is all program is of use only as source code.
            return flowing(source)
        raise


def _page_text(source: str, pictures: Pictures, load: Callable[[str], bytes] | None) -> str:
    def label(image: Element) -> str:
        return pictures.label(partial(_picture, image.get("src", ""), load), image.get("alt", ""))

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # The parser would drop what follows these, where a browser shows it.
    source = re.sub(r"</(?:body|html)\s*>", "", source, flags=re.IGNORECASE)
    root = etree.fromstring(source.encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise UnreadableFileError(RefusalCause.DAMAGED)
    return "" if root is None else _laid_out(_text(root, label))


def _picture(address: str, load: Callable[[str], bytes] | None) -> bytes:
    if address.startswith("data:"):
        return base64.b64decode(unquote_to_bytes(address.partition(",")[2]))
    return load(address) if load else b""


def _run(text: str | None, look: Look) -> str:
    if not (text and look):
        return text or ""
    return chr(_LOOKS + look.value) + re.sub(r"[ \t\n\r\f]+", " ", text) + _END


def _marked(found: re.Match[str]) -> str:
    runs = [(text, Look(ord(look) - _LOOKS)) for look, text in _RUN.findall(found[0])]
    return marked([*runs, (found["next"], Look.PLAIN)]).removesuffix(found["next"])


def _laid_out(text: str) -> str:
    text = re.sub(r"[ \t\n\r\f]+", " ", _RUNS.sub(_marked, text))
    text = re.sub(r" ?[\x01\x02][\x01\x02 ]*", lambda run: "\n\n" if _GAP in run[0] else "\n", text)
    return re.sub(r" ?\x04 ?", _NEWLINE, text).strip().translate(_RESTORED).strip("\n")


def _text(root: Element, label: Callable[[Element], str]) -> str:
    """Without recursion, because tags that are never closed nest very deep."""
    inside: list[list[str]] = [[]]
    cells: dict[Element, str] = {}
    styles, looks = Styles(root), [Look.PLAIN]
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            looks.append(styles.look(element, looks[-1]))
            described = element.tag == "img" and element.get("alt") != ""
            inside.append([_run(label(element) if described else element.text, looks[-1])])
            if element.tag in _UNSEEN or element.tag == "pre":
                walk.skip_subtree()
            continue
        text, look = "".join(inside.pop()), looks.pop()
        if element.tag in ("td", "th", "caption"):
            cells[element] = text
        inside[-1] += _shown(element, text, look, cells, styles), _run(element.tail, looks[-1])
    return "".join(inside[0])


def _shown(
    element: Element, text: str, look: Look, cells: dict[Element, str], styles: Styles
) -> str:
    tag = element.tag
    if not isinstance(tag, str) or tag in _UNSEEN:
        return ""
    if tag in _HEADINGS:
        words = one_line(_laid_out(text))
        return f"{_GAP}{'#' * _HEADINGS[tag]} {words}{_GAP}" if words else ""
    match tag:
        case "br":
            return _NEWLINE
        case "pre":
            for line_end in element.iter("br"):
                line_end.text = "\n"
            code = "```\n" + "".join(element.itertext()).strip("\n") + "\n```"
            return _block(hidden(code) if Look.HIDDEN in look else code)
        case "a" if (address := element.get("href", "")).startswith(("http:", "https:")):
            plain = _RUN.sub(r"\2", text).strip()
            return (
                text if plain in ("", address) else text + _run(f" ({address})", look & Look.HIDDEN)
            )
        case "input" if element.get("type", "text") in ("text", "number", "date", "email"):
            return _run(f" {element.get('value', '')} ", look)
        case "li":
            return _item(element, text, styles)
        case "ul" | "ol":
            edge = _GAP if next(element.iterancestors("li"), None) is None else _LINE
            return edge + text + edge
        case "table":
            return _table(element, text, cells)
    edge = _GAP if tag in _PARAGRAPHS else _LINE if tag in _LINES else ""
    return edge + text + edge


def _block(text: str) -> str:
    return _GAP + text.strip("\n").translate(_KEPT) + _GAP


def _item(item: Element, text: str, styles: Styles) -> str:
    parent, marker = item.getparent(), "-"
    if parent is not None and parent.tag == "ol":
        # The list's own attribute keeps the count.
        down = "reversed" in parent.attrib
        first = len(parent.findall("li")) if down and "start" not in parent.attrib else 1
        number = _count(item, "value", _count(parent, "start", first))
        parent.set("start", str(number + (-1 if down else 1)))
        marker = f"{_numeral(number, _list_type(item, styles) or _list_type(parent, styles))}."
    lines = _laid_out(text).replace("\n", "\n  ")
    return _LINE + f"{marker} {lines}".translate(_KEPT) + _LINE if lines else ""


def _list_type(element: Element, styles: Styles) -> str:
    """As the `type` attribute spells it. A style overrides that."""
    names = styles.of(element).get("list-style", "").split()
    return next(
        (_LIST_TYPES[each] for each in names if each in _LIST_TYPES), element.get("type", "")
    )


def _numeral(number: int, kind: str) -> str:
    text = spelled(number, "lowerRoman") if kind in ("i", "I") else str(number)
    if kind in ("a", "A") and number:
        # After z come aa and ab, where Word has aa and bb.
        text = ""
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    return text.upper() if kind.isupper() else text


def _table(element: Element, text: str, cells: dict[Element, str]) -> str:
    lines = [
        list(row.iterchildren("td", "th"))
        for row in element.iter("tr")
        if next(row.iterancestors("table")) is element
    ]
    own = [cells.get(cell, "") for line in lines for cell in line]
    caption = "".join(cells.get(part, "") for part in element.iterchildren("caption"))
    stray = _letters(text) > _letters("".join(own)) + _letters(caption)
    # Tables within tables lay out a page or an e-mail, and hold no data themselves.
    if stray or element.find(".//table") is not None:
        return _GAP + text + _GAP
    rows = ([_cell(cell, cells.get(cell, "")) for cell in line] for line in lines)
    return _block(f"{one_line(_laid_out(caption))}\n{table(rows)}")


def _cell(cell: Element, text: str) -> Cell:
    rows, row = _count(cell, "rowspan", 1), cell.getparent()
    if rows != 1 and row is not None:
        # It ends with its group of rows, and zero means all of them.
        rows = 1 + len(list(islice(row.itersiblings("tr"), rows - 1 if rows else None)))
    return Cell(_laid_out(text), max(1, _count(cell, "colspan", 1)), rows)


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _count(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default
