"""The GlobalShortcuts portal. The desktop asks the person, who may choose another key there."""

import os
from collections.abc import Callable
from typing import Any

from bonsai_desktop.system.desktop import portal
from bonsai_desktop.system.desktop.hotkey.keys import FUNCTION_KEYS, DeclinedError, Hotkey
from bonsai_desktop.system.desktop.portal import PortalError, Response
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

_MODIFIERS = {"Ctrl": "CTRL", "Alt": "ALT", "Shift": "SHIFT", "Meta": "LOGO"}


async def hold(
    key: Hotkey, on_held: Callable[[str], object], on_press: Callable[[], object]
) -> None:
    """`on_held` is given the desktop's words for the key that it has bound, if it has any."""
    try:
        async with portal.opened() as desktop:
            session, bound = await _bind(desktop, key)
            on_held(_description(bound))
            while True:
                path, name, said = await desktop.signal()
                if (path, name) == (session, "Closed"):
                    raise PortalError("The desktop closed the session.")
                if name == "ShortcutsChanged" and said[0] == session:
                    on_held(_description(said[1]))
                elif name == "Activated" and said[0] == session:
                    if token := portal.plain(said[3]).get("activation_token"):
                        # Qt takes it from there, and may then bring a window to the front.
                        os.putenv("XDG_ACTIVATION_TOKEN", token)
                    on_press()
    except PortalError as error:
        advice = _("In its keyboard settings, add a shortcut that runs: {command}")
        raise BonsaiError(
            _("This desktop does not let Bonsai set a key."),
            advice.format(command="bonsai-desktop --ask"),
            details=str(error),
        ) from error


async def _bind(desktop: portal.Portal, key: Hotkey) -> tuple[str, Any]:
    response, results = await desktop.request(
        "GlobalShortcuts.CreateSession", "", session_handle_token=("s", portal.token())
    )
    if response != Response.DONE:
        raise PortalError(f"CreateSession: response {response}")
    session = results["session_handle"]
    held = [word for name, word in _MODIFIERS.items() if name in key.modifiers]
    words = [*held, key.key if key.key in FUNCTION_KEYS else key.key.lower()]
    wish = {"description": ("s", _("Quick ask")), "preferred_trigger": ("s", "+".join(words))}
    # A desktop keeps the key of an id that it knows, so another key needs another id.
    shortcut = ("-".join(["ask", *words]).lower(), wish)
    response, results = await desktop.request(
        "GlobalShortcuts.BindShortcuts", "oa(sa{sv})s", session, [shortcut], ""
    )
    if response not in (Response.DONE, Response.CANCELLED):
        raise PortalError(f"BindShortcuts: response {response}")
    if response == Response.CANCELLED or not results.get("shortcuts"):
        raise DeclinedError(_("The key was not allowed."))
    return session, results["shortcuts"]


def _description(shortcuts: Any) -> str:
    described = (portal.plain(facts).get("trigger_description") for _id, facts in shortcuts)
    return next(filter(None, described), "")
