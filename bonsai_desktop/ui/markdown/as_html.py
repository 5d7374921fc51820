"""Pieces as HTML for the clipboard: structure and emphasis, in the colours of where it lands."""

import html
import re
from collections.abc import Iterator, Sequence

from bonsai_desktop.markdown.as_text import written
from bonsai_desktop.markdown.pieces import (
    DONE,
    LINE_BREAK,
    TO_DO,
    Kind,
    Piece,
    Run,
    Runs,
    Style,
    grouped,
)

_TAGS = {
    Style.CODE: "code",
    Style.ITALIC: "em",
    Style.BOLD: "strong",
    Style.STRUCK: "s",
    Style.RAISED: "sup",
    Style.LOWERED: "sub",
}
# What a spreadsheet would take for a formula, a number or a date: =A1, 007, +44 20, 1/2.
_MISREAD = re.compile(r"[=+@]|-[^\d$€£¥₹]|0\d+$|\d{12}|\d+[/-]\d+$|\d+[eE]\d+$")
# The text format, in Excel's words and in LibreOffice's.
_AS_TEXT = """ style="mso-number-format:'\\@'" sdnum="1033;0;@\""""


def as_html(pieces: Sequence[Piece]) -> str:
    parts: list[str] = []
    # The tag of each list and quote that is open; none for a list whose marker was not copied.
    inside: list[str] = []
    # The last number of the list at each depth.
    numbers: dict[int, int] = {}

    def close_down_to(depth: int) -> None:
        while len(inside) > depth:
            if tag := inside.pop():
                parts.append(f"</{tag}>" if tag == "blockquote" else f"</li></{tag}>")

    for group in grouped(pieces):
        piece = group[0]
        wanted = _containers(piece, inside)
        pairs = enumerate(zip(inside, wanted, strict=False))
        close_down_to(next((at for at, (old, new) in pairs if old != new), len(wanted)))
        number = int(piece.marker[:-1]) if piece.marker[:1].isdigit() else None
        if piece.marker and len(inside) == len(wanted):
            skips = number is not None and number != numbers.get(piece.depth, 0) + 1
            parts.append(f'</li><li value="{number}">' if skips else "</li><li>")
        for tag in wanted[len(inside) :]:
            inside.append(tag)
            start = f' start="{piece.marker[:-1]}"' if tag == "ol" else ""
            item = "<li>" * (tag != "blockquote")
            parts.append(f"<{tag}{start}{_direction(piece)}>{item}" if tag else "")
        if number is not None:
            numbers[piece.depth] = number
        parts.extend(_block(group))
    close_down_to(0)
    return "".join(parts)


def _containers(piece: Piece, inside: list[str]) -> list[str]:
    lists = {level: tag for level, tag in enumerate(inside) if tag != "blockquote"}
    if piece.marker:
        lists[piece.depth - 1] = "ol" if piece.marker[0].isdigit() else "ul"
    levels = range(piece.depth)
    return ["blockquote" if level in piece.quotes else lists.get(level, "") for level in levels]


def _block(group: list[Piece]) -> Iterator[str]:
    piece = group[0]
    if piece.kind is Kind.CODE:
        code = "\n".join("".join(run.text for run in line.runs) for line in group)
        yield f"<pre><code>{html.escape(code)}</code></pre>"
    elif piece.kind is Kind.ROW:
        yield f'<table border="1" cellspacing="0" cellpadding="4"{_direction(piece)}>'
        yield from map(_row, group)
        yield "</table>"
    elif piece.kind is Kind.RULE:
        yield "<hr>"
    elif piece.kind is Kind.LINE:
        lines = "<br>".join(_inline(line.runs) for line in group)
        yield f'<p dir="auto" style="white-space: pre-wrap">{lines}</p>'
    elif piece.kind is Kind.TEXT and piece.marker:
        yield f"{piece.marker} " * (piece.marker in (TO_DO, DONE, "+")) + _inline(piece.runs)
    else:
        tag = f"h{piece.level}" if piece.kind is Kind.HEADING else "p"
        yield f"<{tag}{_direction(piece)}>{_inline(piece.runs)}</{tag}>"


def _row(row: Piece) -> str:
    tag = "th" if row.first else "td"
    aligned = (f' align="{side}"' if side else "" for side in row.alignments)
    cells = (
        f"<{tag}{side}{_AS_TEXT * _looks_like_a_value(runs)}>{_inline(runs)}</{tag}>"
        for side, runs in zip(aligned, row.cells, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _looks_like_a_value(runs: Runs) -> bool:
    return bool(_MISREAD.match("".join(run.text for run in runs).strip()))


def _direction(piece: Piece) -> str:
    return ' dir="rtl"' * piece.mirrored


def _inline(runs: Runs) -> str:
    return "".join(map(_run, runs))


def _run(run: Run) -> str:
    text = html.escape(written(run)).replace(LINE_BREAK, "<br>")
    for style, tag in _TAGS.items():
        if style in run.style:
            text = f"<{tag}>{text}</{tag}>"
    is_link = run.link and Style.CHIP not in run.style
    return f'<a href="{html.escape(run.link)}">{text}</a>' if is_link else text
