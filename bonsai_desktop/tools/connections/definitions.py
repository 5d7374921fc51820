"""Reads a server from the form, or from the JSON that other apps use."""

import contextlib
import json
import re
import shlex
import sys
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.settings import conforms
from bonsai_desktop.tools.connections.server import QUERY, Keys, Server

LONGEST_NAME = 60
_KEY_LINE = re.compile(r"([^=:\s]+)\s*[=:](.*)")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
# Other apps fill these in themselves.
_PLACEHOLDER = re.compile(r"\$\{(\w+:[^}]*|workspaceFolder|userHome)\}")
_VARIABLE = re.compile(r"\$\{[^}]*\}")
# A string, or else a comment or a last comma, both of which editors' files may have.
_LOOSE = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
_ADDRESS_FIELDS = ("url", "serverUrl", "httpUrl")


@dataclass(frozen=True)
class Definition:
    server: Server
    keys: Keys = field(default_factory=dict, repr=False)


def from_form(name: str, target: str, key_lines: str = "", folder: str = "") -> Definition:
    keys = {}
    for line in filter(None, map(str.strip, key_lines.splitlines())):
        if not (match := _KEY_LINE.fullmatch(line)):
            raise BonsaiError(_("A key has no name."), _("Write each on a line as NAME=value."))
        keys[match[1]] = match[2].strip()
    target = target.strip()
    if re.match(r"\w+://", target):
        return _checked(Server(name, address=target), keys)
    return _checked(Server(name, _split(target), folder), keys)


def from_json(text: str) -> list[Definition]:
    """A whole settings file, its list of servers, or some entries of that list."""
    found = _parsed(text)
    for wrapper in ("mcp", "mcpServers", "servers", "context_servers"):
        if isinstance(inner := found.get(wrapper), dict) and not _is_entry(inner):
            found = inner
    if _is_entry(found):
        found = {str(found.get("name") or _("Server")): found}
    entries = {name: entry for name, entry in found.items() if _is_entry(entry)}
    if not entries:
        advice = _("Paste the part that has “mcpServers”, with a command or a url for each.")
        raise BonsaiError(_("That text names no server."), advice)
    return [_from_entry(name, entry) for name, entry in entries.items()]


def _parsed(text: str) -> dict[str, Any]:
    strict = _LOOSE.sub(r"\1", _LOOSE.sub(r"\1", text)).strip("\ufeff \n\r\t,")
    for attempt in (strict, f"{{{strict}}}"):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(attempt), dict):
                return found
    advice = _("Copy all of it again, from the first curly bracket to the last.")
    raise BonsaiError(_("That text is not complete JSON."), advice)


def _is_entry(entry: object) -> bool:
    fields = ("command", *_ADDRESS_FIELDS)
    return isinstance(entry, dict) and any(isinstance(entry.get(f), str | list) for f in fields)


def _from_entry(name: str, entry: dict[str, Any]) -> Definition:
    if entry.get("type") == "sse":
        what = _("{name} uses an older kind of connection, SSE.").format(name=name)
        raise BonsaiError(what, _("Use its address for “Streamable HTTP”, often ending in /mcp."))
    address = next((entry[each] for each in _ADDRESS_FIELDS if entry.get(each)), "")
    program, arguments = entry.get("command") or [], entry.get("args") or []
    keys = entry.get("headers") if address else entry.get("env") or entry.get("environment")
    keys, folder = keys or {}, entry.get("cwd") or ""
    command = [program] if isinstance(program, str) else program
    is_text = all(conforms(each, list[str]) for each in (command, arguments, [address, folder]))
    if not is_text or not isinstance(keys, dict):
        what = _("The entry for {name} is not in the usual form.").format(name=name)
        raise BonsaiError(what, _("Copy it again from the server's instructions."))
    keys = {key: v if isinstance(v, str) else json.dumps(v) for key, v in keys.items()}
    gap = _PLACEHOLDER.search(" ".join([*command, *arguments, folder]))
    if gap := gap or _VARIABLE.search(" ".join([address, *keys.values()])):
        what = _("The entry for {name} has a gap, {gap}.").format(name=name, gap=gap[0])
        raise BonsaiError(what, _("Put the real value in its place."))
    is_on = not entry.get("disabled") and entry.get("enabled") is not False
    if address:
        return _checked(Server(name, address=address, is_on=is_on), keys)
    return _checked(Server(name, (*command, *arguments), folder, is_on=is_on), keys)


def _split(command: str) -> tuple[str, ...]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape, words.quotes = "", '"'
    try:
        return tuple(words)
    except ValueError:
        what = _("A quotation mark in the command is not closed.")
        raise BonsaiError(what, _("Close it, or take it out.")) from None


def _checked(server: Server, keys: dict[str, str]) -> Definition:
    name = " ".join(server.name.split())
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        advice = _("Give it one of at most {count} characters.").format(count=LONGEST_NAME)
        raise BonsaiError(_("The server needs a name."), advice)
    if not server.address and not any(server.command[:1]):
        what = _("{name} has no command or address.").format(name=name)
        raise BonsaiError(what, _("Copy one from the server's instructions."))
    if "\0" in "".join([*server.command, server.folder]):
        what = _("The command of {name} has a character that cannot be used.").format(name=name)
        raise BonsaiError(what, _("Copy it again."))
    for key, value in keys.items():
        fits_header = _HEADER_NAME.fullmatch(key) and value.isascii() and value.isprintable()
        fits_variable = key and key != QUERY and "=" not in key and "\0" not in key + value
        if not (fits_header if server.address else fits_variable):
            what = _("The key {name} has a character that cannot be sent.").format(name=key)
            raise BonsaiError(what, _("Copy it again."))
    address, mark, query = server.address.partition("#")[0].partition("?")
    if server.address:
        _check_address(address)
    keys = keys | ({QUERY: query} if mark else {})
    return Definition(replace(server, name=name, address=address, key_names=tuple(keys)), keys)


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in address or not address.isprintable():
        what = _("That is not a web address.")
        raise BonsaiError(what, _("It should start with https:// or http://."))
    if "@" in parts.netloc:
        what = _("The address has a name or a password in it.")
        raise BonsaiError(what, _("Give it as a key instead, such as Authorization=Basic …"))
