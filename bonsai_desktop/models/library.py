"""The models that are installed, and which one the person is using."""

import asyncio
import contextlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from bonsai_desktop.models.discovery import gather, usable_model_file
from bonsai_desktop.models.header import Header
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.other_apps import find_elsewhere
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home, path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread


class Library:
    """The installed models, and the one that a new chat gets."""

    def __init__(self, home: Home, settings: Settings, wanted: str = "", server: str = "") -> None:
        """`wanted` (BONSAI_MODEL) and `server` (BONSAI_HOST) outrank the remembered choice until
        the person picks another.
        """
        self.models: list[Model] = []
        self.changed: Notifier[[]] = Notifier()
        self.wanted = wanted
        self.server = server
        # A stand-in until that server has listed its models, which may take long.
        self._served = [wanted] if server else []
        self._picked = False
        self._fixed_folder: Path | None = None
        self._elsewhere: list[Model] = []
        self._home = home
        self._settings = settings
        self._scanning = asyncio.Lock()

    @property
    def folder(self) -> Path:
        if self._fixed_folder:
            return self._fixed_folder
        moved = self._settings.values.models_folder
        return (
            Path(moved) if moved and not path_variable("BONSAI_MODELS_DIR") else self._home.models
        )

    def in_folder(self, folder: Path) -> "Library":
        """As a process with another BONSAI_MODELS_DIR sees it."""
        other = Library(self._home, self._settings)
        other._fixed_folder = folder
        return other

    async def refresh(self) -> None:
        async with self._scanning:
            values, local = self._settings.values, await self._gather()
            self.models = local + [_on_server(self.server, name) for name in self._served]
            if values.server != self.server:
                self.models += [_on_server(values.server, name) for name in values.server_models]
        self.changed.notify()

    async def set_served(self, names: list[str]) -> None:
        """The models of `server`."""
        self._served = names
        await self.refresh()

    async def from_file(self, path: Path) -> Model:
        """For one use: it does not join the library."""
        path = await in_daemon_thread(lambda: usable_model_file(path))
        async with self._scanning:
            return next(model for model in await self._gather(path) if model.path == path)

    async def _gather(self, *more: Path) -> list[Model]:
        linked = [*map(Path, self._settings.values.linked_models), *more]
        # A daemon thread, because the folder may be on a network drive that has gone away.
        return await in_daemon_thread(lambda: gather(self.folder, linked, self._home.cache))

    async def look_in_other_apps(self) -> None:
        async with self._scanning:
            self._elsewhere = await in_daemon_thread(lambda: find_elsewhere(self._home.cache))

    @property
    def found(self) -> list[Model]:
        """Other apps' models that are not in use here, as of `look_in_other_apps`."""
        have = {model.path for model in self.models}
        return [model for model in self._elsewhere if model.path not in have]

    async def link(self, path: Path) -> Model:
        """Use a file where it is."""
        path = await in_daemon_thread(lambda: usable_model_file(path))
        await self.refresh()
        if not self.at(path):
            linked = [*self._settings.values.linked_models, str(path)]
            await self._settings.update(linked_models=linked)
            await self.refresh()
        return self.at(path) or await self.from_file(path)

    async def unlink(self, model: Model) -> None:
        linked = self._settings.values.linked_models
        await self._settings.update(linked_models=[p for p in linked if Path(p) != model.path])
        await self.refresh()

    def at(self, path: Path) -> Model | None:
        return next((model for model in self.models if model.path == path), None)

    def current(self) -> Model:
        if self.wanted:
            return self.find(self.wanted)
        remembered = self._settings.values.model
        # Chats go to a server only once the person has picked its model.
        usable = [model for model in self.models if not model.server or model.name == remembered]
        if self.server and not self._picked:
            usable = [model for model in self.models if model.server == self.server]
        if not usable:
            raise BonsaiError(
                _("There is no model on this computer yet."),
                _("Get one first."),
                remedy=Remedy.GET_MODEL,
            )
        return min(usable, key=lambda model: (model.name != remembered, _preference(model)))

    def best_that_sees(self) -> Model | None:
        return min(
            (model for model in self.models if model.projector), key=_preference, default=None
        )

    def for_chat(self, name: str) -> Model:
        """The model of that name if it is still here, and no variable outranks it."""
        own = next((model for model in self.models if model.name == name), None)
        return own if own and not self._is_outranked() else self.in_place_of(name)

    def in_place_of(self, name: str) -> Model:
        """The current one. But a chat does not go to a server because its own model is gone."""
        current, is_gone = self.current(), name and all(m.name != name for m in self.models)
        if is_gone and current.server and not self._is_outranked():
            raise BonsaiError(
                _("The model of this chat is not here any more."),
                _("Choose another one."),
                remedy=Remedy.CHOOSE_MODEL,
            )
        return current

    def _is_outranked(self) -> bool:
        return bool(self.wanted or (self.server and not self._picked))

    def pick(self, model: Model) -> None:
        """For new chats. Unlike `choose`, it leaves the saving to the caller."""
        self.wanted, self._picked = "", True
        self._settings.change(model=model.name)
        self.changed.notify()

    async def choose(self, model: Model) -> None:
        self.pick(model)
        await self._settings.save()

    def find(self, name: str, *, exact: bool = False) -> Model:
        """By file name, catalogue name, title or the start of a name, in any letter case."""
        models = self.models
        if self.server and not self._picked:
            models = [model for model in models if model.server == self.server]
        if found := match(name, models, exact=exact):
            return found
        known = [known for model in models for known in _names(model)]
        what = _("There is no model called “{name}” on this computer.")
        if models and all(model.server for model in models):
            what = _("There is no model called “{name}” on {host}.")
        raise BonsaiError(
            what.format(name=name, host=host_of(models[0].server) if models else ""),
            nearest(name, known) or _("Choose another one."),
            remedy=Remedy.CHOOSE_MODEL,
        )

    def short_name(self, model: Model) -> str:
        """What the command and the API call it: its catalogue's or server's name, if that is
        enough to find it.
        """
        short = model.header.name if model.server else model.entry.name if model.entry else ""
        with contextlib.suppress(BonsaiError):
            if short and self.find(short, exact=True) == model:
                return short
        return model.name


