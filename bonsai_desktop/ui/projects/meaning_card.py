"""Offers search by meaning, which is one download."""

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_card import DownloadCard


class MeaningCard(DownloadCard):
    def __init__(self, context: Context, *, only_as_offer: bool = False) -> None:
        title = _("Search by meaning and across languages")
        line = _(
            "Also finds passages in long documents that use other words than your question. "
            "It runs on this computer."
        )
        super().__init__(context, context.services.meaning, title, line, only_as_offer)
