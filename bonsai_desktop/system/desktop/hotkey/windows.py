"""RegisterHotKey, on a thread whose only messages are that key's."""

import asyncio
import ctypes
import sys
from collections.abc import Callable
from ctypes import wintypes

from bonsai_desktop.system.desktop.hotkey.keys import FUNCTION_KEYS, Hotkey, TakenError, refused
from bonsai_desktop.system.tasks import call_on, in_daemon_thread

assert sys.platform == "win32"

_MODIFIERS = {"Alt": 1, "Ctrl": 2, "Shift": 4, "Meta": 8}
_MOD_NOREPEAT, _WM_QUIT, _WM_HOTKEY, _VK_F1 = 0x4000, 0x12, 0x312, 0x70
_ERROR_HOTKEY_ALREADY_REGISTERED = 1409
_ID = 1


async def hold(key: Hotkey, on_held: Callable[[], object], on_press: Callable[[], object]) -> None:
    user32, loop = ctypes.WinDLL("user32", use_last_error=True), asyncio.get_running_loop()
    thread: asyncio.Future[int] = loop.create_future()

    def listen() -> None:
        modifiers = key.mask(_MODIFIERS) | _MOD_NOREPEAT
        if not user32.RegisterHotKey(None, _ID, modifiers, _virtual_key(key.key)):
            code = ctypes.get_last_error()
            taken = code == _ERROR_HOTKEY_ALREADY_REGISTERED
            raise TakenError() if taken else refused(f"RegisterHotKey: {code}")
        call_on(loop, thread.set_result, ctypes.WinDLL("kernel32").GetCurrentThreadId())
        message = wintypes.MSG()
        while user32.GetMessageW(ctypes.byref(message), None, 0, 0) > 0:
            if message.message == _WM_HOTKEY:
                call_on(loop, on_press)
        user32.UnregisterHotKey(None, _ID)

    listening = in_daemon_thread(listen)
    either = (thread, listening)
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if thread.done():
            on_held()
        await asyncio.shield(listening)
    finally:
        # Also when cancelled early: the thread may be about to get the key.
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not listening.done():
            user32.PostThreadMessageW(thread.result(), _WM_QUIT, 0, 0)
            await listening


def _virtual_key(name: str) -> int:
    if name in FUNCTION_KEYS:
        return _VK_F1 + FUNCTION_KEYS.index(name)
    return ord(" " if name == "Space" else name)
