"""Mends a message's headers. Python's parser takes a malformed line for the start of the body,
and so misses the lines after it that say how the body is encoded.
"""

import re
from typing import NamedTuple

# Holds the lines that belong to no header, so that they are shown and not lost.
STRAY = "Malformed-Header"

_LINE = re.compile(rb"[^\r\n].*+(?:\n|\Z)")
_FIELD = re.compile(rb"(?P<name>[!-9;-~]++)[ \t]*+:")
_USUAL = re.compile(rb"From|To|Cc|Bcc|Date|Subject|Received|References|.+-.+", re.IGNORECASE)
_ENCODED = re.compile(
    rb"^Content-(?:Transfer-Encoding\s*:\s*base64|Type\s*:\s*multipart/)",
    re.MULTILINE | re.IGNORECASE,
)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{16,}={0,2}\s*")


class Headers(NamedTuple):
    """`end` is where the blank line is, or the body if that line is missing."""

    lines: bytes
    end: int
    fields: int
    faults: int


def mended(data: bytes, start: int, longest: int) -> Headers:
    lines: list[bytes] = []
    end, fields, faults, encoded = start, 0, 0, False
    while end - start < longest and (found := _LINE.match(data, end)):
        line = found[0]
        if encoded and line.startswith(b"--"):
            break
        if field := _FIELD.match(line):
            lines.append(field["name"] + line[field.end() - 1 :])
            fields, faults = fields + 1, faults + (lines[-1] != line)
            # After a fault, "Price: 5" may be the body of a message that lacks its blank line.
            if faults and not _USUAL.fullmatch(field["name"]):
                lines[-1] = f"{STRAY}: ".encode() + line
            encoded = encoded or bool(_ENCODED.match(line))
        elif lines and line.startswith((b" ", b"\t")):
            lines.append(line)
        elif encoded and _BASE64.fullmatch(line):
            break
        else:
            faults += 1
            # A line that goes on from the one before has lost its indent.
            goes_on = lines and (
                lines[-1].rstrip().endswith((b";", b","))
                or line.startswith(b"=?")
                or _BASE64.fullmatch(line)
            )
            lines.append((b" " if goes_on else f"{STRAY}: ".encode()) + line)
        end = found.end()
        if faults > 2 * fields + 1:
            break
    return Headers(b"".join(lines), end, fields, faults)
