"""Messages for the clipboard: Markdown for plain text boxes, and rich text for the rest."""

import html

from PySide6.QtCore import QMimeData

from bonsai_desktop.chat.citations import labels_of, with_labels
from bonsai_desktop.chat.records import Message, Role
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


def clipboard_data(text: str, rich: str) -> QMimeData:
    data = QMimeData()
    data.setText(text)
    if rich:
        data.setHtml(rich)
    return data
