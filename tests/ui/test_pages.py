"""The Models page and the settings, on a scripted engine."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from bonsai_desktop.models import catalogue
from bonsai_desktop.ui.settings.answers import AnswersForm
from tests.support.computers import computer, pretend
from tests.support.headers import write_model
from tests.support.waiting import until


@pytest.fixture
def engine(scripted, home, user_folder):
    write_model(home.models / "mine.gguf", more={"tokenizer.chat_template": "enable_thinking"})
    return scripted.install()


def words_of(card):
    return "\n".join(label.text() for label in card.findChildren(QLabel))


async def test_three_models_are_suggested_and_a_slow_one_stays_marked(
    engine, open_window, monkeypatch
):
    pretend(monkeypatch, computer("linux", 16))
    engine.change(speed=4)
    driver = await open_window()
    await driver.ask("Hi")
    await until(lambda: driver.services.engine._history.speeds(computer("linux", 16)))
    await driver.click("Models")
    await driver.sees("For this computer")
    assert "Slow here" in words_of(driver.card("mine"))
    assert "About 3 minutes a page" in words_of(driver.card("mine"))
    shown = [entry.title for entry in catalogue.entries() if driver.card(entry.title)]
    assert shown == ["Bonsai 2.5 27B", "Bonsai 2 2B", "Bonsai 1.7B"]
    assert "Recommended" in words_of(driver.card("Bonsai 2 2B"))
    assert "882 MB" in words_of(driver.card("Bonsai 2 2B"))
    await driver.click("All models")
    await driver.drawn()
    assert all(driver.card(entry.title) for entry in catalogue.entries())
    places = {(b.mapTo(driver.window, QPoint()).x(), b.width()) for b in driver.buttons("Download")}
    assert len(places) == 1


async def test_search_choose_download_use_and_delete(engine, hub, tmp_path, open_window, home):
    for packing, size in (("Q2_K", 1_000_000), ("Q8_0", 2_000_000)):
        hub.add("some/fine-GGUF", f"new-{packing}.gguf", write_model(tmp_path / packing, size=size))
    driver = await open_window()
    await driver.ask("Hi")
    await driver.click("Models")
    await until(lambda: driver.card("mine"))
    assert "Faster than you read" in words_of(driver.card("mine"))
    assert not hub.web.requests
    driver.fill(box := driver.window.models.search_box, "new")
    QTest.keyClick(box, Qt.Key.Key_Return)
    await driver.click("Choose")
    await driver.click("More for fine")
    assert "2 MB" in words_of(driver.card("fine")) and "Q8_0" not in driver.words()
    menu = await until(QApplication.activePopupWidget)
    versions = [action.text() for action in menu.actions()[-1].menu().actions()]
    assert versions == ["new-Q2_K\t1 MB", "new-Q8_0\t2 MB"]
    menu.close()
    await driver.click("Download", driver.card("fine"))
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
    assert "Batches of 256: writes 40 and reads 200" in driver.words()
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
