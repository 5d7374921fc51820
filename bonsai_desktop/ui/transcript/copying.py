"""A selection or a whole message as plain text, Markdown or HTML.

The parser is imported on first use, so that a window with no reply in it never loads it.
"""

from collections.abc import Iterator, Sequence

from bonsai_desktop.markdown.as_speech import as_speech
from bonsai_desktop.markdown.as_text import as_text
from bonsai_desktop.markdown.pieces import Kind, Piece, Run, Runs, Style
from bonsai_desktop.ui.markdown.as_html import as_html
from bonsai_desktop.ui.markdown.chips import with_chips
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.document import MessageDocument, Placed


def selected_text(document: MessageDocument, start: int, end: int) -> str:
    """Exactly what is shown selected; table cells are set apart by tabs."""
    return as_text(_selected(document, start, end))


def selected_markdown(document: MessageDocument, start: int, end: int) -> str:
    from bonsai_desktop.markdown.as_markdown import as_markdown

    return as_markdown(_selected(document, start, end))


def selected_html(document: MessageDocument, start: int, end: int) -> str:
    return as_html(_selected(document, start, end))


def html_of(markdown_source: str, labels: Sequence[str] = ()) -> str:
    return as_html(with_chips(_whole(markdown_source), labels))


def plain_text_of(markdown_source: str, labels: Sequence[str] = ()) -> str:
    """What is shown, without Markdown's marks."""
    return as_text(with_chips(_whole(markdown_source), labels))


def spoken_lines_of(markdown_source: str, labels: Sequence[str] = ()) -> list[str]:
    return as_speech(with_chips(_whole(markdown_source), labels))


def _whole(source: str) -> list[Piece]:
    from bonsai_desktop.markdown.blocks import parse, pieces_of

    return pieces_of(parse(source))


def _selected(document: MessageDocument, start: int, end: int) -> list[Piece]:
    cursor = document.cursor(start, end)
    start, end = cursor.selectionStart(), cursor.selectionEnd()
    if start == end:
        return []
    touched = document.placed[document.index_at(start) : document.index_at(end) + 1]
    table = touched[0].table
    if table and table.firstPosition() <= start and end <= table.lastPosition():
        return _within_table(touched, cursor.anchor(), cursor.position(), start, end)
    pieces = []
    for placed in touched:
        piece = placed.piece
        if not placed.table:
            runs = tuple(_cut(piece.runs, piece, start - placed.position, end - placed.position))
            marker = piece.marker if start <= placed.position < end else ""
            pieces.append(piece._replace(runs=runs, marker=marker))
        elif start <= placed.table.lastPosition():
            pieces.append(piece)
    return pieces


def _within_table(rows: list[Placed], anchor: int, head: int, start: int, end: int) -> list[Piece]:
    """A drag across cells selects a rectangle."""
    table, first = rows[0].table, rows[0].piece
    assert table
    columns = (table.cellAt(at).column() for at in (anchor, head))
    left, right = sorted(len(first.cells) - 1 - at if first.mirrored else at for at in columns)
    if len(rows) == 1 and left == right:
        origin = table.cellAt(start).firstPosition()
        runs: Runs = tuple(_cut(first.cells[left], first, start - origin, end - origin))
        return [Piece(Kind.TEXT, runs, mirrored=first.mirrored)]
    chosen = slice(left, right + 1)
    return [
        row.piece._replace(cells=row.piece.cells[chosen], alignments=first.alignments[chosen])
        for row in rows
    ]


def _cut(runs: Runs, piece: Piece, start: int, end: int) -> Iterator[Run]:
    """Positions are Qt's: an emoji counts as two, and a formula as one."""
    at = 0
    for run in runs:
        if Style.MATHS in run.style:
            if start <= at < end:
                yield run
            at += 1
            continue
        guard = len(formats.guard(run, piece))
        at += guard
        units = run.text.encode("utf-16-le", "surrogatepass")
        part = units[2 * max(0, start - at) : 2 * max(0, end - at)]
        if text := part.decode("utf-16-le", "ignore"):
            yield run._replace(text=text)
        at += len(units) // 2 + guard
