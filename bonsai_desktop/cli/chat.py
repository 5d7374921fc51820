"""The chat in a terminal: its lines, and its commands."""

import contextlib
import os
import sys
from collections.abc import Callable

from bonsai_desktop.chat.reply_settings import read_reply_settings
from bonsai_desktop.cli import terminal
from bonsai_desktop.cli.talk import Talk
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

# Given the prompt to show. Raises EOFError at the end.
ReadLine = Callable[[str], str]

FENCE = '"""'
SETTABLE = ("temperature", "top_p", "top_k", "min_p", "seed", "max_tokens")


def from_terminal(home: Home) -> ReadLine:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import FileHistory, History, InMemoryHistory
    from prompt_toolkit.output import create_output

    # Some terminals never say where the cursor is, and one line of input need not know.
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")
    history: History = InMemoryHistory()
    with contextlib.suppress(OSError, BonsaiError):
        home.create()
        home.history.touch(0o600)
        history = FileHistory(home.history)
    output = None if sys.stdout.isatty() else create_output(sys.stderr)
    session: PromptSession[str] = PromptSession(history=history, output=output)
    return session.prompt


def from_script(lines: list[str]) -> ReadLine:
    rest = iter(lines)

    def read(prompt: str) -> str:
        if (line := next(rest, None)) is None:
            raise EOFError
        return line

    return read


def chat(talk: Talk, read: ReadLine) -> int:
    _greet(talk.use())
    failed = False
    while True:
        try:
            try:
                line = read(">>> ").strip()
                text = _several_lines(line, read) if line.startswith(FENCE) else line
            except KeyboardInterrupt:
                terminal.note(_("Use /bye or Ctrl+D to leave."))
                continue
            if line.split()[:1] in (["/bye"], ["/exit"], ["/quit"]):
                raise EOFError
            # A path such as /etc/hosts is something to ask about.
            if line.startswith("/") and "/" not in line.split()[0][1:]:
                _obey(talk, *line.split(maxsplit=1))
            elif text.strip():
                talk.say(text, goes_on=True)
                terminal.note("")
        except EOFError:
            # Someone at a terminal has seen each error already.
            return int(failed and not sys.stdin.isatty())
        except KeyboardInterrupt:
            terminal.note(_("Stopped."))
        except BonsaiError as problem:
            failed = True
            terminal.complain(problem)


def _several_lines(first: str, read: ReadLine) -> str:
    lines = [first.removeprefix(FENCE)]
    with contextlib.suppress(EOFError):
        while not lines[-1].rstrip().endswith(FENCE):
            lines.append(read("... "))
    return "\n".join(lines).rstrip().removesuffix(FENCE).strip("\n")


def _obey(talk: Talk, command: str, rest: str = "") -> None:
    if command in ("/help", "/?"):
        terminal.note(_help())
    elif command == "/clear":
        talk.clear()
        terminal.note(_("The chat is cleared."))
    elif command in ("/model", "/load") and rest:
        _greet(talk.use(rest))
    elif command == "/model":
        raise BonsaiError(_("Name a model, as in: /model bonsai-4b"))
    elif command == "/set":
        _set(talk, rest.removeprefix("parameter ").split())
    else:
        raise BonsaiError(_("There is no {command}.").format(command=command), _("Try /help."))


def _set(talk: Talk, words: list[str]) -> None:
    if words[:1] == ["num_ctx"]:
        what = _("Bonsai sets the context from this computer's RAM.")
        raise BonsaiError(what, _("To choose it, start with BONSAI_CTX set."))
    if len(words) != 2 or words[0] not in SETTABLE:
        what = _("/set takes a name and a value.")
        raise BonsaiError(what, _("The names are {names}.").format(names=", ".join(SETTABLE)))
    name, text = words
    value = read_reply_settings({name: text}, {})[name]
    talk.answers[name] = text
    terminal.note(_("Set {name} to {value}.").format(name=name, value=value))


def _greet(model: dict[str, str]) -> None:
    terminal.note(_("A new chat with {name}. /help lists the commands.").format(name=model["name"]))
    if model["host"]:
        terminal.note(_("What you send here goes to {host}.").format(host=model["host"]))


def _help() -> str:
    return terminal.table(
        [
            ("/bye, /exit", _("Leave")),
            ("/clear", _("Forget what was said")),
            ("/model NAME", _("Start a new chat with that model")),
            ("/set temperature 0-2", _("Higher is more varied")),
            ("/set top_p 0-1", _("Lower keeps to likelier words")),
            (FENCE, _("Begin and end a message of several lines")),
            ("Ctrl+C", _("Stop the reply")),
        ]
    )
