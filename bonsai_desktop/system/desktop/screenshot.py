"""A part of the screen, where only the system may take it. None if the person cancels."""

import asyncio
import ctypes
import os
import tempfile
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes.children import Child

_SCREENCAPTURE = "/usr/sbin/screencapture"
_CORE_GRAPHICS = "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics"


def no_picture(details: str) -> BonsaiError:
    return BonsaiError(
        _("The desktop gave Bonsai no picture of the screen."),
        _("Take a screenshot as you usually do, and paste it here."),
        details=details,
    )


async def from_portal() -> bytes | None:
    """The file stays where the desktop put it: that may be among the person's screenshots."""
    from bonsai_desktop.system.desktop import portal

    try:
        async with portal.opened() as desktop:
            response, results = await desktop.request(
                "Screenshot.Screenshot", "s", "", interactive=("b", True)
            )
        if response == portal.Response.CANCELLED:
            return None
        address = urlsplit(results.get("uri", ""))
        if response != portal.Response.DONE or address.scheme != "file":
            raise no_picture(f"Screenshot: response {response}")
        return await asyncio.to_thread(Path(os.fsdecode(unquote_to_bytes(address.path))).read_bytes)
    except (portal.PortalError, OSError) as error:
        raise no_picture(repr(error)) from error


async def from_macos() -> bytes | None:
    # Without the permission, the picture would silently show the wallpaper alone.
    if not await asyncio.to_thread(_may_record):
        raise BonsaiError(
            _("macOS does not let Bonsai see the screen yet."),
            _("Allow it in System Settings, under Privacy & Security, and open Bonsai again."),
        )
    folder = await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="bonsai-")
    file = Path(folder.name, "screen.png")
    child = Child([_SCREENCAPTURE, "-i", "-x", "-t", "png", str(file)])
    try:
        await child.wait()
        if error := child.exited.exception():
            raise no_picture(repr(error))
        return await asyncio.to_thread(lambda: file.read_bytes() if file.exists() else None)
    finally:
        await child.stop()
        await asyncio.to_thread(folder.cleanup)


def _may_record() -> bool:
    """Blocking. The first time, macOS asks the person."""
    ask = ctypes.CDLL(_CORE_GRAPHICS).CGRequestScreenCaptureAccess
    ask.restype = ctypes.c_bool
    return bool(ask())
