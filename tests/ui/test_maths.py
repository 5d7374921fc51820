import cProfile
import pstats
import threading

import pytest

from bonsai_desktop.markdown.pieces import Kind, Style
from bonsai_desktop.ui.markdown import typesetting
from bonsai_desktop.ui.markdown.typesetting import typeset
from bonsai_desktop.ui.transcript.body import Body
from bonsai_desktop.ui.transcript.document import MessageDocument
from tests.support.replies import document, pieces
from tests.support.waiting import until

TALL = r"\begin{pmatrix} 1 \\ 2 \\ 3 \\ 4 \end{pmatrix}"


def formulas(text, whole=True):
    runs = (run for p in pieces(text, whole) for runs in (p.runs, *p.cells) for run in runs)
    return [run.text for run in runs if Style.MATHS in run.style]


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $10",
        "The bill is $62.00 and the tip is $9.30.",
        "From $5-$10, or US$3/$4, or 5$ and 10$",
        "**$5** for one, (**$8**) for two",
        "It is $ 5 + $ 3",
        "价格是$5，小费是10$。",
        "export PATH=$HOME/bin:$PATH and ${A}${B} and $(a)$(b)",
        "Both $HOME and $USER are set, and $$ is the shell and $$ again",
        "- Cheap: $$\n- Middling\n- Dear: $$",
        "| Inn | $$ |\n|-|-|\n| $5 | 6$ |\n|$|$|",
        "`$x$` and $5 in `$y`\n\n```\n$$x$$\n```",
        r"For $5, on \\server\c$\files",
        r"\$x\$ and a note \[1\]",
    ],
)
def test_money_shell_and_code_stay_text(text):
    assert formulas(text) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (r"$a*b$, $ c_1 $, \(d\), the $n$th, H$_2$O", ["a*b", "c_1", "d", "n", "_2"]),
        (r"For $5 you get $2x$, or $\$3$", ["2x", r"\$3"]),
        ("面积$S$是", ["S"]),
        ("So\n$$\na\n=\nb\n- c\n$$\nthen", ["a\n=\nb\n- c"]),
        ("1. So \\[\n   a\n   + b \\\\[2pt]\n   \\]", ["a\n+ b \\\\[2pt]"]),
        ("> $$\n> a\n> - b\n> $$", ["a\n- b"]),
        ("| $|x|$ | $P(A | B)$ |\n|-|-|", ["|x|", "P(A | B)"]),
    ],
)
def test_formulas_are_found_and_never_shown_half_written(text, found):
    assert formulas(text) == found
    stages = [formulas(text[:end], whole=False) for end in range(len(text) + 1)]
    assert all(stage == found[: len(stage)] for stage in stages)
    assert [len(stage) for stage in stages] == sorted(map(len, stages))


def test_a_displayed_formula_stands_alone_and_an_unclosed_one_is_text():
    assert [p.kind for p in pieces("So $$x$$ then")] == [Kind.TEXT, Kind.FORMULA, Kind.TEXT]
    assert [(p.runs[0].text, p.marker) for p in pieces("$$\n- a")] == [("$$", ""), ("a", "•")]


@pytest.mark.parametrize(
    ("unit", "whole"),
    [
        *((u, False) for u in ("$", "$a ", "\\(", "\\[\n", "$$ a\n", "[", "[$x$](", "|$|\\(")),
        *((u, True) for u in ("\\boxed{", "\\begin{align}", "a*", "<sub>", "C:\\", "http://(")),
    ],
)
def test_twice_the_hostile_input_takes_twice_the_calls(unit, whole):
    def calls(count):
        with cProfile.Profile() as profile:
            pieces(unit * count, whole=whole)
        return pstats.Stats(profile).total_calls

    assert calls(1_000) < 2.3 * calls(500)


@pytest.mark.parametrize(
    "tex",
    [
        r"\begin{aligned} a &= b \\ &= c \\ \end{aligned}",
        r"\begin{equation} \begin{split} a &= b \\[2pt] &< c \end{split} \tag{1} \end{equation}",
        r"f = \begin{cases} 1 & \text{if } x > 0 \\ 0 & \text{R\&D, 5\%} \end{cases}",
        r"\boxed{\frac{1}{\binom{n}{k_{1}}}} \text{} \approx 15%",
        r"a = 1 \\ b = 2",
        TALL,
    ],
)
def test_what_models_write_is_typeset(tex):
    drawing = typeset(tex, True)
    assert drawing.width > 1
    assert drawing.ascent + drawing.descent > 1.5 or "\\\\" not in tex
    assert b"currentColor" in drawing.svg


def test_words_that_the_maths_font_lacks_are_written_in_another():
    assert b">&#38754;&#31215;</text>" in typeset(r"\text{面积} = 1", False).svg


@pytest.mark.parametrize("tex", [r"\frac{a", r"\unknown{x}", r"\hspace{9999em}x", "{" * 2_000])
def test_a_wrong_or_enormous_formula_is_refused(tex):
    assert typeset(tex, False) is None


def test_a_slow_formula_is_given_up(monkeypatch):
    monkeypatch.setattr(typesetting, "MOST_SECONDS", 0)
    assert typeset("x", False) is None


def test_a_tall_formula_moves_its_neighbours_and_a_wide_one_scrolls(qt):
    message = document(f"above\n${TALL}$\nbelow\n\n$${'a + ' * 60}z$$\n\n$\\wrong{'x y ' * 90}$")
    above, below = (message.rect_at(message.find(word)[0][0]) for word in ("above", "below"))
    assert below.top() - above.bottom() > 4 * 15
    assert list(message.overflows) == [1]
    assert message.rect_of(2).height() > 3 * 13


async def test_a_formula_is_typeset_once_on_another_thread_and_resizes_the_body(qt, monkeypatch):
    threads, may_go, resizes, real = [], threading.Event(), [], typesetting._draw

    def draw(*key):
        threads.append(threading.current_thread())
        may_go.wait()
        return real(*key)

    monkeypatch.setattr(typesetting, "_draw", draw)
    text = MessageDocument(markdown=True)
    text.advance(f"$$q{TALL}$$", whole=True)
    body = Body(text)
    body.resized.connect(lambda: resizes.append(body.height()))
    body.fit(600)
    before = body.height()
    may_go.set()
    await until(lambda: resizes)
    assert resizes[0] > before + 40
    assert document(f"$$q{TALL}$$").height() == resizes[0]
    assert len(threads) == 1
    assert threading.main_thread() not in threads
    picture = body.grab().toImage()
    rows = range(picture.height())
    inked = [x for x in range(600) if any(picture.pixel(x, y) != picture.pixel(0, 0) for y in rows)]
    assert abs(inked[0] + inked[-1] - 600) < 8
