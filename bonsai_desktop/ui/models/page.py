"""Installed, downloading, found and available models."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from bonsai_desktop.engine.setup.advice import Judgement
from bonsai_desktop.engine.setup.shortlist import Suggestion, shortlist
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.files import COPY_JOB, MOVE_JOB
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of, is_this_computer
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import SearchBox
from bonsai_desktop.ui.common.dialogs import choose_files, choose_folder
from bonsai_desktop.ui.common.download_view import JobList
from bonsai_desktop.ui.common.reflow import WordsAndControls
from bonsai_desktop.ui.common.scroll_page import ScrollPage, section
from bonsai_desktop.ui.common.widgets import (
    Button,
    Item,
    Label,
    clear,
    column,
    fill,
)
from bonsai_desktop.ui.models.available import Available, origin
from bonsai_desktop.ui.models.cards import Controls, model_card, more_button
from bonsai_desktop.ui.models.menu import show_menu
from bonsai_desktop.ui.models.search import Search
from bonsai_desktop.ui.models.wording import speed_text


class ModelsPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        box = SearchBox(_("Search Hugging Face"))
        add = Button(_("Add a file"))
        super().__init__(_("Models"), box, add)
        self.search_box = box
        self._context, self._services = context, context.services
        self._library = context.services.library
        self._listing: asyncio.Task[None] | None = None
        self._shown: object = None
        self._search = Search(context)
        self._installed, self._found = column(), column()
        self._available = Available(context, self._show_downloads)
        self._suggestions: dict[str, Suggestion] = {}
        self._downloading = section(_("Downloading"))
        box.returnPressed.connect(lambda: self._search.look_for(box.text()))
        box.textChanged.connect(self._close_results_if_empty)
        add.clicked.connect(self.choose_file)
        fill(
            self.content,
            self._search,
            self._installed,
            self._downloading,
            JobList(self._services.jobs, context.subscriptions),
            self._found,
            self._available,
        )
        context.listen(self._library.changed, self._refresh)
        context.listen(self._services.jobs.changed, self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        async def look() -> None:
            await self._library.look_in_other_apps()
            await self._library.refresh()

        self._refresh()
        self._context.start(look())

    def _close_results_if_empty(self, text: str) -> None:
        if not text:
            self._search.close_results()

    def choose_file(self) -> None:
        kinds = _("Models") + " (*.gguf)"
        choose_files(
            self,
            _("Add a model file"),
            kinds,
            lambda paths: self._context.start(self.add_files(paths)),
        )

    async def add_files(self, paths: Sequence[Path]) -> None:
        """A projector dropped together with its model is no mistake."""
        added, problems = [], []
        for path in paths:
            try:
                added.append(await self._library.link(path))
            except BonsaiError as problem:
                problems.append((path, problem))
        used = {model.projector.path for model in added if model.projector}
        if refused := [problem for path, problem in problems if path not in used]:
            raise refused[0]
        if (current := self._context.model()) and current.path == added[0].path:
            self._context.use(current)
            return
        text = _("{model} was added. Its file stays where it is.").format(model=added[0].title)
        self.notice.tell(text, [(_("Use"), lambda: self._context.use(added[0]))])

    def _refresh(self) -> None:
        jobs = self._services.jobs.all
        local = any(job.kind in (COPY_JOB, MOVE_JOB) for job in jobs)
        self._downloading.show_text((_("In progress") if local else _("Downloading")) * bool(jobs))
        if self.isVisible():
            if self._listing:
                self._listing.cancel()
            self._listing = self._context.tasks.start(self._list())

    async def _list(self) -> None:
        advisor = await self._services.model_setup.advisor()
        library = self._library
        local = [
            model
            for model in (*library.models, *library.found)
            if not model.server and not model.problem
        ]
        have = {model.entry.name for model in local if model.entry and model in library.models}
        wanted = [
            e
            for e in catalogue.entries()
            if e.name not in have and not self._services.downloader.is_downloading(e)
        ]
        judged = await asyncio.to_thread(
            lambda: {model.path: advisor.judge(model) for model in local}
        )
        available = await asyncio.to_thread(lambda: {e.name: advisor.files_of(e) for e in wanted})
        self._suggestions = await asyncio.to_thread(shortlist, advisor)
        now = (
            _looks([*judged.values(), *(files[0] for files in available.values())]),
            [(name, suggestion.merit) for name, suggestion in self._suggestions.items()],
            [(model, str(model.problem)) for model in library.models],
            self._context.model(),
        )
        # Rebuilding would take a button from under a click, and the focus with it.
        if now == self._shown:
            return
        self._shown = now
        clear(self._installed)
        fill(self._installed, *self._installed_items(judged))
        clear(self._found)
        if found := [model for model in library.found if model.path in judged]:
            fill(
                self._found,
                section(_("Found in other apps")),
                *(self._found_card(judged[m.path]) for m in found),
            )
        self._available.offer(available, self._suggestions)

    def _installed_items(self, judged: dict[Path, Judgement]) -> Iterator[Item]:
        models = self._library.models
        files = {m.path: m.size for m in models} | {
            m.projector.path: m.projector.size for m in models if m.projector
        }
        title = _("On this computer · {size}").format(size=size_text(sum(files.values())))
        heading = section(title if any(files.values()) else _("On this computer"))
        heading.setWordWrap(True)
        yield WordsAndControls(heading, Button(_("Move models…"), self._move, "link"))
        if not models:
            yield Label(
                _("No model yet. Download one below, or drop a model file here."), "lead", wrap=True
            )
        for model in sorted(models, key=lambda model: (bool(model.problem), bool(model.server))):
            yield self._installed_card(model, judged.get(model.path))

    def _installed_card(self, model: Model, judgement: Judgement | None) -> QFrame:
        action: QWidget | None = None
        if model == self._context.model() and not model.problem:
            action = Label(_("In use"), "good-pill")
        elif not model.problem:
            action = Button(_("Use"), lambda: self._context.use(model))
        if model.server:
            place = _("On {host}: chats with it leave this computer")
            if is_this_computer(model.server):
                place = _("On a server on this computer")
            facts = [place.format(host=host_of(model.server))]
            return model_card(model, None, facts, Controls(action))
        more = more_button(model.title)
        more.clicked.connect(lambda: show_menu(self._context, model, more))
        suggestion = self._suggestions.get(model.entry.name) if model.entry and judgement else None
        controls = Controls(action, more)
        return model_card(model, judgement, origin(model), controls, suggestion=suggestion)

    def _found_card(self, judgement: Judgement) -> QFrame:
        async def use() -> None:
            self._context.use(await self._library.link(judgement.model.path))

        button = Button(_("Use"), lambda: self._context.start(use()))
        return model_card(judgement.model, judgement, origin(judgement.model), Controls(button))

    def _show_downloads(self) -> None:
        self.notice.hide()
        self.verticalScrollBar().setValue(0)

    def _move(self) -> None:
        async def move(place: Path) -> None:
            job = await self._services.model_files.move_to(place)
            # A failure shows on the job's own card.
            with contextlib.suppress(BonsaiError):
                await job.outcome()
                self.notice.tell(
                    _("Your models are now in {folder}.").format(folder=self._library.folder)
                )

        choose_folder(
            self, _("Where should your models go?"), lambda place: self._context.start(move(place))
        )


def _looks(judgements: Sequence[Judgement]) -> object:
    return [(j.model, j.fit, j.engine, speed_text(j), j.measured and j.speed) for j in judgements]
