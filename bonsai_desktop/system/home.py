"""Where the app keeps its files."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.system.errors import write_failed


@dataclass(frozen=True)
class Home:
    """The paths in the app's folder."""

    root: Path
    models: Path

    @classmethod
    def at(cls, root: Path) -> "Home":
        return cls(root, root / "models")

    @classmethod
    def from_environment(cls) -> "Home":
        root = path_variable("BONSAI_HOME") or Path.home() / ".bonsai"
        return cls(root, path_variable("BONSAI_MODELS_DIR") or root / "models")

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The Go `bonsai` command makes the same folder, readable by everyone.
            if sys.platform != "win32" and self.root.stat().st_uid == os.getuid():
                self.root.chmod(0o700)
            if self.models.parent == self.root and not self.models.is_symlink():
                self.models.mkdir(exist_ok=True)
        except OSError as error:
            raise write_failed(error, self.root) from error

    @property
    def engines(self) -> Path:
        return self.root / "engines"

    @property
    def attachments(self) -> Path:
        return self.root / "attachments"

    @property
    def cache(self) -> Path:
        """Holds only what the app can make again."""
        return self.root / "cache"

    @property
    def states(self) -> Path:
        return self.cache / "states"

    @property
    def folder_indexes(self) -> Path:
        return self.cache / "folders"

    @property
    def embedders(self) -> Path:
        return self.root / "embedders"

    @property
    def speech(self) -> Path:
        return self.root / "speech"

    @property
    def store(self) -> Path:
        return self.root / "chats.db"

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def secrets(self) -> Path:
        return self.root / "secrets.json"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads.json"

    @property
    def owner_lock(self) -> Path:
        return self.root / "owner.lock"

    @property
    def owner_address(self) -> Path:
        """Where the owner listens, and its key."""
        return self.root / "owner.json"

    @property
    def engine_lock(self) -> Path:
        """An owner that has made way keeps it until its last reply is written."""
        return self.root / "engine.lock"

    @property
    def pull_lock(self) -> Path:
        return self.root / "pull.lock"

    @property
    def history(self) -> Path:
        """What was typed in the terminal's chat."""
        return self.root / "history"

    @property
    def server_pid(self) -> Path:
        return self.root / "server.pid"

    @property
    def server_log(self) -> Path:
        return self.root / "server.log"

    @property
    def embedder_log(self) -> Path:
        return self.root / "embedder.log"

    @property
    def import_lock(self) -> Path:
        """Held while files come in that the store does not know of yet."""
        return self.root / "import.lock"

    @property
    def app_log(self) -> Path:
        return self.root / "app.log"


def path_variable(name: str) -> Path | None:
    """An absolute path from the environment; `set X="..."` on Windows leaves quotes in it."""
    value = os.environ.get(name, "").strip().strip('"')
    return Path(os.path.expanduser(value)).absolute() if value else None  # noqa: PTH111
