"""Dictation: its button and key, the level meter, and the way from speech to text."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QProgressBar

from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.documents.speech.transcript import clock_text, transcribe
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.reflow import WordsAndControls
from bonsai_desktop.ui.common.widgets import Button, Label, column, icon_button, set_tip
from bonsai_desktop.ui.composer.speech_download import SpeechDownload

if TYPE_CHECKING:
    from bonsai_desktop.ui.composer.microphone import Microphone

KEY = "Ctrl+Shift+D"
LONGEST_SECONDS = 300
METER_SECONDS = 0.05
# People stop it as they say their last word, and the system hands sound over late.
TAIL_SECONDS = 0.3


class Dictation(QFrame):
    """Shown while it listens and writes down. `button` and `notice` stand apart."""

    # With the draft in which it began, and the text.
    heard = Signal(object, str)
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        # In which it began. None while there is no dictation.
        self.draft: ChatDraft | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_finished = False
        self.notice = Notice()
        self.download = SpeechDownload(context)
        self.action = QAction(_("Dictate"), self)
        self.action.setShortcut(QKeySequence(KEY))
        self.action.setAutoRepeat(False)
        self.action.triggered.connect(self.toggle)
        self.button = icon_button("mic", _("Dictate"), self.toggle, "tool")
        key = self.action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        set_tip(self.button, _("Dictate ({key})").format(key=key))
        self.button.addAction(self.action)
        self.meter = QProgressBar(textVisible=False)
        self._line = Label(kind="quiet", wrap=True)
        self._done = Button(_("Done"), self.finish)
        words = column(self._line, self.meter, spacing=6)
        self.setLayout(
            column(WordsAndControls(words, Button(_("Cancel"), self.cancel), self._done))
        )
        self.hide()

    def toggle(self) -> None:
        if self._task and not self._task.done():
            self.finish()
        elif draft := self._context.draft:
            self.draft, self._is_finished = draft, False
            self.notice.hide()
            self.window().installEventFilter(self)
            self._task = self._context.tasks.start(self._dictate(draft))
            self._task.add_done_callback(self._on_end)
            self.changed.emit()

    def finish(self) -> None:
        """Stops listening, and writes down what was said."""
        self._is_finished = True

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Esc is for this first, before it would stop a reply or end an edit."""
        if not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape):
            return False
        if event.type() is QEvent.Type.KeyPress:
            self.cancel()
        event.accept()
        return True

    def _on_end(self, task: object) -> None:
        if task is not self._task:
            return
        self.window().removeEventFilter(self)
        self.draft = self._task = None
        self.hide()
        self.changed.emit()

    async def _dictate(self, draft: ChatDraft) -> None:
        speech = self._context.services.speech
        await speech.look()
        if speech.problem:
            self.notice.warn(speech.problem)
        elif speech.is_installed:
            try:
                await self._listen_and_write(draft)
            except BonsaiError as problem:
                self.notice.warn(problem)
        elif speech.job:
            self.notice.tell(_("You can dictate once “Speech to text” is downloaded."))
        else:
            self._offer_download()

    def _offer_download(self) -> None:
        def ready() -> None:
            self.notice.tell(_("Dictation is ready."), [(_("Start dictating"), self.toggle)])

        text = _("Dictation needs one download. What you say stays on this computer.")
        self.notice.tell(text, [self.download.offer(self.notice.hide, ready)])

    async def _listen_and_write(self, draft: ChatDraft) -> None:
        microphone = await _open_microphone()
        try:
            await self._listen(microphone)
        finally:
            microphone.close()
        self._show(_("Writing down what you said…"), listening=False)
        transcript = await transcribe(
            self._context.services.home, microphone.as_wav(), _("Dictation"), self._show_progress
        )
        if not (text := transcript.words()):
            what = _("No words were heard from “{microphone}”.").format(microphone=microphone.name)
            advice = _("Check that it is not muted, or choose another in your system's settings.")
            raise BonsaiError(what, advice)
        if draft.is_gone:
            return
        self.heard.emit(draft, text)
        if draft is not self._context.draft:
            self.notice.tell(_("What you dictated is in the chat in which you began it."))
        elif microphone.seconds >= LONGEST_SECONDS:
            text = _("Dictation stops after {minutes} minutes. Start it again to go on.")
            self.notice.tell(text.format(minutes=LONGEST_SECONDS // 60))
        elif not self._is_finished:
            self.notice.tell(_("The microphone went away. This is what it heard until then."))

    async def _listen(self, microphone: "Microphone") -> None:
        self._show(_("Listening…"), listening=True)
        while not (self._is_finished or microphone.is_lost):
            self.meter.setValue(round(100 * microphone.listen()))
            if microphone.seconds >= LONGEST_SECONDS:
                return
            self._line.setText(_("Listening… {time}").format(time=clock_text(microphone.seconds)))
            await asyncio.sleep(METER_SECONDS)
        await asyncio.sleep(TAIL_SECONDS)
        microphone.listen()

    def _show(self, text: str, *, listening: bool) -> None:
        announce(self.window(), text)
        self._line.setText(text)
        self._done.setVisible(listening)
        # With no range, the bar only shows that work goes on.
        self.meter.setRange(0, 100 * listening)
        self.meter.setAccessibleName(_("Microphone level") if listening else text)
        self.show()

    def _show_progress(self, percent: int) -> None:
        if percent:
            self.meter.setRange(0, 100)
            self.meter.setValue(percent)


async def _open_microphone() -> "Microphone":
    try:
        await asyncio.to_thread(importlib.import_module, "PySide6.QtMultimedia")
    except ImportError as error:
        raise BonsaiError(
            _("This system lacks a library that recording needs."),
            _("On Linux, install the packages libpulse0, libva2 and libva-drm2."),
            details=repr(error),
        ) from error
    from bonsai_desktop.ui.composer.microphone import Microphone, ask_permission

    await ask_permission()
    return Microphone()
