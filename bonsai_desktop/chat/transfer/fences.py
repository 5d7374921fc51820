"""Code as a Markdown block."""

import re


def fenced(code: str, language: str = "") -> str:
    """In a fence that nothing in it can close."""
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", code)])))
    language = language if language.isalnum() and language != "unknown" else ""
    return f"{fence}{language}\n{code}\n{fence}"
