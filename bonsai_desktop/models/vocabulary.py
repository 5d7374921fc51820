"""The words of a model's vocabulary that steer it, such as the one that ends a turn."""

import array
import functools
import mmap
import struct

from bonsai_desktop.models import gguf
from bonsai_desktop.models.model import Model

_CONTROL, _USER_DEFINED = 3, 4
_SHORTEST, _LONGEST = 3, 64


@functools.lru_cache(maxsize=4)
def control_tokens(model: Model) -> tuple[str, ...]:
    """Blocking. Empty for a file that cannot be read, which the launch then explains."""
    try:
        with (
            model.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            metadata = gguf.read_gguf(file, len(data)).metadata
            words = metadata.get("tokenizer.ggml.tokens")
            kinds = metadata.get("tokenizer.ggml.token_type")
            if isinstance(kinds, gguf.Skipped):
                kinds = tuple(array.array("i", data[kinds.start : kinds.start + 4 * kinds.length]))
            if not (isinstance(words, gguf.Skipped) and isinstance(kinds, tuple)):
                return ()
            found, at = [], words.start
            for kind in kinds[: words.length]:
                start = at + 8
                at = start + struct.unpack_from("<Q", data, at)[0]
                if kind in (_CONTROL, _USER_DEFINED) and _SHORTEST <= at - start <= _LONGEST:
                    word = data[start:at].decode(errors="replace")
                    # Some vocabularies define plain HTML tags and runs of spaces this way too.
                    if kind == _CONTROL or (word.strip() and word in model.header.template):
                        found.append(word)
            return tuple(found)
    except (OSError, ValueError, struct.error):
        return ()
