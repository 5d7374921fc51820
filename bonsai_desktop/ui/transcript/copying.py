"""A selection as plain text."""

from bonsai_desktop.ui.markdown.pieces import Kind
from bonsai_desktop.ui.transcript.document import MessageDocument


def selected_text(message: MessageDocument, start: int, end: int) -> str:
    """Exactly what is shown selected; table cells are set apart by tabs."""
    cursor = message.cursor(start, end)
    if cursor.hasComplexSelection():
        return _cells(message, start, end)
    start, end = cursor.selectionStart(), cursor.selectionEnd()
    parts: list[str] = []
    for block in message.blocks(start, end):
        if not message.placed:
            break
        at = block.position()
        placed = message.placed[message.index_at(at)]
        piece = placed.piece
        if at < placed.position or (placed.table and at > placed.table.lastPosition()):
            continue
        text = _text(message, max(start, at), min(end, at + block.length() - 1))
        if piece.marker and start <= at < end:
            text = f"{'  ' * (piece.depth - 1)}{piece.marker} {text}"
        if at != placed.position:
            parts.append("\t")
        elif parts:
            parts.append("\n\n" if piece.first and piece.kind is not Kind.LINE else "\n")
        parts.append(text)
    return "".join(parts).lstrip("\n")


def _cells(message: MessageDocument, start: int, end: int) -> str:
    """A drag inside one table selects a rectangle."""
    table = message.cursor(start, end).currentTable()
    corners = table.cellAt(start), table.cellAt(min(end, table.lastPosition()))
    (top, bottom), (left, right) = (
        sorted(c.row() for c in corners),
        sorted(c.column() for c in corners),
    )
    rows = ([table.cellAt(r, c) for c in range(left, right + 1)] for r in range(top, bottom + 1))
    return "\n".join(
        "\t".join(_text(message, cell.firstPosition(), cell.lastPosition()) for cell in cells)
        for cells in rows
    )


def _text(message: MessageDocument, start: int, end: int) -> str:
    # Through a cursor, because Qt counts an emoji as two and Python as one.
    return message.cursor(start, end).selectedText().replace("\u2028", "\n")
