"""Settings, Connections."""

import json

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from tests.support.headers import write_model
from tests.support.mcp_servers import AWKWARD
from tests.support.waiting import is_alive, until


def shown_text(dialog):
    return next(box for box in dialog.findChildren(QPlainTextEdit) if box.isVisible())


async def test_a_server_is_pasted_allowed_taken_back_and_erased(open_window, home):
    write_model(home.models / "m.gguf")
    driver = await open_window()
    driver.services.chats.budget.learn_context(driver.services.library.current(), 1_000)
    connections = driver.services.connections
    driver.window.show_settings("connections")
    await driver.click("Paste JSON")
    dialog = await driver.dialog()
    await driver.click("Continue", dialog)
    await driver.sees("That text names no server.")
    variables = {"API_KEY": "opensesame", "OPTIONS": "--load x"}
    entry = {"command": AWKWARD[0], "args": AWKWARD[1:], "env": variables}
    shown_text(dialog).setPlainText(json.dumps({"mcpServers": {"<b>odd": entry}}))
    await driver.click("Continue", dialog)
    summary = shown_text(dialog).toPlainText()
    assert all(word in summary for word in [*AWKWARD, "API_KEY", "OPTIONS=--load x"])
    assert "opensesame" not in summary and not connections.servers
    await driver.click("Add and connect", dialog)
    await driver.sees("It answers.")
    tokens = await connections.tokens(*connections.servers)
    await driver.sees(f"8 tools. While on, it takes about {round(tokens / 10)}% of what a chat can")

    tool = (await connections.tools())[-1]
    await tool.question({}, None).always()
    await driver.sees("1 is always allowed.")
    await driver.click("Tools")
    await driver.drawn()
    await driver.click("Always allow pid")
    await until(lambda: tool.question({}, None))

    pid = int((await tool.run({}, None)).text)
    driver.window.show_settings("data")
    await driver.click("Erase…")
    await driver.click("Erase everything", await driver.dialog())
    await driver.sees("Everything is erased.")
    await until(lambda: not is_alive(pid), 10)
    assert await connections.tools() == []
    stored = b"".join(file.read_bytes() for file in home.root.rglob("*.json"))
    assert not any(word in stored for word in (b"opensesame", b"<b>odd", b"flood"))
    driver.window.show_settings("connections")
    assert not driver.card("<b>odd")


async def test_a_server_from_the_form_that_fails_says_why_and_can_be_edited(open_window):
    driver = await open_window()
    driver.window.show_settings("connections")
    for button, command in (("Add a server", "no-such-program"), ("Edit", "nor-this-one")):
        await driver.click(button)
        dialog = await driver.dialog()
        for field, text in zip(dialog.findChildren(QLineEdit), ("Notes", command), strict=True):
            driver.fill(field, text)
        await driver.click("Continue", dialog)
        await driver.click("Add and connect", dialog)
        await driver.sees(f"The program “{command}” was not found.")
    await driver.click("Use Notes")
    await until(lambda: [s.is_on for s in driver.services.connections.servers] == [False])
    await driver.click("Remove")
    await driver.click("Remove", await driver.dialog())
    await until(lambda: not driver.card("Notes") and not driver.services.connections.servers)
