"""The models that are installed, and which one the person is using."""

import asyncio
import difflib
from pathlib import Path

from bonsai_desktop.models.gathering import gather, usable_model_file
from bonsai_desktop.models.header import Header
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.other_apps import find_elsewhere
from bonsai_desktop.system.errors import BonsaiError, Mend
from bonsai_desktop.system.home import Home, path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.network import host_of
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread


class Library:
    def __init__(self, home: Home, settings: Settings, wanted: str = "") -> None:
        """`wanted` (BONSAI_MODEL) outranks the remembered choice until the person picks another."""
        self.models: list[Model] = []
        self.changed: Notifier[[]] = Notifier()
        self.wanted = wanted
        self._elsewhere: list[Model] = []
        self._home = home
        self._settings = settings
        self._scanning = asyncio.Lock()

    @property
    def folder(self) -> Path:
        moved = self._settings.values.models_folder
        return (
            Path(moved) if moved and not path_variable("BONSAI_MODELS_DIR") else self._home.models
        )

    async def refresh(self) -> None:
        async with self._scanning:
            values = self._settings.values
            linked = [*map(Path, values.linked_models)]
            # A daemon thread, because the folder may be on a network drive that has gone away.
            self.models = await in_daemon_thread(
                lambda: gather(self.folder, linked, self._home.cache)
            )
            host = host_of(values.server)
            self.models += [
                Model(
                    f"{host}/{name}".casefold(),
                    name,
                    Path(),
                    0,
                    Header(name=name),
                    server=values.server,
                )
                for name in values.server_models
            ]
        self.changed.notify()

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
            self._settings.values.linked_models.append(str(path))
            await self._settings.save()
            await self.refresh()
        return self.at(path) or self.find(path.name)

    async def unlink(self, model: Model) -> None:
        values = self._settings.values
        values.linked_models = [path for path in values.linked_models if Path(path) != model.path]
        await self._settings.save()
        await self.refresh()

    def at(self, path: Path) -> Model | None:
        return next((model for model in self.models if model.path == path), None)

    def current(self) -> Model:
        if self.wanted:
            return self.find(self.wanted)
        remembered = self._settings.values.model
        # Chats go to a server only once the person has picked its model.
        usable = [model for model in self.models if not model.server or model.name == remembered]
        if not usable:
            raise BonsaiError(
                _("There is no model on this computer yet."),
                _("Get one first."),
                mend=Mend.GET_MODEL,
            )
        return min(usable, key=lambda model: (model.name != remembered, _preference(model)))

    def best_that_sees(self) -> Model | None:
        return min(
            (model for model in self.models if model.projector), key=_preference, default=None
        )

    async def choose(self, model: Model) -> None:
        self.wanted = ""
        self._settings.values.model = model.name
        self.changed.notify()
        await self._settings.save()

    def find(self, name: str) -> Model:
        """By file name, catalogue name, title or the start of a name, in any letter case."""
        wanted = name.strip().casefold().removesuffix(".gguf")
        for matches in (
            [model for model in self.models if model.name == wanted],
            [model for model in self.models if wanted in _names(model)],
            [model for model in self.models if model.name.startswith(wanted)],
        ):
            if matches:
                return min(matches, key=_preference)
        known = [known for model in self.models for known in _names(model)]
        near = difflib.get_close_matches(wanted, known, n=1, cutoff=0.5)
        raise BonsaiError(
            _("There is no model called “{name}” on this computer.").format(name=name),
            _("Did you mean “{name}”?").format(name=near[0]) if near else _("Choose another one."),
            mend=Mend.CHOOSE_MODEL,
        )


def _names(model: Model) -> list[str]:
    names = [model.name, model.title.casefold()]
    if model.entry and model.variant:
        names += [model.entry.name, *model.entry.aliases, model.variant.alias]
    return [name for name in names if name]


def _preference(model: Model) -> tuple[bool, bool, str]:
    return (
        model.problem is not None,
        "bonsai" not in f"{model.name} {model.title}".lower(),
        model.name,
    )
