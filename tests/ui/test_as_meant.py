"""Models do not write strict CommonMark. A reply is shown as it was meant."""

import re
from pathlib import Path

import pytest

from bonsai_desktop.markdown.as_markdown import as_markdown
from bonsai_desktop.markdown.as_text import as_text
from bonsai_desktop.markdown.pieces import Kind, Style
from bonsai_desktop.ui.markdown.as_html import as_html
from bonsai_desktop.ui.markdown.chemistry import with_chemistry_spelt_out
from bonsai_desktop.ui.markdown.typesetting import typeset
from tests.support.replies import AS_WRITTEN, document, pieces, streamed

REPLIES = Path(__file__).parent / "replies"
ALIGN = "\\begin{align}\na &= b \\\\\nc &= d\n\\end{align}"


def sample(name):
    return (REPLIES / f"reply-{name}.md").read_text(encoding="utf-8")


def runs(text):
    return [run for p in pieces(text) for runs in (p.runs, *p.cells) for run in runs]


def styled(text, style):
    return [run.text for run in runs(text) if style in run.style]


def rows(text):
    cells = (piece.cells for piece in pieces(text) if piece.cells)
    return [["".join(run.text for run in cell) for cell in row] for row in cells]


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_sums_paths_names_and_citations_are_shown_as_written(text):
    for source in (text, f"{text} or {text}", f"So ({text}), then"):
        assert as_text(pieces(source)) == source
        assert not any(run.style for run in runs(source))
    stages = (as_text(pieces(f"So {text[:end]}", whole=False)) for end in range(len(text)))
    assert [stage for stage in stages if not f"So {text}".startswith(stage)] == []
    assert "".join(styled(f"So **a {text} b** then", Style.BOLD)) == f"a {text} b"


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("*a*, _b_, __Two words__", "<em>a</em>, <em>b</em>, <strong>Two words</strong>"),
        ("*2*3*4* and **a*b**", "<em>2*3*4</em> and <strong>a*b</strong>"),
        (
            "the *n*th, **H**yper**T**ext",
            "the <em>n</em>th, <strong>H</strong>yper<strong>T</strong>ext",
        ),
        ("**yes**/**no** (*x*)", "<strong>yes</strong>/<strong>no</strong> (<em>x</em>)"),
        ("**.env** in **C:\\a\\**", "<strong>.env</strong> in <strong>C:\\a\\</strong>"),
        ("**Note:**Text", "<strong>Note:</strong>Text"),
        ("这是*重点*。用Go**很**好", "这是<em>重点</em>。用Go<strong>很</strong>好"),
        ("是*“要点”*的**3**个", "是<em>“要点”</em>的<strong>3</strong>个"),
        (r"my\_name \*x\* 1\.", "my_name *x* 1."),
        ("H<sub>2</sub>O<SUP>*n*</SUP>", "H<sub>2</sub>O<sup><em>n</em></sup>"),
        (r"1)**Go on** for ~\$5", "1)<strong>Go on</strong> for ~$5"),
        ("f(**kw) or p<.05*", "f(**kw) or p&lt;.05*"),
        ("**use *args here** *or*", "<strong>use *args here</strong> <em>or</em>"),
        ("***a* b**", "<strong><em>a</em></strong><strong> b</strong>"),
        ("[Start](#start)", "Start"),
        (
            "*args* and **kwargs:** (*a b*)",
            "<em>args</em> and <strong>kwargs:</strong> (<em>a b</em>)",
        ),
        ("*see **kwargs in part 5*", "<em>see **kwargs in part 5</em>"),
    ],
)
def test_real_markup_still_works(text, html):
    assert as_html(pieces(text)) == f"<p>{html}</p>"


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("(see {}).", "https://e.org/Pine_(tree)"),
        ("(see {})", "https://e.org/a"),
        ("**{}**, so", "https://e.org/_a_/__init__.py?b[]=1&c[0]"),
        ("_{}_", "https://e.org/a_b"),
        ("[{}]", "https://e.org/a*b*c"),
        ("{}[1]", "https://e.org/a"),
        ("[1]({})", "https://e.org/a"),
        ("[1]: {}", "https://e.org/a"),
        ("[tree]({})", "https://e.org/Pine_(tree)"),
    ],
)
def test_an_address_keeps_its_own_brackets_and_no_others(text, address):
    assert [run.link for run in runs(text.format(address)) if run.link] == [address]
    assert ("[1]" in text) == any("[1]" in r.text for r in runs(text.format(address)) if not r.link)


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        (r"| `a|b` | ``c`||d`` |", ["a|b", "c`||d"]),
        (r"`a\|b` | c \| d", ["a|b", "c | d"]),
        (r"| $|-3|$ | $ \|x\| $ |", ["|-3|", r"\|x\|"]),
        ("| ` | or ` |", ["`", "or `"]),
        ("| a | b | c | d | |", ["a", "b | c | d"]),
        ("| `a|b` |", ["a|b", ""]),
        ("| P(A|B) | given |", ["P(A|B)", "given"]),
        ("|P(f(A) | B)|{x | x}|", ["P(f(A) | B)", "{x | x}"]),
        ("| P(A|B) | |", ["P(A|B)", ""]),
        ("| |x| | a || b |", ["|x|", "a || b"]),
        ("| yes|no | P(A | B) |", ["yes|no", "P(A | B)"]),
        ("| :( | :) |", [":(", ":)"]),
        ("| a | b ||", ["a", "b"]),
        ("| <ul> | `<br>` <li> |", ["<ul>", "<br> <li>"]),
        (
            "| a<ol><li>b<ul><li>c</li></ul></li> <li>d</li></ol>e | f<br/>g |",
            ["a\u20281.\xa0b\u2028\u2003◦\xa0c\u20282.\xa0d\u2028e", "f\u2028g"],
        ),
    ],
)
def test_no_cell_is_dropped(row, cells):
    assert rows(f"| x | y |\n|-|-|\n{row}") == [["x", "y"], cells]
    assert rows(f"- item\n\n  > x | y\n  > --|--\n  > {row}") == [["x", "y"], cells]


