"""A real prompt, because a healthy server can still crash or write nonsense when it computes."""

from bonsai_desktop.engine.events import Event, Request, Text, Thinking
from bonsai_desktop.engine.faults import EngineFaultError, FaultCause
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.protocol.stream import RequestRefusedError
from bonsai_desktop.models.model import Model

# Over 32 tokens, from where engines hand the work to other libraries, which may be broken.
QUESTION = (
    "This is a short check that everything works, so please keep your answer brief and do not "
    "explain it. What is the capital of France? Answer with one word."
)
ANSWER = "paris"


async def self_test(supervisor: Supervisor, model: Model) -> None:
    """Only a catalogue model is known to know the answer. Raises EngineFaultError."""
    pieces: list[str] = []

    def collect(event: Event) -> None:
        if isinstance(event, Text | Thinking):
            pieces.append(event.text)

    options = {
        "temperature": 0,
        "max_tokens": 24 if model.entry else 2,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    try:
        await supervisor.chat(
            Request(model, [{"role": "user", "content": QUESTION}], options), collect
        )
    except RequestRefusedError as refused:
        pieces.append(refused.details)
    if model.entry and ANSWER not in "".join(pieces).casefold():
        raise EngineFaultError(
            FaultCause.GARBAGE, f"the self-test's answer was {''.join(pieces)!r}"
        )
