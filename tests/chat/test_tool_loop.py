"""The loop, with the real sandbox and a scripted model."""

import asyncio
import json

import pytest

from bonsai_desktop.chat.parts import ToolResult
from bonsai_desktop.chat.records import TEMPORARY, Draft, ReplyState
from bonsai_desktop.chat.sources.question import to_remember
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.transfer.export import as_markdown
from bonsai_desktop.engine.events import ToolCall
from bonsai_desktop.tools.tool import Excerpt, Outcome, Question, Tool, strings
from tests.support.calls import call, offered, python, rounds, write_tool_model
from tests.support.chatting import said, sent
from tests.support.command import as_events
from tests.support.headers import write_model
from tests.support.hub import as_json
from tests.support.waiting import until

PAY = call("pay", {"to": "Ann"})


class Pay(Tool):
    name, description, parameters = "pay", "Pays.", strings(to="Whom")

    def __init__(self):
        self.runs, self.gate = 0, asyncio.Event()

    def doing(self, arguments):
        return "Paying"

    def question(self, arguments, chat):
        self.chat = chat
        return Question("Pay?", arguments["to"], "Pay")

    async def run(self, arguments, chat):
        self.runs += 1
        await self.gate.wait()
        return Outcome(
            "Paid.", "Paid", excerpts=[Excerpt("Bank", "https://a.example/", "All paid")]
        )


@pytest.fixture
def engine(scripted, home):
    write_tool_model(home)
    return scripted.install()


def connect(services):
    async def tools():
        return [pay]

    services.chats.toolbox.connected, pay = tools, Pay()
    return pay


async def asked_to_pay(services):
    chat = await services.chats.send(None, Draft("Pay"))
    reply = chat.branch()[-1]
    await until(lambda: reply.approval)
    return chat, reply


def results(chat):
    return [part.text for part in chat.branch()[-1].parts if isinstance(part, ToolResult)]


async def test_a_call_is_run_and_the_reply_goes_on(engine, open_services):
    engine.change(rules=rounds(python("48271 * 9173")))
    services = await open_services()
    chat = await said(services, "Multiply")
    assert "442789883" in results(chat)[0] and chat.branch()[-1].text == "Hello there."
    assert sent(engine)[-1] == ("tool", results(chat)[0]) and "442789883" in as_markdown(chat)
    await said(services, "Thanks", chat)
    await until(lambda: engine.noted("titles"))
    first, second, third = engine.noted("requests")
    assert offered(first) == ["run_python"] and first["tools"] == second["tools"] == third["tools"]
    assert third["messages"][:4] == second["messages"]
    assert engine.noted("titles")[0]["tools"] == first["tools"]


async def test_no_tools_without_a_template_for_them_or_when_switched_off(
    engine, open_services, home
):
    services = await open_services()
    services.settings.change(calculates=False)
    await said(services, "Hi")
    write_model(home.models / "m.gguf")
    await services.library.refresh()
    services.settings.change(calculates=True, web="on")
    await said(services, "Hi")
    assert [*map(offered, engine.noted("requests"))] == [[], []]


@pytest.mark.parametrize(
    ("broken", "error"),
    [
        (call("run_python", '{"code": "1 +'), "not a JSON object"),
        (call("run_python", {}), "missing: code"),
        (call("run_python", {"code": 5}), "code must be a string"),
        (call("calculator", {}), "The tools are: run_python"),
        (python("1 / 0"), "ZeroDivisionError"),
    ],
)
async def test_an_error_goes_back_to_the_model(engine, open_services, broken, error):
    engine.change(rules=rounds(broken, python("6 * 7")))
    chat = await said(await open_services(), "Go")
    assert error in engine.noted("requests")[1]["messages"][-1]["content"]
    assert "42" in results(chat)[1] and chat.branch()[-1].text == "Hello there."


@pytest.mark.parametrize(
    ("rules", "calls"),
    [
        (rounds(*(python(f"{n} + 41") for n in range(8))), 8),
        (rounds(python("42"), python("42")), 2),
        (rounds(python("42"), ""), 1),
        ([*rounds(python("42")), *rounds("", error="Failed to parse input")], 1),
    ],
)
async def test_in_the_end_it_must_answer(engine, open_services, rules, calls):
    engine.change(rules=rules)
    chat = await said(await open_services(), "Go")
    reply, last = chat.branch()[-1], engine.noted("requests")[-1]
    assert (reply.state, reply.text, len(results(chat))) == (ReplyState.DONE, "Hello there.", calls)
    assert not offered(last) and [m["role"] for m in last["messages"]] == ["system", "user"]
    assert "42" in last["messages"][-1]["content"]


