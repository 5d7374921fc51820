"""The installer's own sentences, in each of the app's languages. NSIS brings those of its pages."""

from bonsai_desktop.system import i18n
from bonsai_desktop.system.i18n import gettext_noop
from installer.targets import SUMMARY

# The first is for a Windows in any other language.
NSIS_LANGUAGES = {
    "en": "English",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "pt_BR": "PortugueseBR",
    "zh_CN": "SimpChinese",
    "ar": "Arabic",
}
# By the names that bonsai.nsi uses.
WORDS = {
    "Summary": SUMMARY,
    "LeaveAsIs": gettext_noop("If you are not sure, leave these as they are."),
    "Open": gettext_noop("Open Bonsai"),
    "Closing": gettext_noop("Closing Bonsai"),
    "StillRunning": gettext_noop("Bonsai is still running. Close it, then choose Retry."),
    "Shortcut": gettext_noop("A shortcut on the desktop"),
    "AtLogin": gettext_noop("Open Bonsai when I log in"),
    "Command": gettext_noop("The bonsai command, for the terminal"),
    "TooOld": gettext_noop("Bonsai needs a 64-bit Windows 10 or newer."),
    "Uninstall": gettext_noop("Uninstall Bonsai"),
    "DataStays": gettext_noop("Your chats and models stay, unless you tick the box."),
    "DataPlace": gettext_noop(
        "Your chats, models and settings are in {folder}. "
        "If you install Bonsai again, it finds them there."
    ),
    "Frees": gettext_noop("(frees {size})"),
    "DeleteData": gettext_noop("Also delete my chats and models for good"),
    "NotDeleted": gettext_noop(
        "Some of {folder} could not be deleted. You can delete that folder yourself."
    ),
}
_ESCAPES = str.maketrans({"$": "$$", '"': '$\\"', "\n": "$\\n"})


def script() -> str:
    lines = [f"!insertmacro MUI_LANGUAGE {name}" for name in NSIS_LANGUAGES.values()]
    for code, language in NSIS_LANGUAGES.items():
        catalogue = i18n.catalogue(code)
        for name, english in WORDS.items():
            text = catalogue.gettext(english).translate(_ESCAPES)
            text = text.format(folder=r"$PROFILE\.bonsai", size="$1")
            lines.append(f'LangString {name} ${{LANG_{language.upper()}}} "{text}"')
    return "\n".join(lines) + "\n"
