"""The models that are installed, and which one the person is using."""

import asyncio
import difflib
from pathlib import Path

from bonsai_desktop.models.header_cache import HeaderCache
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.scan import scan
from bonsai_desktop.system.errors import BonsaiError, Mend
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread


class Library:
    def __init__(self, home: Home, settings: Settings, wanted: str = "") -> None:
        """`wanted` (BONSAI_MODEL) outranks the remembered choice until the person picks another."""
        self.models: list[Model] = []
        self.changed: Notifier[[]] = Notifier()
        self.wanted = wanted
        self._home = home
        self._settings = settings
        self._scanning = asyncio.Lock()

    @property
    def folder(self) -> Path:
        return self._home.models

    async def refresh(self) -> None:
        async with self._scanning:
            # A daemon thread, because the folder may be on a network drive that has gone away.
            self.models = await in_daemon_thread(self._scan)
        self.changed.notify()

    def current(self) -> Model:
        if self.wanted:
            return self.find(self.wanted)
        if not self.models:
            raise BonsaiError(
                _("There is no model on this computer yet."),
                _("Put a model file into the folder {folder}.").format(folder=self.folder),
                mend=Mend.MODELS_FOLDER,
            )
        remembered = self._settings.values.model
        return min(self.models, key=lambda model: (model.name != remembered, _preference(model)))

    def best_that_sees(self) -> Model | None:
        return min((model for model in self.models if model.sees), key=_preference, default=None)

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

    def _scan(self) -> list[Model]:
        headers = HeaderCache(self._home.cache / "headers.json")
        models = scan(self.folder, headers)
        headers.save()
        return models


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
