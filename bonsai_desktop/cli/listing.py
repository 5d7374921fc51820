"""`bonsai list`, `models` and `show`."""

import argparse
import contextlib
import datetime
import json
from typing import Any

from bonsai_desktop.cli.talk import naming
from bonsai_desktop.cli.terminal import note, table
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model, expected_model
from bonsai_desktop.owner.model_names import model_called
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, number_text
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.units import size_text


async def installed(services: Services, arguments: argparse.Namespace) -> str:
    library = services.library
    await services.ask_server()
    models = [m for m in library.models if not library.server or m.server == library.server]
    facts = [_facts(library, model) for model in models]
    if arguments.json:
        return json.dumps(facts, indent=2)
    if not facts:
        note(_("There is no model yet. “bonsai models” lists those that “bonsai pull” can get."))
        return ""
    rows = [(_("NAME"), _("SIZE"), _("MODIFIED"), "")]
    for model, each in zip(models, facts, strict=True):
        remark = _("sees pictures") if each["vision"] else ""
        if each["server"]:
            remark = _("on {host}").format(host=host_of(each["server"]))
        size = size_text(model.total_size) if model.size else "-"
        modified = (each["modified"] or "-")[:16].replace("T", " ")
        rows.append((each["name"], size, modified, each["problem"] or remark))
    return table(rows)


async def available(services: Services, arguments: argparse.Namespace) -> str:
    have = [model.entry for model in services.library.models]
    advisor = await services.model_setup.advisor()
    facts: list[dict[str, Any]] = [
        {
            "name": entry.name,
            "title": entry.title,
            "repo": entry.variants[0].file.repo,
            "parameters": entry.variants[0].header.weights,
            "size": advisor.files_of(entry)[0].model.total_size,
            "vision": bool(entry.projector),
            "thinking": bool(entry.thinking_sampling),
            "installed": entry in have,
        }
        for entry in catalogue.entries()
    ]
    if arguments.json:
        return json.dumps(facts, indent=2)
    words = {"vision": _("sees pictures"), "thinking": _("thinks"), "installed": _("installed")}
    rows = [(_("NAME"), _("PARAMETERS"), _("SIZE"), "")]
    for each in facts:
        remarks = ", ".join(word for key, word in words.items() if each[key])
        rows.append((each["name"], _count(each["parameters"]), size_text(each["size"]), remarks))
    return table(rows)


async def show(services: Services, arguments: argparse.Namespace) -> str:
    library, here = services.library, True
    await services.ask_server()
    try:
        model = await model_called(library, naming(arguments.model)["model"])
    except BonsaiError:
        if not (entry := catalogue.named(arguments.model)):
            raise
        model, here = expected_model(entry, entry.variants[0], library.folder), False
    facts = _facts(library, model)
    facts["installed"] = here
    if not here and model.entry:
        facts |= {"name": model.entry.name, "path": None, "projector": None}
    if arguments.json:
        return json.dumps(facts, indent=2)
    yes_no = {True: _("yes"), False: _("no")}
    rows = {
        _("Name"): facts["name"],
        _("Title"): facts["title"],
        _("Server"): facts["server"],
        _("File"): facts["path"] if here else _("not downloaded"),
        _("Size"): model.size and size_text(model.total_size),
        _("Architecture"): facts["architecture"],
        _("Parameters"): facts["parameters"] and _count(facts["parameters"]),
        _("Format"): ", ".join(facts["formats"]),
        _("Context"): facts["context"] and number_text(facts["context"]),
        _("Sees pictures"): not model.server and yes_no[facts["vision"]],
        _("Thinks"): not model.server and yes_no[facts["thinking"]],
        _("Repository"): facts["repo"],
        _("Licence"): facts["licence"],
        _("Problem"): facts["problem"],
    }
    return table([row for row in rows.items() if row[1]])


def _facts(library: Library, model: Model) -> dict[str, Any]:
    modified = None
    with contextlib.suppress(OSError):
        when = datetime.datetime.fromtimestamp(model.path.stat().st_mtime).astimezone()
        modified = None if model.server else when.isoformat(timespec="seconds")
    return {
        "name": library.short_name(model),
        "title": model.title,
        "path": None if model.server else str(model.path),
        "server": model.server or None,
        "size": model.size,
        "modified": modified,
        "architecture": model.header.architecture,
        "parameters": model.header.weights,
        "formats": sorted(model.header.formats),
        "context": model.header.geometry.context,
        "vision": bool(model.projector),
        "projector": str(model.projector.path) if model.projector else None,
        "thinking": model.thinks,
        "repo": model.variant.file.repo if model.variant else None,
        "licence": model.entry.licence if model.entry else None,
        "problem": str(model.problem) if model.problem else None,
    }


def _count(weights: int) -> str:
    return f"{weights / 1e9:.3g}B" if weights >= 999_500_000 else f"{weights / 1e6:.3g}M"