def match(name: str, models: Sequence[Model], *, exact: bool = False) -> Model | None:
    wanted = _plain(name)
    pulled = [
        m for m in models if "/" in wanted and "/".join(m.path.parts[-3:-1]).casefold() == wanted
    ]
    for matches in (
        [model for model in models if _plain(model.name) == wanted],
        [model for model in models if wanted in _names(model)],
        # The owner/repo that it was pulled from, if that leaves no doubt.
        pulled if len(pulled) == 1 else [],
        [model for model in models if not exact and _own_name(model).startswith(wanted)],
    ):
        if matches:
            return min(matches, key=lambda m: (bool(m.server), _is_copy(m), _preference(m)))
    return None


def nearest(name: str, names: Sequence[str]) -> str:
    """A suggestion, or nothing. The start of a name counts too, as it does in `match`."""
    typed = _plain(name)[:200]

    def likeness(known: str) -> float:
        whole, start = (
            SequenceMatcher(None, typed, k).ratio() for k in (known, known[: len(typed)])
        )
        return max(whole, (whole + 2 * start) / 3)

    near = max(names, key=likeness, default="")
    return _("Did you mean “{name}”?").format(name=near) if likeness(near) >= 0.5 and near else ""


def _on_server(server: str, name: str) -> Model:
    host = host_of(server)
    return Model(
        f"{host}/{name}".casefold(), name or host, Path(), 0, Header(name=name), server=server
    )


def _is_copy(model: Model) -> bool:
    """A catalogue name means the file that was downloaded under it, before any copy of that."""
    return bool(model.variant and model.variant.file.name != model.path.name)


def _plain(name: str) -> str:
    return name.strip().casefold().removesuffix(":latest").removesuffix(".gguf")


def _own_name(model: Model) -> str:
    return _plain(model.header.name) if model.server else model.name


def _names(model: Model) -> list[str]:
    names = [_own_name(model), model.title.casefold()]
    if model.entry and model.variant:
        names += [model.entry.name, *model.entry.aliases, model.variant.alias]
    return [name for name in names if name]


def _preference(model: Model) -> tuple[bool, bool, str]:
    return (
        model.problem is not None,
        "bonsai" not in f"{model.name} {model.title}".lower(),
        # A server's models stay in its own order.
        "" if model.server else model.name,
    )
