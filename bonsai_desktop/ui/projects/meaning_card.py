"""Offers search by meaning, which is one download."""

from PySide6.QtWidgets import QFrame

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_view import JobView
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import Button, clear, column, fill


class MeaningCard(QFrame):
    def __init__(self, context: Context, *, only_as_offer: bool = False) -> None:
        """With `only_as_offer`, it is gone once the download is there and works."""
        super().__init__()
        self._context, self._meaning = context, context.services.meaning
        self._only_as_offer = only_as_offer
        self._download: JobView | None = None
        self._column = column(margins=(0, 8 * only_as_offer, 0, 0))
        self.setLayout(self._column)
        context.listen(self._meaning.changed, self._show)
        context.listen(context.services.jobs.changed, self._show)
        context.listen(context.services.jobs.progressed, lambda job: self._show_progress())
        self._show()

    def _show_progress(self) -> None:
        if self._download:
            self._download.refresh()

    def _show(self) -> None:
        meaning = self._meaning
        if self._download and self._download.job is meaning.job:
            return self._download.refresh()
        clear(self._column)
        self._download = JobView(self._context.services.jobs, meaning.job) if meaning.job else None
        if self._download:
            return fill(self._column, self._download)
        if meaning.problem:
            fill(self._column, notice := Notice())
            notice.warn(meaning.problem, closable=False)
        button = Button(_("Download {size}").format(size=size_text(meaning.size)), meaning.download)
        if meaning.is_installed:
            button = Button(_("Remove"), lambda: self._context.start(meaning.remove()))
        if not (meaning.is_installed and self._only_as_offer):
            line = _(
                "Also finds passages in long documents that use other words than your question. "
                "It runs on this computer."
            )
            fill(
                self._column,
                card(described(_("Search by meaning and across languages"), line, button)),
            )
        return None
