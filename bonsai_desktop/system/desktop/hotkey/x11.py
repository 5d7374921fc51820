"""X11's GrabKey."""

import asyncio
import ctypes
import itertools
from collections.abc import Callable

from bonsai_desktop.system.desktop import xcb
from bonsai_desktop.system.desktop.hotkey.keys import FUNCTION_KEYS, Hotkey, TakenError, refused

_MODIFIERS = {"Shift": 1, "Ctrl": 4, "Alt": 8, "Meta": 64}
_CAPS_LOCK, _NUM_LOCK = 2, 16
# To X, a key with one of these on is another key.
_LOCKS = (0, _CAPS_LOCK, _NUM_LOCK, _CAPS_LOCK | _NUM_LOCK)
_KEY_PRESS, _BAD_ACCESS, _ASYNC, _XK_F1 = 2, 10, 1, 0xFFBE


async def hold(key: Hotkey, on_held: Callable[[], object], on_press: Callable[[], object]) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with xcb.connected() as x:
        codes, root, mask = _codes(x, key.key), x.root, key.mask(_MODIFIERS)
        for code, locks in itertools.product(codes, _LOCKS):
            asked = x.call("xcb_grab_key_checked", False, root, mask | locks, code, _ASYNC, _ASYNC)
            if error := x.take("xcb_request_check", asked):
                raise TakenError() if error[1] == _BAD_ACCESS else refused(f"X error {error[1]}")
        on_held()
        loop.add_reader(socket := x.call("xcb_get_file_descriptor"), readable.set)
        try:
            while not x.is_broken:
                readable.clear()
                if not (event := x.take("xcb_poll_for_event")):
                    await readable.wait()
                elif event[0] == _KEY_PRESS and event[1] in codes:
                    # Or all other keys would come here until this one is let go.
                    x.call("xcb_ungrab_keyboard", 0)
                    x.call("xcb_flush")
                    loop.call_soon(on_press)
        finally:
            loop.remove_reader(socket)


def _codes(x: xcb.Connection, name: str) -> bytes:
    if name in FUNCTION_KEYS:
        keysym = _XK_F1 + FUNCTION_KEYS.index(name)
    else:
        keysym = ord(" " if name == "Space" else name.lower())
    symbols = x.pointer("xcb_key_symbols_alloc", x.handle)
    found = x.pointer("xcb_key_symbols_get_keycode", symbols, keysym)
    codes = ctypes.string_at(found) if found else b""
    x.library.free(found)
    x.library.xcb_key_symbols_free(symbols)
    if not codes:
        raise refused(f"The keyboard has no {name}.")
    return codes