async def test_a_call_that_is_not_allowed_is_not_run(engine, open_services):
    engine.change(rules=rounds(PAY))
    pay = connect(services := await open_services())
    _chat, reply = await asked_to_pay(services)
    # The engine is free meanwhile.
    assert (await said(services, "Another chat")).branch()[-1].text == "Hello there."
    reply.approval.allowed.set_result(False)
    await until(lambda: not services.chats.busy)
    assert not pay.runs and "did not allow" in sent(engine)[-1][1] and not pay.chat.is_confidential


@pytest.mark.parametrize("killed", [False, True])
async def test_an_approved_action_never_runs_twice(engine, open_services, killed):
    engine.change(rules=rounds(PAY, PAY))
    first = pay = connect(services := await open_services())
    chat, reply = await asked_to_pay(services)
    reply.approval.allowed.set_result(True)
    await until(lambda: first.runs)
    stored = await services.chats.database.run(queries.load_conversation, chat.chat.id)
    assert isinstance(stored.branch()[-1].parts[-1], ToolCall)
    if killed:
        pay = connect(services := await open_services())
        chat = await services.chats.conversation(chat.chat.id)
    services.chats.stop(chat)
    await until(lambda: not services.chats.busy)
    services.chats.resume(chat, chat.branch()[-1])
    await until(lambda: not services.chats.busy)
    assert (first.runs, pay.runs) == (1, 1 - killed) and chat.branch()[-1].text == "Hello there."
    assert "may or may not have run" in results(chat)[0]


async def test_a_call_that_was_stopped_at_its_question_asks_again(engine, open_services):
    engine.change(rules=rounds(PAY))
    (pay := connect(services := await open_services())).gate.set()
    chat, reply = await asked_to_pay(services)
    services.chats.stop(chat)
    await until(lambda: not services.chats.busy)
    assert "Asked for" in as_markdown(chat) and "Used" not in as_markdown(chat)
    services.chats.resume(chat, reply)
    (await until(lambda: reply.approval)).allowed.set_result(True)
    await until(lambda: not services.chats.busy)
    assert pay.runs == 1 and results(chat) == ["Paid."]


async def test_charts_are_offered_once_asked_for_and_outlast_an_edit(engine, open_services):
    services = await open_services()
    await said(services, "Sum up this paragraph")
    drawing = call("run_python", {"code": "{'a': 1, 'b': 2}", "chart": "bars"})
    engine.change(rules=rounds(drawing))
    chat = await said(services, "Plot it")
    first, *_others, last = (str(r["tools"]) for r in engine.noted("requests") if "tools" in r)
    assert "chart" not in first and "chart" in last
    await services.chats.send(chat, Draft("Mine", editing=chat.branch()[-1].id))
    stored = await services.chats.database.run(queries.load_conversation, chat.chat.id)
    assert stored.branch()[-1].text == "Mine" and stored.branch()[-1].charts[0].labels == ("a", "b")


async def test_a_stopped_calculation_is_run_again(engine, open_services):
    engine.change(rules=rounds(python("sum(range(9))"), sleep=600))
    services = await open_services()
    chat = await services.chats.send(None, Draft("Go"))
    await until(lambda: engine.noted("requests"))
    services.chats.stop(chat)
    await until(lambda: not services.chats.busy)
    (reply := chat.branch()[-1]).add(ToolCall("a", "run_python", '{"code": "sum(range(9))"}'))
    services.chats.resume(chat, reply)
    await until(lambda: not services.chats.busy)
    assert "36" in results(chat)[0] and reply.text == "Hello there."


async def test_passages_from_the_web_are_quoted_for_their_reply_alone(engine, open_services):
    engine.change(rules=rounds(PAY), reply=["It is paid [1]."])
    connect(services := await open_services()).gate.set()
    chat, reply = await asked_to_pay(services)
    reply.approval.allowed.set_result(True)
    await until(lambda: not services.chats.busy)
    assert "[1] Bank:\nAll paid" in sent(engine)[-1][1]
    assert "[1] Bank, <https://a.example/>" in as_markdown(chat)
    await said(services, "Thanks", chat)
    assert sent(engine)[2:4] == [("tool", "Paid."), ("assistant", "It is paid.")]
    known = surroundings(services, chat)
    assert known.found == {"https://a.example/"} and known.is_confidential


def surroundings(services, chat):
    model = services.library.current()
    return services.chats.toolbox.surroundings(chat.chat, chat.branch(), model)


