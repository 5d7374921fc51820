"""What the command accepts."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.system.i18n import _

RECIPE_NAMES = {
    "automatic": "auto",
    "most-exact": "exact",
    "very-long-chats": "long",
    "leave-room": "room",
}
API_PORT = 8080


def parse(argv: list[str]) -> argparse.Namespace:
    if not argv or argv[0] == "help":
        argv = [*argv[1:], "--help"]
    if argv[0] == "run":
        # Only a parser without commands of its own takes options in between the words.
        run = argparse.ArgumentParser("bonsai run", description=_("Chat, or answer once."))
        run.add_argument("words", nargs="*", metavar="[MODEL] [PROMPT]")
        run.add_argument(
            "--attach",
            action="append",
            default=[],
            metavar="FILE",
            help=_("a picture, a document or a folder"),
        )
        run.add_argument("--think", action="store_true", help=_("let the model think first"))
        run.add_argument("--tools", action="store_true", help=_("let the model calculate, offline"))
        end = argv.index("--") if "--" in argv else len(argv)
        arguments = run.parse_intermixed_args(argv[1:end], argparse.Namespace(command="run"))
        arguments.words += argv[end + 1 :]
        return arguments
    return _parser().parse_args(argv)


def port(text: str) -> int:
    if not (text.strip().isdecimal() and 0 < int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(_("a port is a number from 1 to 65535"))
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "bonsai",
        description=_("Chat with local models, and serve them to other programs."),
        epilog=_("Variables: {names}").format(
            names="BONSAI_MODEL, BONSAI_HOST, BONSAI_PORT, BONSAI_THREADS, BONSAI_MODELS_DIR, "
            "LLAMA_SERVER_BIN"
        ),
    )
    parser.add_argument("-v", "--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, does: str, *words: str, lists: bool = False, also: Sequence[str] = ()
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=does, description=does, aliases=also)
        command.set_defaults(command=name)
        for word in words:
            command.add_argument(word, metavar=word.upper())
        if lists:
            _add_json(command)
        return command

    add("run", _("chat, or answer once"))
    add("pull", _("download a model: a name from “bonsai models”, or owner/repo[:QUANT]"), "model")
    add("list", _("list the installed models"), lists=True, also=["ls"])
    add("models", _("list the models that can be downloaded"), lists=True)
    add("show", _("describe a model"), "model", lists=True)
    add("rm", _("remove a model"), "model")
    add("cp", _("copy a model to a new name or file"), "source", "destination")
    serve = add("serve", _("run the engine in the foreground, and answer OpenAI's requests"))
    serve.add_argument("model", nargs="?", default="", metavar="MODEL")
    _add_address(serve, None, _("default: BONSAI_PORT, or 8081"))
    _add_address(add("api", _("answer OpenAI's requests")), API_PORT, _("default: 8080"))
    add("ps", _("show what runs"), lists=True)
    add("status", _("show whether the engine is well"), lists=True)
    # Ollama's takes a model's name. Here only one is ever loaded.
    add("stop", _("stop the engine")).add_argument("model", nargs="?", help=argparse.SUPPRESS)
    _add_plan(add("plan", _("show how a model would be run, and start nothing"), lists=True))
    add("doctor", _("describe this computer and its engines"), lists=True)
    _add_chats(add("chats", _("list, export or import the window's chats")))
    return parser


def _add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help=_("print JSON"))


def _add_address(command: argparse.ArgumentParser, usual: int | None, about_port: str) -> None:
    about_host = _("default: 127.0.0.1. Any other computer needs the key that is printed")
    command.add_argument("--host", default="127.0.0.1", help=about_host)
    command.add_argument("--port", type=port, default=usual, help=about_port)


def _add_plan(plan: argparse.ArgumentParser) -> None:
    plan.add_argument(
        "model", nargs="?", default="", metavar="MODEL", help=_("default: the recommended one")
    )
    plan.add_argument(
        "--hardware", type=Path, metavar="FILE", help=_("plan for the computer that this describes")
    )
    plan.add_argument(
        "--recipe", type=_recipe, default="", metavar="NAME", help=", ".join(RECIPE_NAMES)
    )


def _add_chats(chats: argparse.ArgumentParser) -> None:
    actions = chats.add_subparsers(dest="action", required=True)
    _add_json(actions.add_parser("list", help=_("list them, the latest first")))
    export = actions.add_parser("export", help=_("print one as Markdown or JSON"))
    export.add_argument("chat", metavar="CHAT", help=_("the start of its id, or its title"))
    export.add_argument("-o", "--output", type=Path, metavar="FILE", help=_("write a new file"))
    _add_json(export)
    bring = actions.add_parser("import", help=_("add those in another app's export"))
    bring.add_argument("file", type=Path, metavar="FILE")


def _recipe(name: str) -> str:
    key = "-".join(name.lower().replace("_", " ").split())
    if key and key not in {*RECIPE_NAMES, *RECIPE_NAMES.values()}:
        raise argparse.ArgumentTypeError(
            _("choose from {names}").format(names=", ".join(RECIPE_NAMES))
        )
    return RECIPE_NAMES.get(key, key)
