"""Follows replies and downloads: keeps the computer awake, and says when a long one has ended."""

import time

from PySide6.QtCore import QObject, Signal

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message, ReplyState
from bonsai_desktop.services import Services
from bonsai_desktop.system.desktop.awake import Wakefulness
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import Job, JobState

LONG_SECONDS = 5.0


class Activity(QObject):
    """Follows replies and downloads for all windows."""

    # A sentence, and the id of the chat that it is about, if any.
    ended = Signal(str, str)
    # Which chats are being answered is different now.
    changed = Signal()

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._wakefulness = Wakefulness()
        self._since: dict[Message | Job, float] = {}
        services.chats.reply_changed.listen(self._on_reply)
        services.chats.reply_ended.listen(self._on_reply_end)
        services.jobs.changed.listen(self._on_jobs)

    def _on_reply(self, conversation: Conversation, reply: Message) -> None:
        if reply.state is ReplyState.WRITING and reply not in self._since:
            self._begin(reply)
            self.changed.emit()

    def _on_reply_end(self, conversation: Conversation, reply: Message) -> None:
        if self._was_long(reply) and reply.state not in (
            ReplyState.STOPPED,
            ReplyState.INTERRUPTED,
        ):
            said = (
                _("A reply could not be finished.") if reply.problem else _("Your reply is ready.")
            )
            self.ended.emit(said, conversation.chat.id)
        self.changed.emit()

    def _on_jobs(self) -> None:
        running = [job for job in self._services.jobs.all if job.state is JobState.RUNNING]
        for job in running:
            self._begin(job)
        for job in [j for j in self._since if isinstance(j, Job) and j not in running]:
            if not self._was_long(job):
                continue
            if job.state is JobState.FAILED:
                self.ended.emit(_("A download has failed."), "")
            elif job.state is JobState.RUNNING and not job.problem and job.done >= job.total:
                self.ended.emit(_("Your download is finished."), "")

    def _begin(self, work: Message | Job) -> None:
        self._since.setdefault(work, time.monotonic())
        self._wakefulness.set_busy(True)

    def _was_long(self, work: Message | Job) -> bool:
        now = time.monotonic()
        seconds = now - self._since.pop(work, now)
        self._wakefulness.set_busy(bool(self._since))
        return seconds >= LONG_SECONDS
