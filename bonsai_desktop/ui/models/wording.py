"""What is said of a model. All of it follows from the catalogue and from a judgement."""

from collections.abc import Iterable

from bonsai_desktop.engine.setup.advice import Fit, Judgement
from bonsai_desktop.engine.setup.shortlist import Merit, Suggestion
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.units import TOKENS_PER_PAGE, size_text

# Twice a quick reader's pace, in tokens a second.
FASTER_THAN_READING = 12


def speed_text(judgement: Judgement) -> str:
    """The same words for a measured speed and an estimate. Empty if the model would not run."""
    if not judgement.speed or judgement.fit > Fit.SLOW:
        return ""
    writes = judgement.speed.writes
    if writes >= FASTER_THAN_READING:
        return _("Faster than you read")
    if writes * 3_600 < TOKENS_PER_PAGE:
        return _("Over an hour a page")
    minutes = round(TOKENS_PER_PAGE / writes / 60)
    text = ngettext("About a minute a page", "About {count} minutes a page", minutes)
    return text.format(count=minutes)


def merit_text(merit: Merit) -> str:
    return {
        Merit.RECOMMENDED: _("Recommended"),
        Merit.FASTEST: _("Fastest"),
        Merit.MOST_CAPABLE: _("Most capable"),
    }[merit]


def good_for(suggestion: Suggestion) -> str:
    sees = suggestion.judgement.model.sees
    if suggestion.merit is Merit.MOST_CAPABLE:
        return _("For hard questions: the strongest model that fits this computer.")
    if suggestion.merit is Merit.FASTEST:
        if sees:
            return _("For short, simple questions, when speed matters most.")
        return _("For short, simple questions. It cannot see images.")
    if sees:
        return _("For everyday writing, and questions about your documents and images.")
    return _("For everyday writing, and questions about your documents.")


def engine_note(judgements: Iterable[Judgement]) -> str:
    """An engine serves every model, so it is never counted in the size of one."""
    if not (sizes := {each.engine.size for each in judgements if each.engine}):
        return ""
    text = _("Bonsai also downloads the program that runs models ({size}).")
    if len(sizes) > 1:
        text = _("Bonsai also downloads the program that runs models (up to {size}).")
    return text.format(size=size_text(max(sizes)))