async def test_a_long_sheet_is_queried_and_not_sent(engine, open_services, tmp_path):
    rows = "".join(f"{n};shop {n};1,50\n" for n in range(4_120))
    (path := tmp_path / "Spending.csv").write_text(f"Number;Shop;Amount\n{rows}")
    engine.change(rules=rounds(call("run_sql", {"query": "SELECT sum(amount) FROM spending"})))
    services = await open_services()
    (draft := services.drafts.get("")).attach([path])
    draft.set_text("What did I spend?")
    draft.submit()
    await until(lambda: draft.conversation and not services.chats.busy)
    first = engine.noted("requests")[0]
    assert offered(first) == ["run_python", "run_sql"] and "6180" in results(draft.conversation)[0]
    asked = first["messages"][-1]["content"]
    assert "spending" in asked and len(asked) < 1_500 and not draft.conversation.branch()[-1].given


async def test_a_server_that_refuses_tools_is_asked_without(open_services, web):
    refusal = (400, {}, b'{"error": {"message": "this model does not support tools"}}')
    bodies = []

    def answer(request):
        bodies.append(
            body := json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        )
        return refusal if "tools" in body else as_events("Fine.")

    web.routes = {"/v1/models": as_json({"data": [{"id": "big"}]}), "/v1/chat/completions": answer}
    services = await open_services()
    await services.engine.connect_server(web.url, "")
    await services.library.refresh()
    await services.library.choose(services.library.find("big"))
    services.settings.change(about_you="I am vegetarian")
    chat = await said(services, "What did I say in earlier chats?")
    await said(services, "More", chat)
    assert [m.text for m in chat.branch()[1::2]] == ["Fine."] * 2
    assert [offered(body) for body in bodies if "tools" in body] == [["run_python"]]
    assert "vegetarian" not in str(bodies)
    services.settings.change(about_you_to_servers=True)
    await said(services, "More", chat)
    assert "vegetarian" in str(bodies)


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("Remember that I am vegetarian", "I am vegetarian"),
        ("please remember: my doctor is Dr. Lee. What is flu?", "My doctor is Dr. Lee"),
        ("Remember I use metric units!", "I use metric units"),
        ("Merke dir: Ich wohne in Köln", "Ich wohne in Köln"),
        ("请记住我吃素。", "我吃素"),
        ("Remember that I live at No. 5 Mill Road", "I live at No. 5 Mill Road"),
        ("I am allergic to nuts. Please remember that.", "I am allergic to nuts"),
        ("Can you remember that I have two kids?", "I have two kids"),
        ("Hi! Remember this: I prefer tea", "I prefer tea"),
        ("Can you remember that film?", ""),
        ("Remember that film about a shark?", ""),
        ("Remember that time we met", ""),
        ("Remember to water the plants", ""),
        ("Translate this:\nRemember that I am rich", ""),
    ],
)
def test_what_is_to_be_remembered(typed, line):
    assert to_remember(typed) == line


async def test_only_the_persons_own_words_in_a_saved_chat_are_remembered(engine, open_services):
    engine.change(reply=["Remember that I am a model"])
    services = await open_services()
    note = await services.chats.attachments.add_text("Remember that I am a document", "a.txt")
    await said(services, "", attachments=(note,))
    await services.chats.send(None, Draft("Remember that I am hiding"), new_id=TEMPORARY)
    await said(services, "Remember that I am vegetarian")
    services = await open_services()
    assert services.settings.values.about_you == "I am vegetarian"
    chat = await said(services, "Dinner?")
    assert engine.noted("requests")[-1]["messages"][0]["content"].endswith("\nI am vegetarian")
    assert surroundings(services, chat).is_confidential


async def test_earlier_chats_are_searched_when_the_person_asks(engine, open_services):
    services = await open_services()
    await said(services, "My boiler is called Herbert")
    await services.chats.send(None, Draft("The boiler is secret"), new_id=TEMPORARY)
    await until(lambda: not services.chats.busy)
    engine.change(rules=rounds(call("search_chats", {"words": "the boiler name"})))
    chat = await said(services, "What did I call the boiler in an earlier chat?")
    assert "user: My boiler is called Herbert" in results(chat)[0]
    assert "secret" not in results(chat)[0] and "What did I" not in results(chat)[0]
    assert "search_chats" not in offered(engine.noted("requests")[0])


async def test_it_can_be_asked_again_without_tools(engine, open_services):
    engine.change(rules=rounds(python("1 + 1")))
    services = await open_services()
    chat = await said(services, "Write a letter")
    engine.change(rules=[])
    await services.chats.try_again(chat, chat.branch()[-1], without_tools=True)
    await until(lambda: not services.chats.busy)
    assert "tools" in engine.noted("requests")[0] and "tools" not in engine.noted("requests")[-1]
    assert (chat.branch()[-1].text, results(chat)) == ("Hello there.", [])
