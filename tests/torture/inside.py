"""Runs the app with a person in its process, who does what the parent asks and says what they see.

    python -m tests.torture.inside SOCKET_DESCRIPTOR

Both ways it is one JSON object a line. A line is sent at once, so it outlives `kill -9`.
"""

import asyncio
import functools
import itertools
import json
import logging
import os
import shlex
import socket
import sys
import threading
import time
import traceback
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from bonsai_desktop.__main__ import open_api
from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.engine import status
from bonsai_desktop.engine.resume import slot
from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.tools.connections.definitions import from_form
from bonsai_desktop.ui.app import launch
from bonsai_desktop.ui.app.window_manager import WindowManager
from bonsai_desktop.ui.common.notice import Notice
from tests.support.driver import Driver
from tests.support.waiting import until

LOOK_MS = 15


class Line(logging.Handler):
    """To the parent. It also hears of every unexpected exception that the app logs."""

    def __init__(self, descriptor):
        super().__init__(logging.ERROR)
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)

    def say(self, **event):
        with self.lock:
            self.socket.sendall(json.dumps(event).encode() + b"\n")

    def emit(self, record):
        self.say(bug=self.format(record))


class Person(Driver):
    """Each coroutine here and in `Driver` is something that the parent can ask for."""

    def __init__(self, windows, line):
        self.services, self.windows, self.window = windows.services, windows, windows.first
        self.page = self.window.chat
        self.composer, self.transcript = self.page.composer, self.page.transcript
        self.editor = self.composer.editor
        self._errors, self._line, self._seen, self._doing = [], line, {}, set()
        self._opened = asyncio.Event()
        self.page.session.switched.connect(self._opened.set)
        self._eyes = QTimer(interval=LOOK_MS, timeout=self._look)
        self._eyes.start()
        loop = asyncio.get_event_loop()
        threading.Thread(target=self._listen, args=[loop], daemon=True).start()

    def _listen(self, loop):
        for order in self._line.socket.makefile("rb"):
            loop.call_soon_threadsafe(self._begin, json.loads(order))
        # Without its parent, nobody would ever close it.
        os._exit(1)

    def _begin(self, order):
        self._doing.add(task := asyncio.ensure_future(self._do(**order)))
        task.add_done_callback(self._doing.discard)

    async def _do(self, number, verb, arguments):
        try:
            await self._opened.wait()
            value = await getattr(self, verb)(*arguments)
            self._look()
            self._line.say(number=number, value=value)
        except Exception as error:
            failure = f"{verb}: {error}; the window says {await self.notices()}"
            self._line.say(number=number, failure=failure, trace=traceback.format_exc())

    def _look(self):
        """Reports what is new in the last question and reply on show."""
        for message in self.transcript.messages[-2:]:
            state, text = self._seen.get(message.id, (None, ""))
            if (state, text) != (message.state, message.text):
                self._seen[message.id] = message.state, message.text
                same = len(text) if message.text.startswith(text) else 0
                self._line.say(
                    saw=message.id,
                    at=time.monotonic(),
                    state=message.state,
                    same=same,
                    more=message.text[same:],
                )

    async def notices(self):
        return [n.label.text() for n in self.window.findChildren(Notice) if n.isVisible()]

    async def notices_that_warn(self):
        """Other than that a reply has reached its limit, as all of the random model's do."""
        shown = (notice for notice in self.window.findChildren(Notice) if notice.isVisible())
        return [
            notice.label.text()
            for notice in shown
            if notice.property("kind") == "warning" and not self.transcript.isAncestorOf(notice)
        ]

    async def chats_listed(self):
        return len(self.services.chats.all)

    async def is_writing(self):
        return self.transcript.messages[-1].state is ReplyState.WRITING

    async def read(self):
        return self.words()

    async def dismiss(self):
        for button in self.buttons("Dismiss"):
            button.click()

    async def open_chat(self, chat_id=NEW_CHAT):
        self.window.show_chat()
        await self.page.session.open(chat_id)

    async def limit(self, tokens):
        """The random model never stops by itself."""
        self.page.session.set_answers({"max_tokens": str(tokens)})

    async def write(self, text):
        self.window.show_chat()
        self.editor.insertPlainText(text)

    async def draft(self):
        return self.editor.toPlainText()

    async def enter(self):
        QTest.keyClick(self.editor, Qt.Key.Key_Return)

    async def submit(self, text=""):
        """Returns the reply's id once the message is in the transcript."""
        count = len(self.transcript.messages)
        await self.write(text)
        await until(self.composer.send.isEnabled, 30)
        await self.enter()
        await until(lambda: len(self.transcript.messages) > count, 30)
        return self.transcript.messages[-1].id

    async def longer_than(self, characters):
        reply = self.transcript.messages[-1]
        await until(lambda: len(reply.text) > characters or reply.problem)
        assert not reply.problem, reply.problem
        return len(reply.text)

    async def ending(self):
        reply = self.transcript.messages[-1]
        await until(lambda: reply.state is not ReplyState.WRITING, 120)
        return {"id": reply.id, "text": reply.text, "problem": str(reply.problem or "")}

    async def continued(self, characters):
        """The reply, once it has gone on from that length and ended again."""
        await until(lambda: len(self.transcript.messages[-1].text) > characters)
        return await self.ending()

    async def turn(self, text=""):
        await self.submit(text)
        reply = await self.ending()
        assert reply["text"] and not reply["problem"], f"no answer: {reply['problem']}"
        return reply

    async def chatter(self, words):
        for number in itertools.count():
            await self.turn(f"{words} {number}")

    async def stop(self):
        self.composer.stop.click()
        return await self.ending()

    async def engine_ready(self):
        await until(lambda: self.services.engine.status.state is status.EngineState.READY)

    async def reading_ahead_done(self):
        await asyncio.sleep(0.1)
        await self.services.chats.read_ahead.settled()

    async def attach(self, *paths):
        """Returns the names of what is attached once all has been read."""
        self.window.show_chat()
        self.drop([*map(Path, paths)], self.editor)
        await self.composer.chat_draft.files_read()
        return [attachment.name for attachment in self.composer.strip.attachments]

    async def search(self, words):
        field = self.window.sidebar.search
        field.setText(words)
        await until(lambda: field.results.entries.rowCount(), 20)
        field.clear()

    async def export(self, path):
        self.window.commands.export(self.page.session.conversation.chat, Path(path).suffix)
        dialog = await self.dialog(QFileDialog)
        dialog.fileSelected.emit(path)
        dialog.reject()

    def _settings_page(self, name):
        self.window.show_settings(name)
        return self.window.settings.page

    async def _outcome(self, page):
        await until(page.notice.isVisible, 120)
        return page.notice.label.text()

    async def import_from(self, path):
        (page := self._settings_page("data")).import_from([Path(path)])
        return await self._outcome(page)

    async def back_up(self, path):
        (page := self._settings_page("data")).back_up_to(Path(path))
        return await self._outcome(page)

    async def restore(self, path):
        (page := self._settings_page("data")).restore_from([Path(path)])
        return await self._outcome(page)

    async def choose(self, name, value):
        choice = self._settings_page("general").choices[name]
        choice.setCurrentIndex(choice.findData(value))
        choice.activated.emit(choice.currentIndex())

    async def keep_saving_settings(self, number):
        """Counts up in a setting, and says which count is on disk."""
        while True:
            self.services.settings.values.idle_minutes = (number := number + 1)
            await self.services.settings.save()
            self._line.say(saved=number)

    async def download(self, file):
        self.window.show_all_models()
        self.services.downloader.download_files(file["name"], [HubFile(**file)])

    async def index(self, folder, count):
        """Until so many more of the folder's files are indexed, or all of them."""
        projects = self.services.chats.projects
        if not projects.all:
            await projects.add(await projects.create("Papers"), [Path(folder)])
        [papers] = projects.folders_of(projects.all[0])
        self._doing.add(work := asyncio.ensure_future(papers.catch_up(None)))
        if count:
            enough = len(await until(lambda: papers.waiting)) - count
            await until(lambda: len(papers.waiting) <= enough)
        else:
            await work

    async def connect(self, command, tool):
        """Returns the name under which a model is offered that tool."""
        connections = self.services.connections
        await connections.check(await connections.add(from_form("Witness", shlex.join(command))))
        return next(each.name for each in await connections.tools() if tool in each.name)

    async def is_busy(self):
        return bool(self.services.chats.busy)

    async def approval(self):
        await until(lambda: self.buttons("Allow"), 30)

    async def allow(self):
        await self.click("Allow")

    async def saved_draft(self):
        await self.composer.chat_draft.load()
        await self.page.session.save_draft()
        return self.editor.toPlainText()

    async def dictate(self):
        self.composer.dictation.toggle()
        await self.sees("Listening", 30)

    async def downloads_done(self):
        await until(lambda: not self.services.jobs.all)


def main(descriptor):
    line = Line(descriptor)
    logging.getLogger().addHandler(line)

    class Watched(WindowManager):
        def start(self, files, prompt):
            self.person = Person(self, line)
            super().start(files, prompt)

    launch.WindowManager = Watched
    if deadlines := json.loads(os.environ.get("TORTURE_DEADLINES", "{}")):
        launch.Services = functools.partial(
            launch.Services, deadlines=status.Deadlines(**deadlines)
        )
    # The tiny model reads so fast that no state of it would ever be worth saving.
    slot.LEAST_GAIN_SECONDS, slot.BYTES_FOR_A_SECOND = 0, 1e15
    return launch.launch([], open_api)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
