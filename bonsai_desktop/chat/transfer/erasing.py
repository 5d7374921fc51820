"""Erases all that a person has put into the app."""

import asyncio
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.store import copies
from bonsai_desktop.chat.transfer.disk_use import size_of
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.files import ModelFiles
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system import secrets
from bonsai_desktop.system.api_switch import ApiSwitch
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import read_cache
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue
from bonsai_desktop.system.settings import Settings, Values
from bonsai_desktop.system.tasks import in_daemon_thread


@dataclass(frozen=True)
class Eraser:
    home: Home
    chats: Chats
    settings: Settings
    keys: secrets.Secrets
    engine: Engine
    library: Library
    model_files: ModelFiles
    jobs: DownloadQueue
    sharing: ApiSwitch

    async def models_size(self) -> int:
        """What erasing the models too would free."""
        own = self._own_models()
        files = {file for model in own for file in self.model_files.owned_files(model)}
        # A projector that several of them share goes with the last.
        needed = {m.projector for m in self.library.models if m not in own}
        files |= {m.projector.path for m in own if m.projector and m.projector not in needed}
        return await in_daemon_thread(lambda: size_of(files))

    async def erase(self, *, models: bool) -> None:
        """Engines stay, and so do files of other apps."""
        # The API would go on answering to a key that is gone.
        await self.sharing.close()
        await self.chats.database.run(copies.empty_indexes)
        await self.chats.erase_all()
        await self.chats.database.run(copies.scrub)
        for name in await asyncio.to_thread(read_cache, self.home.secrets, secrets.FORMAT_VERSION):
            await self.keys.set(name, "")
        try:
            if models:
                await self._delete_models()
        finally:
            await self._reset_settings()
            # The engine holds the last chat in its memory, and writes to its log.
            async with self.engine.unloaded():
                left = await asyncio.to_thread(_delete_files, self.home)
                await self.engine.open()
            await self.library.refresh()
        if left:
            what = _("Bonsai could not delete {path}.").format(path=left[0])
            raise BonsaiError(what, _("Close it in other programs, then erase again."))

    def _own_models(self) -> list[Model]:
        return [model for model in self.library.models if self.model_files.owned_files(model)]

    async def _delete_models(self) -> None:
        for job in list(self.jobs.all):
            self.jobs.cancel(job)
        for model in self._own_models():
            await self.model_files.delete(model)

    async def _reset_settings(self) -> None:
        # Models that stay must still be found.
        folder = self.settings.values.models_folder if self._own_models() else ""
        await self.settings.update(**asdict(Values(models_folder=folder)))


def _delete_files(home: Home) -> list[Path]:
    """Returns those that would not go."""
    logs = (home.app_log, home.server_log)
    patterns = (
        home.history.name,
        f"{home.embedder_log.name}*",
        # Backups, earlier formats, and damaged files that were set aside.
        f"{home.store.stem}-*",
        f"{home.settings.stem}-*",
        # What a killed write left behind.
        ".*.json.*.tmp",
        *(f"{log.name}.*" for log in logs),
    )
    inside = (path for folder in (home.attachments, home.cache) for path in folder.glob("*"))
    left = []
    for path in [*logs, *inside, *(path for each in patterns for path in home.root.glob(each))]:
        try:
            if path in logs:
                # It is open, and Windows deletes no open file.
                path.write_bytes(b"")
            elif path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError:
            left.append(path)
    return left
