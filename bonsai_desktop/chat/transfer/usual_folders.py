"""Where other apps keep their chats on this computer."""

import contextlib
from pathlib import Path

from bonsai_desktop.models.other_apps import places

# Each stands beside that app's folder of models.
_FOLDERS = {"LM Studio": "conversations", "Jan": "threads"}


def usual_folders() -> dict[str, Path]:
    """Blocking. By app, those that hold anything."""
    found: dict[str, Path] = {}
    for app, models in places():
        with contextlib.suppress(OSError):
            if app in _FOLDERS and any((folder := models.with_name(_FOLDERS[app])).iterdir()):
                found.setdefault(app, folder)
    return found
