"""A server's keys: kept among the secrets, and out of whatever the server says."""

import json
import re
from urllib.parse import parse_qsl

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.tools.connections.server import QUERY, Keys, Server

SHORTEST_KEY = 6
# Other variables hold folders and the like, which a result may well have to name.
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cookie|credential", re.IGNORECASE)


def secret_name(server: Server) -> str:
    return f"connection {server.identity}"


async def store(secrets: Secrets, server: Server, keys: Keys) -> None:
    await secrets.set(secret_name(server), json.dumps(keys) if keys else "")


async def load(secrets: Secrets, server: Server) -> Keys:
    if not server.key_names:
        return {}
    try:
        return dict(json.loads(await secrets.get(secret_name(server))))
    except (ValueError, TypeError):
        raise BonsaiError(
            _("The keys of {name} could not be read.").format(name=server.name),
            _("Unlock this computer's keyring, or enter them again in Settings, Connections."),
        ) from None


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def value_missing() -> BonsaiError:
    advice = _("Enter it again. Saved keys never go to another command or address.")
    return BonsaiError(_("A key has no value."), advice)


def hidden(text: str, keys: Keys, *, every_value: bool = False) -> str:
    """A server may quote its key, and the text ends up in a chat or a bug report."""
    pairs = [*keys.items(), *parse_qsl(keys.get(QUERY, ""))]
    values = [value for name, value in pairs if every_value or looks_secret(name)]
    # The part after "Bearer" too.
    values += [value.rpartition(" ")[2] for value in values]
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= SHORTEST_KEY:
            text = text.replace(value, "[key]")
    return text
