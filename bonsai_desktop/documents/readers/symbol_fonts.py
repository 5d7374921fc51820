"""The signs of the Symbol and Wingdings fonts."""


def symbol_sign(font: str, code: int) -> str:
    """Symbol fonts put their signs where letters or nothing would be."""
    known = {
        "Symbol": dict(zip(b"abdmpDW\xa3\xb3\xb0\xb1\xb4\xb7\xae", "αβδμπΔΩ≤≥°±×•→", strict=True)),  # noqa: RUF001
        "Wingdings": dict(zip(b"\xfc\xfb\xfe\xfd\xa8o\xe0", "✓✗☑☒☐☐→", strict=True)),
    }
    return known.get(font, {}).get(code & 0xFF, "\ufffd") if code >> 8 in (0, 0xF0) else chr(code)
