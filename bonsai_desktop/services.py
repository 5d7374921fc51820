"""Builds the app's objects once, for a front end to use."""

import asyncio
import os

from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.drafts.manager import Drafts
from bonsai_desktop.chat.reply_settings import read_reply_settings
from bonsai_desktop.documents.speech.model import SpeechModel
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.planning.knobs import read_knobs
from bonsai_desktop.engine.protocol.remote import server_variable
from bonsai_desktop.engine.setup.head_shrinker import HeadShrinker
from bonsai_desktop.engine.setup.model_setup import ModelSetup
from bonsai_desktop.engine.status import Deadlines
from bonsai_desktop.models.downloader import ModelDownloader
from bonsai_desktop.models.files import ModelFiles
from bonsai_desktop.models.hub import Hub
from bonsai_desktop.models.library import Library
from bonsai_desktop.system.api_switch import ApiSwitch
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.net.download_queue import DownloadQueue
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings, Values
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.tools.connections.manager import Connections
from bonsai_desktop.tools.web.read import ReadPage
from bonsai_desktop.tools.web.search import SearchWeb

ASK_AGAIN_SECONDS = 30.0


class Services:
    """Building touches no disk, so a window can be shown before `open`."""

    def __init__(
        self, home: Home, deadlines: Deadlines | None = None, *, passing: bool = False
    ) -> None:
        """A `passing` process is a command's, and leaves the window's list of downloads alone."""
        self.home = home
        self.settings = Settings(home.settings)
        self.jobs = DownloadQueue(
            home.cache / "passing-downloads.json" if passing else home.downloads
        )
        wanted = os.environ.get("BONSAI_MODEL", "").strip()
        self.library = Library(home, self.settings, wanted, server_variable())
        self.secrets = Secrets(home)
        self.hub = Hub(self.secrets)
        self.engine = Engine(home, self.settings, self.jobs, self.secrets, deadlines or Deadlines())
        self.downloader = ModelDownloader(self.library, self.hub, self.jobs)
        self.model_files = ModelFiles(self.library, self.settings, self.jobs, self.engine.unloaded)
        self.model_setup = ModelSetup(
            self.engine, self.library, self.downloader, self.settings, home.engines
        )
        self.head_shrinker = HeadShrinker(self.engine, self.library)
        self.connections = Connections(self.settings, self.secrets, home.cache)
        self.chats = Chats(home, self.settings, self.library, self.engine)
        self.chats.toolbox.web = SearchWeb(self.settings, self.secrets), ReadPage(self.settings)
        self.chats.toolbox.connected = self.connections.tools
        self.meaning = self.chats.meaning
        self.meaning.offer_through(self.jobs)
        self.speech = SpeechModel(home, self.jobs)
        self.drafts = Drafts(self.chats, self.library, self.settings, self.engine)
        self.sharing = ApiSwitch(self.settings, self.secrets)
        # Set once the settings and the library have been read.
        self.looked = asyncio.Event()
        # What went wrong in work that nobody was waiting for.
        self.trouble: Notifier[[BonsaiError]] = Notifier()
        self._tasks = Tasks(self.trouble.notify)

    async def open(self) -> list[BonsaiError]:
        """Returns what went wrong on the way; all that does not depend on it still works."""
        problems = []
        try:
            await asyncio.to_thread(self.home.create)
            await self.chats.open()
        except BonsaiError as problem:
            problems.append(problem)
        problems += await self.look()
        self.drafts.open()
        await self.jobs.restore()
        self.head_shrinker.open()
        if self.library.server:
            self._tasks.start(self._keep_asking_server())
        return problems

    async def look(self) -> list[BonsaiError]:
        """Opens only what a process that does not own the home folder may read."""
        damaged = await self.settings.load(_weed)
        await self.engine.open()
        await self.library.refresh()
        await self.meaning.look()
        self.looked.set()
        return [damaged] if damaged else []

    async def ask_server(self) -> None:
        """For its models, if BONSAI_HOST names one."""
        if server := self.library.server:
            await self.library.set_served(await self.engine.server_models(server))

    async def _keep_asking_server(self) -> None:
        told = False
        while True:
            try:
                return await self.ask_server()
            except BonsaiError as problem:
                if not told:
                    self.trouble.notify(problem)
                told = True
            await asyncio.sleep(ASK_AGAIN_SECONDS)

    async def close(self) -> None:
        await self._tasks.cancel()
        await self.sharing.close()
        await self.drafts.close()
        await self.chats.close()
        await self.connections.close()
        await self.head_shrinker.close()
        await self.model_setup.close()
        await self.engine.close()
        await self.jobs.close()


def _weed(values: Values) -> bool:
    dropped = False
    for read, groups in (
        (read_knobs, [*values.knobs.values()]),
        (read_reply_settings, [values.answers, *values.presets.values()]),
    ):
        for group in groups:
            for name in list(group):
                try:
                    read({name: group[name]}, {})
                except BonsaiError:
                    del group[name]
                    dropped = True
    return dropped
