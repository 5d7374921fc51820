"""`bonsai run`: which words are the model and which the prompt, and where the input comes from."""

import argparse
import os
import re
import sys
import threading

from bonsai_desktop.cli import terminal
from bonsai_desktop.cli.talk import Talk, asking
from bonsai_desktop.documents.readers.refusals import UnreadableFileError
from bonsai_desktop.documents.readers.text import decoded
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

MOST_PIPED_BYTES = 20_000_000
HINT_SECONDS = 3.0
_NAME = re.compile(r"\w[\w./:@+-]*\w|\w")
_CHAT_COMMAND = re.compile(r"/(bye|exit|clear|help|model \S.*|set \S+ \S+)")


def run(home: Home, arguments: argparse.Namespace) -> int:
    model, prompt = split(arguments.words)
    files = [os.path.abspath(file) for file in arguments.attach]  # noqa: PTH100
    typed = bool(sys.stdin and sys.stdin.isatty())
    piped = "" if typed else _read_pipe()
    lines = piped.strip().splitlines()
    scripted = not prompt and any(map(_CHAT_COMMAND.fullmatch, lines[:1] + lines[-1:]))
    text = "\n\n".join(part for part in (piped.strip("\r\n"), prompt) if part.strip())
    if not (text or typed or files):
        advice = _("Give a prompt, or pipe one in.")
        if model:
            advice += " " + _("“{word}” was taken for a model's name.").format(word=model)
        raise BonsaiError(_("There is nothing to ask."), advice)
    if missing := next((file for file in files if not os.path.exists(file)), None):  # noqa: PTH110
        what = _("{name} was not found.").format(name=os.path.basename(missing))  # noqa: PTH119
        raise BonsaiError(what, _("It may have been moved or deleted."))
    with asking(home) as ask:
        talk = Talk(ask, model, files, arguments.think, getattr(arguments, "tools", False))
        if scripted or (typed and not text):
            from bonsai_desktop.cli.chat import chat, from_script, from_terminal

            return chat(talk, from_script(lines) if scripted else from_terminal(home))
        try:
            talk.say(text, goes_on=False)
        except BonsaiError as problem:
            if problem.remedy is not Remedy.CHOOSE_MODEL or not model.isalpha():
                raise
            advice = _("If that word began your prompt, put the prompt in quotes.")
            raise BonsaiError(str(problem), advice) from problem
    return 0


def split(words: list[str]) -> tuple[str, str]:
    """The first word is the model, if it could be a name at all."""
    first = words[0] if words else ""
    if (first.isascii() and _NAME.fullmatch(first)) or (
        first.lower().endswith(".gguf") and (os.path.isfile(first) or " " not in first)  # noqa: PTH113
    ):
        return first, " ".join(words[1:]).strip()
    return "", " ".join(words).strip()


def _read_pipe() -> str:
    if not sys.stdin:
        return ""
    hint = threading.Timer(HINT_SECONDS, terminal.note, [_("Waiting for the piped input to end…")])
    hint.start()
    try:
        data = sys.stdin.buffer.read(MOST_PIPED_BYTES + 1)
    except OSError:
        # nohup leaves an input that cannot be read.
        return ""
    finally:
        hint.cancel()
    if len(data) > MOST_PIPED_BYTES:
        raise BonsaiError(_("The piped input is far too long."), _("Send less at once."))
    try:
        return decoded(data) if data else ""
    except UnreadableFileError as error:
        what = _("The piped input is not text.")
        raise BonsaiError(what, _("Use --attach FILE for a file.")) from error
