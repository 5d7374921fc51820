"""A server elsewhere that speaks OpenAI's protocol, in place of the engine."""

import asyncio
from dataclasses import replace

from bonsai_desktop.engine.client import BrokenOffError, Client
from bonsai_desktop.engine.events import Done, OnEvent, Request
from bonsai_desktop.engine.stream import key_refused
from bonsai_desktop.system import network
from bonsai_desktop.system.errors import BonsaiError, Mend
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread

KEY = "server-key"
SECONDS = 15.0


def base_url(address: str) -> str:
    """With or without a scheme or /v1."""
    url = address.strip().rstrip("/").removesuffix("/v1")
    return f"{url if '://' in url else f'http://{url}'}/v1/"


class Remote:
    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets

    async def connect(self, address: str, key: str) -> None:
        """Asks for its models, and keeps the server only if it has some."""
        url, values = base_url(address), self._settings.values
        if "@" in url or not key.isascii():
            raise BonsaiError(
                _("That is not an address and a key."), _("Leave any password out of the address.")
            )
        # A stored key goes only to the server that it was given for.
        key = key.strip() or (await self._secrets.get(KEY) if url == values.server else "")
        models = await in_daemon_thread(lambda: _models(url, key))
        await self._secrets.set(KEY, key)
        values.server, values.server_models = url, models
        await self._settings.save()

    async def disconnect(self) -> None:
        self._settings.values.server, self._settings.values.server_models = "", []
        await self._secrets.set(KEY, "")
        await self._settings.save()

    async def chat(self, request: Request, on_event: OnEvent) -> Done:
        model = request.model
        client = await asyncio.to_thread(Client.remote, model.server, await self._secrets.get(KEY))
        try:
            named = replace(request, options={**request.options, "model": model.header.name})
            return await client.chat(named, on_event)
        except BrokenOffError as error:
            raise _no_answer(model.server, str(error)) from error
        finally:
            await client.close()


def _models(url: str, key: str) -> list[str]:
    import httpx

    try:
        with network.open_client(url, SECONDS) as client:
            response = client.get(f"{url}models", headers=network.bearer(key))
        if response.status_code in (401, 403):
            raise key_refused()
        if models := [str(model["id"]) for model in response.json()["data"]]:
            return models
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _no_answer(url, repr(error)) from error
    except (ValueError, KeyError, TypeError):
        pass
    what = _("{host} answers, but offers no models.").format(host=network.host_of(url))
    raise BonsaiError(what, _("Check the address, and that the server has a model."))


def _no_answer(url: str, details: str) -> BonsaiError:
    return BonsaiError(
        _("The server at {host} does not answer.").format(host=network.host_of(url)),
        _("Check that it is running, and its address and port."),
        details=details,
        mend=Mend.SERVER_SETTINGS,
    )
