"""The export, as viewers that allow HTML show it."""

import random
import re
from functools import partial

import cmarkgfm
import lxml.html
import pytest
from markdown_it import MarkdownIt

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import Source, Sources, ToolResult
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.transfer.export import as_markdown
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.events import Text, Thinking, ToolCall
from bonsai_desktop.markdown.pieces import Kind
from tests.support.replies import AS_WRITTEN, pieces

_cmark = partial(
    cmarkgfm.markdown_to_html_with_extensions, options=cmarkgfm.Options.CMARK_OPT_UNSAFE
)
VIEWERS = {
    "commonmark": MarkdownIt("commonmark").render,
    "github": partial(_cmark, extensions=["table", "autolink", "strikethrough"]),
}
MARKDOWNS_OWN = {
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "p",
    "ul",
    "ol",
    "li",
    "blockquote",
    "hr",
    "br",
}
MARKDOWNS_OWN |= {"pre", "code", "em", "strong", "del", "a", "table", "thead", "tbody", "tr", "th"}
MARKDOWNS_OWN |= {"td"}
# Each `W` becomes a word of its own, which must be seen.
PIECES = [
    *("<W>", "</W>", "<img src=W onerror=W>", "<!-- W", "-->", "<details>", "<script>W", "<?W"),
    *("<![CDATA[W", "<!W", "<div", "<pre>", "<", ">", "![W](https://a.example/p.png)", "![W]", "!"),
    *(
        "[W]: https://a.example/W",
        "[W](javascript:W)",
        "[W](https://a.example)",
        "[",
        "]",
        "(",
        ")",
    ),
    *("https://a.example/", "www.a.example", "<https://a.example/W>", "<W@a.example>", '"', ":"),
    *("`", "`", "``", "`<W>`", "`W|W`", "```\n", "```\n", "````\n", "~~~\n", "\\", "\\", "&lt;"),
    *("\n", "\n", "\n", "\n\n", "\n\n", "\r", "\u2028", " ", " ", "  ", "    ", "\t", "W", "W"),
    *("\n> ", "\n- ", "\n1. ", "\n2. ", "\n# ", "\n===\n", "\n---\n", "*", "**", "_", "$", "|"),
    *("C:\\", "__init__"),
    *("\n| W | W |\n|-|-|\n", "\n| W | W | W |", "\nW | W\n-|-\n"),
]


def exported(*parts, question="Why?", name="Title"):
    asked = Message(1, None, Role.USER, question, (Attachment("0" * 64, name, 1, 1),))
    reply = Message(2, 1, Role.ASSISTANT, model=name)
    for part in parts:
        reply.add(part)
    messages = [asked, reply, Message(3, 2, Role.USER, "The end")]
    return as_markdown(Conversation(Chat("c", name, 0, 0), messages))


def viewed(markdown, viewer):
    return lxml.html.fragment_fromstring(viewer(markdown), create_parent=True)


def tangle(seed):
    """An export, and the words in it."""
    chance, words = random.Random(seed), []

    def word(_match):
        words.append(f"w{len(words)}x")
        return words[-1]

    def text(most):
        return re.sub("W", word, "".join(chance.choices(PIECES, k=chance.randint(1, most))))

    parts = [Text(text(25)), Thinking("Hm"), Text(text(5)), ToolCall("c", text(3), text(5))]
    parts += [ToolResult("c", text(5)), Sources((Source(text(4), text(2)),)), Text(text(12))]
    return exported(*parts, question=text(25), name=text(6)), words


def check(page, words):
    assert {element.tag for element in page.iterdescendants()} <= MARKDOWNS_OWN
    assert all(re.match("https?:|mailto:", link) for link in page.xpath("//a/@href"))
    assert [(block.tag, block.text) for block in page[-2:]] == [("h2", "You"), ("p", "The end")]
    # A fence's language is not shown.
    seen = " ".join([page.text_content(), *page.xpath("//code/@class")])
    assert [word for word in words if word not in seen] == []


def test_nothing_is_live_or_hidden_in_any_tangle():
    for seed in (*range(400), 2186):
        markdown, words = tangle(seed)
        for viewer in VIEWERS.values():
            check(viewed(markdown, viewer), words)


@pytest.mark.parametrize("viewer", VIEWERS.values(), ids=VIEWERS)
@pytest.mark.parametrize(
    "text",
    [
        "Use <Button> or </Button>",
        "<!-- never closed",
        "<details><summary>More",
        "<img src=x onerror=alert(1)>",
        "See https://a.example/<b>",
        "![](//a.example/p.png)",
        "[1]: notes.txt",
        "[run](javascript:alert(1))",
        "2*3*4 = 24",
        "2**10 and 3**2",
        "a*b + c*d",
        "5~10 and 20~30",
        r"\\server\share\_old and C:\temp\*.txt",
        "Put __init__.py in C:\\Users\\me\\.config",
        "www.a.example/<id>/a_b",
    ],
)
def test_text_is_shown_as_written(text, viewer):
    page = viewed(exported(Text(text), question=text, name=text), viewer)
    blocks = [block.text_content() for block in page]
    assert blocks == [text, "You", f"Attached: {text}", text, text, text, "You", "The end"]


@pytest.mark.parametrize("viewer", VIEWERS.values(), ids=VIEWERS)
def test_a_question_is_shown_as_typed(viewer):
    typed = r"Is __init__.py in C:\me\.config, *or* ~~not~~ &amp; a_b?"
    assert viewed(exported(question=typed), viewer)[3].text == typed