def test_a_table_survives_miscounted_dashes_and_ends_at_a_line_without_bars():
    text = "| a | b | c |\n|-|-|\n| 1 | 2 | 3 |\nNote: none."
    assert rows(text) == [["a", "b", "c"], ["1", "2", "3"]]
    assert pieces(text)[-1].kind is Kind.TEXT


@pytest.mark.parametrize(
    "inner",
    [
        "# A\n```sh\nls\n```\n\n```py\nx\n\n```",
        "Run:\n```\nls\n```\nthen\n\n```\npwd\n```",
        "1. Run\n   ```sh\n   ls\n   ```",
        "# Only a heading\ntext",
        "```py\n" + "x = 1\n\n" * 30 + "```\n" + "Text\n\n" * 30 + "```\nls\n```",
    ],
)
def test_a_markdown_block_holds_fences_of_its_own(inner):
    text = f"```markdown\n{inner}\n```\nDone.\n\n```\nmore\n```"
    assert as_text(pieces(text)) == f"{inner}\n\nDone.\n\nmore"
    assert [piece.kind for piece in pieces(text)[-2:]] == [Kind.TEXT, Kind.CODE]
    assert streamed(text, 3) == pieces(text)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("\\[\n\na\n\n- b\n\n\\]", ["a\n- b"]),
        ("1. So\n\n   $$\n\n   \\text{it is so}\n\n   $$", ["\\text{it is so}"]),
        ("$$\n\nThat was a slip.\n\n$$\nx\n$$", ["x"]),
        (
            "So\n\\begin{align*}\na\n\n- b\n\\end{align*}\nthen",
            ["\\begin{align*}\na\n- b\n\\end{align*}"],
        ),
        (r"A = \begin{bmatrix}1\\2\end{bmatrix}.", [r"\begin{bmatrix}1\\2\end{bmatrix}"]),
        (r"So \boxed{\frac{1}{\{2\}}} of \ce{H2O}", [r"\boxed{\frac{1}{\{2\}}}", r"\ce{H2O}"]),
        (r"Put it in \boxed{}, or `\boxed{1}`, or \boxed{1", []),
        (r"Use \begin{align} and \end{align}, or \begin{itemize} x \end{itemize}", []),
    ],
)
def test_formulas_with_blank_lines_or_without_dollars(text, found):
    assert styled(text, Style.MATHS) == found
    assert streamed(text, 1) == pieces(text)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("a = 1\n\nb = 2", 2),
        ("a = 1\nb = 2\n\nx^2", 3),
        ("a = 1 \\\\\n\nb = 2", 2),
        ("\\begin{aligned}\n\na &= 1\n\nb &= 2\n\n\\end{aligned}", 2),
        ("A = \\begin{bmatrix}1 & 2\\end{bmatrix}\n\nb = 2", 2),
        ("a =\n\nb\n\n+ c \\cdot\n\nd", 1),
        ("f(x) = 2\nx", 1),
        ("\\sqrt{a\n\nb} \\left( a\n\nb \\right)", 1),
    ],
)
def test_statements_on_lines_of_their_own_stay_apart(source, lines):
    [tex] = styled(text := f"$$ {source} $$", Style.MATHS)
    assert tex.count("\\\\") == lines - 1
    drawn, joined = typeset(tex, True), typeset(tex.replace("\\\\", ""), True)
    assert drawn.ascent + drawn.descent >= joined.ascent + joined.descent + 0.8 * (lines - 1)
    assert streamed(text, 1) == pieces(text) == pieces(as_markdown(pieces(text)))


@pytest.mark.parametrize(
    "text",
    [
        "Use *args and **kwargs; a 5* hotel",
        "Use *xs and **options; a 5* hotel",
        "Pass *args to a 5* app",
        "It is 5 (*without tax) and 6*.",
        "Declare int *p; for a 5* mark",
    ],
)
def test_the_stars_of_code_pair_with_no_others(text):
    assert as_text(pieces(text)) == text


