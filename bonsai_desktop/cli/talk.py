"""A chat's turns: asks for each, prints the reply as it comes, and keeps the history."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from bonsai_desktop.cli import terminal
from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.protocol import Frame, OnFrame
from bonsai_desktop.owner.sync_client import ask_owner
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home, path_variable
from bonsai_desktop.system.i18n import _

BlockingAsk = Callable[[Frame, OnFrame], Frame]


@contextlib.contextmanager
def asking(home: Home) -> Iterator[BlockingAsk]:
    """The owner; or, for a server that BONSAI_HOST names, this very process."""
    if not os.environ.get("BONSAI_HOST", "").strip():
        _note_unheeded_variables(home)
        yield partial(ask_owner, home)
        return

    import asyncio

    from bonsai_desktop.owner.handlers import RequestHandler
    from bonsai_desktop.services import Services

    services = Services(home, passing=True)
    handler = RequestHandler(services)
    with asyncio.Runner() as runner:
        try:
            runner.run(services.look())
            runner.run(services.ask_server())
            yield lambda request, send: runner.run(handler.ask(request, send))
        finally:
            runner.run(services.close())


def naming(name: str) -> Frame:
    """How to name a model to the owner, whose variables and working folder are its own."""
    name = name or os.environ.get("BONSAI_MODEL", "").strip()
    if name.lower().endswith(".gguf") and os.path.isfile(name):  # noqa: PTH113
        name = os.path.abspath(name)  # noqa: PTH100
    folder, host = path_variable("BONSAI_MODELS_DIR"), os.environ.get("BONSAI_HOST", "").strip()
    return {"model": name, "folder": str(folder or ""), "local": not host}


def show_wait(message: Frame) -> None:
    if "status" in message:
        terminal.status(message["status"])
    elif "note" in message:
        terminal.note(message["note"])


class Talk:
    """One chat in the terminal."""

    def __init__(
        self, ask: BlockingAsk, model: str, files: list[str], think: bool, tools: bool = False
    ) -> None:
        # As the window's settings for answers: texts, as typed.
        self.answers = {"think": "1" if think else "0"}
        # They go with the next message.
        self.files = files
        self._ask = ask
        self._naming = naming(model)
        self._think, self._tools = think, tools
        self._history: list[Frame] = []
        # Long files and folders, which are searched for each later message too.
        self._searched: list[str] = []
        # With tools, all files so far.
        self._attached: list[str] = []
        self._tokens = 0
        self._began = time.time()

    def use(self, model: str | None = None) -> Frame:
        """Loads it, or the one in use, and returns what the owner says of it."""
        named = self._naming if model is None else naming(model)
        facts = self._ask(named | {"ask": "find"}, protocol.ignore)
        self._asked(named | {"ask": "load"}, show_wait)
        # By its name from now on, so that a download meanwhile does not change the model.
        self._naming = named | {"model": named["model"] or facts["name"]}
        self.clear()
        return facts

    def clear(self) -> None:
        self._history, self._searched, self._attached, self._tokens = [], [], [], 0

    def say(self, text: str, *, goes_on: bool) -> None:
        """If it is interrupted, what was written stays in the history."""
        names = ["BONSAI_THINK_BUDGET", *(() if self._think else ["BONSAI_THINK"])]
        request = self._naming | {
            "ask": "turn",
            "history": self._history,
            "tokens": self._tokens,
            "text": text.encode(errors="replace").decode(),
            "files": self.files,
            "searched": self._searched,
            "tools": self._tools,
            "attached": self._attached,
            "answers": self.answers,
            "variables": {name: os.environ.get(name, "") for name in names},
            "began": self._began,
            "goes_on": goes_on,
        }
        reply, self.files = _Reply(), []
        try:
            outcome = self._asked(request, reply.hear)
        finally:
            if reply.asked and reply.text:
                answer = {"role": "assistant", "content": reply.text}
                answer["reasoning_content"] = reply.thought
                self._history = [*self._history[reply.dropped :], *reply.asked, answer]
            reply.end()
        self._tokens, self._searched = outcome["tokens"], outcome.get("searched", [])
        if outcome.get("remembered") and reply.asked:
            self._history[-1]["content"] = outcome["remembered"]
        self._attached = outcome.get("attached", [])
        for line in (*outcome.get("steps", ()), *outcome.get("sources", ())):
            terminal.note(line)
        if outcome["hit_limit"]:
            terminal.note(_("The reply stopped at its length limit."))

    def _asked(self, request: Frame, on_message: OnFrame) -> Frame:
        try:
            return self._ask(request, on_message)
        except BonsaiError as problem:
            if problem.remedy is not Remedy.GET_ENGINE:
                raise
            name = self._ask(request | {"ask": "find"}, protocol.ignore)["name"]
            advice = _("To get one that works, run: bonsai pull {name}").format(name=name)
            raise BonsaiError(problem.what, advice) from problem


class _Reply:
    def __init__(self) -> None:
        self.text = self.thought = ""
        self.asked: list[Frame] = []
        self.dropped = 0
        self._answer, self._thought = terminal.Pieces(), terminal.Pieces()
        self._thinking = False

    def hear(self, message: Frame) -> None:
        if "thinking" in message:
            self._thinking = True
            self.thought += message["thinking"]
            terminal.note(self._thought.feed(message["thinking"]), end="")
        elif "text" in message:
            if piece := message["text"] if self.text else message["text"].lstrip():
                self._end_thought()
                self.text += piece
                terminal.say(self._answer.feed(piece), end="")
        elif "asked" in message:
            self.asked, self.dropped = message["asked"], message["dropped"]
        elif not (self.text or self._thinking):
            show_wait(message)

    def end(self) -> None:
        self._end_thought()
        if self.text:
            terminal.say(self._answer.end(), end="" if self.text.endswith("\n") else "\n")

    def _end_thought(self) -> None:
        if self._thinking:
            self._thinking = False
            terminal.note(self._thought.end())


def _note_unheeded_variables(home: Home) -> None:
    address = protocol.read_address(home)
    if address and address.kind != protocol.OwnerKind.BACKGROUND:
        names = [
            n
            for n, value in protocol.engine_variables().items()
            if address.variables.get(n) != value
        ]
        if names and protocol.call_if_running(home, {"ask": "status"}):
            said = _("Bonsai is open already, and its engine does not take {names} from here.")
            terminal.note(said.format(names=", ".join(names)))
