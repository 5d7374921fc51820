"""argparse's own words, for which Python brings no translation."""

import argparse

from bonsai_desktop.system.i18n import _, gettext_noop

# As argparse spells them. Any other stays in English.
_WORDS = (
    gettext_noop("usage: "),
    gettext_noop("positional arguments"),
    gettext_noop("options"),
    gettext_noop("show this help message and exit"),
    gettext_noop("show program's version number and exit"),
    gettext_noop("%(prog)s: error: %(message)s\n"),
    gettext_noop("unrecognized arguments: %s"),
    gettext_noop("the following arguments are required: %s"),
    gettext_noop("expected one argument"),
    gettext_noop("invalid choice: %(value)r (choose from %(choices)s)"),
)


def translate_argparse() -> None:
    vars(argparse)["_"] = lambda message: _(message) if message in _WORDS else message
