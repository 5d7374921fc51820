from bonsai_desktop.ui.transcript.copying import (
    html_of,
    plain_text_of,
    selected_html,
    selected_markdown,
    selected_text,
)
from tests.support.replies import document

REPLY = """## Title

Some **bold *and* more**, ~~gone~~, `` a`b ``, [a link](https://e.org), $5 and $x^2$.
\\# Not \\*marks\\*

3. First
   - [x] done
   - [ ] open
4. Second

   ```python
   x = 1

   y = 2
   ```

> Quoted
>
> $$
> a = b
> $$

| a | b |
| :-: | --: |
| $|x|$ | 1<br>2 \\| 3 |"""


def test_all_of_a_reply_copies_as_the_markdown_it_came_from(qt):
    message = document(REPLY)
    copied = selected_markdown(message, 0, message.end())
    assert html_of(copied) == html_of(REPLY) == selected_html(message, 0, message.end())
    assert copied.split("\n\n")[2:] == REPLY.split("\n\n")[2:]
    assert plain_text_of(REPLY) == selected_text(message, 0, message.end())


def test_part_of_a_reply_keeps_its_marks(qt):
    message = document("😀 $y$ **bold text** and $x^2$ end")
    start, end = message.find("text")[0][0], message.find(" end")[0][0]
    assert selected_text(message, start, end) == "text and $x^2$"
    assert selected_markdown(message, start, end) == "**text** and $x^2$"
    assert selected_html(message, start, end) == "<p><strong>text</strong> and $x^2$</p>"


def test_html_is_escaped_and_has_no_pictures_or_odd_links():
    source = "<b>x</b> ![c](/c.png) [a](ftp://e.org) [b](https://e.org/?a&b)\n```\n<i>\n```"
    assert html_of(source) == (
        "<p>&lt;b&gt;x&lt;/b&gt; ![c](/c.png) [a](ftp://e.org) "
        '<a href="https://e.org/?a&amp;b">b</a></p>'
        "<pre><code>&lt;i&gt;</code></pre>"
    )


def test_html_nests_lists_and_quotes():
    assert html_of("2. a\n   - b\n3. c\n   > d") == (
        '<ol start="2"><li>a<ul><li>b</li></ul></li>'
        "<li>c<blockquote><p>d</p></blockquote></li></ol>"
    )


def test_plain_text_has_no_marks():
    assert plain_text_of("# A\n\n- **b** [c](https://e.org)\n- `d`") == "A\n\n• b c\n• d"
