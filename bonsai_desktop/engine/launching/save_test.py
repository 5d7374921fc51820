"""Whether a launch can save a chat's state and restore it. Builds differ, so it is tried."""

import asyncio
from enum import StrEnum

from bonsai_desktop.engine.builds import probe
from bonsai_desktop.engine.faults import EngineFaultError
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.process.saved_states import UNFINISHED, States
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.protocol.stream import RequestRefusedError
from bonsai_desktop.system.files import fingerprint

TEXT = "Paris is the capital of France, and Rome is the capital of Italy. " * 2
ENDING = "The capital of France is"


class SaveSupport(StrEnum):
    """Whether a launch can save and restore a chat's state."""

    UNTRIED = ""
    WORKS = "works"
    NOT_WITH_PROJECTOR = "not with a projector"
    FAILS = "fails"


def recipe_of(attempt: Attempt, knobs: Knobs) -> str:
    """Blocking. All that a saved state depends on: the engine accepts other weights' files."""
    plan, how = attempt.plan, attempt.plan.automatic
    try:
        files = fingerprint(attempt.model.path), probe.identity(attempt.route.build)
    except (OSError, EngineFaultError):
        # A plan for a model or an engine that is not here.
        return ""
    layout = (
        plan.kv_type,
        how.get("flash_attention"),
        how.get("draft_tokens"),
        how.get("lookup"),
        how.get("replay"),
        bool(plan.vram_line),
    )
    return ascii((files, attempt.route.backend, layout, plan.projector_loaded, knobs.extra))


async def save(supervisor: Supervisor) -> int:
    """To UNFINISHED. Returns how many tokens that holds."""
    return int((await supervisor.post("/slots/0?action=save", {"filename": UNFINISHED}))["n_saved"])


async def restore(supervisor: Supervisor, name: str) -> None:
    # Build 9222 would keep the last chat's checkpoints, and later step back to one of them.
    await supervisor.read("x y", cache_prompt=False)
    await supervisor.post("/slots/0?action=restore", {"filename": name})


async def try_saving(supervisor: Supervisor, states: States) -> SaveSupport:
    """A restored state must be used, and give the same words. Raises EngineFaultError."""
    try:
        start, ending = [
            (await supervisor.post("/tokenize", {"content": text}))["tokens"]
            for text in (TEXT, ENDING)
        ]
        going_on = {"prompt": start + ending, "n_predict": 2, "temperature": 0}
        await supervisor.read(start)
        await save(supervisor)
        live = await supervisor.post("/completion", going_on)
        await restore(supervisor, UNFINISHED)
        restored = await supervisor.post("/completion", going_on)
        works = restored["content"] == live["content"] and restored["timings"]["prompt_n"] <= len(
            ending
        )
    except RequestRefusedError as refused:
        return (
            SaveSupport.NOT_WITH_PROJECTOR if "multimodal" in refused.details else SaveSupport.FAILS
        )
    except (KeyError, TypeError):
        return SaveSupport.FAILS
    finally:
        await asyncio.to_thread(states.delete, UNFINISHED)
    return SaveSupport.WORKS if works else SaveSupport.FAILS
