"""The real app, used from inside: it chats, searches, looks at each page, and prints a report."""

import asyncio
import json
import sys

import psutil
from PySide6.QtWidgets import QApplication

from bonsai_desktop.__main__ import main
from bonsai_desktop.engine.report import bug_report
from bonsai_desktop.ui.app.window_manager import WindowManager
from tests.support.waiting import engine_pid, until

real_open = WindowManager.open


async def open_and_use(windows, files, prompt):
    try:
        await real_open(windows, files, prompt)
        window, services = windows.first, windows.services
        messages = await until(lambda: window.chat.transcript.messages)
        await until(lambda: not services.chats.busy, 120)
        await services.chats.read_ahead.settled()
        window.sidebar.search.setText(prompt.split()[0])
        await until(lambda: window.sidebar.search.results.entries.items)
        window.show_all_models()
        window.show_settings()
        for name in window.settings.pages:
            window.show_settings(name)
            await asyncio.sleep(0.2)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        facts = {
            "reply": messages[-1].text,
            "attached": len(messages[0].attachments),
            "engine_key": psutil.Process(engine_pid(services.home)).environ()["LLAMA_API_KEY"],
            "door": services.home.root.joinpath("owner.json").read_text(),
            "arguments": [process.cmdline() for process in family if process.is_running()],
            "bug_report": await bug_report(services.engine),
        }
        print(json.dumps(facts), flush=True)
    finally:
        QApplication.quit()


WindowManager.open = open_and_use
sys.exit(main())
