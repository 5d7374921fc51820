"""Installed, downloading, found and available models."""

import asyncio
import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.files import COPY_JOB, MOVE_JOB
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of, is_this_computer
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import choose_files, choose_folder
from bonsai_desktop.ui.common.download_view import JobList
from bonsai_desktop.ui.common.scroll_page import ScrollPage, section
from bonsai_desktop.ui.common.widgets import (
    Button,
    Item,
    Label,
    add_item,
    clear,
    column,
    fill,
    icon_button,
    popup_menu,
    row,
)
from bonsai_desktop.ui.models.cards import model_card, verdict
from bonsai_desktop.ui.models.menu import show_menu
from bonsai_desktop.ui.models.search import Search


class ModelsPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        box = QLineEdit(placeholderText=_("Search Hugging Face"), clearButtonEnabled=True)
        add = Button(_("Add a file"))
        super().__init__(_("Models"), box, add)
        self.search_box = box
        self._context, self._services = context, context.services
        self._library = context.services.library
        self._listing: asyncio.Task[None] | None = None
        self._shown: object = None
        self._search = Search(context)
        self._installed, self._more = column(), column()
        self._downloading = section(_("Downloading"))
        box.setMinimumWidth(theme.px(150))
        box.setMaximumWidth(theme.px(260))
        self.heading.setStretchFactor(box, 1_000)
        box.setAccessibleName(_("Search Hugging Face"))
        box.returnPressed.connect(lambda: self._search.look_for(box.text()))
        add.clicked.connect(self.choose_file)
        fill(
            self.content,
            self._search,
            self._installed,
            self._downloading,
            JobList(self._services.jobs, context.subscriptions),
            self._more,
        )
        context.listen(self._library.changed, self._refresh)
        context.listen(self._services.jobs.changed, self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        async def look() -> None:
            await self._library.look_in_other_apps()
            await self._library.refresh()

        self._refresh()
        self._context.start(look())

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
        available = await asyncio.to_thread(lambda: [advisor.files_of(entry) for entry in wanted])
        # Rebuilding would take a button from under a click, and the focus with it.
        if (now := _looks(judged, available, library.models, self._context.model())) == self._shown:
            return
        self._shown = now
        clear(self._installed)
        fill(self._installed, *self._installed_items(judged))
        clear(self._more)
        if found := [model for model in library.found if model.path in judged]:
            fill(
                self._more,
                section(_("Found in other apps")),
                *(self._found_card(judged[m.path]) for m in found),
            )
        available.sort(key=lambda files: (files[0].fit, not files[0].model.sees))
        fill(self._more, section(_("Available")), *map(self._available_card, available))

    def _installed_items(self, judged: dict[Path, Judgement]) -> Iterator[Item]:
        models = self._library.models
        files = {m.path: m.size for m in models} | {
            m.projector.path: m.projector.size for m in models if m.projector
        }
        title = _("On this computer · {size}").format(size=size_text(sum(files.values())))
        yield row(
            section(title if any(files.values()) else _("On this computer")),
            None,
            Button(_("Move to another drive…"), self._move, "link"),
        )
        if not models:
            yield Label(
                _("No model yet. Download one below, or drop a model file here."), "lead", wrap=True
            )
        for model in sorted(models, key=lambda model: (bool(model.problem), bool(model.server))):
            yield self._installed_card(model, judged.get(model.path))

    def _installed_card(self, model: Model, judgement: Judgement | None) -> QFrame:
        controls: list[Item] = []
        if model == self._context.model() and not model.problem:
            controls.append(Label(_("In use"), "good-pill"))
        elif not model.problem:
            controls.append(Button(_("Use"), lambda: self._context.use(model)))
        if model.server:
            place = _("On {host}: chats with it leave this computer")
            if is_this_computer(model.server):
                place = _("On a server on this computer")
            return model_card(model, None, [place.format(host=host_of(model.server))], *controls)
        more = icon_button("ellipsis", _("More for {model}").format(model=model.title), None, "")
        more.clicked.connect(lambda: show_menu(self._context, model, more))
        return model_card(model, judgement, _facts(model), *controls, more)

    def _found_card(self, judgement: Judgement) -> QFrame:
        async def use() -> None:
            self._context.use(await self._library.link(judgement.model.path))

        button = Button(_("Use"), lambda: self._context.start(use()))
        return model_card(judgement.model, judgement, _facts(judgement.model), button)

    def _available_card(self, files: list[Judgement]) -> QFrame:
        best = files[0]
        download = Button(_("Download"), lambda: self._download(best))
        download.setEnabled(best.fit is not Fit.NO_ENGINE)
        controls = [download]
        entry, count = best.model.entry, len(catalogue.entries())
        rank = _("No. {rank} of {count} for good answers").format(
            rank=entry and entry.rank, count=count
        )
        if len(files) > 1:
            controls.append(others := icon_button("ellipsis", _("Other file formats"), None, ""))
            others.clicked.connect(lambda: self._offer_formats(files, others))
        return model_card(
            best.model,
            best,
            [size_text(best.download_size), rank, *_facts(best.model)[1:]],
            *controls,
        )

    def _offer_formats(self, files: list[Judgement], button: Button) -> None:
        menu = popup_menu(self)
        for file in files:
            text = (
                f"{file.model.path.stem}\t{size_text(file.download_size)} · {verdict(file).text()}"
            )
            item = add_item(menu, text, functools.partial(self._download, file))
            item.setEnabled(file.fit is not Fit.NO_ENGINE)
        menu.popup(button.mapToGlobal(QPoint(0, button.height())))

    def _download(self, judgement: Judgement) -> None:
        async def get() -> None:
            await self._services.model_setup.get_engine(judgement)
            assert judgement.model.variant
            # A failure shows on the download's own card.
            with contextlib.suppress(BonsaiError):
                await self._services.downloader.get(judgement.model.variant)

        self.notice.hide()
        self.verticalScrollBar().setValue(0)
        self._context.start(get())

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


def _facts(model: Model) -> list[str]:
    facts = [size_text(model.size + (model.projector.size if model.projector else 0))]
    if model.variant and model.variant.community:
        facts.append(_("Community-made file"))
    if model.source:
        facts.append(_("From {place}").format(place=model.source))
    return facts


def _looks(
    judged: dict[Path, Judgement],
    available: list[list[Judgement]],
    models: list[Model],
    current: Model | None,
) -> object:
    everything = [*judged.values(), *(files[0] for files in available)]
    verdicts = [(j.model, j.fit, j.download_size, j.measured and j.speed) for j in everything]
    return verdicts, [(model, str(model.problem)) for model in models], current
