"""Fetching and reading pages, from servers of the tests' own."""

import base64
import datetime
import gzip
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.tools.tool import Surroundings, ToolError
from bonsai_desktop.tools.web import addresses, fetch, jobs
from bonsai_desktop.tools.web.page_worker import read_page
from bonsai_desktop.tools.web.read import ReadPage
from tests.support.pdf_pages import drawn, text
from tests.support.web import Web

FILLER = "".join(f"<p>Paragraph {n} tells of soil, light and pots.</p>" for n in range(400))
PAGE = f"""<!doctype html><title>Care of basil</title><script>track()</script>
<div id="cookie-banner">We use cookies to water our budget. <a href="https://a.example">OK</a></div>
<header><nav><a href="/">Water menu</a></nav></header>
<main><article class="tag-cookies"><header><h1>Basil</h1></header>{FILLER}
<p>Water basil every <a href="https://a.example/days">three days</a>.</p>{FILLER}
<footer>By the gardener</footer></article></main><footer>Water Ltd</footer>"""


def serve(web, path, body, kind="text/html", **headers):
    data = body.encode() if isinstance(body, str) else body
    web.routes[path] = lambda request: (200, {"Content-Type": kind, **headers}, data)
    return web.url + path


def move(web, path, to, **headers):
    web.routes[path] = lambda request: (302, {"Location": to, **headers}, b"")
    return web.url + path


def attached(address):
    name, data = read_page(address, typed=True)
    return name, base64.b64decode(data).decode()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def settings(home):
    settings = Settings(home.settings)
    settings.change(web="on")
    return settings


@pytest.fixture
def chat(home):
    return lambda *typed, **more: Surroundings(Attachments(home), typed=typed, **more)


async def test_a_typed_page_gives_the_passages_that_were_asked_for(web, settings, chat, home):
    address, before = serve(web, "/basil", PAGE), [*home.root.rglob("*")]
    outcome = await ReadPage(settings).run(
        {"address": address}, chat(f"Look at {address}.", "How often do I water it?")
    )
    assert len(outcome.excerpts) == 5
    assert {(each.title, each.address) for each in outcome.excerpts} == {("Care of basil", address)}
    assert any("Water basil every three days." in each.text for each in outcome.excerpts)
    assert outcome.text == f"Read Care of basil: {address}"
    assert [*home.root.rglob("*")] == before


async def test_an_address_that_the_model_made_or_changed_is_not_fetched(web, settings, chat):
    tool, typed, found = ReadPage(settings), f"{web.url}/basil", f"{web.url}/found"
    here = chat(f"Read {typed}", found=frozenset([found]))
    for address in (f"{typed}?secret=1", f"{found}#secret", typed[:-1], web.url, ""):
        with pytest.raises(ToolError, match="exactly"):
            tool.question({"address": address}, here)
        with pytest.raises(ToolError, match="exactly"):
            await tool.run({"address": address}, here)
    assert [tool.question({"address": address}, here) for address in (typed, found)] == [None] * 2
    assert web.requests == []


async def test_a_page_is_asked_about_as_a_search_is(web, settings, chat):
    tool, call = ReadPage(settings), {"address": f"{web.url}/basil"}
    assert call["address"] in tool.question(call, chat(call["address"], is_confidential=True)).text
    settings.change(web="off")
    with pytest.raises(ToolError, match="off"):
        await tool.run(call, chat(call["address"]))


async def test_a_page_that_stalls_is_given_up(web, settings, chat, monkeypatch):
    monkeypatch.setattr(jobs, "JOB_SECONDS", 1.0)
    web.files["/slow"], web.faults["/slow"] = b"words " * 100, [("stall", 10)]
    with pytest.raises(BonsaiError, match="took too long"):
        await ReadPage(settings).run({"address": f"{web.url}/slow"}, chat(f"{web.url}/slow"))


def test_menus_and_banners_are_left_out(web):
    for page in (PAGE, PAGE.replace("main>", "div>")):
        name, words = attached(serve(web, "/basil", page))
        assert name == "Care of basil"
        assert "# Basil" in words and "By the gardener" in words
        assert [w for w in ("cookies", "menu", "Ltd", "track", "a.example") if w in words] == []


