"""HTML as the text that a reader of the page would see."""

import re

from lxml import etree

from bonsai_desktop.documents.readers.document import (
    Document,
    flowing,
    one_line,
    picture_label,
    require_words,
    table,
)
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

Element = etree._Element

_UNSEEN = {"script", "style", "template", "svg", "iframe", "datalist", "xml", "annotation"}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
_PARAGRAPHS = {"p", "blockquote", "figure", "section", "article", "dl", "hr", "address"}
_LINES = {
    *("div", "header", "footer", "main", "nav", "aside", "form", "fieldset", "legend", "center"),
    *("details", "summary", "dt", "dd", "figcaption", "caption", "option", "tr", "td", "th", "li"),
}
_WIDEST_SPAN = 100
# Marks for what outlasts the collapsing of white space: a line's end, a blank line, kept spaces.
_LINE, _GAP, _SPACE, _NEWLINE, _TAB = "\x01", "\x02", "\x03", "\x04", "\x05"
_KEPT = str.maketrans(" \n\t", _SPACE + _NEWLINE + _TAB)
_RESTORED = str.maketrans(_SPACE + _NEWLINE + _TAB, " \n\t")


def opened(source: str) -> Document:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # The parser would drop what follows these, where a browser shows it.
    source = re.sub(r"</(?:body|html)\s*>", "", source, flags=re.IGNORECASE)
    root = etree.fromstring(source.encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise UnreadableFileError(RefusalCause.DAMAGED)
    text = "" if root is None else _laid_out(_text(root))
    try:
        return flowing(require_words(text) + "\n")
    except UnreadableFileError as error:
        if error.cause == RefusalCause.NO_TEXT and "<script" in source.lower():
            # A page that is all program is of use only as source code.
            return flowing(source)
        raise


def _laid_out(marked: str) -> str:
    text = re.sub(r"[ \t\n\r\f]+", " ", marked)
    text = re.sub(r" ?[\x01\x02][\x01\x02 ]*", lambda run: "\n\n" if _GAP in run[0] else "\n", text)
    return re.sub(r" ?\x04 ?", _NEWLINE, text).strip().translate(_RESTORED).strip("\n")


def _text(root: Element) -> str:
    """Without recursion, because tags that are never closed nest very deep."""
    inside: list[list[str]] = [[]]
    cells: dict[Element, str] = {}
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            inside.append([element.text or ""])
            if element.tag in _UNSEEN or element.tag == "pre":
                walk.skip_subtree()
            continue
        text = "".join(inside.pop())
        if element.tag in ("td", "th"):
            cells[element] = text
        inside[-1] += _shown(element, text, cells), element.tail or ""
    return "".join(inside[0])


def _shown(element: Element, text: str, cells: dict[Element, str]) -> str:
    tag = element.tag
    if not isinstance(tag, str) or tag in _UNSEEN:
        return ""
    if tag in _HEADINGS:
        words = one_line(_laid_out(text))
        return f"{_GAP}{'#' * _HEADINGS[tag]} {words}{_GAP}" if words else ""
    match tag:
        case "br":
            return _NEWLINE
        case "img":
            return "" if element.get("alt") == "" else picture_label(element.get("alt", ""))
        case "pre":
            for line_end in element.iter("br"):
                line_end.text = "\n"
            return _block("```\n" + "".join(element.itertext()).strip("\n") + "\n```")
        case "a" if (address := element.get("href", "")).startswith(("http:", "https:")):
            return f"{text} ({address})" if text.strip() not in ("", address) else text
        case "sup" if text.strip().lstrip("-").isdigit():
            return f"^{text}"
        case "del" | "s" | "strike" if text.strip():
            return f"~~{text}~~"
        case "input" if element.get("type", "text") in ("text", "number", "date", "email"):
            return f" {element.get('value', '')} "
        case "li":
            return _item(element, text)
        case "ul" | "ol":
            edge = _GAP if next(element.iterancestors("li"), None) is None else _LINE
            return edge + text + edge
        case "table":
            return _table(element, text, cells)
    edge = _GAP if tag in _PARAGRAPHS else _LINE if tag in _LINES else ""
    return edge + text + edge


def _block(text: str) -> str:
    return _GAP + text.strip("\n").translate(_KEPT) + _GAP


def _item(item: Element, text: str) -> str:
    parent, marker = item.getparent(), "-"
    if parent is not None and parent.tag == "ol":
        # The list's own attribute keeps the count.
        number = _count(item, "value", _count(parent, "start", 1))
        parent.set("start", str(number + 1))
        marker = f"{number}."
    lines = _laid_out(text).replace("\n", "\n  ")
    return _LINE + f"{marker} {lines}".translate(_KEPT) + _LINE if lines else ""


def _table(element: Element, text: str, cells: dict[Element, str]) -> str:
    lines = [
        list(row.iterchildren("td", "th"))
        for row in element.iter("tr")
        if next(row.iterancestors("table")) is element
    ]
    own = [cells.get(cell, "") for line in lines for cell in line]
    caption = "".join("".join(part.itertext()) for part in element.iterchildren("caption"))
    stray = _letters(text) > _letters("".join(own)) + _letters(caption)
    # Tables within tables lay out a page or an e-mail, and hold no data themselves.
    if stray or element.find(".//table") is not None:
        return _GAP + text + _GAP
    rows: list[list[str]] = []
    from_above: dict[int, tuple[int, str]] = {}
    for number, line in enumerate(lines):
        row: list[str] = []
        for cell in [*line, None]:
            while from_above.get(len(row), (0, ""))[0] > number:
                row.append(from_above[len(row)][1])
            if cell is not None:
                across = min(max(1, _count(cell, "colspan", 1)), _WIDEST_SPAN)
                for words in [_laid_out(cells.get(cell, "")), *[""] * (across - 1)]:
                    from_above[len(row)] = number + _count(cell, "rowspan", 1), words
                    row.append(words)
        rows.append(row)
    return _block(f"{one_line(caption)}\n{table(rows)}")


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _count(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default
