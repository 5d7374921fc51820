"""Hugging Face from the Models page: repositories, then their files, then a verdict."""

import asyncio
import contextlib
import functools
from collections.abc import Coroutine
from typing import Any

from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.models.hub import repo_in
from bonsai_desktop.models.repository import Offering, inspect, offerings
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import GoneError
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import section
from bonsai_desktop.ui.common.widgets import Button, Item, Label, clear, column, fill, row
from bonsai_desktop.ui.models.cards import model_card, plain_card


class Search(QFrame):
    """Finds models on the hub."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._services = context, context.services
        self._title, self._notice, self._results = section(""), Notice(), column()
        self._task: asyncio.Task[None] | None = None
        close = Button(_("Close"), self.close_results, "quiet")
        self.setLayout(column(row(self._title, None, close), self._notice, self._results))
        self.hide()

    def look_for(self, text: str) -> None:
        if repo := repo_in(text):
            self._begin(repo, self._list_files(repo))
        elif text.strip():
            self._begin(_("On Hugging Face"), self._search(text.strip()))

    def close_results(self) -> None:
        if self._task:
            self._task.cancel()
        self.hide()

    def _begin(self, title: str, work: Coroutine[Any, Any, list[Item]]) -> None:
        async def show() -> None:
            try:
                fill(self._results, *await work)
                self._notice.hide()
            except BonsaiError as problem:
                self._notice.warn(problem)

        self.close_results()
        clear(self._results)
        self._title.setText(title[:60])
        self._notice.tell(_("Asking Hugging Face…"), closable=False)
        self.show()
        self._task = self._context.tasks.start(show())

    async def _search(self, words: str) -> list[Item]:
        if not (hits := await self._services.hub.search(words)):
            raise BonsaiError(
                _("Nothing was found."), _("Try fewer words, or paste a model's address.")
            )
        return [
            plain_card(
                hit.repo,
                [],
                Label(_("{count:,} downloads").format(count=hit.downloads), "quiet"),
                Button(_("Show files"), functools.partial(self.look_for, hit.repo)),
            )
            for hit in hits
        ]

    async def _list_files(self, repo: str) -> list[Item]:
        try:
            files = await self._services.hub.files(repo)
        except GoneError as error:
            what = _("There is no {repo} on Hugging Face.").format(repo=repo)
            raise BonsaiError(what, _("Check its spelling, or search for it.")) from error
        if not (found := offerings(files)):
            what = _("{repo} has no file that Bonsai can run.").format(repo=repo)
            raise BonsaiError(what, _("Look for one with GGUF in its name."))
        return [
            plain_card(
                offering.title,
                [],
                Label(size_text(offering.size), "quiet"),
                Button(_("Check"), functools.partial(self._check, offering)),
            )
            for offering in found
        ]

    def _check(self, offering: Offering) -> None:
        self._begin(offering.parts[0].repo, self._judge(offering))

    async def _judge(self, offering: Offering) -> list[Item]:
        model, files = await inspect(offering, self._services.hub)
        judgement = (await self._services.model_setup.advisor()).judge(model)
        facts = [
            size_text(judgement.download_size),
            *([judgement.route.build.title] if judgement.route else []),
        ]
        download = Button(_("Download"), lambda: self._context.start(self._get(judgement, files)))
        download.setEnabled(judgement.fit is not Fit.NO_ENGINE)
        others = Button(_("Back to its files"), lambda: self.look_for(files[0].repo), "quiet")
        return [model_card(model, judgement, facts, others, download)]

    async def _get(self, judgement: Judgement, files: list[HubFile]) -> None:
        self.hide()
        await self._services.model_setup.get_engine(judgement)
        # A failure shows on the download's own card.
        with contextlib.suppress(BonsaiError):
            await self._services.downloader.download_files(judgement.model.title, files).outcome()
