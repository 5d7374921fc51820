"""Offers a feature that is one download, and its removal."""

from typing import Protocol

from PySide6.QtWidgets import QFrame

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import Job
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import JobView
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import Button, clear, column, fill


class Feature(Protocol):
    changed: Notifier[[]]
    is_installed: bool
    problem: BonsaiError | None

    @property
    def size(self) -> int: ...
    @property
    def job(self) -> Job | None: ...
    def download(self) -> None: ...
    async def remove(self) -> None: ...


class DownloadCard(QFrame):
    def __init__(
        self, context: Context, feature: Feature, title: str, line: str, only_as_offer: bool = False
    ) -> None:
        """With `only_as_offer`, it is gone once the download is there and works."""
        super().__init__()
        self._context, self._feature, self._words = context, feature, (title, line)
        self._only_as_offer = only_as_offer
        self._download: JobView | None = None
        self._column = column(margins=(0, 8 * only_as_offer, 0, 0))
        self.setLayout(self._column)
        context.listen(feature.changed, self._show)
        context.listen(context.services.jobs.changed, self._show)
        context.listen(context.services.jobs.progressed, lambda job: self._show_progress())
        self._show()

    def _show_progress(self) -> None:
        if self._download:
            self._download.refresh()

    def _show(self) -> None:
        feature = self._feature
        if self._download and self._download.job is feature.job:
            return self._download.refresh()
        clear(self._column)
        self._download = JobView(self._context.services.jobs, feature.job) if feature.job else None
        if self._download:
            return fill(self._column, self._download)
        if feature.problem:
            fill(self._column, notice := Notice())
            notice.warn(feature.problem, closable=False)
        button = Button(_("Download {size}").format(size=size_text(feature.size)), feature.download)
        if feature.is_installed:
            button = Button(_("Remove"), lambda: self._context.start(feature.remove()))
        if not (self._only_as_offer if feature.is_installed else feature.problem):
            fill(self._column, card(described(*self._words, button)))
        return None
