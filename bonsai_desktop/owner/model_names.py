"""Which model a command or a request of the API means."""

import contextlib
from pathlib import Path

from bonsai_desktop.models import catalogue
from bonsai_desktop.models.library import Library, match, nearest
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

USUAL = "bonsai-8b"


async def model_called(library: Library, name: str, *, exact: bool = False) -> Model:
    """Empty means the usual one. Unless `exact`, a part of a name or a file's path will do."""
    if not name:
        return _usual(library)
    if not exact and Path(name).is_absolute() and not library.server:
        return library.at(Path(name)) or await library.from_file(Path(name))
    entry = catalogue.named(name)
    try:
        return library.find(name, exact=exact)
    except BonsaiError as problem:
        if library.server:
            raise
        missed = problem
    if not exact:
        # "8b" is a part of a name; "a" and "on" are more likely the start of a prompt.
        telling = len(name) > 3 or not name.isalpha()
        if (
            telling
            and not entry
            and (some := [m for m in library.models if name.casefold() in m.name])
        ):
            return some[0]
        await library.look_in_other_apps()
        if elsewhere := match(name, library.found, exact=True):
            return elsewhere
    if entry:
        advice = _("Download it with: bonsai pull {name}").format(name=name.lower())
        raise BonsaiError(missed.what, advice, remedy=Remedy.CHOOSE_MODEL)
    installed = [library.short_name(model) for model in library.models]
    near = nearest(name, [*installed, *(known.name for known in catalogue.entries())])
    advice = near or _("“bonsai list” shows those that are.")
    raise BonsaiError(missed.what, advice, remedy=Remedy.CHOOSE_MODEL)


def _usual(library: Library) -> Model:
    with contextlib.suppress(BonsaiError):
        if (current := library.current()).server or library.wanted:
            return current
    local = [model for model in library.models if not model.server]
    if not local:
        advice = _("Download one with: bonsai pull {name}").format(name=USUAL)
        raise BonsaiError(
            _("There is no model on this computer yet."), advice, remedy=Remedy.GET_MODEL
        )
    usable = [model for model in local if not model.problem]
    return match(USUAL, usable, exact=True) or match("", local) or local[0]
