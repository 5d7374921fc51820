"""A connection of our own to the X server. Unlike Xlib's, its errors never end the process."""

import contextlib
import ctypes
import struct
from collections.abc import Iterator
from ctypes import byref, c_int, c_void_p

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

_CLIENT_MESSAGE, _FOR_THE_WINDOW_MANAGER, _FROM_A_PAGER = 33, 3 << 19, 2


class _Screens(ctypes.Structure):
    _fields_ = (("root", ctypes.POINTER(ctypes.c_uint32)), ("left", c_int), ("index", c_int))


class Connection:
    def __init__(self) -> None:
        # Qt has loaded it already. It brings libxcb's own functions, and `free`.
        self.library = ctypes.CDLL("libxcb-keysyms.so.1")
        self._screen = c_int()
        self.handle = self.pointer("xcb_connect", None, byref(self._screen))

    @property
    def is_broken(self) -> bool:
        return bool(self.call("xcb_connection_has_error"))

    @property
    def root(self) -> int:
        self.library.xcb_setup_roots_iterator.restype = _Screens
        screens = self.library.xcb_setup_roots_iterator(self.pointer("xcb_get_setup", self.handle))
        for _skipped in range(self._screen.value):
            self.library.xcb_screen_next(byref(screens))
        return int(screens.root[0])

    def call(self, name: str, *arguments: object) -> int:
        return int(self.library[name](self.handle, *arguments))

    def pointer(self, name: str, *arguments: object) -> c_void_p:
        function = self.library[name]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def take(self, name: str, *arguments: object) -> bytes:
        """The first 32 bytes of an event, error or reply; none if there is none."""
        if not (answer := self.pointer(name, self.handle, *arguments)):
            return b""
        try:
            return ctypes.string_at(answer, 32)
        finally:
            self.library.free(answer)


@contextlib.contextmanager
def connected() -> Iterator[Connection]:
    connection = Connection()
    try:
        if connection.is_broken:
            raise BonsaiError(_("Bonsai cannot reach the desktop."), _("Restart Bonsai."))
        yield connection
    finally:
        connection.call("xcb_disconnect")


def activate(window: int) -> None:
    """As a task bar does. A window manager turns down a program that asks for itself."""
    with connected() as x:
        name = b"_NET_ACTIVE_WINDOW"
        asked = x.call("xcb_intern_atom", False, len(name), name)
        if reply := x.take("xcb_intern_atom_reply", asked, None):
            [atom] = struct.unpack_from("=I", reply, 8)
            event = struct.pack("=BB2xIII16x", _CLIENT_MESSAGE, 32, window, atom, _FROM_A_PAGER)
            sent = x.call("xcb_send_event_checked", False, x.root, _FOR_THE_WINDOW_MANAGER, event)
            x.take("xcb_request_check", sent)
