"""The API's routes. None of the engine's own, such as its slots and files, is among them."""

import asyncio
import contextlib
import errno
import functools
import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from bonsai_desktop.api import guard, shaping
from bonsai_desktop.api.answering import answer
from bonsai_desktop.api.embeddings import embed
from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.replies.translating import translated
from bonsai_desktop.api.replies.writers import writer_for
from bonsai_desktop.api.requests.preparing import prepare
from bonsai_desktop.owner.protocol import Ask, Frame, OwnerUnavailableError, ignore
from bonsai_desktop.system.api_switch import ApiAddress, Close
from bonsai_desktop.system.errors import BonsaiError, Remedy, explained
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text

MOST_REQUESTS = 64
LARGEST_BODY = 50_000_000
# A smaller one is not worth the trip to a thread.
SMALL_BODY = 50_000
# Windows has numbers of its own.
_PORT_TAKEN = (errno.EADDRINUSE, 10048)

# aiohttp's own log quotes what it could not parse, which may be a key or a chat.
_QUIET = logging.Logger("aiohttp", logging.CRITICAL)


async def listen(ask: Ask, place: ApiAddress) -> Close:
    runner = web.AppRunner(
        _Api(ask, place).application(),
        # A client that hangs up frees the engine.
        handler_cancellation=True,
        access_log=None,
        logger=_QUIET,
        shutdown_timeout=0.2,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, place.host, place.port).start()
    except (OSError, OverflowError, UnicodeError) as error:
        await runner.cleanup()
        what = _("The API cannot listen on {host}, port {port}.")
        advice = _("Choose an address of this computer, and a port from 1024 to 65535.")
        if getattr(error, "errno", None) in _PORT_TAKEN:
            what, advice = _("Port {port} is in use by another program."), _("Choose another.")
        what = what.format(host=place.host, port=place.port)
        raise BonsaiError(
            what, advice, details=repr(error), remedy=Remedy.SERVER_SETTINGS
        ) from error
    return runner.cleanup


class _Api:
    def __init__(self, ask: Ask, place: ApiAddress) -> None:
        self._ask = ask
        self._place = place
        self._requests = 0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guarded], client_max_size=LARGEST_BODY)
        # llama-server answers without /v1 too, and some clients count on it.
        for root in ("/v1", ""):
            app.router.add_get(f"{root}/health", self._health)
            app.router.add_get(f"{root}/models", self._models)
            app.router.add_get(f"{root}/models/{{name:.+}}", self._one_model)
            for route in shaping.ROUTES:
                app.router.add_post(f"{root}/{route}", functools.partial(self._relay, route))
        app.on_response_prepare.append(self._allow_origin)
        return app

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check_source(request.headers, has_key=bool(self._place.key))
            if request.method == "OPTIONS":
                asked = request.headers.get("Access-Control-Request-Headers", "")
                return web.Response(status=204, headers={"Access-Control-Allow-Headers": asked})
            if request.path not in ("/health", "/v1/health"):
                guard.check_key(request.headers, self._place.key)
            return await handler(request)
        except ApiError as error:
            refusal = error
        except web.HTTPRequestEntityTooLarge:
            refusal = _too_large()
        except web.HTTPException as error:
            what = _("This API has no {method} {path}.")
            what = what.format(method=request.method, path=request.path)
            refusal = ApiError(error.status, "unknown_route", what)
        except web.RequestPayloadError:
            refusal = ApiError(400, "invalid_request", _("The request is not a JSON object."))
        except ConnectionError:
            # The client has gone, and nobody reads this.
            return web.Response(status=400)
        except OwnerUnavailableError:
            refusal = ApiError(503, "closing", _("Bonsai is closing."))
        except Exception as error:
            refusal = ApiError(503, "engine_failed", str(explained(error)))
        headers = {"Retry-After": "1"} if refusal.status == 429 else {}
        return web.json_response(refusal.body, status=refusal.status, headers=headers)

    async def _allow_origin(self, request: web.Request, response: web.StreamResponse) -> None:
        if (origin := request.headers.get("Origin")) and guard.is_local_page(origin):
            response.headers.update({"Access-Control-Allow-Origin": origin, "Vary": "Origin"})

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _models(self, request: web.Request) -> web.Response:
        models = (await self._ask({"ask": "models"}, ignore))["models"]
        return web.json_response({"object": "list", "data": [*map(_listed, models)]})

    async def _one_model(self, request: web.Request) -> web.Response:
        return web.json_response(_listed((await self._find(request.match_info["name"]))[1]))

    async def _relay(self, route: str, request: web.Request) -> web.StreamResponse:
        if (request.content_length or 0) > LARGEST_BODY:
            raise _too_large()
        if self._requests >= MOST_REQUESTS:
            what = _("{count} requests are waiting already. Try again shortly.")
            raise ApiError(429, "queue_full", what.format(count=MOST_REQUESTS))
        self._requests += 1
        try:
            data = await request.read()
            read = functools.partial(shaping.read_body, route, data)
            body = read() if len(data) < SMALL_BODY else await asyncio.to_thread(read)
            return await self._answer(route, request, body)
        finally:
            self._requests -= 1

    async def _answer(self, route: str, request: web.Request, body: Frame) -> web.StreamResponse:
        name = body.get("model") or ""
        if route == shaping.EMBEDDINGS and not await self._is_a_servers(name):
            return web.json_response(await embed(body, self._ask))
        naming, model = await self._find(name)
        ask, relay = self._ask, naming | {"ask": "relay", "route": route}
        if model["host"]:
            # A server answers for its own fields.
            relay["body"] = shaping.for_model(route, body, model)
        else:
            prepared = await prepare(route, body, ask, naming, model)
            relay["body"] = prepared.bodies[0]
            if writer := writer_for(route, body, prepared, model["name"]):
                ask = translated(ask, prepared, writer)
        return await answer(request, ask, relay, model)

    async def _is_a_servers(self, name: str) -> bool:
        with contextlib.suppress(ApiError):
            return bool(name and (await self._find(name))[1]["host"])
        return False

    async def _find(self, name: str) -> tuple[Frame, Frame]:
        """How to name the model to the owner, and what the owner says of it."""
        exact, usual = {"model": name, "exact": True}, {"model": self._place.model}
        missed = None
        # The usual one may be a file outside the library, which only its path finds.
        for naming in [exact] * bool(name) + [usual] * bool(self._place.model or not name):
            try:
                model = await self._ask(naming | {"ask": "find"}, ignore)
            except BonsaiError as problem:
                if problem.remedy not in (Remedy.CHOOSE_MODEL, Remedy.GET_MODEL):
                    raise
                missed = missed or problem
                continue
            if not missed or name.casefold() in (model["name"], model["file"].casefold()):
                return naming, model
        raise ApiError(404, "model_not_found", str(missed), "model")


def _listed(model: Frame) -> Frame:
    return {
        "id": model["name"],
        "object": "model",
        "created": 0,
        "owned_by": model["host"] or "bonsai",
    }


def _too_large() -> ApiError:
    what = _("The request is larger than {size}.").format(size=size_text(LARGEST_BODY))
    return ApiError(413, "request_too_large", what)
