"""A document in a message: its name and size, as a button that opens it."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QStyle, QStyleOptionButton

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.attachments.viewers import share_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import Button, set_tip

WIDEST_NAME = 170
# So many files fold into one chip.
FOLDED_FROM = 9


def files_text(count: int) -> str:
    return ngettext("{count} file", "{count} files", count).format(count=count)


class DocumentChip(Button):
    def __init__(self, name: str) -> None:
        self._name, self._facts = name, [_("reading…")]
        super().__init__("", kind="chip", icon_name="file-text")
        set_tip(self, name)
        self._show()

    def describe(self, document: Attachment, share: float | None = None) -> None:
        count, chosen = document.page_count, document.chosen_pages
        self._facts = [ngettext("{count} page", "{count} pages", count).format(count=count)]
        if len(chosen) < count:
            one, several = _("page {first} of {count}"), _("pages {first} to {last} of {count}")
            text = several if chosen[1:] else one
            self._facts = [text.format(first=chosen[0], last=chosen[-1], count=count)]
        elif rows := document.rows:
            self._facts = [ngettext("{count:,} row", "{count:,} rows", rows).format(count=rows)]
        if pictures := len(document.chosen_figures) * document.with_figures:
            text = ngettext("with {count} picture", "with {count} pictures", pictures)
            self._facts.append(text.format(count=pictures))
        if share:
            self._facts.append(_("{share} of the chat").format(share=share_text(share)))
        self._show()

    def show_progress(self, done: int, count: int) -> None:
        self._facts = [_("reading page {number} of {count}…").format(number=done, count=count)]
        self._facts.append(_("click for its first pages"))
        self._show()

    def show_transcribed(self, percent: int) -> None:
        self._facts = [_("{percent}% written down…").format(percent=percent)]
        self._show()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            self._show()

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        if (lacking := self.sizeHint().width() - self.width()) > 0:
            room = self.fontMetrics().horizontalAdvance(option.text) - lacking
            option.text = self.fontMetrics().elidedText(
                option.text, Qt.TextElideMode.ElideRight, room
            )
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)

    def _show(self) -> None:
        name = " ".join(self._name.split())
        short = self.fontMetrics().elidedText(
            name, Qt.TextElideMode.ElideMiddle, theme.px(WIDEST_NAME)
        )
        self.set_label(" · ".join([short, *self._facts]))
        self.setAccessibleName(" · ".join([name, *self._facts]))
