"""The Models page and the settings, on a scripted engine."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bonsai_desktop.models import catalogue
from bonsai_desktop.ui.settings.answers import AnswersForm
from tests.support.headers import write_model
from tests.support.waiting import until


@pytest.fixture
def engine(scripted, home, user_folder):
    write_model(home.models / "mine.gguf", more={"tokenizer.chat_template": "enable_thinking"})
    return scripted.install()


async def test_search_check_download_use_and_delete(engine, hub, tmp_path, open_window, home):
    hub.add("some/repo", "new-Q8_0.gguf", write_model(tmp_path / "new", size=2_000_000))
    driver = await open_window()
    await driver.ask("Hi")
    await driver.click("Models")
    await driver.sees("40 tokens/s, measured here")
    assert all(driver.card(entry.title) for entry in catalogue.entries())
    assert not hub.web.requests
    driver.fill(box := driver.window.models.search_box, "new")
    QTest.keyClick(box, Qt.Key.Key_Return)
    await driver.click("Show files")
    await driver.click("Check")
    await driver.click(
        "Download",
        await until(lambda: driver.buttons("Back to its files") and driver.card("new-Q8_0")),
    )
    await driver.click("More for new Q8_0")
    await driver.pick("Delete")
    await driver.sees("Delete new Q8_0? This frees 2 MB.")
    await driver.click("Delete")
    await until(lambda: [path.name for path in home.models.iterdir()] == ["mine.gguf"])


async def test_a_recipe_is_applied_with_the_chat_intact(engine, open_window, monkeypatch):
    monkeypatch.setenv("BONSAI_THREADS", "1")
    driver = await open_window()
    await driver.ask("Hi")
    driver.window.show_settings("memory")
    page = driver.window.settings.page
    await driver.sees("which wins: BONSAI_THREADS (Threads)")
    await driver.click("Most exact")
    await until(lambda: page.attempt and page.attempt.plan.kv_type == "f16")
    page.slider.setValue(1)
    await driver.sees("About 6 pages · 4,096 tokens")
    await driver.click("Apply")
    await driver.sees("Applied.")
    assert [engine.values(flag)[-1] for flag in ("-c", "-ctk", "-t")] == ["4096", "f16", "1"]
    engine.change(rules=[{"at": "load", "when": "q4_0", "exit": 1}])
    await driver.click("Very long chats")
    await until(lambda: page.attempt.plan.kv_type == "q4_0")
    await driver.click("Apply")
    await driver.sees("went back to the settings that worked")
    await driver.click("Measure this computer")
    await driver.sees("Nothing was clearly faster")
    assert "Batches of 512: writes 40 and reads 200" in driver.words()
    await driver.click("Back to chat")
    await driver.ask("Again")
    assert (engine.values("-ctk")[-1], len(engine.noted("requests")[-1]["messages"])) == ("f16", 4)


async def test_defaults_one_chats_own_settings_presets_and_thinking(engine, open_window):
    def last(name):
        return engine.noted("requests")[-1].get(name)

    driver = await open_window()
    driver.window.show_settings("answers")
    form = driver.window.settings.page.form
    await driver.click("Advanced")
    driver.fill(form.fields["top_k"], "7")
    driver.fill(form.fields["top_p"], "x")
    await driver.sees("Top-p cannot be “x”. Make it a number from 0 to 1.")
    driver.fill(form.fields["temperature"], "0,3")
    driver.fill(form.preset_name, "Calm")
    await driver.click("Save preset")
    await driver.click("Reset Temperature")
    await driver.click("Back to chat")
    await driver.click("Chat settings")
    own = await until(
        lambda: next((f for f in driver.window.findChildren(AnswersForm) if f is not form), None)
    )
    QTest.keyClick(own.preset, Qt.Key.Key_Down)
    await driver.click("Done")
    await driver.click("Think first: off")
    engine.change(reply=[{"reasoning_content": "Let me see"}, "Done."])
    driver.window.activateWindow()
    await until(driver.editor.hasFocus)
    await driver.ask("Hi")
    await driver.click("Thought for 1 second")
    await driver.sees("Let me see")
    driver = await open_window()
    await driver.ask("More")
    assert (last("temperature"), last("top_k"), last("chat_template_kwargs")) == (
        0.3,
        7,
        {"enable_thinking": True},
    )
    assert "Let me see" not in str(last("messages"))
    await driver.click("New chat")
    await until(lambda: driver.buttons("Think first: off"))
    await driver.ask("Other")
    assert (last("temperature"), last("top_k")) == (0.8, 7)
