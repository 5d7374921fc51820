"""Reads one reply at a time aloud."""

import asyncio
import json
import sys

from bonsai_desktop.chat.citations import labels_of
from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.transcript.copying import spoken_lines_of

# Qt's name for one, or none for the system's own.
ENGINE: list[str] = []
SECONDS_TO_STOP = 1.0


class ReadAloud:
    def __init__(self, tasks: Tasks) -> None:
        self.reply: Message | None = None
        self.changed: Notifier[[]] = Notifier()
        self._tasks = tasks
        self._task: asyncio.Task[None] | None = None

    def flip(self, reply: Message | None) -> None:
        """Begins that reply, or stops if it is the one being read."""
        was_read = self.reply
        self.stop()
        if reply and reply is not was_read:
            self.reply, self._task = reply, self._tasks.start(self._read(reply))
            self.changed.notify()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
            self._end()

    def _end(self) -> None:
        self.reply = self._task = None
        self.changed.notify()

    async def _read(self, reply: Message) -> None:
        try:
            lines = await asyncio.to_thread(spoken_lines_of, reply.text, labels_of(reply.citable))
            await say(lines)
        finally:
            if self._task is asyncio.current_task():
                self._end()


async def say(lines: list[str]) -> str:
    """Returns the locale of the voice that said them."""
    if not lines:
        raise BonsaiError(_("This reply has no words to read aloud. Code is left out."))
    heard: dict[str, str] = {}
    text = json.dumps(lines).encode()
    try:
        await run_worker("ui.chat.speech_worker", ENGINE, heard.update, text, SECONDS_TO_STOP)
    except WorkerFailedError as error:
        heard["failed"] = str(error)
    if "no voice" in heard:
        raise _no_voice(heard["no voice"])
    if "failed" in heard:
        what, advice = _("The reply could not be read aloud."), _("Check your sound settings.")
        raise BonsaiError(what, advice, details=heard["failed"])
    return heard["speaking"]


def _no_voice(language: str) -> BonsaiError:
    advice = _("Add one in your system's speech settings.")
    if language:
        what = _("This computer has no voice for this language: {language}.")
        return BonsaiError(what.format(language=language), advice)
    if sys.platform == "linux":
        advice = _("Install the package speech-dispatcher.")
    return BonsaiError(_("This computer has no voice for reading aloud."), advice)
