"""Which projector belongs to which model.

Equal width is needed but not enough: the engine loads a wrong projector of the same width
without complaint, and then describes pictures that are not there.
"""

import re
from collections.abc import Sequence

from bonsai_desktop.models.model import Model, Projector

_PACKING = re.compile(r"(?<![a-z0-9])(?:(?:i|t|p|pt)?q\d[a-z0-9_]*|b?f(?:p)?(?:16|32))(?![a-z0-9])")
_FILLER = {"mmproj", "model", "gguf", "ggml", "mtp", "ud"}


def projector_for(
    model: Model, projectors: Sequence[Projector], neighbours: Sequence[Model]
) -> Projector | None:
    """`projectors` are all that are known; `neighbours` are the models in this one's folder."""
    fitting = sorted(
        (p for p in projectors if p.header.width == model.header.width), key=lambda p: p.size
    )
    if model.entry and (published := model.entry.projector):
        for projector in fitting:
            if projector.size == published.size:
                return projector
    beside = [p for p in fitting if p.path.parent == model.path.parent]
    for projector in beside:
        if _named_alike(model, projector):
            return projector
    # Publishers often call it just `mmproj-F16.gguf`: that is clear only with one model in sight.
    rivals = [other for other in neighbours if other.header.width == model.header.width]
    if len({_family(rival.path.stem) for rival in rivals}) == 1:
        return next((p for p in beside if not _family(p.path.stem)), None)
    return None


def _named_alike(model: Model, projector: Projector) -> bool:
    mine = {_family(model.path.stem), _family(model.header.name)}
    theirs = {_family(projector.path.stem), _family(projector.header.name)}
    return bool(mine & theirs - {""})


def _family(name: str) -> str:
    """The name less its packing, punctuation and part number."""
    bare = _PACKING.sub("", re.sub(r"-\d{5}-of-\d{5}$", "", name.casefold()))
    return "".join(word for word in re.split(r"[\W_]+", bare) if word not in _FILLER)
