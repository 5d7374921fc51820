"""OpenAI's embeddings, by the model that searches by meaning."""

import base64
import struct

from bonsai_desktop.api.errors import ApiError, unsupported
from bonsai_desktop.api.requests.fields import EMBEDDINGS
from bonsai_desktop.api.requests.schema import check
from bonsai_desktop.api.shaping import Body
from bonsai_desktop.owner.protocol import Ask, ignore
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

MOST_TEXTS = 2_048
# Few, since a search in the window waits for the batch that is under way.
TEXTS_AT_ONCE = 4


async def embed(body: Body, ask: Ask) -> Body:
    check(body, EMBEDDINGS)
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    if not all(isinstance(text, str) and text for text in texts):
        advice = _(
            "Send texts, none of them empty, and not another model's tokens. "
            "In LangChain, set check_embedding_ctx_length=False."
        )
        raise unsupported("input", advice)
    if len(texts) > MOST_TEXTS:
        raise unsupported("input", _("Ask for at most {count} at once.").format(count=MOST_TEXTS))
    rows: list[Body] = []
    tokens = 0
    for at in range(0, len(texts), TEXTS_AT_ONCE):
        made = await _vectors(texts[at : at + TEXTS_AT_ONCE], ask)
        tokens += made["tokens"]
        for vector in made["vectors"]:
            if body.get("dimensions") not in (None, len(vector)):
                advice = _("The embedder's vectors have {count} dimensions.").format(
                    count=len(vector)
                )
                raise unsupported("dimensions", advice)
            packed = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
            embedding = packed if body.get("encoding_format") == "base64" else vector
            rows.append({"object": "embedding", "index": len(rows), "embedding": embedding})
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": made["model"], "data": rows, "usage": usage}


async def _vectors(texts: list[str], ask: Ask) -> Body:
    try:
        return await ask({"ask": "embed", "texts": texts}, ignore)
    except BonsaiError as problem:
        if problem.remedy is Remedy.GET_MODEL:
            raise ApiError(404, "model_not_found", str(problem), "model") from problem
        if problem.remedy is Remedy.NEW_CHAT or "too large" in problem.details:
            advice = _("A text is longer than the embedder takes. Send it in pieces.")
            raise unsupported("input", advice) from problem
        raise
