"""Why nothing installed can run a model, and what would mend that."""

from collections.abc import Sequence

from bonsai_desktop.engine.builds.build import Abilities, Family, Origin
from bonsai_desktop.engine.builds.compatibility import Compatibility, verdict
from bonsai_desktop.engine.builds.manager import Probed
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.faults import EngineFaultError, as_problem, what_happened
from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import size_text


class NoEngineError(BonsaiError):
    """There is none at all, so sending a message fetches one without further asking."""


def no_route(
    model: Model, installed: Sequence[Probed], missing: Sequence[Published]
) -> BonsaiError:
    header = model.header
    if missing and not installed:
        return NoEngineError(
            _("Bonsai needs its engine, the program that runs the model."),
            _("It is downloaded once, when you send your first message."),
            remedy=Remedy.GET_ENGINE,
        )
    working = [probed for probed in installed if isinstance(probed.abilities, Abilities)]
    faults = [probed.abilities for probed in installed if probed not in working]
    if not working and faults and isinstance(fault := faults[0], EngineFaultError):
        if missing:
            return _offer(what_happened(fault.cause), missing[0], fault.details)
        return _with_variable_advice(as_problem(fault), installed)
    if Format.Q2_0_LEGACY in header.formats:
        return _legacy(model)
    unsafe = any(
        probed.build.family is Family.OWN
        and verdict(header, probed.abilities) is Compatibility.UNSAFE
        for probed in working
        if isinstance(probed.abilities, Abilities)
    )
    if unsafe:
        what = _("Your own engine is not known to run {model}, and might write nonsense.")
    else:
        what = _("{model} needs a newer engine than this computer has.")
    what = what.format(model=model.title)
    details = f"formats {sorted(map(str, header.formats))}, rotation {header.rotation}"
    if missing:
        return _offer(what, missing[0], details)
    advice = _("Add an engine that runs it under Settings, Engine, or choose another model.")
    problem = BonsaiError(what, advice, details=details, remedy=Remedy.ENGINE_SETTINGS)
    return _with_variable_advice(problem, installed)


def _offer(what: str, build: Published, details: str) -> BonsaiError:
    advice = _("Bonsai can download one that works.")
    if build.size:
        advice = _("Bonsai can download one that works ({size}).").format(
            size=size_text(build.size)
        )
    return BonsaiError(what, advice, details=details, remedy=Remedy.GET_ENGINE)


def _legacy(model: Model) -> BonsaiError:
    what = _("This file of {model} is in an old format that today's engines cannot read.")
    what = what.format(model=model.title)
    if model.entry:
        advice = _("Bonsai can download the same model in today's format.")
        return BonsaiError(what, advice, remedy=Remedy.OTHER_FORMAT)
    advice = _("Download a newer file of it, or add an older engine under Settings, Engine.")
    return BonsaiError(what, advice, remedy=Remedy.ENGINE_SETTINGS)


def _with_variable_advice(problem: BonsaiError, installed: Sequence[Probed]) -> BonsaiError:
    if not installed or installed[0].build.origin is not Origin.VARIABLE:
        return problem
    advice = _("LLAMA_SERVER_BIN names {program}: change or remove it, then start Bonsai again.")
    advice = advice.format(program=installed[0].build.program)
    return BonsaiError(problem.what, advice, details=problem.details, remedy=Remedy.ENGINE_SETTINGS)
