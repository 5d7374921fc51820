"""Settings, Your data: disk use, backup, import, and erasing everything."""

import asyncio
import datetime
import functools
import itertools
from collections.abc import Awaitable, Callable
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QLayout, QProgressBar

from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.disk_use import disk_use
from bonsai_desktop.chat.transfer.erasing import Eraser
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.chat.transfer.usual_folders import usual_folders
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import in_daemon_thread
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common import dialogs
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import STEPS
from bonsai_desktop.ui.common.scroll_page import ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    clear,
    column,
    fill,
    frame,
    row,
)
from bonsai_desktop.ui.settings.bars import Bar

_COLOURS = {
    "models": "accent",
    "engines": "purple",
    "chats": "blue",
    "attachments": "warning",
    "cache": "quiet",
}


class YourDataPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        super().__init__(_("Your data"))
        self._context, self._services = context, (services := context.services)
        self._eraser = Eraser(
            services.home,
            services.chats,
            services.settings,
            services.secrets,
            services.engine,
            services.library,
            services.model_files,
            services.jobs,
            services.sharing,
        )
        self._task: asyncio.Task[None] | None = None
        self._doing = ElidedLabel(kind="strong")
        self._progress = QProgressBar(textVisible=False)
        self._cancel = Button(_("Cancel"), lambda: self._task and self._task.cancel())
        line = row(column(self._doing, self._progress, spacing=6), self._cancel, spacing=12)
        line.setStretch(0, 1)
        self._working = card(line)
        self._working.hide()
        self._total, self._bar = Label(_("On this computer"), "strong"), Bar()
        self._bar.setFixedHeight(12)
        self._kinds, self._apps = column(spacing=2), column()
        self._actions = frame("", self._build_actions())
        self._use = card(self._total, self._bar, self._kinds)
        self.add(self._working, self._use, self._actions)

    def _build_actions(self) -> QLayout:
        backup = _(
            "One file with your chats, attachments and settings, but no models or keys. "
            "Restoring adds to what is here and removes nothing."
        )
        imports = _(
            "From ChatGPT, Claude, Open WebUI, LM Studio, Jan, llama.cpp or Bonsai. "
            "In ChatGPT or Claude, export your data and choose the zip file that you get."
        )
        erase = _("Deletes your chats, attachments, settings and saved keys from this computer.")
        return column(
            card(
                described(_("Backup"), backup),
                row(
                    Button(_("Back up…"), self._choose_destination),
                    Button(_("Restore…"), self._choose_backup),
                    None,
                ),
            ),
            card(
                described(_("Import chats"), imports),
                row(
                    Button(_("Import a file…"), self._choose_exports),
                    Button(_("Import a folder…"), self._choose_folder),
                    None,
                ),
                self._apps,
            ),
            card(
                described(_("Erase everything"), erase),
                row(Button(_("Erase…"), lambda: self._context.start(self._ask_to_erase())), None),
            ),
            spacing=12,
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._context.start(self._show_use())
        self._context.start(self._offer_apps())

    async def _show_use(self) -> None:
        uses = await disk_use(self._services.home, self._services.library.folder)
        labels = {
            "models": _("Models"),
            "engines": _("Engines"),
            "chats": _("Chats"),
            "attachments": _("Attachments"),
            "cache": _("Cache"),
        }
        total = sum(use.size for use in uses.values())
        self._total.setText(_("{size} on this computer").format(size=size_text(total)))
        amounts = {kind: f"{labels[kind]} · {size_text(use.size)}" for kind, use in uses.items()}
        parts = [("", use.size, _COLOURS[kind]) for kind, use in uses.items()]
        self._bar.show_parts(parts, total, ", ".join(amounts.values()))
        clear(self._kinds)
        for kind, use in uses.items():
            swatch = Bar()
            swatch.setFixedSize(10, 10)
            swatch.show_parts([("", 1, _COLOURS[kind])], 1, amounts[kind])
            action = functools.partial(self._context.show_folder, use.folder)
            show = Button(_("Show folder"), action, "quiet")
            show.setAccessibleName(_("Show folder: {kind}").format(kind=labels[kind]))
            show.setEnabled(bool(use.size))
            fill(self._kinds, frame("", row(swatch, Label(amounts[kind]), None, show)))
        self._keep_tab_order()

    async def _offer_apps(self) -> None:
        folders = await in_daemon_thread(usual_folders)
        clear(self._apps)
        for app, folder in folders.items():
            label = _("Import from {app} on this computer").format(app=app)
            button = Button(label, functools.partial(self.import_from, [folder]), "link")
            fill(self._apps, frame("", row(button, None)))
        self._keep_tab_order()

    def _keep_tab_order(self) -> None:
        """Qt puts a button that is made later at the end."""
        cards = (self._working, self._use, self._actions)
        buttons = (button for each in cards for button in each.findChildren(Button))
        for first, second in itertools.pairwise(buttons):
            self.setTabOrder(first, second)

    def _choose_destination(self) -> None:
        name = _("Bonsai backup {date}").format(date=datetime.date.today().isoformat())
        dialogs.choose_destination(self, _("Back up"), f"{name}.zip", self.back_up_to)

    def _choose_backup(self) -> None:
        kinds = _("Backups") + " (*.zip)"
        dialogs.choose_files(self, _("Restore"), kinds, self.restore_from)

    def _choose_exports(self) -> None:
        kinds = _("Exported chats") + " (*.zip *.json *.jsonl)"
        dialogs.choose_files(self, _("Import chats"), kinds, self.import_from)

    def _choose_folder(self) -> None:
        dialogs.choose_folder(self, _("Import chats"), lambda folder: self.import_from([folder]))

    def back_up_to(self, path: Path) -> None:
        async def work() -> None:
            services = self._services
            await back_up(services.home, services.chats, services.settings, path, self._advance)
            show = (_("Show folder"), lambda: self._context.show_folder(path.parent))
            self.notice.tell(_("Saved as {name}.").format(name=path.name), [show])

        self._begin(_("Backing up…"), work, _("The backup was cancelled."))

    def restore_from(self, paths: list[Path]) -> None:
        async def read(path: Path) -> Outcome:
            services = self._services
            return await restore(
                services.home, services.chats, services.settings, path, self._advance
            )

        self._bring_in(_("Restoring…"), read, paths)

    def import_from(self, paths: list[Path]) -> None:
        read = functools.partial(import_chats, self._services.chats, on_progress=self._advance)
        self._bring_in(_("Importing chats…"), read, paths)

    def _bring_in(
        self, doing: str, read: Callable[[Path], Awaitable[Outcome]], paths: list[Path]
    ) -> None:
        async def work() -> None:
            """One bad file does not keep the others out."""
            outcome, problems = Outcome(), []
            for path in paths:
                try:
                    outcome += await read(path)
                except BonsaiError as problem:
                    problems.append(problem)
            said = [outcome.sentence()] if len(problems) < len(paths) else []
            if problems:
                said += [*(problem.what for problem in problems[:3]), problems[0].advice]
                raise BonsaiError(" ".join(said), details=problems[0].details)
            self.notice.tell(said[0], [(_("Show chats"), self._context.show_chat)])

        stopped = _("Stopped. The chats that came in so far are kept; do it again for the rest.")
        self._begin(doing, work, stopped)

    async def _ask_to_erase(self) -> None:
        size = await self._eraser.models_size()
        what_goes = _(
            "This deletes every chat, the Trash, drafts, attachments, settings, saved keys, logs "
            "and the cache. It cannot be undone. Backups and exports that you saved elsewhere "
            "stay, and so do other apps' models."
        )

        def build(dialog: QDialog) -> QLayout:
            label = _("Also delete my models, to free {size}").format(size=size_text(size))
            models = QCheckBox(label, dialog)
            models.setAccessibleName(label)
            models.setVisible(bool(size))
            dialog.accepted.connect(lambda: self._erase(models.isChecked()))
            erase = Button(_("Erase everything"), dialog.accept, "danger")
            buttons = row(None, Button(_("Cancel"), dialog.reject), erase)
            words = Label(_("Erase everything?"), "strong"), Label(what_goes, wrap=True)
            return column(*words, models, buttons, spacing=16, margins=(20,) * 4)

        dialog = dialogs.open_dialog(self, _("Erase everything"), build)
        dialog.resize(dialog.width(), dialog.heightForWidth(dialog.width()))

    def _erase(self, models: bool) -> None:
        async def work() -> None:
            erasing = asyncio.ensure_future(self._eraser.erase(models=models))
            try:
                await asyncio.shield(erasing)
            finally:
                # Closing the app waits for it: half an erase would leave chats behind.
                await erasing
            self.notice.tell(_("Everything is erased."))

        self._begin(_("Erasing…"), work, "")

    def _begin(self, doing: str, work: Callable[[], Awaitable[None]], stopped: str) -> None:
        """One job at a time. It can be cancelled if there are words for `stopped`."""

        def ended(task: asyncio.Task[None]) -> None:
            self._working.hide()
            self._actions.setEnabled(True)
            self.verticalScrollBar().setValue(0)
            if task.cancelled():
                self.notice.tell(stopped)
            self._context.start(self._show_use())

        async def run() -> None:
            try:
                await work()
            except BonsaiError as problem:
                self.warn(problem)

        self.notice.hide()
        self._doing.setText(doing)
        self._progress.setAccessibleName(doing)
        self._progress.setRange(0, 0)
        self._cancel.setVisible(bool(stopped))
        self._working.show()
        self._actions.setEnabled(False)
        self._cancel.setFocus()
        self.verticalScrollBar().setValue(0)
        self._task = self._context.tasks.start(run())
        self._task.add_done_callback(ended)

    def _advance(self, done: int, total: int) -> None:
        self._progress.setRange(0, STEPS)
        self._progress.setValue(STEPS * done // max(total, 1))
