import json
import re
from pathlib import Path

import pytest

import bonsai_desktop
from bonsai_desktop.system.settings import Settings, Values


async def loaded(path):
    settings = Settings(path)
    return settings, await settings.load()


async def test_values_and_unknown_keys_survive_a_save(home):
    home.settings.write_text('{"from_the_future": [1]}', encoding="utf-8-sig")
    settings, problem = await loaded(home.settings)
    assert not problem
    settings.values.model = "山"
    await settings.save()
    assert (await loaded(home.settings))[0].values.model == "山"
    assert json.loads(home.settings.read_text())["from_the_future"] == [1]


@pytest.mark.parametrize(
    ("text", "kept"),
    [("", ""), ("[]", ""), ("\0\0", ""), ('{"model": "a", "own_engines": [5]}', "a")],
)
async def test_a_damaged_file_is_set_aside_and_named(home, text, kept):
    home.settings.write_text(text)
    settings, problem = await loaded(home.settings)
    [aside] = home.root.glob("settings-damaged-*")
    assert aside.name in problem.advice
    assert aside.read_text() == text
    assert settings.values == Values(model=kept)
    again, problem = await loaded(home.settings)
    assert (again.values.model, problem) == (kept, None)


async def test_the_last_good_copy_stands_in_for_a_damaged_file(home):
    settings, _problem = await loaded(home.settings)
    await settings.update(theme="dark")
    home.settings.write_text(home.settings.read_text()[:40])
    settings, problem = await loaded(home.settings)
    assert settings.values == Values(theme="dark") and "last good copy" in problem.what


def test_only_the_settings_change_their_values():
    writing = re.compile(
        r"\bvalues\.\w+(\[[^]]*\])*( [|+-]?= |\.(pop|append|update|clear|remove|setdefault)\()"
        r"|del [\w.]*values\.|setattr\([\w.]*values\b"
    )
    sources = Path(bonsai_desktop.__file__).parent.rglob("*.py")
    writers = {path.name for path in sources if writing.search(path.read_text("utf-8"))}
    # A restore merges into a copy, which it then hands to `Settings.update`.
    assert writers - {"portable_settings.py"} == {"settings.py"}
