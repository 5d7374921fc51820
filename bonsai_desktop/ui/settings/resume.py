"""Instant resume in Settings: whether it works with this engine, and how much disk it may take."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from bonsai_desktop.engine.launching.save_test import SaveSupport
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import Choice, Label, column

CAPS_GB = (2, 5, 10, 20, 50, 100)


class ResumeCard(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._engine = context, context.services.engine
        self.cap = Choice(_("Disk for instant resume"))
        self.state = Label(kind="quiet", wrap=True)
        line = _("Long chats are kept ready on disk, so the model need not read them again.")
        self.setLayout(column(card(described(_("Instant resume"), line, self.cap), self.state)))
        self.cap.activated.connect(lambda: context.start(self._set_cap()))
        context.listen(self._engine.changed, self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        now = self._context.services.settings.values.saved_chats_gb
        caps = sorted({*CAPS_GB, now} - {0})
        self.cap.offer(
            [(_("Off"), 0), *((_("Up to {size} GB").format(size=gb), gb) for gb in caps)], now
        )
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            self._context.start(self._show_state())

    async def _set_cap(self) -> None:
        await self._context.services.settings.update(saved_chats_gb=self.cap.currentData())
        await self._engine.trim_saved_states()
        await self._show_state()

    async def _show_state(self) -> None:
        saving = self._context.services.settings.values.saved_chats_gb
        size = size_text(await self._engine.saved_states_size())
        said = (
            [_("{size} in use. Older chats make room for newer ones.").format(size=size)]
            if saving
            else []
        )
        if saving and (running := self._engine.running):
            said += {
                SaveSupport.FAILS: [
                    _(
                        "This engine cannot save chats with these settings, "
                        "so recent ones stay ready in RAM instead."
                    )
                ],
                SaveSupport.NOT_WITH_PROJECTOR: [
                    _("This engine cannot save chats that have pictures.")
                ],
            }.get(running.saves, [])
        self.state.show_text(" ".join(said))
