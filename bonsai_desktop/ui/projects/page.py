"""What a project's new chat shows: its folders and files, and its instructions."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from bonsai_desktop.chat.records import Project
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import FILE_PATTERNS
from bonsai_desktop.documents.index.folder import Folder, explain, trouble_with
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.attachments.document_chip import DocumentChip, files_text
from bonsai_desktop.ui.attachments.viewers import show_document
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import choose_files, choose_folder, show_text
from bonsai_desktop.ui.common.mirroring import align_by_direction
from bonsai_desktop.ui.common.scroll_page import NarrowingScrollArea, card, section
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    centred,
    clear,
    column,
    fill,
    frame,
    icon_button,
    row,
    set_kind,
    set_tip,
)
from bonsai_desktop.ui.projects.meaning_card import MeaningCard
from bonsai_desktop.ui.transcript.scroller import SIDE

SHOWN_FILES = 8
SAVE_AFTER_MS = 400
PROGRESS_MS = 250


class _FolderRow(QFrame):
    def __init__(self, folder: Folder, remove: Callable[[], None]) -> None:
        super().__init__()
        self.folder = folder
        name, self._state = ElidedLabel(folder.name, "strong"), Label(kind="quiet", wrap=True)
        set_tip(name, str(folder.path))
        self._problems = Button("", self._list_problems, "link")
        words = column(name, self._state, row(self._problems, None), spacing=2)
        line = row(words, icon_button("x", _("Remove {name}").format(name=folder.name), remove))
        line.setStretch(0, 1)
        self.setLayout(line)
        self.refresh()

    def refresh(self) -> None:
        folder, trouble = self.folder, trouble_with(self.folder)
        state = _("{files}, used where they are").format(files=files_text(len(folder.readable)))
        if folder.waiting:
            count = len(folder.files.keys() | folder.waiting.keys())
            state = (
                _("Paused for now: {done} of {count} files read")
                if folder.is_resting
                else _("Reading… {done} of {count} files")
            )
            state = state.format(done=count - len(folder.waiting), count=count)
        self._state.setText(trouble or state)
        set_kind(self._state, "problem" if trouble else "quiet")
        count = len(folder.problems)
        label = ngettext("{count} file could not be read", "{count} files could not be read", count)
        self._problems.set_label(label.format(count=count))
        self._problems.setVisible(bool(count))

    def _list_problems(self) -> None:
        lines = (explain(name, cause) for name, cause in sorted(self.folder.problems.items()))
        show_text(self, _("Files that could not be read"), "\n".join(lines))


class ProjectPage(NarrowingScrollArea):
    def __init__(self, context: Context, add: Callable[[Project, Sequence[Path]], None]) -> None:
        super().__init__()
        self.project: Project | None = None
        self.instructions = QPlainTextEdit(tabChangesFocus=True)
        align_by_direction(self.instructions)
        self.instructions.setPlaceholderText(
            _("What the model should know in every chat of this project")
        )
        self.instructions.setAccessibleName(_("Instructions"))
        self.instructions.setFixedHeight(theme.px(76))
        self._context, self._projects, self._add = context, context.services.chats.projects, add
        self._title = Label(kind="title", wrap=True)
        self._listed, self._rows = column(spacing=8), list[_FolderRow]()
        self._shown: object = None
        self._shows_all = False
        self._saving = QTimer(self, singleShot=True, interval=SAVE_AFTER_MS)
        self._progress = QTimer(self, singleShot=True, interval=PROGRESS_MS)
        buttons = row(
            Button(_("Add a folder…"), self._choose_folder),
            Button(_("Add files…"), self._choose_files),
            None,
        )
        parts = (
            section(_("Files")),
            card(self._listed, buttons, spacing=12),
            section(_("Instructions")),
            self.instructions,
        )
        inside = column(
            self._title, *parts, MeaningCard(context, only_as_offer=True), None, spacing=8
        )
        self.setWidget(frame("page", centred(inside, theme.px(theme.COLUMN), (SIDE, 20, SIDE, 12))))
        self.instructions.textChanged.connect(self._note_instructions)
        self._saving.timeout.connect(lambda: context.start(self._projects.save_typed()))
        self._progress.timeout.connect(self._show_progress)
        context.listen(self._projects.changed, self._show)
        context.listen(
            self._projects.progressed, lambda: self._progress.isActive() or self._progress.start()
        )

    def show_project(self, project: Project | None) -> None:
        if project is not self.project:
            self.project, self._shows_all = project, False
        self._show()

    def _show_progress(self) -> None:
        for each in self._rows:
            each.refresh()

    def _note_instructions(self) -> None:
        if self.project and (text := self.instructions.toPlainText()) != self.project.instructions:
            self._projects.type_instructions(self.project, text)
            self._saving.start()

    def _show(self) -> None:
        if not (project := self.project):
            return
        self._title.setText(project.title)
        if self.instructions.toPlainText() != project.instructions:
            self.instructions.setPlainText(project.instructions)
        folders = self._projects.folders_of(project)
        if self._shown == (now := (project, project.files, folders, self._shows_all)):
            return
        self._shown = now
        clear(self._listed)
        self._rows = [
            _FolderRow(folder, functools.partial(self._remove_folder, project, path))
            for folder, path in zip(folders, project.folders, strict=True)
        ]
        files = project.files if self._shows_all else project.files[:SHOWN_FILES]
        fill(self._listed, *self._rows, *(self._file_row(project, file) for file in files))
        if len(files) < len(project.files):
            label = _("Show all {count}").format(count=len(project.files))
            fill(self._listed, row(Button(label, self._show_all, "link"), None))
        if not (folders or files):
            line = _(
                "Drop a folder or files here. Every chat in this project can answer from them."
            )
            fill(self._listed, Label(line, "quiet", wrap=True))

    def _file_row(self, project: Project, file: Attachment) -> QFrame:
        chip = DocumentChip(file.name)
        chip.describe(file)
        chip.clicked.connect(lambda: show_document(self, self._context, file))
        remove = icon_button(
            "x",
            _("Remove {name}").format(name=file.name),
            lambda: self._context.start(self._projects.remove_file(project, file)),
        )
        return frame("", row(chip, None, remove))

    def _remove_folder(self, project: Project, path: str) -> None:
        self._context.start(self._projects.remove_folder(project, path))

    def _show_all(self) -> None:
        self._shows_all = True
        self._show()

    def _choose_folder(self) -> None:
        if project := self.project:
            choose_folder(self, _("Add a folder"), lambda path: self._add(project, [path]))

    def _choose_files(self) -> None:
        if project := self.project:
            kinds = _("Documents") + f" ({' '.join(FILE_PATTERNS)})"
            choose_files(self, _("Add files"), kinds, functools.partial(self._add, project))
