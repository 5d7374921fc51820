"""`bonsai plan`."""

import argparse
import json
import os
from dataclasses import replace

from bonsai_desktop.cli import terminal
from bonsai_desktop.engine.planning.knobs import overruled, read_knobs
from bonsai_desktop.engine.planning.plan import command_line, shown_launch
from bonsai_desktop.engine.setup.advice import Advisor, Judgement
from bonsai_desktop.engine.survey.hardware_file import read_hardware
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.library import nearest
from bonsai_desktop.models.model import Model, expected_model
from bonsai_desktop.models.scan import with_projector
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, number_text
from bonsai_desktop.system.units import memory_text


async def plan(services: Services, arguments: argparse.Namespace) -> str:
    name, file, recipe = arguments.model, arguments.hardware, arguments.recipe
    if file:
        advisor = Advisor(read_hardware(file), services.library.folder, services.home.engines)
    else:
        advisor = await services.model_setup.advisor()
    model = _model(services, advisor, name, here=not file)
    if model.problem:
        raise model.problem
    panel = {} if file else services.settings.values.knobs.get(model.name, {})
    knobs = read_knobs(panel | ({"recipe": recipe} if recipe else {}), os.environ)
    if model.header.width and not file:
        # Installed, so it runs on an engine that is installed too, if there is one.
        installed = replace(advisor, may_download=False)
        advisor = installed if installed.judge(model).route else advisor
    return _described(
        advisor.judge(with_projector(model, knobs.projector_file), knobs), advisor, arguments.json
    )


def _model(services: Services, advisor: Advisor, name: str, *, here: bool) -> Model:
    if not name:
        if advice := advisor.recommend():
            return advice.best.model
        raise BonsaiError(_("No engine runs any Bonsai model on that computer."))
    entry = catalogue.named(name)
    if not entry:
        try:
            return services.library.find(name)
        except BonsaiError:
            names = [known.name for known in catalogue.entries()]
            if not (near := nearest(name, names)):
                raise
        what = _("There is no model called “{name}”.").format(name=name)
        raise BonsaiError(what, near)
    variant = next((v for v in entry.variants if v.alias == name.lower()), None)
    have = [m for m in services.library.models if m.entry == entry and variant in (None, m.variant)]
    if here and have:
        return have[0]
    return (
        expected_model(entry, variant, advisor.folder)
        if variant
        else advisor.files_of(entry)[0].model
    )


def _described(judgement: Judgement, advisor: Advisor, as_json: bool) -> str:
    model, route, plan = judgement.model, judgement.route, judgement.plan
    if not route or not plan:
        what = _("No engine for that computer runs {model}.").format(model=model.title)
        raise BonsaiError(what, _("Choose another model."))
    argv, env = shown_launch(route.build.program, plan)
    places = {"card": plan.memory.card, "system": plan.memory.system}
    if as_json:
        memory = {
            place: {u.name.lower(): round(mib) for u, mib in uses.items()}
            for place, uses in places.items()
        }
        facts = {
            "model": model.entry.name if model.entry else model.name,
            "file": model.path.name,
            "engine": route.build.family,
            "build": route.build.id,
            "backend": route.backend,
            "context": plan.context,
            "vram_line": plan.vram_line,
            "kv_type": plan.kv_type,
            "fits": plan.fits,
            "memory_mib": memory,
            "reasons": plan.reasons,
            "argv": argv,
            "env": env,
        }
        return json.dumps(facts, indent=2)
    rows = {
        _("Computer"): advisor.hardware.summary(),
        _("Model"): f"{model.title} ({model.path.name})",
        _("Engine"): f"{route.build.title} ({route.build.id})",
        _("Context"): f"{number_text(plan.context)} ({plan.kv_type})",
        _("VRAM line"): number_text(plan.vram_line) if plan.vram_line else _("none"),
        _("Graphics memory"): memory_text(sum(plan.memory.card.values())),
        _("System memory"): memory_text(sum(plan.memory.system.values())),
    }
    if won := overruled(os.environ).values():
        rows[_("Set by")] = ", ".join(f"{name}={os.environ[name]}" for name in won)
    return "\n".join(
        [terminal.table([*rows.items()]), "", *plan.reasons, "", command_line(argv, env)]
    )
