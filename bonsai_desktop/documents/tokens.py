"""A guess at a text's tokens, for when no engine is there to count them."""

import math

_DIGITS = b"0123456789"
_MARKS = bytes(code for code in range(33, 127) if not chr(code).isalnum())


def estimate(text: str) -> int:
    """On the high side. A digit is a token of its own, and a Chinese character about one."""
    data = text.encode(errors="replace")
    plain = len(text.encode("ascii", errors="ignore"))
    digits, marks = (len(data) - len(data.translate(None, kind)) for kind in (_DIGITS, _MARKS))
    return math.ceil(
        (plain - digits - marks) / 4.4 + digits + marks * 0.7 + (len(data) - plain) / 3.5
    )
