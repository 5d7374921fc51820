"""Settings, General: opening at login, and the weekly look for a newer version."""

import asyncio

from PySide6.QtWidgets import QFrame

from bonsai_desktop.system.desktop import autostart
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.common.scroll_page import card, described


def startup_cards(context: Context) -> list[QFrame]:
    return [_login_card(context), _updates_card(context)]


def _login_card(context: Context) -> QFrame:
    title = _("Open at login")
    switch = Switch(title)
    one_at_a_time = asyncio.Lock()

    async def follow(wanted: bool | None = None) -> None:
        async with one_at_a_time:
            try:
                if wanted is not None:
                    await asyncio.to_thread(autostart.turn, wanted)
            finally:
                switch.setChecked(await asyncio.to_thread(autostart.is_on))

    switch.clicked.connect(lambda on: context.start(follow(on)))
    context.start(follow())
    return card(described(title, _("Bonsai opens when you log in to this computer."), switch))


def _updates_card(context: Context) -> QFrame:
    settings, title = context.services.settings, _("Check for updates every week")
    switch = Switch(title)

    def show() -> None:
        switch.setChecked(settings.values.check_updates_weekly)

    switch.clicked.connect(lambda on: context.change_settings(check_updates_weekly=on))
    context.listen(settings.changed, show)
    show()
    line = _("Asks GitHub for the newest version number. Nothing about your chats is sent.")
    return card(described(title, line, switch))