def test_a_title_is_no_path(web):
    assert attached(serve(web, "/a", "<title>../a\\b\n c</title><p>Words"))[0] == "..-a-b c"


def test_other_encodings_and_pdfs_are_read(web):
    page = "<title>Чай</title><p>Чай готов.</p>"
    labelled = serve(web, "/a", page.encode("koi8-r"), "text/html; charset=koi8-r")
    declared = serve(web, "/b", f'<meta charset="windows-1251">{page}'.encode("cp1251"))
    assert all("Чай готов." in attached(address)[1] for address in (labelled, declared))
    address = serve(web, "/tea.pdf", drawn(text(72, 72, "Steep it for four minutes.")))
    ((title, _address, passage),) = read_page(address, typed=True, asked="How long?")
    assert (title, passage) == ("tea.pdf", "Steep it for four minutes.")


def test_what_cannot_be_read_is_explained(web, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_PAGE_BYTES", 50_000)
    packed = {"Content-Encoding": "gzip"}
    web.faults["/closed"] = [403]
    for address, words in {
        f"{web.url}/gone": "no such page",
        f"{web.url}/closed": "does not let",
        serve(web, "/empty", ""): "no text",
        serve(web, "/app", "<title>App</title><div></div><script>draw()</script>"): "no text",
        serve(web, "/song", b"OggS\0 la", "audio/ogg"): "a kind of recording",
        serve(web, "/large", gzip.compress(b"a" * 60_000), **packed): "larger than",
        move(web, "/round", "/round"): "keeps sending",
        move(web, "/file", "ftp://127.0.0.1/file"): "does not lead to a web page",
    }.items():
        with pytest.raises(BonsaiError, match=words):
            read_page(address, typed=True, asked="")


def test_every_hop_is_checked_before_it_is_made_and_no_cookie_is_sent(web, monkeypatch):
    checked = []

    def rule(address, ips, typed, own):
        checked.append((address, ips, typed))
        return not address.endswith("/third")

    monkeypatch.setattr(addresses, "may_connect", rule)
    hops = [move(web, "/first", "/second", **{"Set-Cookie": "id=7"})]
    hops += [move(web, "/second", "/third"), serve(web, "/third", PAGE)]
    with pytest.raises(BonsaiError, match="private network"):
        fetch.download(hops[0], typed=False)
    assert checked == [(hop, ["127.0.0.1"], "") for hop in hops]
    assert [(path, headers["Cookie"]) for path, headers in web.requests] == [
        ("/first", None),
        ("/second", None),
    ]


def test_the_connection_goes_to_what_was_checked_and_the_certificate_fits_the_name(
    tmp_path, monkeypatch
):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=basil.test"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("basil.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (both := tmp_path / "both.pem").write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(both))
    asked = []
    monkeypatch.setattr(fetch, "_resolve", lambda host: asked.append(host) or ["127.0.0.1"])
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Web()
    context.load_cert_chain(both)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        move(server, "/old", "/new")
        serve(server, "/new", "Words")
        site = f"basil.test:{server.server_port}"
        assert fetch.download(f"https://{site}/old", typed=True).data == b"Words"
        assert asked == ["basil.test"]
        assert [headers["Host"] for _path, headers in server.requests] == [site, site]
        with pytest.raises(BonsaiError, match="could not be verified"):
            fetch.download(f"https://other.test:{server.server_port}/new", typed=True)


def test_a_proxy_is_obeyed_and_the_rule_still_holds(web, monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost")
    monkeypatch.setenv("http_proxy", web.url)
    monkeypatch.setattr(fetch, "_resolve", lambda host: ["127.0.0.1"])
    monkeypatch.setattr(addresses, "may_connect", lambda *hop: False)
    serve(web, "/basil", "Words")
    with pytest.raises(BonsaiError, match="private network"):
        fetch.download("http://basil.test/basil", typed=False)
    assert fetch.download("http://basil.test/basil", typed=True).data == b"Words"
    assert [headers["Host"] for _path, headers in web.requests] == ["basil.test"]
