"""The smaller draft head and the step back to the earlier release, in the window."""

from bonsai_desktop.engine.builds import installer
from bonsai_desktop.engine.setup.head_shrinker import UNFINISHED
from tests.support.bundles import EARLIER, NEWEST
from tests.support.draft_models import on_an_8_gb_card, without_the_gigabytes, write_community_file
from tests.support.waiting import until


async def test_one_click_makes_the_model_smaller(scripted, home, monkeypatch, open_window):
    write_community_file(home.models)
    engine, go_on = on_an_8_gb_card(monkeypatch, scripted), without_the_gigabytes(monkeypatch)
    driver = await open_window()
    await driver.ask("Hi")
    driver.window.show_settings("memory")
    await driver.sees("Full speed then lasts for 120 pages of a chat, not 97.")
    await driver.click("Make it smaller")
    await until((home.models / UNFINISHED).exists)
    await driver.click("Cancel")
    await until(lambda: driver.buttons("Make it smaller"))
    assert not (home.models / UNFINISHED).exists()

    go_on.set()
    engine.change(rules=[{"at": "test", "when": UNFINISHED, "write": ["zzz"], "times": 1}])
    await driver.click("Make it smaller")
    await driver.sees("Your model is unchanged.")
    await driver.click("Make it smaller")
    await driver.sees("The model is smaller now")
    await driver.sees("Full speed for the first 120 pages")
    assert not driver.buttons("Make it smaller")
    driver.window.show_chat()
    driver.editor.setFocus()
    assert (await driver.ask("Again")).text == "Hello there."
    assert engine.values("--kv-vram-cells")[-1] == "80640"


async def test_the_earlier_release_is_one_click_away(scripted, home, monkeypatch, open_window):
    def as_downloaded(engine, tag):
        manifest = engine.folder / "build.json"
        manifest.write_text(manifest.read_text().replace('"target": "cuda"', '"target": "win-x64"'))
        return engine.folder.rename(home.engines / f"{tag}-win-x64")

    async def install(build, engines, on_progress):
        as_downloaded(on_an_8_gb_card(monkeypatch, scripted, build.release.tag), build.release.tag)

    write_community_file(home.models)
    as_downloaded(on_an_8_gb_card(monkeypatch, scripted, NEWEST), NEWEST)
    monkeypatch.setattr(installer, "install", install)
    driver = await open_window()
    engine = driver.services.engine

    def runs(tag):
        return engine.running and engine.running.attempt.route.build.tag == tag

    await until(lambda: runs(NEWEST))
    driver.window.show_settings("engine")
    await driver.sees("The earlier version, in case the newer one gives trouble")
    await driver.click("Go back to this")
    await until(lambda: runs(EARLIER))
    await driver.click("Let Bonsai choose")
    await until(lambda: runs(NEWEST))
    await until(lambda: driver.buttons("Go back to this"))
