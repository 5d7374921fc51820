"""Pieces as Markdown again."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from bonsai_desktop.markdown.as_text import as_text, written
from bonsai_desktop.markdown.inline import runs_of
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

_MARKS = (
    (Style.STRUCK, "~~", "~~"),
    (Style.BOLD, "**", "**"),
    (Style.ITALIC, "*", "*"),
    (Style.RAISED, "<sup>", "</sup>"),
    (Style.LOWERED, "<sub>", "</sub>"),
)
_SPECIAL = re.compile(r"[\\`*_~$<&]|\](?=\()")
_BLOCK_MARK = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=>|[-=]+$|(?:[-+*]|#+)(?:\s|$)|```|~~~))")
_RULERS = {"left": ":--", "center": ":-:", "right": "--:"}
_BOXES = {TO_DO: "[ ] ", DONE: "[x] "}


def as_markdown(pieces: Sequence[Piece]) -> str:
    return laid_out(pieces, lines_of)


def laid_out(pieces: Sequence[Piece], write: Callable[[list[Piece]], list[str]]) -> str:
    """The lines that `write` makes of each block, within their lists and quotes."""
    lines: list[str] = []
    # How far each list's items are indented; not at all if its marker was not copied.
    indents: dict[int, str] = {}
    previous: Piece | None = None
    for group in grouped(pieces):
        piece, marker = group[0], ""
        if piece.marker:
            marker = f"{piece.marker} " if piece.marker[0] in "+0123456789" else "- "
            indents[piece.depth - 1] = " " * len(marker)
        margins = ["> " if at in piece.quotes else indents.get(at, "") for at in range(piece.depth)]
        if previous and _needs_gap(previous, piece):
            shared = set(previous.quotes) & set(piece.quotes)
            lines.append("".join(margins[: max(shared, default=-1) + 1]).rstrip())
        for line in write(group):
            if marker:
                start = "".join(margins[:-1]) + marker + _BOXES.get(piece.marker, "")
                lines.append(start + line if line else start.rstrip())
                marker = ""
            else:
                lines.append("".join(margins) + line if line else "".join(margins).rstrip())
        previous = piece
    return "\n".join(lines).strip("\n")


def _needs_gap(previous: Piece, piece: Piece) -> bool:
    if previous.marker and not previous.runs and piece.depth >= previous.depth:
        return False
    # A list that starts past 1 cannot follow text directly.
    starts_late = piece.depth > previous.depth and piece.marker[:-1] not in ("", "1")
    return piece.first or not piece.marker or starts_late


def lines_of(group: list[Piece]) -> list[str]:
    piece = group[0]
    if piece.kind is Kind.CODE:
        code = ["".join(run.text for run in line.runs) for line in group]
        fence = _fence("\n".join(code), 3)
        return [fence + piece.language.replace("`", ""), *code, fence]
    if piece.kind is Kind.ROW:
        return table_lines(group, _cell)
    if piece.kind is Kind.RULE:
        return ["***"]
    if piece.kind is Kind.LINE:
        return as_text(group).split("\n")
    if piece.kind is Kind.FORMULA and piece.runs:
        return ["$$", *piece.runs[0].text.split("\n"), "$$"]
    if piece.kind is Kind.HEADING:
        return [f"{'#' * piece.level} {_inline(piece.runs).replace(LINE_BREAK, ' ')}"]
    return [_BLOCK_MARK.sub(r"\g<0>\\", line) for line in _inline(piece.runs).split(LINE_BREAK)]


def table_lines(group: list[Piece], write: Callable[[Runs], str]) -> list[str]:
    rows = [[write(cell) for cell in row.cells] for row in group]
    rows.insert(1, [_RULERS.get(side, "---") for side in group[0].alignments])
    return [f"| {' | '.join(row)} |" for row in rows]


def _cell(runs: Runs) -> str:
    barred = (
        run if Style.MATHS in run.style else run._replace(text=run.text.replace("|", "\0"))
        for run in runs
    )
    return _inline(tuple(barred)).replace(LINE_BREAK, "<br>").replace("\0", "\\|")


def _inline(runs: Runs) -> str:
    """With backslashes only if it would read differently without them."""
    bare = "".join(_marked(runs, escape=False))
    read = runs_of(bare.replace("\0", "|"))
    same = "".join(run.text for run in read) == "".join(run.text for run in runs).replace("\0", "|")
    return bare if same else "".join(_marked(runs, escape=True))


def _marked(runs: Runs, *, escape: bool, level: int = 0) -> Iterator[str]:
    if level == len(_MARKS):
        yield from (_run(run, escape) for run in runs)
        return
    style, opener, closer = _MARKS[level]
    for styled, group in itertools.groupby(runs, lambda run: style in run.style):
        text = "".join(_marked(tuple(group), escape=escape, level=level + 1))
        core = text.strip()
        yield text.replace(core, opener + core + closer, 1) if styled and core else text


def _run(run: Run, escape: bool) -> str:
    if Style.MATHS in run.style:
        text = written(run).replace("\n", " ")
    elif Style.CODE in run.style:
        text = code_span(run.text)
    else:
        text = _SPECIAL.sub(_escaped, run.text) if escape else run.text
    if Style.CHIP in run.style:
        return f"[{text}]"
    if run.link in ("", run.text):
        return text
    return f"[{text}]({run.link.replace('(', '%28').replace(')', '%29')})"


def code_span(code: str) -> str:
    # A reader takes one space off each end, if both have one.
    padded = "`" in code or (code[:1] == code[-1:] == " " and not code.isspace())
    fence, pad = _fence(code, 1), " " * padded
    return fence + pad + code + pad + fence


def _escaped(special: re.Match[str]) -> str:
    """As an entity where a backslash could be taken for a path's."""
    in_path = special[0] == "\\" or special.string.endswith(tuple(".:%~"), 0, special.start())
    return f"&#{ord(special[0])};" if in_path else f"\\{special[0]}"


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
