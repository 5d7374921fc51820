"""An attachment, opened: a picture at full size, or the text that the model gets of a document."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QLayout, QPlainTextEdit, QScrollArea, QSpinBox, QWidget
from shiboken6 import isValid

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import FULL_SIZE, THUMBNAIL
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.widgets import Button, ElidedLabel, Label, column, copy_button, row

# More would take the text box seconds to lay out.
PAGES_AT_ONCE = 20


def show_attachment(parent: QWidget, context: Context, attachment: Attachment) -> None:
    (show_document if attachment.is_document else show_picture)(parent, context, attachment)


class _Canvas(QWidget):
    image: QImage | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.rect(), self.image)


class PictureView(QScrollArea):
    def __init__(self, picture: Attachment) -> None:
        super().__init__()
        self.image = QImage()
        self._size = QSize(picture.width, picture.height)
        self._fitted = True
        self._canvas = _Canvas()
        self.setWidget(self._canvas)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAccessibleName(picture.name)

    def show_image(self, image: QImage, *, fitted: bool) -> None:
        self.image, self._fitted = image, fitted
        ratio = self.devicePixelRatioF()
        size = (self._size if fitted else image.size()) / ratio
        if fitted and not image.isNull():
            size.scale(
                self.maximumViewportSize().boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio
            )
            image = image.scaled(size * ratio, mode=Qt.TransformationMode.SmoothTransformation)
        self._canvas.image = image
        self._canvas.resize(size)
        self._canvas.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.show_image(self.image, fitted=self._fitted)


def show_picture(parent: QWidget, context: Context, picture: Attachment) -> None:
    view = PictureView(picture)
    actual = Button(
        _("Actual size"),
        lambda: view.show_image(view.image, fitted=not actual.isChecked()),
        "switch",
    )
    actual.setCheckable(True)

    def build(dialog: QDialog) -> QLayout:
        dialog.resize(_most_of(parent))
        facts = ElidedLabel(
            _("{name} · {width} by {height}").format(
                name=picture.name, width=picture.width, height=picture.height
            ),
            "quiet",
        )
        return column(
            view,
            row(facts, None, actual, Button(_("Close"), dialog.accept)),
            spacing=12,
            margins=(16,) * 4,
        )

    async def load() -> None:
        for edge in (THUMBNAIL, FULL_SIZE):
            data = await context.services.chats.attachments.picture(picture, edge)
            image = await asyncio.to_thread(QImage.fromData, data)
            if isValid(view):
                view.show_image(image, fitted=not actual.isChecked())

    open_dialog(parent, picture.name, build)
    context.start(load())


class DocumentView(QPlainTextEdit):
    """Takes in further pages as the end comes near."""

    def __init__(self, name: str) -> None:
        super().__init__(
            readOnly=True,
            placeholderText=pgettext("a file is being opened", "Reading…"),
            tabChangesFocus=True,
        )
        self.pages: list[str] = []
        self._shown = 0
        self.setAccessibleName(name)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.verticalScrollBar().valueChanged.connect(self._extend)

    def show_pages(self, pages: list[str]) -> None:
        self.pages, self._shown = pages, PAGES_AT_ONCE
        self.setPlainText("".join(pages[:PAGES_AT_ONCE]))

    def _extend(self, at: int) -> None:
        if self._shown < len(self.pages) and at > 0.9 * self.verticalScrollBar().maximum():
            start, self._shown = self._shown, self._shown + PAGES_AT_ONCE
            cursor = self.textCursor()
            cursor.movePosition(cursor.MoveOperation.End)
            cursor.insertText("".join(self.pages[start : self._shown]))


def show_document(
    parent: QWidget,
    context: Context,
    document: Attachment,
    keep: Callable[[Attachment], object] | None = None,
    texts: Sequence[str] = (),
) -> None:
    """With `keep`, the person can choose a range of pages. `texts` are those of a document's
    first pages, while the rest is still being read.
    """
    view, pages, count = DocumentView(document.name), list[str](), len(document.page_tokens)
    first, last = (
        _page_field(_("First page"), count, document.chosen_pages[0]),
        _page_field(_("Last page"), count, document.chosen_pages[-1]),
    )
    facts = Label(kind="quiet", wrap=True)

    def chosen() -> Attachment:
        span = tuple(sorted((first.value(), last.value())))
        return replace(document, page_range=() if span == (1, count) else span)

    def show() -> None:
        numbers, budget, model = (
            chosen().chosen_pages,
            context.services.chats.budget,
            context.model(),
        )
        view.show_pages([pages[n - 1] for n in chosen().chosen_among(len(pages)) if pages])
        said = [_("This is the text that the model gets.")]
        if texts:
            said.insert(0, _("These first pages can be used at once. The rest is being read."))
        elif document.unread_pages:
            said.append(_("The later pages were not read. For those, attach the file again."))
        if scans := len(set(document.scans).intersection(numbers)):
            said.append(
                ngettext(
                    "{count} page is a scan, or its text is garbled. It goes as a picture.",
                    "{count} pages are scans, or their text is garbled. They go as pictures.",
                    scans,
                ).format(count=scans)
            )
        if model and (size := budget.context(model)):
            share = budget.attachment(model, chosen()) / size
            takes = _("It takes {share} of the chat.").format(share=share_text(share))
            said.append(takes if share <= 1 else _("It is more than the chat can hold."))
        facts.setText(" ".join(said))

    def build(dialog: QDialog) -> QLayout:
        dialog.resize(_most_of(parent).boundedTo(QSize(820, 900)))
        copy = copy_button(_("Copy"), lambda: "".join(view.pages))
        if not keep or count == 1:
            return column(
                facts,
                view,
                row(copy, None, Button(_("Close"), dialog.accept)),
                spacing=12,
                margins=(16,) * 4,
            )
        dialog.accepted.connect(lambda: keep(chosen()))
        for field in (first, last):
            field.returnPressed.connect(dialog.accept)
        among = _("of the first {count}") if document.unread_pages else _("of {count}")
        span = row(
            Label(_("Pages")),
            first,
            Label(pgettext("pages 1 to 9", "to")),
            last,
            Label(among.format(count=count)),
            None,
        )
        buttons = row(
            copy,
            None,
            Button(_("Cancel"), dialog.reject),
            Button(_("Use these pages"), dialog.accept, "accent"),
        )
        return column(span, facts, view, buttons, spacing=12, margins=(16,) * 4)

    async def load() -> None:
        pages.extend(texts or await context.services.chats.attachments.pages(document))
        if isValid(view):
            show()

    first.valueChanged.connect(show)
    last.valueChanged.connect(show)
    open_dialog(parent, document.name, build)
    context.start(load())


def share_text(share: float) -> str:
    return _("under 1%") if share < 0.01 else _("{percent}%").format(percent=round(100 * share))


def _page_field(name: str, count: int, value: int) -> QSpinBox:
    field = QSpinBox(minimum=1, maximum=count, value=value)
    field.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    field.setAccessibleName(name)
    return field


def _most_of(parent: QWidget) -> QSize:
    return parent.window().size() - QSize(40, 60)
