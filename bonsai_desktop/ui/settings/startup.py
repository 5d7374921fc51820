"""Settings, General: opening at login, and the weekly look for a newer version."""

import asyncio

from PySide6.QtWidgets import QFrame

from bonsai_desktop.system.desktop import autostart
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.scroll_page import card, described
from bonsai_desktop.ui.common.widgets import Choice


def startup_cards(context: Context) -> list[QFrame]:
    return [_login_card(context), _updates_card(context)]


def _login_card(context: Context) -> QFrame:
    title = _("Open at login")
    choice = Choice(title)
    choice.offer([(_("Off"), False), (_("On"), True)], False)
    one_at_a_time = asyncio.Lock()

    async def follow(wanted: bool | None = None) -> None:
        async with one_at_a_time:
            try:
                if wanted is not None:
                    await asyncio.to_thread(autostart.turn, wanted)
            finally:
                choice.setCurrentIndex(choice.findData(await asyncio.to_thread(autostart.is_on)))

    choice.activated.connect(lambda: context.start(follow(choice.currentData())))
    context.start(follow())
    return card(described(title, _("Bonsai opens when you log in to this computer."), choice))


def _updates_card(context: Context) -> QFrame:
    settings, title = context.services.settings, _("Check for updates")
    choice = Choice(title)

    def show() -> None:
        choice.setCurrentIndex(choice.findData(settings.values.check_updates_weekly))

    def keep() -> None:
        context.change_settings(check_updates_weekly=choice.currentData())

    choice.offer([(_("Only when I ask"), False), (_("Every week"), True)], False)
    choice.activated.connect(lambda: keep())
    context.listen(settings.changed, show)
    show()
    line = _("Asks GitHub for the newest version number. Nothing about your chats is sent.")
    return card(described(title, line, choice))
