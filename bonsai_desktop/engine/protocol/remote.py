"""A server elsewhere that speaks OpenAI's protocol, in place of the engine."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import replace

from bonsai_desktop.engine.events import Done, OnEvent, Request
from bonsai_desktop.engine.protocol.client import BrokenOffError, Client
from bonsai_desktop.engine.protocol.relay import Call, OnPart
from bonsai_desktop.engine.protocol.stream import RequestRefusedError, key_refused
from bonsai_desktop.engine.queue import Priority
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net import network
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread

KEY = "server-key"
SECONDS = 15.0


def base_url(address: str) -> str:
    """With or without a scheme or /v1."""
    url = address.strip().rstrip("/").removesuffix("/v1")
    return f"{url if '://' in url else f'http://{url}'}/v1/"


def server_variable() -> str:
    """The server that BONSAI_HOST names; empty if it is not set."""
    address = os.environ.get("BONSAI_HOST", "").strip().strip('"')
    return base_url(address) if address else ""


class Remote:
    """A `Provider` that is a server elsewhere."""

    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets

    async def connect(self, address: str, key: str) -> None:
        """Asks for its models, and keeps the server only if it has some."""
        url = base_url(address)
        if "@" in url or not key.isascii():
            raise BonsaiError(
                _("That is not an address and a key."), _("Leave any password out of the address.")
            )
        key = key.strip() or await self._key_for(url)
        models = await in_daemon_thread(lambda: _models(url, key))
        await self._secrets.set(KEY, key)
        await self._settings.update(server=url, server_models=models)

    async def disconnect(self) -> None:
        await self._settings.update(server="", server_models=[])
        await self._secrets.set(KEY, "")

    async def models(self, url: str) -> list[str]:
        key = await self._key_for(url)
        return await in_daemon_thread(lambda: _models(url, key))

    async def load(self, model: Model) -> None:
        """A server loads its own."""

    async def chat_if_spare(self, request: Request, on_event: OnEvent) -> Done | None:
        return await self.chat(request, on_event)

    async def chat(
        self, request: Request, on_event: OnEvent, priority: Priority = Priority.PERSON
    ) -> Done:
        options = {**request.options, "model": await self._name_of(request.model)}
        async with self._client(request.model.server) as client:
            try:
                return await client.chat(replace(request, options=options), on_event)
            except RequestRefusedError as refused:
                if refused.remedy is not Remedy.RETRY or not refused.details:
                    raise
                what = _("The server at {host} refused: {reason}").format(
                    host=_place(request.model.server),
                    reason=" ".join(refused.details[:300].split()),
                )
                raise RequestRefusedError(what, details=refused.details) from refused

    async def relay(self, call: Call, on_part: OnPart) -> None:
        body = {**call.body, "model": await self._name_of(call.model)}
        async with self._client(call.model.server) as client:
            await client.relay(replace(call, body=body), on_part)

    async def _name_of(self, model: Model) -> str:
        """It has none while the server has not listed its models."""
        return model.header.name or (await self.models(model.server))[0]

    async def _key_for(self, url: str) -> str:
        """A key goes only to the server that it was given for."""
        given = os.environ.get("BONSAI_HOST_KEY", "").strip()
        if given and url == server_variable():
            if not (given.isascii() and given.isprintable()):
                raise BonsaiError(_("BONSAI_HOST_KEY is not a key."), _("Copy it again."))
            return given
        return await self._secrets.get(KEY) if url == self._settings.values.server else ""

    @contextlib.asynccontextmanager
    async def _client(self, url: str) -> AsyncIterator[Client]:
        client = await asyncio.to_thread(Client.remote, url, await self._key_for(url))
        try:
            yield client
        except BrokenOffError as error:
            if not client.bytes_heard:
                raise _no_answer(url, str(error)) from error
            what = _("The server at {host} broke this reply off.").format(host=_place(url))
            raise BonsaiError(what, _("Try again."), details=str(error)) from error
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
            # The first is the usual one, and an embedding model cannot chat.
            return sorted(models, key=lambda name: "embed" in name.lower())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _no_answer(url, repr(error)) from error
    except (ValueError, KeyError, TypeError):
        pass
    what = _("{host} answers, but offers no models.").format(host=network.host_of(url))
    raise BonsaiError(what, _("Check the address, and that the server has a model."))


def _place(url: str) -> str:
    """Its host and port."""
    return url.partition("://")[2].partition("/")[0].rpartition("@")[2]


def _no_answer(url: str, details: str) -> BonsaiError:
    return BonsaiError(
        _("The server at {host} does not answer.").format(host=_place(url)),
        _("Check that it is running, and its address and port."),
        details=details,
        remedy=Remedy.SERVER_SETTINGS,
    )
