"""The few catalogue models that are worth a look on this computer. Pure."""

from dataclasses import dataclass
from enum import Enum, auto

from bonsai_desktop.engine.setup.advice import Advisor, Fit, Judgement
from bonsai_desktop.models import catalogue

# A smaller gain than this is within the error of an estimate.
CLEARLY_FASTER = 1.25


class Merit(Enum):
    RECOMMENDED = auto()
    FASTEST = auto()
    MOST_CAPABLE = auto()


@dataclass(frozen=True)
class Suggestion:
    merit: Merit
    judgement: Judgement


def shortlist(advisor: Advisor) -> dict[str, Suggestion]:
    """By catalogue name: the recommended one, then any that beats it in speed or in answers."""
    advice = advisor.recommend()
    if not advice or not (recommended := advice.best.model.entry):
        return {}
    chosen = {recommended.name: Suggestion(Merit.RECOMMENDED, advice.best)}
    judged = ((entry, advisor.files_of(entry)[0]) for entry in catalogue.entries())
    if fitting := [(entry, each) for entry, each in judged if each.fit <= Fit.SLOW]:
        entry, fastest = max(fitting, key=lambda pair: _writes(pair[1]))
        if _writes(fastest) > _writes(advice.best) * CLEARLY_FASTER:
            chosen.setdefault(entry.name, Suggestion(Merit.FASTEST, fastest))
        entry, ablest = fitting[0]
        if entry.rank < recommended.rank:
            chosen.setdefault(entry.name, Suggestion(Merit.MOST_CAPABLE, ablest))
    return chosen


def _writes(judgement: Judgement) -> float:
    return judgement.speed.writes if judgement.speed else 0
