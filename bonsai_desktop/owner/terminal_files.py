"""The files and folders of one terminal's chat. They and their indexes stay in memory."""

import asyncio
from pathlib import Path

from bonsai_desktop.chat.sources.researcher import Shared
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments, OnTranscribing
from bonsai_desktop.documents.index.folder import Folder, explain, trouble_with
from bonsai_desktop.documents.index.index_file import IndexFile
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import in_daemon_thread

# Between two messages. After that they are read again.
KEPT_SECONDS = 600.0
NAMED_PROBLEMS = 10


class TerminalFiles:
    def __init__(self, home: Home) -> None:
        self.attachments = Attachments(home)
        self._home = home
        self._read: dict[str, Attachment | Folder] = {}

    async def get(
        self, name: str, *, afresh: bool, on_transcribing: OnTranscribing = lambda percent: None
    ) -> Attachment | Folder:
        if afresh or name not in self._read:
            if await in_daemon_thread((path := Path(name)).is_dir):
                self._read[name] = Folder(path, IndexFile(None), self._home.root)
            else:
                self._read[name] = await self.attachments.add_file(
                    path, temporary=True, on_transcribing=on_transcribing
                )
        return self._read[name]

    async def shared(self, names: list[str]) -> Shared:
        found = [await self.get(name, afresh=False) for name in names]
        documents = [each for each in found if isinstance(each, Attachment)]
        return documents, [each for each in found if isinstance(each, Folder)]

    async def close(self) -> None:
        for folder in (each for each in self._read.values() if isinstance(each, Folder)):
            await folder.close()


class KeptFiles:
    """By the time at which their chat began."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._kept: dict[float, tuple[TerminalFiles, asyncio.TimerHandle]] = {}

    def take(self, began: float) -> TerminalFiles:
        if began not in self._kept:
            return TerminalFiles(self._home)
        files, timer = self._kept.pop(began)
        timer.cancel()
        return files

    def keep(self, began: float, files: TerminalFiles) -> None:
        loop = asyncio.get_running_loop()
        self._kept[began] = files, loop.call_later(KEPT_SECONDS, self._kept.pop, began, None)


def problems_of(folder: Folder) -> list[str]:
    """Raises if nothing of it could be read."""
    said = [explain(name, cause) for name, cause in sorted(folder.problems.items())]
    if not folder.readable:
        what = _("There is no document in {name} that Bonsai can read.").format(name=folder.name)
        raise BonsaiError(trouble_with(folder) or what, " ".join(said[:NAMED_PROBLEMS]))
    return said[:NAMED_PROBLEMS]
