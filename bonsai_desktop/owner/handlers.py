"""What a command or the API can ask of the services, in this process or from another."""

import asyncio
import contextlib
import os
import time
from pathlib import Path

from bonsai_desktop.chat.reply_settings import usual_sampling
from bonsai_desktop.engine.protocol.relay import Call, Head
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.owner.api_requests import read_file, template_facts
from bonsai_desktop.owner.model_names import model_called
from bonsai_desktop.owner.protocol import Frame, OnFrame
from bonsai_desktop.owner.terminal_files import KeptFiles
from bonsai_desktop.owner.terminal_turn import take_turn
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import Job, JobState
from bonsai_desktop.system.net.network import host_of


class RequestHandler:
    """A request names what it wants in "ask". One that needs a model has "model", and may have
    "exact", "folder" (the client's BONSAI_MODELS_DIR) and "local" (it has no BONSAI_HOST).
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._engine = services.engine
        # Clients that are told what keeps them waiting.
        self._waiting: list[OnFrame] = []
        self._kept_files = KeptFiles(services.home)
        self._ready_since = 0.0
        self._apis: list[tuple[str, int]] = []
        services.engine.changed.listen(self._on_status)
        services.engine.stepped_down.listen(lambda sentence: self._tell({"note": sentence}))
        services.jobs.progressed.listen(self._on_download)

    async def ask(self, request: Frame, send: OnFrame) -> Frame:
        match request["ask"]:
            case "status":
                return await self._status()
            case "models":
                library = await self._library(request, fresh=True)
                return {
                    "models": [_facts(library, m) for m in library.models if _offered(library, m)]
                }
            case "models changed":
                await self._services.library.refresh()
                return {}
            case "find":
                library, model = await self._model(request)
                return _facts(library, model) | template_facts(self._services, model)
            case "read":
                return await read_file(
                    self._services, (await self._model(request))[1], request["file"]
                )
            case "embed":
                name, vectors, tokens = await self._services.meaning.embed_as_given(
                    request["texts"]
                )
                return {"model": name, "vectors": vectors, "tokens": tokens}
            case "remove":
                await self._services.model_files.delete((await self._model(request))[1])
                return {}
            case "attend":
                return await self._attend(request)
            case "relay":
                return await self._relay(request, send)
        self._waiting.append(send)
        try:
            model = (await self._model(request))[1]
            if request["ask"] == "turn":
                if model.server and request.get("local") and not request["goes_on"]:
                    send(
                        {
                            "note": _("What you send here goes to {host}.").format(
                                host=host_of(model.server)
                            )
                        }
                    )
                return await take_turn(self._services, model, request, send, self._kept_files)
            await self._engine.load(model)
            return {}
        finally:
            self._waiting.remove(send)

    async def _library(self, request: Frame, *, fresh: bool) -> Library:
        library, folder = self._services.library, request.get("folder")
        if library.server and request.get("local"):
            # This process's BONSAI_HOST is not the client's.
            library, fresh = library.in_folder(Path(folder or library.folder)), True
        elif folder and Path(folder) != library.folder and not library.server:
            library, fresh = library.in_folder(Path(folder)), True
        if fresh:
            await library.refresh()
        return library

    async def _model(self, request: Frame) -> tuple[Library, Model]:
        name, exact = request["model"], request.get("exact", False)
        if exact:
            # The API asks often, so the folder is read again only for a name that is not there.
            with contextlib.suppress(BonsaiError):
                library = await self._library(request, fresh=False)
                if not (model := library.find(name, exact=True)).problem:
                    return library, model
        library = await self._library(request, fresh=True)
        try:
            return library, await model_called(library, name, exact=exact)
        except BonsaiError as problem:
            if not library.server or problem.remedy is not Remedy.CHOOSE_MODEL:
                raise
        await self._services.ask_server()
        return library, await model_called(library, name, exact=exact)

    async def _relay(self, request: Frame, send: OnFrame) -> Frame:
        def on_part(part: Head | bytes) -> None:
            if isinstance(part, Head):
                send({"code": part.status, "streams": part.streams})
            else:
                # Any bytes at all come back from Latin-1 as they were.
                send({"bytes": part.decode("latin-1")})

        model = (await self._model(request))[1]
        await self._engine.relay(Call(model, request["route"], request["body"]), on_part)
        return {}

    async def _attend(self, request: Frame) -> Frame:
        """`serve` and `api` keep this request open, so that they are listed and hear a `stop`."""
        self._apis.append(api := (request["url"], request["port"]))
        try:
            return await asyncio.Future[Frame]()
        finally:
            self._apis.remove(api)

    async def _status(self) -> Frame:
        services, running = self._services, self._engine.running
        status, place = self._engine.status, services.sharing.place
        apis = dict([*([(place.url, place.port)] if place else []), *self._apis])
        facts: Frame = {
            "owner_pid": os.getpid(),
            "state": status.state.name.lower(),
            "text": str(status.problem or status.text),
            "api": ", ".join(apis),
            "port": next(iter(apis.values()), None),
            "ports": list(apis.values()),
            "downloading": [j.key for j in services.jobs.all if j.state in _UNDER_WAY],
        }
        if running:
            facts["model"] = services.library.short_name(running.attempt.model)
            facts |= {"context": running.attempt.plan.context, "since": self._ready_since}
            with contextlib.suppress(OSError, ValueError):
                facts["pid"] = int(await asyncio.to_thread(services.home.server_pid.read_text))
        return facts

    def _on_status(self) -> None:
        status = self._engine.status
        if status.state is EngineState.READY:
            self._ready_since = time.time()
        self._tell({"status": status.text if status.state is EngineState.STARTING else ""})

    def _on_download(self, job: Job) -> None:
        if self._engine.status.state is EngineState.STARTING:
            self._tell({"status": f"{job.work.title}: {job.progress_text}"})

    def _tell(self, message: Frame) -> None:
        for send in self._waiting:
            send(message)


_UNDER_WAY = (JobState.RUNNING, JobState.WAITING)


def _offered(library: Library, model: Model) -> bool:
    if library.server:
        return model.server == library.server and bool(model.header.name)
    return not model.problem


def _facts(library: Library, model: Model) -> Frame:
    return {
        "name": library.short_name(model),
        "file": model.path.name,
        "host": host_of(model.server),
        "sees": model.sees,
        "keeps_thoughts": model.header.keeps_thoughts,
        "sampling": usual_sampling(model, {}),
        "thinking_sampling": usual_sampling(model, {"think": True}),
    }
