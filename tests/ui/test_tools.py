"""Steps, approvals, the web's switch and About you, in the window."""

import pytest

from tests.support.calls import call, offered, python, rounds, write_tool_model
from tests.support.waiting import until


@pytest.fixture
def engine(scripted, home):
    write_tool_model(home)
    return scripted.install()


async def test_a_step_is_a_line_that_opens_and_its_chart_is_drawn(engine, open_window):
    code = 'x = 6 * 7\n{"<b>Jan": x, "Feb": 3}'
    engine.change(rules=rounds(python(code, chart="bars", title="Car")))
    driver = await open_window()
    await driver.ask("Chart it")
    driver.button_starting("Calculated").click()
    await driver.sees(code)
    driver = await open_window()
    await until(lambda: driver.buttons("Save as spreadsheet"))


async def test_the_web_is_off_until_it_is_switched_on_and_then_asks(engine, open_window):
    driver = await open_window()
    await driver.ask("Hi")
    await driver.click("Web: off")
    await driver.pick("Ask me: you see each search before it goes to Exa")
    engine.change(rules=rounds(call("search_web", {"query": "<i>cost</i> of a car"})))
    driver.editor.setFocus()
    driver.send("Look it up")
    await driver.sees("<i>cost</i> of a car")
    await driver.click("Not now")
    assert (await driver.reply()).text == "Hello there." and not driver.buttons("Not now")
    before, after = engine.noted("requests")[:2]
    assert offered(after) == [*offered(before), "search_web", "read_page"]
    assert ["no internet" in r["messages"][0]["content"] for r in (before, after)] == [True, False]


async def test_what_is_remembered_is_shown_and_can_be_undone_and_edited(engine, open_window):
    driver = await open_window()
    values = driver.services.settings.values
    await driver.ask("Remember that I am vegetarian")
    await driver.sees("Remembered: I am vegetarian")
    await driver.click("Undo")
    await until(lambda: not values.about_you)
    await driver.ask("Remember that I cycle")
    await driver.click("Show all")
    box = driver.window.settings.page.text
    assert box.toPlainText() == "I cycle"
    driver.fill(box, "I walk")
    assert (await open_window()).services.settings.values.about_you == "I walk"
