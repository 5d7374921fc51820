"""Pieces as Markdown that a strict CommonMark or GitHub viewer shows as the window does."""

import itertools
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from markdown_it import MarkdownIt

from bonsai_desktop.markdown.as_markdown import code_span, laid_out, lines_of, table_lines
from bonsai_desktop.markdown.as_text import plain, written
from bonsai_desktop.markdown.pieces import BULLETS, LINE_BREAK, Kind, Piece, Run, Runs, Style

# The only HTML that is written: a cell has no other way to begin a line.
CELL_BREAK = "<br>"

_VIEWER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_MARKS = ((Style.STRUCK, "~~"), (Style.BOLD, "**"), (Style.ITALIC, "*"))
# Stands on the outer side of each mark, until it is known whether a viewer will take it.
_EDGE = "\ufdd3"
_BESIDE_MARK = re.compile(rf"\w(?={_EDGE})|(?<={_EDGE})\w")
_MARKUP = re.compile(
    r"[*`~]|\\(?![^\W_])|(?<![^\W_])_|(?<=\])[(:]|!\Z|<(?! )|&(?=#?\w+;)"
    # GitHub's viewers take all up to the next space for part of a bare address, escapes too.
    r"|:(?=//)|(?<=[wW]{3})\."
)
_IN_TEXT = re.compile(rf"{_MARKUP.pattern}|\$(?=[^\s$][^$]*+(?<=\S)\$)")
_IN_LABEL = re.compile(rf"{_IN_TEXT.pattern}|[\[\]]")
_ENTITIES = {"<": "&lt;", "`": "&#96;", "&": "&amp;"}
_BLOCK_MARK = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[>=|:]|[-+#](?!\w)))")
_CLOSING_HASH = re.compile(r"#\Z")
_NOT_IN_ADDRESS = re.compile(r"[\s<>`\\|\x00-\x1f\x7f]")
_UNSEEN = re.compile(f"[\n\r{_EDGE}]")
_LANGUAGE = re.compile(r"[\w+#.-]*")


def for_viewers(pieces: Sequence[Piece]) -> str:
    return laid_out(list(_with_markers_kept(pieces)), _lines)


def escaped(sign: str) -> str:
    return _ENTITIES.get(sign) or f"\\{sign}"


def _with_markers_kept(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """A viewer counts on from a list's first number, and shows a plus as a bullet."""
    # By depth, the marker with which each open list would go on.
    following: dict[int, str] = {}
    for piece in pieces:
        last = piece.depth - (bool(piece.marker) and not piece.marker[0].isdigit())
        following = {
            depth: marker
            for depth, marker in following.items()
            if depth <= last and depth - 1 not in piece.quotes
        }
        if piece.marker == "+" and piece.kind is Kind.TEXT:
            yield piece._replace(marker=BULLETS[0], runs=(Run("+ "), *piece.runs))
        elif (number := piece.marker[:-1]).isdigit():
            marker = following.get(piece.depth, piece.marker)
            # The other sign after a number begins a new list.
            sign = marker[-1] if marker[:-1] == number else ".)".replace(marker[-1], "")
            following[piece.depth] = f"{int(number) + 1}{sign}"
            yield piece._replace(marker=number + sign)
        else:
            yield piece


def _lines(group: list[Piece]) -> list[str]:
    piece = group[0]
    if piece.kind is Kind.CODE and not _LANGUAGE.fullmatch(piece.language):
        # Viewers hide what follows a fence's mark, which should be only a language.
        return lines_of([Piece(Kind.CODE, (Run(piece.language),)), *group])
    if piece.kind is Kind.FORMULA:
        tex = piece.runs[0].text
        if "\n" not in tex and not _MARKUP.search(tex):
            return [f"$${tex}$$"]
        return lines_of([Piece(Kind.CODE, (Run(t),), language="math") for t in tex.split("\n")])
    if piece.kind is Kind.ROW:
        return table_lines(group, _cell)
    if piece.kind is Kind.HEADING:
        text = _CLOSING_HASH.sub(r"\\#", _inline(piece.runs).replace(LINE_BREAK, " "))
        return [f"{'#' * piece.level} {text}"]
    if piece.kind is Kind.TEXT:
        lines = (line.strip(" \t") for line in _inline(piece.runs).split(LINE_BREAK))
        return "  \n".join(_BLOCK_MARK.sub(r"\g<0>\\", line) for line in lines).split("\n")
    return lines_of(group)


def _cell(runs: Runs) -> str:
    return _inline(runs).replace("|", "\\|").replace(LINE_BREAK, CELL_BREAK)


def _inline(runs: Runs) -> str:
    """Without emphasis, if a viewer would show its marks."""
    runs = tuple(run._replace(text=_UNSEEN.sub(" ", run.text)) for run in runs)
    bare, marked = _unmarked(runs), _marked(runs)
    if marked == bare:
        return bare
    # In **Note:**text a viewer sees no bold, unless the t is an entity.
    for form in (marked, _BESIDE_MARK.sub(lambda letter: f"&#{ord(letter[0])};", marked)):
        if _seen(text := form.replace(_EDGE, "")) == _seen(bare):
            return text
    return bare


def _seen(markdown: str) -> str:
    tokens = _VIEWER.parseInline(markdown)[0].children or []
    return "".join(token.content for token in tokens)


def _marked(runs: Runs, level: int = 0) -> str:
    if level == len(_MARKS):
        return _unmarked(runs)
    (style, mark), parts = _MARKS[level], []
    for styled, group in itertools.groupby(runs, lambda run: style in run.style):
        core = (text := _marked(tuple(group), level + 1)).strip()
        around = f"{_EDGE}{mark}{core}{mark}{_EDGE}"
        parts.append(text.replace(core, around, 1) if styled and core else text)
    return "".join(parts)


def _unmarked(runs: Runs) -> str:
    parts = []
    for link, linked in itertools.groupby(runs, lambda run: run.link):
        group = tuple(linked)
        text = "".join(_spans(group, _IN_LABEL if link else _IN_TEXT))
        address = _NOT_IN_ADDRESS.sub(lambda sign: quote(sign[0]), link)
        if link and [run.text for run in group] == [address]:
            text = f"<{address}>"
        elif link:
            text = f"[{text}]({address.replace('(', '%28').replace(')', '%29')})"
        parts.append(text)
    return "".join(parts)


def _spans(runs: Runs, markup: re.Pattern[str]) -> Iterator[str]:
    """Neighbours are joined first, since two harmless signs may be markup together."""
    for style, group in itertools.groupby(runs, lambda run: run.style & (Style.CODE | Style.MATHS)):
        if Style.MATHS in style:
            yield from (_formula(run, markup) for run in group)
        elif style:
            yield code_span("".join(run.text for run in group).replace(LINE_BREAK, " "))
        else:
            yield markup.sub(lambda sign: escaped(sign[0]), "".join(map(plain, group)))


def _formula(run: Run, markup: re.Pattern[str]) -> str:
    """Escapes would spoil its TeX. GitHub's form with backticks is code to other viewers."""
    return f"${code_span(run.text)}$" if markup.search(run.text) else written(run)
