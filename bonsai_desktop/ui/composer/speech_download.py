"""Offers the speech model where it is needed, and goes on once it is there."""

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import Action


class SpeechDownload:
    def __init__(self, context: Context) -> None:
        self._speech = context.services.speech
        self._waiting: list[Action] = []
        context.listen(context.services.jobs.changed, self._go_on)

    def offer(self, begun: Action, then: Action) -> Offer:
        """`then` follows once the model is there, and never if the download is cancelled."""

        def download() -> None:
            begun()
            if not self._speech.is_installed:
                self._speech.download()
            self._waiting.append(then)
            self._go_on()

        return _("Download {size}").format(size=size_text(self._speech.size)), download

    def _go_on(self) -> None:
        if not self._speech.job:
            waiting, self._waiting = self._waiting, []
            for action in waiting if self._speech.is_installed else ():
                action()