def test_a_replys_markdown_and_code_are_left_alone():
    reply = (
        "### Steps\n\n1. **Bold**, *slanted* and `<b>` in `` a ` ![x](y) ``, if a < b\n\n"
        "   ```html\n   <!-- c --> ![x](y) &lt;\n   ```\n\n"
        "> [Docs](https://a.example/a) or <https://a.example>\n>\n> ```\n> <i>\n> ```\n\n"
        "| A | B |\n| --- | --: |\n| `<td>` | $x_1$ \\| \\* |"
    )
    assert f"\n\n{reply}\n\n" in exported(Text(reply))
    assert "\n\nWhy `<b>_a_`?\n```\n<i>*a*\n```\n\n" in exported(
        question="Why `<b>_a_`?\n```\n<i>*a*"
    )


def test_code_straight_after_an_address_stays_code():
    reply = "https://a.example\u00a0`<b>` x](https://a.example)`<i>`"
    page = viewed(exported(Text(reply)), VIEWERS["github"])
    assert [code.text for code in page.iter("code")] == ["<b>", "<i>"]


def test_no_cell_is_dropped():
    reply = "| A | B |\n|-|-|\n| `a|b` | either one |\n| 1 | 2 | 3 |"
    cells = viewed(exported(Text(reply)), VIEWERS["github"]).iter("td")
    assert [cell.text_content() for cell in cells] == ["a|b", "either one", "1", "2 | 3"]


def reply_as_viewed(reply, viewer=VIEWERS["github"]):
    page = viewed(exported(Text(reply)), viewer)
    page[:] = page[5:-2]
    return page


def html_of(page):
    return "".join(lxml.html.tostring(block, encoding=str) for block in page).replace("\n", "")


def test_markdown_that_is_spelt_otherwise_renders_the_same():
    reply = (
        "Steps\n===\n\n* _Slanted_ ``a ` b`` [Docs](https://a.example/a)\n* ` c `\n\n"
        "> ~~~\n> <i>\n> ~~~\n\nThen:\n\n    <indented>\n\nA | B\n-|-\n1 | 2"
    )
    assert html_of(reply_as_viewed(reply)) == html_of(viewed(reply, VIEWERS["github"]))


@pytest.mark.parametrize(
    ("reply", "html"),
    [
        ("one\ntwo\n>5", "<p>one<br>two<br>&gt;5</p>"),
        (
            "**Note:**text **注意：**这",
            "<p><strong>Note:</strong>text <strong>注意：</strong>这</p>",
        ),
        ("10<sup>6</sup> H<sub>2</sub>O", "<p>10⁶ H₂O</p>"),
        ('[a](https://a.example "T")', '<p><a href="https://a.example">a</a> (T)</p>'),
        ("12\n+ 30", "<p>12</p><ul><li>+ 30</li></ul>"),
        (
            "7. a\n8. b\n2021. c",
            '<ol start="7"><li>a</li><li>b</li></ol><ol start="2021"><li>c</li></ol>',
        ),
        (r"$x_1$, $a*b*c$, \(\{x\}\)", r"<p>$x_1$, $<code>a*b*c</code>$, $<code>\{x\}</code>$</p>"),
        ("$$\na = 1\n\nb = 2\n$$", r'<pre><code class="language-math">a = 1 \\b = 2</code></pre>'),
        (
            "```markdown\n```py\nx\n```\n```\nProse",
            '<pre><code class="language-markdown">```pyx```</code></pre><p>Prose</p>',
        ),
    ],
)
def test_a_reply_renders_as_the_window_shows_it(reply, html):
    assert html_of(reply_as_viewed(reply)) == html


def test_a_bar_in_a_formula_splits_no_cell():
    reply = "| A | B |\n|-|-|\n| $|x|$ | size |\n| $\\|x\\|$ | a<br>b |\n| P(A|B) | given |"
    page = reply_as_viewed(reply)
    cells = [cell.text_content() for cell in page.iter("td")]
    assert cells == ["$|x|$", "size", r"$\|x\|$", "ab", "P(A|B)", "given"]
    assert len(page.xpath("//td/br")) == 1


@pytest.mark.parametrize("viewer", VIEWERS.values(), ids=VIEWERS)
def test_a_question_keeps_its_lines(viewer):
    lines = ["# a comment", "12", "+ 30", "---", ">5"]
    question = viewed(exported(question="\n".join(lines)), viewer)[3]
    assert [line.strip() for line in question.itertext()] == lines


def signs(text):
    """But for the dollars of formulas, and the plus that is a list's marker in the window."""
    return re.sub(r"[\s$+]", "", text)


def test_any_reply_has_the_signs_that_the_window_shows():
    scraps = [
        *PIECES,
        *AS_WRITTEN,
        "$a*b|c$",
        "\n$$\n",
        "```md\n",
        "~~",
        "字",
        "\n+ ",
        "\n9. ",
        "#",
    ]
    for seed in range(400):
        dice = random.Random(seed)
        reply = "".join(dice.choices(scraps, k=dice.randint(1, 20))).replace("\r", "").strip()
        shown = ""
        for piece in pieces(reply):
            titled = piece.kind is Kind.CODE and not re.fullmatch(r"[\w+#.-]*", piece.language)
            shown += piece.language * (titled and piece.first)
            shown += "".join(run.text for runs in (piece.runs, *piece.cells) for run in runs)
        assert signs(reply_as_viewed(reply).text_content()) == signs(shown), reply
