"""Hugging Face from the Models page: the models found, then the file that suits this computer."""

import asyncio
import contextlib
import functools
import re
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.engine.setup.file_choice import choose_file
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.catalogue import Entry, HubFile
from bonsai_desktop.models.hub import RepoHit, repo_in
from bonsai_desktop.models.repository import Offering, offerings
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.net.network import GoneError
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.reflow import WordsAndControls
from bonsai_desktop.ui.common.scroll_page import section
from bonsai_desktop.ui.common.widgets import Button, Item, Label, clear, column, fill
from bonsai_desktop.ui.models.available import available_card
from bonsai_desktop.ui.models.cards import Controls, model_card, more_button, plain_card
from bonsai_desktop.ui.models.menu import Version, show_versions
from bonsai_desktop.ui.models.wording import engine_note


class Search(QFrame):
    """Finds models on the hub."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._services = context, context.services
        self._notice, self._results = Notice(), column()
        self._task: asyncio.Task[None] | None = None
        self._words = ""
        self._back = Button(_("Back to results"), lambda: self.look_for(self._words), "quiet")
        close = Button(_("Close"), self.close_results, "quiet")
        heading = WordsAndControls(section(_("On Hugging Face")), self._back, close)
        self.setLayout(column(heading, self._notice, self._results))
        self.hide()

    def look_for(self, text: str) -> None:
        if repo := repo_in(text):
            self._words = ""
            self._open(repo)
        elif text.strip():
            self._words = text.strip()
            self._back.hide()
            self._begin(self._search(self._words))

    def close_results(self) -> None:
        if self._task:
            self._task.cancel()
        self.hide()

    def _open(self, repo: str, version: Offering | None = None) -> None:
        self._back.setVisible(bool(self._words))
        entry = _entry_of(repo)
        self._begin(self._from_catalogue(entry) if entry else self._choose(repo, version))

    def _begin(self, work: Coroutine[Any, Any, list[Item]]) -> None:
        async def show() -> None:
            try:
                fill(self._results, *await work)
                self._notice.hide()
            except BonsaiError as problem:
                self._notice.warn(problem)

        self.close_results()
        clear(self._results)
        self._notice.tell(_("Asking Hugging Face…"), closable=False)
        self.show()
        self._task = self._context.tasks.start(show())

    async def _search(self, words: str) -> list[Item]:
        if not (hits := await self._services.hub.search(words)):
            raise BonsaiError(
                _("Nothing was found."), _("Try fewer words, or paste a model's address.")
            )
        return [self._hit_card(hit) for hit in hits]

    def _hit_card(self, hit: RepoHit) -> QFrame:
        downloads = ngettext("{count:,} download", "{count:,} downloads", hit.downloads)
        facts = " · ".join([_publisher(hit.repo), downloads.format(count=hit.downloads)])
        choose = Button(_("Choose"), lambda: self._open(hit.repo))
        return plain_card(_title(hit.repo), [], Label(facts, "quiet", wrap=True), Controls(choose))

    async def _from_catalogue(self, entry: Entry) -> list[Item]:
        """So that it has the same file and size as in the list below."""
        advisor = await self._services.model_setup.advisor()
        for model in self._services.library.models:
            if model.entry == entry and not model.problem:
                use = Button(_("Use"), functools.partial(self._context.use, model))
                return [model_card(model, advisor.judge(model), [], Controls(use))]
        files = await asyncio.to_thread(advisor.files_of, entry)
        return [available_card(self._context, files, self.hide), *_note(files[0])]

    async def _choose(self, repo: str, version: Offering | None) -> list[Item]:
        found = await self._offerings(repo)
        advisor = await self._services.model_setup.advisor()
        judgement, files = await choose_file(
            [version] if version else found, self._services.hub, advisor
        )
        model = replace(judgement.model, title=_title(repo))
        download = Button(
            _("Download"), lambda: self._context.start(self._get(model.title, judgement, files))
        )
        download.setEnabled(judgement.fit is not Fit.NO_ENGINE)
        more = more_button(model.title)
        more.clicked.connect(lambda: show_versions(judgement.model, self._versions(found), more))
        facts = [_publisher(repo), *([version.title] if version else [])]
        return [model_card(model, judgement, facts, Controls(download, more)), *_note(judgement)]

    async def _offerings(self, repo: str) -> list[Offering]:
        try:
            files = await self._services.hub.files(repo)
        except GoneError as error:
            what = _("There is no {repo} on Hugging Face.").format(repo=repo)
            raise BonsaiError(what, _("Check its spelling, or search for it.")) from error
        if not (found := offerings(files)):
            what = _("{repo} has no file that Bonsai can run.").format(repo=repo)
            raise BonsaiError(what, _("Look for one with GGUF in its name."))
        return found

    def _versions(self, found: Sequence[Offering]) -> list[Version]:
        return [
            Version(
                f"{each.title}\t{size_text(each.size + sum(p.size for p in each.projectors[:1]))}",
                functools.partial(self._open, each.parts[0].repo, each),
            )
            for each in found
        ]

    async def _get(self, title: str, judgement: Judgement, files: list[HubFile]) -> None:
        self.hide()
        await self._services.model_setup.get_engine(judgement)
        # A failure shows on the download's own card.
        with contextlib.suppress(BonsaiError):
            await self._services.downloader.download_files(title, files).outcome()


def _entry_of(repo: str) -> Entry | None:
    wanted = repo.casefold()
    return next(
        (e for e in catalogue.entries() if e.variants[0].file.repo.casefold() == wanted), None
    )


def _title(repo: str) -> str:
    if entry := _entry_of(repo):
        return entry.title
    name = repo.partition("/")[2]
    return " ".join(word for word in re.split("[-_]+", name) if word.casefold() != "gguf") or name


def _publisher(repo: str) -> str:
    return _("From {place}").format(place=repo.partition("/")[0])


def _note(judgement: Judgement) -> list[Item]:
    note = engine_note([judgement])
    return [Label(note, "quiet", wrap=True)] if note else []
