"""Every letter, digit and arithmetic sign of a reply is shown, whole or streamed.

A reply is made of words with markup around them. Only what was put there as markup may be missing.
"""

import random
import re

import pytest

from bonsai_desktop.markdown.as_markdown import as_markdown
from bonsai_desktop.markdown.pieces import Kind
from bonsai_desktop.ui.markdown.incremental import GrowingMarkdown
from tests.support.replies import AS_WRITTEN, pieces

SIGN = re.compile(r"[^\W_]|[-+*/=<>^%\\]")
WORDS = (*AS_WRITTEN, "word", "42", "$5", "a < b", "-3", "速度", "שלום", "https://e.org/a_(b)")
# The words go in place of the dots. Each begins and ends with a plain word, as emphasis must.
INLINE = ("…", "…", "…", "*a … b*", "**a … b**", "~~a … b~~", "_a … b_")
# The source, and what is shown of it.
SPANS = (
    ("`a|b*c*`", "a|b*c*"),
    ("$|x|*y*z$", "|x|*y*z"),
    (r"\boxed{4*2}", r"\boxed{4*2}"),
    ("10<sup>-6</sup>", "10-6"),
    ("[site](https://e.org)", "site"),
)
LINES = (("", ""), ("## ", ""), ("- ", ""), ("* ", ""), ("+ ", "+"), ("> ", ""), ("7. ", "7"))
# Any mix of these has markup, but none that is made of letters or digits.
SCRAPS = (
    *("\n", "\n", "\n\n", " ", " ", "    ", "a", "Bc", "2", "7. ", "é", "字", "*", "**", "_", "__"),
    *("`", "```", "```md\n", "~~", "#", "- ", "> ", "+", "=", "---", "|", "|-|-|\n", "| d | e |\n"),
    *("$", "$$", "\\", "\\[", "\\]", "[", "]", "(", ")", "](", "![", "<", ">", ":", '"', "C:\\"),
    *("\\begin{align}", "\\end{align}", "\\boxed{", "}", "<b>", "<!--", "[f]: g"),
)


def shown(found):
    def text(piece):
        title = piece.language if piece.kind is Kind.CODE and piece.first else ""
        runs = (run.text for runs in (piece.runs, *piece.cells) for run in runs)
        return piece.marker + title + "".join(runs)

    return "".join(map(text, found))


def signs(text):
    return "".join(SIGN.findall(text))


def phrase(dice):
    sources, texts = ["So"], ["So"]
    for _ in range(dice.randint(1, 3)):
        source, text = dice.choice(SPANS) if dice.random() < 0.2 else [dice.choice(WORDS)] * 2
        markup = dice.choice(INLINE)
        sources.append(markup.replace("…", source))
        texts.append(markup.strip("*~_").replace("…", text))
    return " ".join(sources), " ".join(texts)


def block(dice):
    """The source, and what is shown of it."""
    sources, texts = zip(*(phrase(dice) for _ in range(dice.randint(1, 3))), strict=True)
    match dice.randrange(8):
        case 0:
            return f"| h | i |\n|---|--:|\n| {' | '.join(sources)} |", "hi" + "".join(texts)
        case 1:
            code = f"{sources[0]}\n```py\nx = 2*3\n```"
            return f"```markdown title\n{code}\n```", f"markdown title{code}"
        case 2:
            return "$$\n\na\n- b*c\n\n= 1\n$$", "a-b*c=1"
    mark, seen = dice.choice(LINES)
    return "\n".join(mark + line for line in sources), "".join(seen + line for line in texts)


def stages(text, dice):
    """How much has arrived, and the pieces on show."""
    growing, finished, end = GrowingMarkdown(), [], 0
    while end < len(text):
        end += dice.choice((1, 2, 3, 5, 8, 40))
        new, unfinished = growing.extend(text[:end], whole=end >= len(text))
        finished += new
        yield end, finished + unfinished


@pytest.mark.parametrize("seed", range(4))
def test_all_but_the_markup_is_shown_and_copied(seed):
    dice = random.Random(seed)
    for _ in range(25):
        sources, texts = zip(*(block(dice) for _ in range(3)), strict=True)
        whole = pieces(text := "\n\n".join(sources))
        assert signs(shown(whole)) == signs("".join(texts)), text
        assert signs(shown(pieces(as_markdown(whole)))) == signs("".join(texts)), text
        for end, found in stages(text, dice):
            arrived = sum(len("\n\n".join(sources[: n + 1])) < end for n in range(3))
            assert signs(shown(found)).startswith(signs("".join(texts[:arrived]))), text[:end]
        assert found == whole, text


@pytest.mark.parametrize("seed", range(4))
def test_no_jumble_of_marks_hides_a_letter_or_digit(seed):
    dice = random.Random(seed)
    for _ in range(150):
        whole = pieces(text := "".join(dice.choices(SCRAPS, k=dice.randint(3, 30))))
        assert re.sub(r"[\W_]", "", shown(whole)) == re.sub(r"[\W_]", "", text), text
        assert [*stages(text, dice)][-1][1] == whole, text
