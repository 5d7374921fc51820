"""Where a server is, as the settings hold it."""

import hashlib
import json
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from bonsai_desktop.system.settings import conforms

# A program's variables, or an address's headers.
Keys = Mapping[str, str]
# Among the keys: what follows the question mark of an address, which is often a key too.
QUERY = "?"


@dataclass(frozen=True)
class Server:
    """Has a command or an address."""

    name: str
    command: tuple[str, ...] = ()
    folder: str = ""
    address: str = ""
    key_names: tuple[str, ...] = ()
    is_on: bool = True

    @property
    def identity(self) -> str:
        """Approvals, keys and tool lists are filed under it, so none passes to another program."""
        facts = json.dumps([self.name, self.command, self.folder, self.address])
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    @property
    def target(self) -> str:
        """The command as it would be typed, or the address."""
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        return self.address or join(self.command)

    def stored(self) -> dict[str, str]:
        return {
            "command": json.dumps(self.command),
            "folder": self.folder,
            "address": self.address,
            "key_names": json.dumps(self.key_names),
            "state": "on" if self.is_on else "off",
        }

    @staticmethod
    def from_stored(name: str, stored: Mapping[str, str]) -> "Server":
        command, key_names = (_words(stored.get(field, "")) for field in ("command", "key_names"))
        folder, address = stored.get("folder", ""), stored.get("address", "")
        return Server(name, command, folder, address, key_names, stored.get("state") != "off")


def visible(text: str) -> str:
    """With characters that show as nothing, or that turn text around, spelt out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _words(stored: str) -> tuple[str, ...]:
    try:
        words = json.loads(stored)
    except (ValueError, RecursionError):
        return ()
    return tuple(words) if conforms(words, list[str]) else ()
