"""Takes out the hook that PySide puts on every import, for `from __feature__`."""

import builtins

import PySide6.QtCore  # noqa: F401 (it installs the hook)


def remove_feature_hook() -> None:
    """It reads each imported module's source, and keeps it: 14 MB. The app uses no feature."""
    builtins.__import__ = vars(builtins)["__orig_import__"]
