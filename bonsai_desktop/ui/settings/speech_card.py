"""Offers speech to text, which is one download."""

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.download_card import DownloadCard


class SpeechCard(DownloadCard):
    def __init__(self, context: Context) -> None:
        line = _("For dictation, and for recordings that you attach. It runs on this computer.")
        super().__init__(context, context.services.speech, _("Speech to text"), line)
        context.start(context.services.speech.look())
