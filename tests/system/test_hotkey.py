import pytest

from bonsai_desktop.system.desktop.hotkey.keys import Hotkey, parse
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.settings import Values


@pytest.mark.parametrize("platform", ["win32", "darwin", "linux"])
def test_the_usual_key_is_allowed_everywhere(platform):
    assert parse(Values().quick_ask_key, platform) == Hotkey(frozenset({"Ctrl", "Shift"}), "Space")


@pytest.mark.parametrize(
    ("text", "platform", "said"),
    [
        ("Ctrl+C", "linux", "Other programs need"),
        ("Shift+Space", "linux", "Other programs need"),
        ("F5", "linux", "Other programs need"),
        ("Ctrl+Alt+Q", "win32", "types a letter"),
        ("Alt+Shift+O", "darwin", "types a letter"),
        ("Ctrl+Shift++", "linux", "cannot be used"),
        ("Hyper+Space", "linux", "cannot be used"),
        ("", "linux", "cannot be used"),
    ],
)
def test_a_key_that_other_programs_need_is_refused(text, platform, said):
    with pytest.raises(BonsaiError, match=said):
        parse(text, platform)