def test_no_star_is_added_to_args_while_it_streams():
    assert as_text(pieces("Use *args and **kwargs to", whole=False)) == "Use *args and **kwargs to"


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("2H2 + O2 -> 2H2O", r"2H_{2} + O_{2} \longrightarrow 2H_{2}O"),
        ("Na+ + Cl-", "Na^{+} + Cl^{-}"),
        ("SO4^2- + NH4+(aq)", "SO_{4}^{2-} + NH_{4}^{+}(aq)"),
        ("Ca(OH)2 v", r"Ca(OH)_{2}\,\downarrow "),
        ("^{14}_{6}C", "{}^{{14}}_{{6}}C"),
        ("CH2=CH-Cl", "CH_{2}{=}CH{-}Cl"),
        ("CuSO4.5H2O", r"CuSO_{4}\cdot 5H_{2}O"),
        (r"A <=>[\Delta] B", r"A \overset{\Delta}{\rightleftharpoons}\,B"),
    ],
)
def test_chemistry(formula, tex):
    spelt = with_chemistry_spelt_out(rf"\ce{{{formula}}}").replace(r"\;", "")
    assert re.sub(r"\\mathrm\{(\w+)\}", r"\1", spelt) == f"{{{tex}}}"
    assert typeset(rf"\ce{{{formula}}}", False)


def test_a_percent_sign_hides_nothing_of_a_formula():
    assert typeset("x % 2 = 1", False).width > 3 * typeset("x", False).width


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("3. a\n2. b\n2. c\n1969. d", "3. a\n2. b\n2. c\n1969. d"),
        ("1. a\n1. b\n1. c", "1. a\n2. b\n3. c"),
        ("12\n+ 30", "12\n\n+ 30"),
        ("x\n=\n5\n-\n3", "x\n=\n5\n-\n3"),
        (">5 years\n>= 3\n>>> f()", ">5 years\n>= 3\n>>> f()"),
        ("> " * 120 + "deep", "> " * 30 + "deep"),
        ('[a](https://e.org "Title")', "a (Title)"),
        ("10<sup>-6</sup> CO<sub>2</sub> e<sup>2x</sup>", "10⁻⁶ CO₂ e^(2x)"),
    ],
)
def test_numbers_and_signs_are_not_taken_for_markup(text, shown):
    assert as_text(pieces(text)) == shown


def test_a_list_that_skips_numbers_is_copied_with_them():
    assert as_html(pieces("3. a\n4. b\n9. c")).count("<li value=") == 1
    assert '<li value="9">c' in as_html(pieces("3. a\n4. b\n9. c"))


def test_dashes_under_a_paragraph_are_a_rule():
    assert [p.kind for p in pieces("a\nb\n---\nc\n---")] == [Kind.TEXT, Kind.RULE, Kind.HEADING]


def test_the_samples():
    assert as_text(pieces(sample("times"))) == "Area is 2*3*4 = 24."
    assert rows(sample("table")) == [["op", "means"], ["a|b", "either one"], ["list", "•\xa0one"]]
    address = "https://en.wikipedia.org/wiki/Pine_(tree)"
    shown = rf"Open C:\Users\me\.config and __init__.py. See {address} for H₂O."
    assert as_text(pieces(sample("paths"))) == shown
    assert [run.link for run in runs(sample("paths")) if run.link] == [address]
    assert [p.kind for p in pieces(sample("nested-fence"))] == [Kind.CODE] * 5 + [Kind.TEXT]
    assert styled(sample("maths"), Style.MATHS) == ["x^2", ALIGN, r"\boxed{42}"]


def test_the_mixed_sample():
    text = sample("mixed")
    assert as_text(pieces(text)[:1]) == text.splitlines()[0]
    assert [bool(typeset(tex, True)) for tex in styled(text, Style.MATHS)] == [True] * 6
    assert rows(text)[1:] == [["a|b", "either one"], ["x\u2028y", "•\xa0one"]]
    assert styled(text, Style.BOLD) == ["“要点”"]
    assert runs(text)[-1].link.endswith("Pine_(tree)")


@pytest.mark.parametrize("path", sorted(REPLIES.iterdir()), ids=lambda path: path.stem)
def test_a_sample_streams_and_copies_as_it_is_shown(path):
    whole = pieces(text := path.read_text(encoding="utf-8"))
    assert streamed(text, 3) == whole
    assert as_html(pieces(as_markdown(whole))) == as_html(whole)


def test_raised_and_lowered_text_is_drawn_so(qt):
    message = document("a<sup>b</sup>c<sub>d</sub>")
    places = [message.cursor(at, at).charFormat().verticalAlignment().name for at in (1, 2, 4)]
    assert places == ["AlignNormal", "AlignSuperScript", "AlignSubScript"]
