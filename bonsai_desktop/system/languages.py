"""Which language the person reads: as in Settings, else as LANGUAGE, else as the system."""

import contextlib
import json
import os
import sys

from bonsai_desktop.system import i18n
from bonsai_desktop.system.argparse_words import translate_argparse
from bonsai_desktop.system.home import Home


def use_persons_language(home: Home, system: list[str] | None = None) -> None:
    """Blocking. `system` is the desktop's own list, where the caller has it."""
    wanted = os.environ.get("LANGUAGE", "").split(":")
    names = [_from_settings(home), *wanted, *(_from_system() if system is None else system)]
    i18n.use_languages([name for name in names if name])
    translate_argparse()


def _from_settings(home: Home) -> str:
    """Not through `Settings`, whose imports a warm `bonsai run` must not pay for."""
    with contextlib.suppress(OSError, ValueError, RecursionError, LookupError, TypeError):
        return str(json.loads(home.settings.read_bytes())["language"])
    return ""


def _from_system() -> list[str]:
    names = i18n.from_environment()
    if sys.platform == "win32":
        import ctypes
        import locale

        names.append(
            locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
        )
    return names
