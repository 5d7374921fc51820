"""Tells which encoding a text without a byte order mark is in."""

import charset_normalizer


def utf16(data: bytes) -> str | None:
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 8 > min(even, odd) * 2:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def likeliest(data: bytes) -> str:
    best = charset_normalizer.from_bytes(data).best()
    return best.encoding if best else "cp1252"
