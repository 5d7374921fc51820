"""Carbon's RegisterEventHotKey, which needs no permission to watch the keyboard."""

import asyncio
import ctypes
from collections.abc import Callable
from ctypes import byref, c_int32, c_uint16, c_uint32, c_ulong, c_void_p

from bonsai_desktop.system.desktop.hotkey.keys import FUNCTION_KEYS, Hotkey, TakenError, refused

_CARBON = "/System/Library/Frameworks/Carbon.framework/Carbon"
_MODIFIERS = {"Ctrl": 1 << 8, "Shift": 1 << 9, "Alt": 1 << 11, "Meta": 1 << 12}
_FUNCTION_CODES = (0x7A, 0x78, 0x63, 0x76, 0x60, 0x61, 0x62, 0x64, 0x65, 0x6D, 0x67, 0x6F)
_CODES = {"Space": 0x31, **dict(zip(FUNCTION_KEYS, _FUNCTION_CODES, strict=True))}
_HOT_KEY_PRESSED, _EXCLUSIVE, _HOT_KEY_EXISTS = 5, 1, -9878
_KEY_DOWN, _NO_DEAD_KEYS = 0, 1
_Handler = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)


class _Pair(ctypes.Structure):
    """An EventTypeSpec, or an EventHotKeyID."""

    _fields_ = (("four_letters", c_uint32), ("number", c_uint32))


async def hold(key: Hotkey, on_held: Callable[[], object], on_press: Callable[[], object]) -> None:
    carbon, loop = ctypes.CDLL(_CARBON), asyncio.get_running_loop()

    def pressed(call: int, event: int, data: int) -> int:
        loop.call_soon_threadsafe(on_press)
        return 0

    code = _CODES[key.key] if key.key in _CODES else _code_of_letter(carbon, key.key)
    target, callback = _pointer(carbon, "GetApplicationEventTarget"), _Handler(pressed)
    kind, name = _Pair(int.from_bytes(b"keyb"), _HOT_KEY_PRESSED), _Pair(int.from_bytes(b"Bnsi"), 1)
    handler, held = c_void_p(), c_void_p()
    try:
        status = carbon.InstallEventHandler(
            target, callback, c_ulong(1), byref(kind), None, byref(handler)
        ) or carbon.RegisterEventHotKey(
            code, key.mask(_MODIFIERS), name, target, _EXCLUSIVE, byref(held)
        )
        if status:
            raise TakenError() if status == _HOT_KEY_EXISTS else refused(f"OSStatus {status}")
        on_held()
        await loop.create_future()
    finally:
        if held:
            carbon.UnregisterEventHotKey(held)
        if handler:
            carbon.RemoveEventHandler(handler)


def _code_of_letter(carbon: ctypes.CDLL, letter: str) -> int:
    """A code names a place on the keyboard, and the layout says which letter is there."""
    source = _pointer(carbon, "TISCopyCurrentASCIICapableKeyboardLayoutInputSource")
    try:
        wanted = c_void_p.in_dll(carbon, "kTISPropertyUnicodeKeyLayoutData")
        if data := _pointer(carbon, "TISGetInputSourceProperty", source, wanted):
            layout, keyboard = _pointer(carbon, "CFDataGetBytePtr", data), carbon.LMGetKbdType()
            for code in range(128):
                dead, length, typed = c_uint32(), c_ulong(), c_uint16()
                carbon.UCKeyTranslate(
                    *(layout, code, _KEY_DOWN, 0, keyboard & 0xFF, _NO_DEAD_KEYS),
                    *(byref(dead), c_ulong(1), byref(length), byref(typed)),
                )
                if typed.value == ord(letter.lower()):
                    return code
    finally:
        carbon.CFRelease(source)
    raise refused(f"The keyboard has no {letter}.")


def _pointer(library: ctypes.CDLL, name: str, *arguments: object) -> c_void_p:
    function = library[name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))
