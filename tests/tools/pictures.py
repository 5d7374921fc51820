"""Takes the guide's pictures of the real window, on the real engine, with example chats.

With a folder as argument it puts every screen there instead: light and dark, small and enlarged,
or only in the looks that are named after it. It names whatever is cut off.
With LANGUAGE=de, they are in German.
"""

import asyncio
import json
import os
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from bonsai_desktop.chat.parts import ToolResult
from bonsai_desktop.chat.records import PROJECT, Approval, Chat, Message, ReplyState, Role
from bonsai_desktop.chat.store import queries
from bonsai_desktop.engine.events import Text, ToolCall
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.system import i18n
from bonsai_desktop.system.home import Home
from bonsai_desktop.tools.sql import RunSql
from bonsai_desktop.tools.tool import Surroundings
from bonsai_desktop.ui.app.guide import GuideView, show_guide
from bonsai_desktop.ui.app.launch import create_application, create_loop
from tests.support import manuals
from tests.support.clipping import clipped
from tests.support.documents import locked_pdf, pdf
from tests.support.driver import Driver
from tests.support.screen import start_virtual_screen
from tests.support.waiting import until
from tests.tools import cache

GUIDE = Path(__file__).parents[2] / "docs" / "images"
IN_THE_GUIDE = ("chat", "long-document", "sources", "project", "tools", "search", "settings-data")
# Name: (theme, text size, width, height).
LOOKS = {
    "light": ("light", 100, 1280, 800),
    "dark": ("dark", 100, 1280, 800),
    "small-light": ("light", 100, 400, 700),
    "small-dark": ("dark", 100, 400, 700),
    "large-light": ("light", 200, 1280, 800),
    "small-large-dark": ("dark", 200, 640, 480),
}
BILL = r"""The bill is $62.00 and the tip is $9.30, so each person pays **$17.83**:

$$\frac{62 \times 1.15}{4} \approx 17.83$$

To do it again in a spreadsheet:

```excel
=ROUND(A1 * 1.15 / 4, 2)
```"""
# Title: (days ago, question, answer).
OTHERS = {
    "Lease agreement questions": (9, "When may I end the lease?", "With three months' notice."),
    "Birthday message for a colleague": (0, "Write a greeting", "Happy birthday!"),
    "Why is the basil wilting?": (1, "My basil is wilting", "Basil wilts when its roots stay wet."),
    "Three days in Lisbon": (1, "Plan three days", "Begin with a café in Alfama, and basil soup."),
    "An old shopping list": (3, "A list for soup", "Leeks and potatoes."),
}
LEASE = {
    6: "7. Deposit\nThe deposit of $1,200 is paid back within 30 days of handing over the keys.",
    14: "18. Ending the tenancy\nThe Tenant may end this agreement by giving two months' written\n"
    "notice, expiring on the last day of a calendar month.",
}


def receipt(path):
    picture = Image.new("RGB", (1500, 1000), "#B8A587")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((380, 90, 1120, 1000), "white")
    lines = "TRATTORIA\nPasta    38.00\nWine     24.00\nTotal     62.00"
    draw.multiline_text((450, 160), lines, "#333", ImageFont.load_default(90), spacing=90)
    picture.save(path)
    return path


async def add_project(chats, model, folder):
    """The passages are found for real. The answer is written here."""
    manuals.fill_folder(folder, 28)
    (folder / "Lease.pdf").write_bytes(pdf(*(LEASE.get(n, manuals.page(n)) for n in range(1, 23))))
    (folder / "Old contract.pdf").write_bytes(locked_pdf())
    await chats.projects.add(project := await chats.projects.create(folder.name), [folder])
    await chats.projects.set_instructions(project, "I am the tenant. Answer briefly.")
    await chats.projects.folders_of(project)[0].catch_up(None)
    now = time.time() - 60
    chat = Chat("Notice period", "Notice period", now, now, named=True, project=project.id)
    question = "How much notice do I have to give, and when do I get the deposit back?"
    asked, reply = Message(0, None, Role.USER, question), Message(0, None, Role.ASSISTANT)
    reply.add(given := await chats.read_ahead.preview(chat, [asked], model))
    number = {source.page: n for n, source in enumerate(given.sources, 1)}
    reply.text = (
        f"You have to give **two months' notice**, in writing [{number[14]}].\n\n"
        f"The deposit of $1,200 comes back within 30 days of handing over the keys [{number[6]}]."
    )
    await chats.database.run(queries.append, chat, [asked, reply], None)


async def spending(chats, folder):
    """The query is run for real. The answer is written here."""
    dice, lines = random.Random(1), ["Date,Category,Amount"]
    for number in range(4_120):
        kind = dice.choice(["Food"] * 30 + ["Car"])
        day = f"2026-0{1 + number // 700}-{dice.randint(1, 28):02}"
        lines.append(f"{day},{kind},{dice.randint(2, 25)}")
    (path := folder / "spending.csv").write_text("\n".join(lines))
    sheet = await chats.attachments.add_file(path)
    query = "SELECT substr(date, 1, 7) AS month, sum(amount) AS spent FROM spending\n"
    query += "WHERE category = 'Car' GROUP BY month"
    arguments = {"query": query, "chart": "bars", "title": "Car, by month"}
    found = await RunSql().run(arguments, Surroundings(chats.attachments, [sheet]))
    reply = Message(0, None, Role.ASSISTANT)
    reply.add(ToolCall("1", RunSql.name, json.dumps(arguments)))
    reply.add(ToolResult("1", found.text, found.line, chart=found.chart.to_json()))
    reply.add(Text(f"You spent **${sum(found.chart.series[0]):,.0f}** on the car in all."))
    return (
        Message(
            0,
            None,
            Role.USER,
            "What did I spend on the car each month?",
            (replace(sheet, searched=True),),
        ),
        reply,
        Message(0, None, Role.USER, "Is that more than people usually spend?"),
        Message(0, None, Role.ASSISTANT, state=ReplyState.STOPPED),
    )


