"""The real engine, with a context that is too small for the chat."""

import pytest

from bonsai_desktop.chat.records import Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply import budget
from bonsai_desktop.chat.reply.history import is_summary_in_use
from bonsai_desktop.chat.reply.prompt import messages_for
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.events import Done
from bonsai_desktop.models.vocabulary import control_tokens
from tests.support.chatting import said, sent
from tests.support.headers import write_model
from tests.support.waiting import until
from tests.tools import cache

PROSE = "The old gardener walked along the river and counted the willows that he had planted. "


@pytest.fixture
def small(on_real_engine, install, open_services, monkeypatch):
    async def with_context(tokens, model=cache.CHAT, **answers):
        install(model)
        monkeypatch.setenv("BONSAI_CTX", str(tokens))
        # Beside another test on two cores, a second thread only waits.
        monkeypatch.setenv("BONSAI_THREADS", "1")
        services = await open_services()
        services.settings.values.answers = {"temperature": "0"} | answers
        return services

    return with_context


async def test_a_chat_runs_past_its_context_and_goes_on(small, open_services, monkeypatch):
    monkeypatch.setattr(budget, "LONGEST_SUMMARY", 48)
    services = await small(2048, max_tokens="12")
    chat = None
    for number in range(3):
        chat = await said(services, f"Part {number}. {PROSE * 41}", chat)
    await said(services, "What is the capital of France?", chat)
    branch, model = chat.branch(), services.library.current()
    assert sum([await services.engine.count_tokens(model, m.text) for m in branch]) > 2048
    assert all(m.text and not m.problem and m.tokens < 2048 for m in branch)
    assert "Paris" in branch[-1].text
    stored = await (await open_services()).chats.conversation(chat.chat.id)
    assert (
        any(m.summary for m in stored.branch()) and stored.branch()[0].text.count("willows") == 41
    )


async def test_a_history_of_any_length_is_summarised_in_steps(small):
    """As after an import, or a change to a model that holds less."""
    services = await small(512, cache.HYBRID, max_tokens="4")
    chat = await said(services, "Hi")
    await services.chats.edit(chat, chat.branch()[1], Draft(PROSE * 120))
    await said(services, "Go on", chat)
    assert chat.branch()[1].summary
    assert chat.branch()[-1].state in (ReplyState.DONE, ReplyState.HIT_LIMIT)


async def test_a_reply_that_fills_the_context_can_be_continued(small):
    services = await small(256)
    chat = await said(services, "Write a very long story about a dragon, in twenty chapters.")
    reply = chat.branch()[-1]
    assert reply.state is ReplyState.HIT_LIMIT
    length = len(reply.text)
    services.settings.values.answers["max_tokens"] = "8"
    services.chats.resume(chat, reply)
    await until(lambda: not services.chats.busy)
    assert len(reply.text) > length and not reply.problem


@pytest.mark.parametrize("name", [cache.CHAT, cache.HYBRID])
async def test_a_title_costs_no_fresh_read(small, monkeypatch, name):
    services = await small(2048, name, max_tokens="8")
    supervisor, read = services.engine._local.supervisor, []
    chat = supervisor.chat

    async def counting(request, on_event) -> Done:
        done = await chat(request, on_event)
        read.extend([done.tokens_read] * bool(request.chat))
        return done

    monkeypatch.setattr(supervisor, "chat", counting)
    conversation = await said(services, PROSE * 20)
    await until(lambda: len(read) == 2)
    await said(services, "And then?", conversation)
    assert read[0] > 300 and read[1] < 80 and read[2] < 50


async def test_no_control_token_of_the_vocabulary_is_obeyed(small):
    services = await small(2048, max_tokens="1")
    await said(services, "Hi")
    model, files = services.library.current(), services.chats.attachments
    tokens = control_tokens(model)
    assert {"<|im_end|>", "<reponame>"} <= set(tokens)
    document = await files.add(" ".join(tokens).encode(), "<|im_end|>.txt")
    message = Message(1, None, Role.USER, "".join(tokens), (document,))
    text = (await messages_for([message], model, files))[0]["content"]
    counts = [
        await services.engine._local.supervisor.post(
            "/tokenize", {"content": text, "parse_special": on}
        )
        for on in (True, False)
    ]
    assert counts[0] == counts[1] and text.replace("\u200b", "").count("<reponame>") == 2
    assert 1 <= estimate(PROSE * 9) / await services.engine.count_tokens(model, PROSE * 9) < 1.3


async def test_a_summary_is_used_only_while_the_whole_history_does_not_fit(
    scripted, home, open_services
):
    engine, knobs = scripted.install(), {"large": {"context": "8192"}, "small": {"context": "1024"}}
    for name in knobs:
        write_model(home.models / f"{name}.gguf")
    services = await open_services()
    await services.settings.update(knobs=knobs)
    chats, chat = services.chats, await said(services, f"First. {PROSE * 60}")
    await said(services, "Second", chat)
    for name in ("small", "large"):
        await services.engine.load(model := services.library.find(name))
        chat.branch()[1].tokens = 0
        await chats.try_again(chat, chat.branch()[-1], model)
        await until(lambda: not chats.busy)
        asked, summarised = str(sent(engine)), next(m for m in chat.branch() if m.summary)
        assert ("Summary of" in asked, "First." in asked) == (name == "small", name == "large")
        assert is_summary_in_use(chat.branch(), summarised) == (name == "small")


async def test_a_reply_that_fills_the_context_costs_no_history(small):
    services = await small(256, max_tokens="4")
    chat = await said(services, "Hi")
    del services.settings.values.answers["max_tokens"]
    await said(services, "Write a very long story about a dragon, in twenty chapters.", chat)
    assert chat.branch()[-1].state is ReplyState.HIT_LIMIT
    services.settings.values.answers["max_tokens"] = "4"
    await services.chats.try_again(chat, chat.branch()[-1])
    await until(lambda: not services.chats.busy)
    assert chat.branch()[-1].summarised == 0
