"""The speech model: an optional download, and whether this computer can run it."""

import asyncio
import functools
import importlib.util
from pathlib import Path

from bonsai_desktop.engine.survey import processor
from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home, path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, Work
from bonsai_desktop.system.net.downloads import Download, OnProgress, Pin, fetch, require_space
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.resources import read_toml

JOB = "speech"
# Another Whisper model, in whisper.cpp's format.
VARIABLE = "BONSAI_SPEECH_MODEL"


class SpeechModel:
    """Gets it and removes it."""

    def __init__(self, home: Home, jobs: DownloadQueue) -> None:
        self.changed: Notifier[[]] = Notifier()
        # Both as of the last `look`. A problem is one that the download would not mend.
        self.is_installed = False
        self.problem: BonsaiError | None = None
        self._home, self._jobs = home, jobs
        jobs.register(JOB, self._work)

    @property
    def size(self) -> int:
        return _published().size

    @property
    def job(self) -> Job | None:
        return self._jobs.find(JOB, "")

    def download(self) -> None:
        self._jobs.add(JOB, "")

    async def look(self) -> None:
        try:
            await asyncio.to_thread(usable_file, self._home)
        except BonsaiError as problem:
            self.is_installed = False
            self.problem = None if problem.remedy is Remedy.GET_SPEECH_MODEL else problem
        else:
            self.is_installed, self.problem = True, None
        self.changed.notify()

    async def remove(self) -> None:
        await asyncio.to_thread(_downloaded(self._home).unlink, missing_ok=True)
        await self.look()

    def _work(self, key: str) -> Work:
        file = _published()
        download = Download((file.url,), _downloaded(self._home), (Pin(file.size, file.sha256),))

        async def run(on_progress: OnProgress) -> None:
            await asyncio.to_thread(require_space, self._home.root, file.size)
            await fetch([download], on_progress)
            await self.look()

        return Work(
            _("Speech to text"), file.size, run, lambda: download.partial.unlink(missing_ok=True)
        )


def usable_file(home: Home) -> Path:
    """Blocking. Raises with what stands in the way."""
    if problem := unsupported():
        raise problem
    named = path_variable(VARIABLE)
    if (file := named or _downloaded(home)).is_file():
        return file
    if named:
        raise unloadable()
    raise BonsaiError(
        _("Writing down a recording needs the speech model."),
        _("Download “Speech to text” under Settings, General."),
        remedy=Remedy.GET_SPEECH_MODEL,
    )


def unsupported() -> BonsaiError | None:
    """Blocking."""
    if not importlib.util.find_spec("pywhispercpp"):
        what = _("Bonsai has no speech to text for this kind of computer.")
    elif processor.architecture() == "x86_64" and "avx2" not in processor.features():
        what = _("This computer's processor is too old for Bonsai's speech to text.")
    else:
        return None
    return BonsaiError(what, _("Type the text, or attach a transcript."))


def unloadable(details: str = "") -> BonsaiError:
    if named := path_variable(VARIABLE):
        what = _("There is no speech model that Bonsai can load at {path}.").format(path=named)
        advice = _("Set {variable} to a whisper.cpp model, or unset it.").format(variable=VARIABLE)
    else:
        what = _("The speech model could not be loaded.")
        advice = _("Remove “Speech to text” under Settings, General, and download it again.")
    return BonsaiError(what, advice, details=details)


def _downloaded(home: Home) -> Path:
    return home.speech / _published().name


@functools.cache
def _published() -> HubFile:
    return HubFile(**read_toml("speech.toml")["file"])
