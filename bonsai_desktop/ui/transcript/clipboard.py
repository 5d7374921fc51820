"""Messages for the clipboard: Markdown for plain text boxes, and rich text for the rest."""

import html
from collections.abc import Sequence

from PySide6.QtCore import QLocale, QMimeData

from bonsai_desktop.chat.citations import labels_of, with_labels
from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.markdown.pieces import Piece
from bonsai_desktop.ui.markdown.as_html import as_html
from bonsai_desktop.ui.transcript.copying import html_of, plain_text_of


def shown_text(message: Message) -> str:
    if message.role is Role.USER:
        return message.text
    return plain_text_of(message.text, labels_of(message.citable))


def message_markdown(message: Message) -> str:
    return with_labels(message.text, message.citable)


def message_html(message: Message) -> str:
    if message.role is Role.USER:
        return f'<p style="white-space: pre-wrap">{html.escape(message.text)}</p>'
    return html_of(message.text, labels_of(message.citable))


def message_data(message: Message) -> QMimeData:
    return clipboard_data(message_markdown(message), message_html(message))


def table_data(rows: Sequence[Piece]) -> QMimeData:
    """Tabs for a spreadsheet, and a real table for a letter or a mail."""
    from bonsai_desktop.chat.transfer.spreadsheet import as_tabbed, looks_like_formula
    from bonsai_desktop.chat.transfer.table_cells import cells_of

    cells = cells_of(rows, QLocale.system().decimalPoint())
    # A spreadsheet prefers rich text, in which nothing keeps a cell from being a formula.
    texts = (cell for row in cells for cell in row if isinstance(cell, str) and len(cell) > 1)
    alone = [row._replace(depth=0, quotes=()) for row in rows]
    rich = "" if any(map(looks_like_formula, texts)) else as_html(alone)
    return clipboard_data(as_tabbed(cells), rich)


def clipboard_data(text: str, rich: str) -> QMimeData:
    data = QMimeData()
    data.setText(text)
    if rich:
        data.setHtml(rich)
    return data
