"""Searching, with services of the tests' own on loopback."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings, Values
from bonsai_desktop.tools.tool import Surroundings, ToolError
from bonsai_desktop.tools.web.search import SearchWeb, service_name
from bonsai_desktop.tools.web.search_worker import exa_results, search
from bonsai_desktop.tools.web.services import KEY
from tests.support.exa import LocalExa, exa_text

CALL = {"query": "cost of running a car"}


@pytest.fixture
def settings(home, web):
    settings = Settings(home.settings)
    settings.change(web="on", search_address=web.url)
    return settings


@pytest.fixture
def tool(settings, home):
    return SearchWeb(settings, Secrets(home))


@pytest.fixture
def chat(home):
    return Surroundings(Attachments(home), typed=["Are my tyres dear?"])


def test_the_person_is_asked_as_the_switch_and_the_chat_demand(tool, settings, chat):
    assert tool.question(CALL, chat) is None
    assert tool.question(CALL, Surroundings(chat.files, is_confidential=True))
    settings.change(web="ask", search_address="")
    question = tool.question({"query": "cost of\n\u202ecars\U000e0041\ufe01"}, chat)
    assert (question.title, question.allow, question.always) == ("Search the web?", "Search", None)
    assert question.text == "“cost of cars” goes to Exa. Your chat and files do not."
    for query in (" ", "word " * 100):
        with pytest.raises(ToolError, match="characters"):
            tool.question({"query": query}, chat)
    for off in ("off", "unknown"):
        settings.change(web=off)
        with pytest.raises(ToolError, match="off"):
            tool.question(CALL, chat)


def test_the_name_says_who_gets_the_query():
    address = "https://search.example/x"
    assert service_name(Values()) == "Exa"
    assert service_name(Values(search_address=address)) == "search.example"
    searxng = Values(search_service="searxng", search_address=address)
    assert service_name(searxng) == "SearXNG (search.example)"


async def test_exa_gets_the_query_and_the_key_alone(tool, settings, chat, home):
    wordy = " ".join(f"The cost of running a car rose in week {n}." for n in range(300))
    with LocalExa() as exa:
        exa.answer = exa_text(
            ("Costs", "https://a.example/costs", wordy),
            *[(f"Boats {n}", f"https://b.example/{n}", "Boats float.") for n in range(4)],
            ("N/A", "https://c.example/", "Tyres last four years."),
            ("A file", "file:///notes", "The cost of running a car."),
        )
        settings.change(search_service="exa-key", search_address=exa.url)
        await Secrets(home).set(KEY, "sesame")
        outcome = await tool.run(CALL, chat)
    assert (exa.queries, exa.keys) == ([CALL["query"]], {b"Bearer sesame"})
    titles = [each.title for each in outcome.excerpts]
    assert titles == ["Costs", "Costs", "Boats 0", "Boats 1", "c.example"]
    assert outcome.excerpts[-1].text == "Tyres last four years."
    assert outcome.text.count("- Costs: https://a.example/costs") == 1
    assert "Tyres" not in outcome.text


def test_exas_other_answers(web):
    older = "Title: Cars\nAuthor: Ann\nPublished Date: 2026\nURL: https://a.example\nText: Dear."
    assert exa_results(older, web.url) == [("Cars", "https://a.example", "Dear.")]
    assert exa_results("No search results found. Please try a different query.", web.url) == []
    with pytest.raises(BonsaiError, match="could not read"):
        exa_results("Some new form", web.url)
    for status, words in {429: "no more searches", 401: "valid key", 500: "could not do"}.items():
        web.faults["/mcp"] = [status] * 5
        with pytest.raises(BonsaiError, match=words):
            search("", f"{web.url}/mcp", "", "cars", "")


async def test_searxng_is_asked_for_json(tool, settings, chat, web):
    results = [{"title": "Cars", "url": "https://a.example/", "content": "Dear \ud800."}, {}]
    queries = []

    def answer(request):
        queries.append(parse_qs(urlsplit(request.path).query))
        return 200, {}, json.dumps({"results": results}).encode()

    web.routes["/search"] = answer
    settings.change(search_service="searxng")
    (excerpt,) = (await tool.run(CALL, chat)).excerpts
    assert (excerpt.title, excerpt.address, excerpt.text) == ("Cars", results[0]["url"], "Dear ?.")
    assert queries == [{"q": [CALL["query"]], "format": ["json"]}]
    results.clear()
    assert search("searxng", web.url, "", "cars", "") == []


def test_searxngs_faults_are_explained_and_no_redirect_is_followed(web):
    web.faults["/search"] = [403, "login"]
    web.routes["/search"] = lambda request: (302, {"Location": "/elsewhere"}, b"")
    for words in ("search.formats", "could not read", "could not do"):
        with pytest.raises(BonsaiError, match=words):
            search("searxng", web.url, "", "cars", "")
    assert {path for path, _headers in web.requests} == {"/search"}


async def test_a_service_that_is_not_set_up_never_falls_back(tool, settings, chat, web):
    for service in ("exa-key", "of a later version"):
        settings.change(search_service=service)
        with pytest.raises(BonsaiError, match="missing its address or its key"):
            await tool.run(CALL, chat)
    assert web.requests == []
