"""The command that attaches a part of the screen to the message being written."""

import asyncio
import time

from PySide6.QtGui import QImage

from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.display import display_system
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.composer.incoming import Pasted

KEY = "Ctrl+Shift+S"
# For the window to fade, and what was under it to be drawn.
FADE_SECONDS = 0.35

_is_capturing = False


def is_capturing() -> bool:
    return _is_capturing


def screen_offer(context: Context, composer: Composer) -> Offer:
    return _("Part of the screen…"), lambda: context.start(_attach(context, composer))


async def _attach(context: Context, composer: Composer) -> None:
    global _is_capturing
    if _is_capturing:
        return
    _is_capturing, window, draft = True, composer.window(), composer.chat_draft
    if not (window.isMaximized() or window.isFullScreen()):
        # Or, on X11, it comes back higher by its title bar.
        window.move(window.pos())
    window.hide()
    try:
        await asyncio.sleep(FADE_SECONDS)
        picture = await _capture()
    finally:
        _is_capturing = False
        window.show()
        window.raise_()
        window.activateWindow()
    if picture is not None:
        draft.attach([Pasted(picture, _("Screen {time}").format(time=time.strftime("%H.%M.%S")))])
        context.show_chat()


async def _capture() -> QImage | bytes | None:
    from bonsai_desktop.system.desktop import screenshot
    from bonsai_desktop.ui.capture.region import choose_region

    own_way = {"cocoa": screenshot.from_macos, "wayland": screenshot.from_portal}
    return await own_way.get(display_system(), choose_region)()
