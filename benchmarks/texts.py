"""Made-up text, the same on every run."""

import random
import re

REPLY_CHARACTERS = 30_000
LAST_WORDS = "That is all."
_WORDS = """the a of and to in with for on by from as garden river stone window morning letter
bridge winter harbour village kitchen engine paper forest island road field tower lamp basket
carries opens follows keeps builds finds covers holds brings leaves turns crosses measures needs
quiet old small bright narrow heavy early green warm careful distant simple usual second"""
WORDS = _WORDS.split()


def sentence(dice, least=8, most=16):
    return " ".join(dice.choices(WORDS, k=dice.randint(least, most))).capitalize() + "."


def paragraph(dice, sentences=4):
    return " ".join(sentence(dice) for _ in range(sentences))


def long_reply():
    """Sections of a heading, prose, a list, code and a table."""
    dice, text = random.Random(1), ""
    while len(text) < REPLY_CHARACTERS:
        text += "\n\n".join(_section(dice)) + "\n\n"
    return text[: REPLY_CHARACTERS - len(LAST_WORDS) - 2] + "\n\n" + LAST_WORDS


def as_tokens(text):
    """Four characters each, which is about what a model's are in English."""
    return re.findall(r".{1,4}", text, re.DOTALL)


def _section(dice):
    def word():
        return dice.choice(WORDS[12:])

    yield f"## {sentence(dice, 3, 5)[:-1]}"
    yield f"{paragraph(dice, 2)} The **{word()}** has `{word()}()` in it. {paragraph(dice, 2)}"
    marker = dice.choice(("-", "1."))
    yield "\n".join(f"{marker} **{word()}**: {sentence(dice)}" for _ in range(4))
    lines = [f'    {word()} = {word()}("{word()}", {dice.randrange(99)})' for _ in range(7)]
    yield "\n".join(["```python", f"def {word()}(path):", *lines, "    return path", "```"])
    rows = [f"| {word()} | {dice.randrange(999)} | {sentence(dice, 3, 6)} |" for _ in range(5)]
    yield "\n".join(["| Name | Count | Note |", "| --- | ---: | --- |", *rows])
