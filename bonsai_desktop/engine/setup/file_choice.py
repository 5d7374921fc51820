"""Which of a repository's files to get, for someone who has not named one."""

from collections.abc import Sequence

from bonsai_desktop.engine.setup.advice import Advisor, Fit, Judgement
from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.models.hub import Hub
from bonsai_desktop.models.repository import Offering, inspect

# What a repository's files are tried in; after these the smallest comes first.
USUAL_PACKINGS = ("q4_k_m", "q4_", "q8_0")
MOST_INSPECTED = 4


async def choose_file(
    found: Sequence[Offering], hub: Hub, advisor: Advisor
) -> tuple[Judgement, list[HubFile]]:
    """The first that fits, or the nearest to fitting, with the files to download."""
    usual = sorted(found, key=_usual_first)
    # The smallest always gets a turn: a large repository has many usual files that are too large.
    smallest = min(found, key=lambda offering: offering.size)
    judged = []
    for offering in dict.fromkeys([*usual[:MOST_INSPECTED], smallest]):
        model, files = await inspect(offering, hub)
        judged.append((advisor.judge(model), files))
        if judged[-1][0].fit < Fit.TOO_LARGE:
            break
    return min(judged, key=lambda each: each[0].fit)


def _usual_first(offering: Offering) -> list[bool]:
    return [packing not in offering.title.casefold() for packing in USUAL_PACKINGS]
