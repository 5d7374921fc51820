"""Runs the app as `python -m bonsai_desktop` does, and acts in it as a person would.

Each line on standard input names a method of `Probe`, and its result is printed. Moments are those
of `time.monotonic`, which all processes share. What the probe costs counts against the app.
"""

import asyncio
import functools
import json
import os
import sys
import time
import traceback
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from bonsai_desktop.__main__ import main
from bonsai_desktop.chat.records import PROJECT, ReplyState
from bonsai_desktop.ui.app.import_hook import remove_feature_hook

PATIENCE_SECONDS = 300


async def until(condition, every=0.002):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():  # noqa: ASYNC110 (the app has no event for most of these)
            await asyncio.sleep(every)


def press(widget, text="", key=Qt.Key.Key_unknown):
    for kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
        QApplication.sendEvent(widget, QKeyEvent(kind, key, Qt.KeyboardModifier.NoModifier, text))


def processor_seconds():
    """Of the app, its workers and its engine."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


@functools.cache
def body_listeners():
    """They are called when a message has been painted."""
    from bonsai_desktop.ui.transcript.body import Body

    paint, listeners = Body.paintEvent, []

    def paint_and_tell(body, event):
        paint(body, event)
        for listener in listeners:
            listener(body)

    # For good: PySide goes on calling a method that it has once found, even if that is freed.
    Body.paintEvent = paint_and_tell
    return listeners


class Probe:
    def __init__(self, windows):
        self._windows, self._services, self._window = windows, windows.services, windows.first
        self._page = page = self._window.chat
        self._editor, self._transcript = page.composer.editor, page.transcript
        # Following a reply to its end is the dearer case, and what the peer does.
        self._transcript.keeps_start_in_view = False
        self._longest_pause = 0.0
        self._task = None

    def obey(self):
        if line := sys.stdin.readline():
            self._task = asyncio.ensure_future(self._answer(*json.loads(line)))
        else:
            QApplication.quit()

    async def take_a_key(self):
        self._window.activateWindow()
        await until(self._window.windowHandle().isExposed)
        press(self._window.focusWidget(), "x")
        self._window.repaint()
        moment = time.monotonic()
        assert "x" in self._editor.toPlainText()
        self._editor.clear()
        return moment

    async def quick_ask(self):
        """Seconds from the global key, pressed by another program, until a letter is drawn."""
        windows = self._windows
        await until(lambda: windows.key.is_held)
        # It says when it is about to press, so that its own start does not count.
        words = "sleep 0.3 exec --sync --args 2 date +%s.%N key --delay 0 ctrl+shift+space"
        pressing = await asyncio.create_subprocess_exec(
            "xdotool", *words.split(), stdout=asyncio.subprocess.PIPE
        )
        await until(lambda: windows.quick and windows.quick.isActiveWindow())
        await until(windows.quick.windowHandle().isExposed)
        press(QApplication.focusWidget(), "x")
        windows.quick.repaint()
        moment, editor = time.time(), windows.quick.chat.composer.editor
        assert editor.toPlainText() == "x"
        editor.clear()
        windows.quick.close()
        return moment - float((await pressing.communicate())[0])

    async def chats_shown(self):
        """When the list and the last chat are on screen."""
        await until(lambda: self._window.sidebar.chats.items and self._transcript.rows)
        self._window.repaint()
        return time.monotonic()

    async def model_loaded(self):
        await until(lambda: self._services.engine.running, 0.02)
        return time.monotonic()

    async def settled(self):
        await self._services.chats.read_ahead.settled()
        return time.monotonic()

    async def open_chat(self, chat_id):
        began, session = time.monotonic(), self._page.session
        self._window.open_chat(chat_id)
        await until(lambda: session.draft.is_loaded and bool(chat_id) == bool(session.conversation))
        self._window.repaint()
        return time.monotonic() - began

    async def scroll(self, pages):
        """Up by that many pages and down again, each one drawn."""
        began = time.monotonic()
        for key in [Qt.Key.Key_PageUp] * pages + [Qt.Key.Key_PageDown] * pages:
            before = self._transcript.verticalScrollBar().value()
            press(self._transcript, key=key)
            assert self._transcript.verticalScrollBar().value() != before
            self._transcript.repaint()
            await asyncio.sleep(0)
        return time.monotonic() - began

    async def search(self, words):
        """Seconds until the hits are drawn."""
        field, answered = self._window.sidebar.search, asyncio.Event()
        field.answered.connect(answered.set, Qt.ConnectionType.SingleShotConnection)
        began = time.monotonic()
        field.setText(words)
        await answered.wait()
        self._window.sidebar.repaint()
        assert field.results.entries.items
        return time.monotonic() - began

    async def attach(self, path):
        self._page.composer.attach([Path(path)])

    async def files_read(self):
        await self._page.composer.chat_draft.files_read()

    async def open_project(self, instructions):
        projects = self._services.chats.projects
        await projects.set_instructions(project := await projects.create("Work"), instructions)
        await self._page.session.open(PROJECT + project.id)

    async def type(self, text, seconds):
        began = time.monotonic()
        for count, letter in enumerate(text, 1):
            press(self._editor, letter)
            await asyncio.sleep(began + seconds * count / len(text) - time.monotonic())

    async def paste(self, text):
        self._editor.insertPlainText(text)

    async def send(self):
        press(self._editor, "\r", Qt.Key.Key_Return)

    async def timed_reply(self, on_first_token=lambda: None):
        """Sends what is typed. The times are those at which new text had been painted."""
        painted, ended = {}, asyncio.Event()
        earlier = len(self._transcript.messages)

        def note(body):
            if (row := self._transcript.rows.get(earlier + 1)) and row.body is body:
                is_first = not painted
                painted.setdefault(body.text.end(), time.monotonic())
                if is_first:
                    on_first_token()

        body_listeners()[:] = [note]
        self._services.chats.reply_ended.listen(lambda conversation, reply: ended.set())
        began = time.monotonic()
        await self.send()
        await ended.wait()
        reply, done = self._transcript.messages[-1], self._services.engine.last_done
        assert reply.state is not ReplyState.FAILED, reply.problem
        await asyncio.sleep(0.3)
        first, last = min(painted.values()), max(painted.values())
        return {
            "first_token": first - began,
            "tokens_per_second": (done.tokens_written - 1) / (last - first or 1),
            "tokens_read": done.tokens_read,
            "prompt": done.tokens_in_context - done.tokens_written,
        }

    async def drop_and_ask(self, path, question):
        """Sends at once, while the file is still being read. The times count from the drop."""

        async def passages_found():
            messages = self._transcript
            await until(lambda: len(messages.messages) > 1 and messages.messages[-1].given, 0.02)
            return time.monotonic()

        used = [processor_seconds()]
        began, finding = time.monotonic(), asyncio.ensure_future(passages_found())
        await self.attach(path)
        await self.paste(question)
        sent = time.monotonic()
        timed = await self.timed_reply(lambda: used.append(processor_seconds()))
        return {
            "wait": sent - began + timed["first_token"],
            "processor": used[1] - used[0],
            "found": await finding - began,
            "prompt": timed["prompt"],
            "searched": self._transcript.messages[0].attachments[0].searched,
        }

    async def index_folder(self, path, count):
        """Makes a project of it. `first` is the longest pause before its files are listed."""
        projects, began = self._services.chats.projects, time.monotonic()
        self._page.composer.project_wanted.emit([Path(path)])
        await until(lambda: projects.all and projects.all[0].folders)
        (folder,) = projects.folders_of(projects.all[0])
        await until(lambda: folder.waiting or folder.files)
        first, self._longest_pause = self._longest_pause, 0.0
        await until(lambda: not folder.waiting, 0.05)
        seconds = time.monotonic() - began
        assert len(folder.readable) == count, folder.problems
        await asyncio.sleep(0.5)
        return {"first": 1000 * first, "pause": 1000 * self._longest_pause, "seconds": seconds}

    async def watch_pauses(self, every_ms):
        last = time.monotonic()

        def beat():
            nonlocal last
            now = time.monotonic()
            self._longest_pause, last = max(self._longest_pause, now - last), now

        timer = QTimer(self._window, interval=every_ms, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(beat)
        timer.start()

    async def longest_pause_until(self, words):
        def shown():
            reply = self._transcript.messages[-1]
            text = self._transcript.document_of(reply).document.lastBlock().text()
            return reply.state is ReplyState.DONE and text.endswith(words)

        await until(shown, 0.05)
        await asyncio.sleep(0.2)
        return 1000 * self._longest_pause

    async def _answer(self, name, *arguments):
        try:
            print(json.dumps(await getattr(self, name)(*arguments)), flush=True)
        except Exception:
            traceback.print_exc()
            os._exit(1)


def run():
    # `main` does this before it imports the window, and so must the probe.
    remove_feature_hook()
    from bonsai_desktop.ui.app.window_manager import WindowManager

    def start_with_probe(windows, files, prompt, start=WindowManager.start):
        start(windows, files, prompt)
        asyncio.get_event_loop().add_reader(sys.stdin, Probe(windows).obey)

    WindowManager.start = start_with_probe
    return main()


if __name__ == "__main__":
    sys.exit(run())
