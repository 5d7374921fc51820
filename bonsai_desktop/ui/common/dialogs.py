"""Dialogs. All open without blocking, because a nested event loop would stall every task."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QStandardPaths, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QToolButton,
    QWidget,
)

from bonsai_desktop.system.files import file_name
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.widgets import Action, Button, Label, column, copy_button, row

# Not the ". Jones" of "Letter to Mr. Jones", nor the year of a date.
_ENDING = re.compile(r"\.([a-z][a-z\d]{0,7}|[A-Z]{1,4})")
_last_folder = ""


def open_dialog(
    parent: QWidget, title: str, build: Callable[[QDialog], QLayout], width: int = 440
) -> QDialog:
    dialog = QDialog(parent.window())
    dialog.setWindowTitle(title)
    dialog.setLayout(build(dialog))
    dialog.setMinimumWidth(min(width, parent.window().width() - 40))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
    return dialog


def confirm(parent: QWidget, question: str, verb: str, action: Action) -> None:
    """For what cannot be undone."""

    def build(dialog: QDialog) -> QLayout:
        dialog.accepted.connect(action)
        buttons = row(
            None, Button(_("Cancel"), dialog.reject), Button(verb, dialog.accept, "danger")
        )
        return column(Label(question, wrap=True), buttons, spacing=16, margins=(20,) * 4)

    open_dialog(parent, verb, build)


def ask_for_line(
    parent: QWidget, verb: str, name: str, text: str, take: Callable[[str], object]
) -> None:
    def build(dialog: QDialog) -> QLayout:
        field = QLineEdit(text, placeholderText=name)
        field.setAccessibleName(name)
        field.selectAll()
        field.returnPressed.connect(dialog.accept)
        dialog.accepted.connect(lambda: take(field.text()))
        buttons = row(
            None, Button(_("Cancel"), dialog.reject), Button(verb, dialog.accept, "accent")
        )
        return column(field, buttons, spacing=16, margins=(20,) * 4)

    open_dialog(parent, verb, build)


def show_text(parent: QWidget, title: str, text: str) -> None:
    def build(dialog: QDialog) -> QLayout:
        box = QPlainTextEdit(readOnly=True)
        box.setPlainText(text)
        box.setProperty("kind", "log")
        box.setAccessibleName(title)
        buttons = row(copy_button(_("Copy"), lambda: text), None, Button(_("Close"), dialog.accept))
        return column(box, buttons, spacing=12, margins=(20,) * 4)

    open_dialog(parent, title, build, 640)


def choose_files(
    parent: QWidget, title: str, kinds: str, take: Callable[[list[Path]], object]
) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.ExistingFiles)
    dialog.setNameFilters([kinds, _("All files") + " (*)"])
    dialog.filesSelected.connect(lambda names: take([*map(Path, names)]))
    dialog.open()


def choose_folder(parent: QWidget, title: str, take: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: take(Path(name)))
    dialog.open()


def choose_destination(
    parent: QWidget, title: str, suggested: str, take: Callable[[Path], object]
) -> None:
    """`suggested` is a file name, made from any text."""
    name, window = Path(file_name(suggested)), parent.window()

    def take_with_ending(path: Path) -> None:
        if (
            _ENDING.fullmatch(path.suffix)
            or path.suffix == name.suffix
            or not (path := path.with_name(path.name + name.suffix)).exists()
        ):
            take(path)
        else:
            question = _("{name} is there already.").format(name=path.name)
            confirm(window, question, _("Replace"), lambda: take(path))

    dialog = _file_dialog(parent, title, QFileDialog.FileMode.AnyFile)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(name.suffix)
    dialog.selectFile(str(name))
    dialog.fileSelected.connect(lambda chosen: take_with_ending(Path(chosen)))
    dialog.open()


def _file_dialog(parent: QWidget, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title)
    dialog.setFileMode(mode)
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    dialog.setDirectory(_last_folder or documents)
    dialog.filesSelected.connect(_remember_folder)
    dialog.finished.connect(dialog.deleteLater)
    QTimer.singleShot(0, dialog, lambda: _tint_arrows(dialog))
    return dialog


def _remember_folder(chosen: list[str]) -> None:
    global _last_folder
    _last_folder = str(Path(chosen[0]).parent)


def _tint_arrows(dialog: QFileDialog) -> None:
    """Where the system has no dialog, Qt's own has black ones in the dark too."""
    for name, way in (("backButton", "left"), ("forwardButton", "right"), ("toParentButton", "up")):
        if button := dialog.findChild(QToolButton, name):
            button.setIcon(icon(f"chevron-{way}", theme.colours().text))
