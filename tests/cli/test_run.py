"""`bonsai run`, once and as a chat."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.cli import terminal
from bonsai_desktop.cli.run import split
from tests.support.asking import FRANCE
from tests.support.calls import offered, python, rounds, write_tool_model
from tests.support.command import BONSAI, bonsai, environment, running, status_of
from tests.support.headers import write_model
from tests.support.manuals import fill_folder, manual
from tests.support.pictures import COLOUR_QUESTION, solid
from tests.support.process import LONG_ANSWER, always_the_same_answers
from tests.tools import cache

HEAVY = ("asyncio", "httpx", "aiohttp", "PySide6", "prompt_toolkit", "bonsai_desktop.services")


def said(request):
    return [message["content"] for message in request["messages"][1:]]


@pytest.mark.parametrize(
    ("words", "model", "prompt"),
    [
        ([], "", ""),
        (["bonsai-4b"], "bonsai-4b", ""),
        (["llama3:8b", "why", "not"], "llama3:8b", "why not"),
        (["Why is that?"], "", "Why is that?"),
        (["2+2?"], "", "2+2?"),
        (["你好"], "", "你好"),
        (["./my.gguf", "Hi"], "./my.gguf", "Hi"),
        (["what is a .gguf"], "", "what is a .gguf"),
    ],
)
def test_which_words_are_the_model(words, model, prompt):
    assert split(words) == (model, prompt)


@given(st.lists(st.text("a\n[]0;m\x1b\x07\x9b\\\r", max_size=6), max_size=8))
def test_no_escape_code_gets_through_however_it_is_cut(pieces):
    cleaner = terminal.Pieces()
    shown = "".join(map(cleaner.feed, pieces)) + cleaner.end()
    assert set(shown) <= set("a\n[]0;m\\")
    assert shown.count("\n") == "".join(pieces).count("\n")


def test_one_answer(engine, home, tmp_path):
    thought = {"reasoning_content": "Hmm."}
    engine.change(reply=[thought, " Red \x1b[3", "1mtext\x1b]0;title\x07", " é"])
    write_model(home.models / "thinker.gguf", more={"tokenizer.chat_template": "enable_thinking"})
    done = bonsai("run", "THINKER", "Sum it up", piped="Line one\nLine two\n")
    assert done.stdout == "Red text é\n"
    done = bonsai("run", "thinker", "--think", "Why", "--", "--not")
    assert (done.stdout, done.stderr) == ("Red text é\n", "Hmm.\n")
    first, second = engine.noted("requests")
    assert said(first) == ["Line one\nLine two\n\nSum it up"]
    assert said(second) == ["Why --not"]
    assert [r["chat_template_kwargs"]["enable_thinking"] for r in (first, second)] == [False, True]

    (note := tmp_path / "note.txt").write_text("The gate opens to tulips.")
    imports = bonsai("run", "thinker", "--attach", note, "Hi", PYTHONPROFILEIMPORTTIME=1).stderr
    assert note.read_text() in said(engine.noted("requests")[-1])[0]
    assert not {line.split()[-1] for line in imports.splitlines()} & {*HEAVY}
    assert len(engine.noted("launches")) == 1

    (elsewhere := tmp_path / "elsewhere").mkdir()
    write_model(elsewhere / "third.gguf")
    write_model(tmp_path / "fourth.gguf")
    bonsai("run", piped="Hi", BONSAI_MODELS_DIR=elsewhere)
    bonsai("run", "fourth.gguf", "Hi", cwd=tmp_path)
    assert engine.values("-m")[1:] == [str(elsewhere / "third.gguf"), str(tmp_path / "fourth.gguf")]

    assert "Did you mean “second”?" in bonsai("run", "secnod", "Hi", fails=True).stderr
    assert "nothing to ask" in bonsai("run", fails=True).stderr
    assert "not text" in bonsai("run", piped="\0\1", fails=True).stderr
    assert "was not found" in bonsai("run", "--attach", "gone.png", "See it", fails=True).stderr


def test_a_closed_pipe_ends_quietly_and_frees_the_engine(engine):
    engine.change(rules=[{"at": "reply", "times": 1, "write": ["word\n"] * 10_000, "pause": 0.05}])
    with running("run", "Go on") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, "")
    assert bonsai("run", "Once more").stdout == "Hello there.\n"


def test_a_chat_from_a_script(engine):
    lines = ["one", "/set top_p 0.5", '"""two', "  lines", '"""', "/clear", "/etc/hosts is?"]
    lines += ["/model second", "four", "/bye"]
    assert bonsai("run", piped="\n".join(lines)).stdout == "Hello there.\n" * 4
    requests = engine.noted("requests")
    assert [*map(said, requests)] == [
        ["one"],
        ["one", "Hello there.", "two\n  lines"],
        ["/etc/hosts is?"],
        ["four"],
    ]
    assert [request["top_p"] for request in requests] == [0.95, 0.5, 0.5, 0.5]
    assert engine.values("-m")[-1].endswith("second.gguf")


@pytest.fixture
def real(on_real_engine, install, home):
    always_the_same_answers(home)
    install(cache.CHAT, cache.VISION, cache.PROJECTOR)


def test_a_picture_is_seen_and_not_kept(real, home, tmp_path):
    solid(tmp_path / "wall.webp", "blue")
    seeing = ("--attach", "wall.webp", COLOUR_QUESTION)
    assert "smolvlm-256m-q8_0 can." in bonsai("run", *seeing, cwd=tmp_path, fails=True).stderr
    assert "blue" in bonsai("run", "smolvlm", *seeing, cwd=tmp_path).stdout.lower()
    assert not list(home.attachments.glob("*"))


def test_a_long_chat_forgets_its_start_and_says_so(real):
    lines = [f"Note {n}: {'the tree is green and small, ' * 11}" for n in range(3)]
    script = "\n".join(["/set max_tokens 2", *lines])
    done = bonsai("run", piped=script, BONSAI_CTX=256)
    assert "so it forgot the first" in done.stderr
    assert len(done.stdout.splitlines()) == len(lines)
    assert "more text than" in bonsai("run", piped="tree " * 900, fails=True, BONSAI_CTX=256).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_chat_in_a_terminal(real, home):
    import pexpect

    env = environment(TERM="xterm", NO_COLOR=1)
    chat = pexpect.spawn(BONSAI[0], [*BONSAI[1:], "run"], env=env, encoding="utf-8", timeout=90)

    def enter(keys, expected):
        chat.expect_exact(">>>")
        chat.send(f"{keys}\r")
        chat.expect_exact(expected)
        assert "\x1b[2m" not in chat.before

    try:
        enter("/help", "Stop the reply")
        enter("/set temperature 3", "from 0 to 2")
        enter("/nope", "Try /help")
        enter("/model smolvm", "Did you mean")
        # Home, then type: line editing.
        enter(f"{FRANCE[4:]}\x01{FRANCE[:4]}", "Paris")
        enter(LONG_ANSWER, " the ")
        chat.sendcontrol("c")
        chat.expect_exact("Stopped.")
        enter("/clear", "cleared")
        # Three times up: history.
        enter("\x1b[A" * 3, "Paris")
        enter('"""What is the capital\rof Italy?"""', "Rome")
        chat.expect_exact(">>>")
        chat.sendcontrol("c")
        chat.expect_exact("Use /bye")
        enter("/exit", "\n")
        chat.expect(pexpect.EOF)
    finally:
        chat.close()
    assert chat.exitstatus == 0
    assert home.history.stat().st_mode & 0o077 == 0
    assert status_of(home)["model"] == "smollm2-135m-q8_0"


def test_a_long_file_and_a_folder_are_searched(engine, tmp_path):
    engine.change(reply=["The hose [1]."])
    (tmp_path / "Manual.pdf").write_bytes(manual())
    done = bonsai("run", "first", "kinked E24?", "--attach", "Manual.pdf", cwd=tmp_path)
    assert done.stdout == "The hose [1].\n"
    assert "Searched 100 pages" in done.stderr and "[1] Manual.pdf, p. 70" in done.stderr
    (fill_folder(tmp_path / "flat") / "empty.txt").touch()
    done = bonsai("run", "first", "The deposit?", "--attach", "flat", cwd=tmp_path)
    assert "1,200" in said(engine.noted("requests")[-1])[0]
    assert "[1] Lease.pdf, p. 3" in done.stderr and "empty.txt is empty" in done.stderr


def test_tools_are_used_only_with_their_flag(engine, home):
    write_tool_model(home)
    bonsai("run", "m", "Hi")
    engine.change(rules=rounds(python("48271 * 9173")))
    done = bonsai("run", "m", "Multiply", "--tools")
    assert done.stdout == "Hello there.\n" and "Calculated" in done.stderr
    without, first, second = engine.noted("requests")
    assert (offered(without), offered(first)) == ([], ["run_python"])
    assert "442789883" in said(second)[-1]