async def fill_store(chats, model, folder):
    async def add(title, days, *messages):
        then = time.time() - days * 86_400
        chat = Chat(
            title, title, then, then, named=True, pinned=days == 9, deleted=then * (days == 3)
        )
        await chats.database.run(queries.append, chat, messages, None)

    for title, (days, question, answer) in OTHERS.items():
        await add(
            title,
            days,
            Message(0, None, Role.USER, question),
            Message(0, None, Role.ASSISTANT, answer),
        )
    photo = await chats.attachments.add_file(receipt(folder / "receipt.jpg"))
    asked = Message(0, None, Role.USER, "Split this between 4 people, with a 15% tip.", (photo,))
    reply = Message(0, None, Role.ASSISTANT, BILL, thinking="62 and 15%.", thinking_seconds=4)
    await add("Splitting the dinner bill", 0, asked, reply)
    await add("Spending by month", 0, *await spending(chats, folder))
    await add_project(chats, model, folder / "The flat")
    await chats.reload()
    (folder / "menu.txt").write_text("Tomato soup with basil, 6.50\n" * 60)
    (folder / "lease.txt").write_text(
        "The tenant keeps the flat in good order at all times.\n" * 1500
    )


async def screens(driver, folder):
    """Brings up each screen in turn, and yields its name and its widget."""
    window, page, strip = driver.window, driver.page, driver.composer.strip

    window.show_chat()
    await page.session.open("")
    yield "welcome", window
    await page.session.open("Splitting the dinner bill")
    driver.composer.attach([folder / "menu.txt"])
    await strip.draft.files_read()
    yield "chat", window
    driver.composer.attach([folder / "receipt.jpg", folder / "lease.txt"])
    await strip.draft.files_read()
    await until(lambda: not driver.composer.long_documents.isHidden())
    yield "long-document", window
    for name, chip in (("picture", strip.chips[1]), ("document", strip.chips[2])):
        chip.opened.emit()
        yield name, (shown := await driver.dialog())
        shown.reject()
    strip.draft.clear()
    page.session.draft.edit(page.transcript.messages[0])
    page.find_bar.begin()
    page.find_bar.field.setText("tip")
    yield "edit-and-find", window
    page.find_bar.dismiss()
    page.session.draft.edit(page.transcript.messages[1])
    yield "edit-reply", window
    page.session.draft.cancel_edit()
    await page.session.open("Notice period")
    await driver.drawn()
    panel = await driver.click_chip()
    await until(panel.drawn.isVisible)
    yield "sources", window
    window.open_chat(PROJECT + page.project.id)
    yield "project", window
    await page.session.open("Spending by month")
    waiting, services = page.transcript.messages[-1], driver.services
    services.settings.change(web="ask")
    search, arguments = services.chats.toolbox.web[0], {"query": "average monthly cost of a car"}
    question = search.question(arguments, Surroundings(services.chats.attachments))
    waiting.state, waiting.approval = ReplyState.WRITING, Approval(question, asyncio.Future())
    page.transcript.refresh()
    # The sample model takes no tools, so its switch would not show.
    driver.composer.web.show()
    yield "tools", window
    services.settings.change(web="off")
    window.begin_search()
    window.sidebar.search.setText("basil")
    yield "search", window
    window.sidebar.search.clear()
    window.show_bin()
    yield "bin", window
    window.show_all_models()
    yield "models", window
    window.menus.show_shortcuts()
    yield "shortcuts", (shown := await driver.dialog())
    shown.reject()
    show_guide(window, window.context)
    await until((shown := await driver.dialog()).findChild(GuideView).toPlainText)
    yield "guide", shown
    shown.reject()
    driver.composer.choose_files()
    yield "choose-files", (shown := await driver.dialog())
    shown.reject()
    driver.windows.ask()
    yield "quick-ask", driver.windows.quick
    driver.windows.quick.close()
    window.show_settings()
    for name in window.settings.pages:
        window.show_settings(name)
        yield f"settings-{name}", window


async def take(folder, everything):
    home = Home.at(folder / "home")
    home.create()
    for name in (cache.VISION, cache.PROJECTOR):
        (home.models / name).symlink_to(cache.models() / name)
    driver = Driver(home)
    sys.excepthook = sys.__excepthook__
    await driver.open()
    services = driver.services
    await fill_store(services.chats, services.library.current(), folder)
    await until(lambda: services.engine.status.state is EngineState.READY)
    for look in (sys.argv[2:] or LOOKS) if everything else ["light"]:
        values = services.settings.values
        values.theme, values.text_percent, *size = LOOKS[look]
        await services.settings.save()
        driver.window.resize(*size)
        async for name, widget in screens(driver, folder):
            if everything or name in IN_THE_GUIDE:
                await asyncio.sleep(1.5 if name == "chat" else 0.5)
                path = everything / f"{look}-{name}.png" if everything else GUIDE / f"{name}.png"
                widget.grab().save(str(path))
                for fault in clipped(widget):
                    print(f"{look}-{name} is cut: {fault}")
    await driver.close()


if __name__ == "__main__":
    if sys.platform == "linux":
        start_virtual_screen()
    os.environ["LLAMA_SERVER_BIN"] = str(cache.engine())
    i18n.use_languages()
    if target := next(map(Path, sys.argv[1:2]), None):
        target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, create_loop(create_application()) as loop:
        loop.run_until_complete(take(Path(scratch), target))
