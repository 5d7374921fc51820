"""Help, Check for updates, and the weekly check of those who ask for it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QLayout, QWidget

from bonsai_desktop import __version__
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net import updates
from bonsai_desktop.system.tasks import in_daemon_thread
from bonsai_desktop.system.units import size_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.notice import Notice, Offer
from bonsai_desktop.ui.common.widgets import Button, column, row

if TYPE_CHECKING:
    from bonsai_desktop.ui.app.main_window import Window


def check_for_updates(window: QWidget, context: Context) -> None:
    notice = Notice()

    def build(dialog: QDialog) -> QLayout:
        close = row(None, Button(_("Close"), dialog.accept))
        return column(notice, close, spacing=16, margins=(20,) * 4)

    async def ask() -> None:
        try:
            update = await _find(context)
        except BonsaiError as problem:
            notice.warn(problem, closable=False)
        else:
            newest = _("You have the newest version, {version}.").format(version=__version__)
            notice.tell(*(_offer(update) if update else (newest, [])), closable=False)
        dialog.resize(dialog.width(), dialog.heightForWidth(dialog.width()))

    dialog = open_dialog(window, _("Check for updates"), build, 520)
    notice.tell(_("Looking for a newer version…"), closable=False)
    asking = context.tasks.start(ask())
    dialog.finished.connect(lambda: asking.cancel())


async def check_weekly(window: Window, context: Context) -> None:
    """Speaks only when there is a newer version. A check that fails is due again."""
    services = context.services
    if not services.settings.values.check_updates_weekly:
        return
    with contextlib.suppress(BonsaiError):
        due = await asyncio.to_thread(updates.is_due, services.home)
        if due and (update := await _find(context)):
            window.chat.notice.tell(*_offer(update))


async def _find(context: Context) -> updates.Update | None:
    return await in_daemon_thread(lambda: updates.find_update(context.services.home))


def _offer(update: updates.Update) -> tuple[str, list[Offer]]:
    offers: list[Offer] = [(_("What is new"), functools.partial(_browse, update.page_url))]
    if update.installer_url:
        text = _("Bonsai {version} is out. Install it over this one: your chats and models stay.")
        label = _("Download ({size})").format(size=size_text(update.size))
        offers.append((label, functools.partial(_browse, update.installer_url)))
    else:
        text = _("Bonsai {version} is out, but has no installer for this computer yet.")
    return text.format(version=update.version), offers


def _browse(url: str) -> None:
    QDesktopServices.openUrl(QUrl(url))
