"""Downloads, against a local server that speaks the hub's protocol."""

import hashlib
import os
import socket
import subprocess
import sys
from collections import namedtuple

import keyring
import keyring.backend
import pytest

from bonsai_desktop.models import catalogue, repository
from bonsai_desktop.models.hub import TOKEN, repo_in
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net import download_queue, downloads
from tests.support.headers import write_gguf, write_model, write_projector
from tests.support.waiting import until

SMALL = catalogue.named("bonsai-1.7b").variants[0]
RESOLVE = f"/{SMALL.file.repo}/resolve/{SMALL.file.revision}/{SMALL.file.name}"


@pytest.fixture(autouse=True)
def quick(monkeypatch, user_folder):
    monkeypatch.setattr(downloads, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.5)
    monkeypatch.setattr(download_queue, "OUTAGE_SECONDS", 0.05)


@pytest.fixture
def content(tmp_path):
    return write_model(tmp_path / "served", "Q1_0", size=1_000_000).read_bytes()


@pytest.fixture
def stored(hub, content):
    return hub.add(SMALL.file.repo, SMALL.file.name, content, SMALL.file.revision)


def test_the_catalogue_has_every_name():
    first = [f"{kind}bonsai-{size}b" for kind in ("", "ternary-") for size in (1.7, 4, 8, 27)]
    second = [f"bonsai-2-{size}b" for size in (2, 4, 9, 27)]
    assert sorted(e.name for e in catalogue.entries()) == sorted(
        [*first, *second, "bonsai-2.5-27b"]
    )
    for size in ("8b", "27b"):
        assert catalogue.named(f"Bonsai-{size}-1bit").name == f"bonsai-{size}"
        entry = catalogue.named(f"ternary-bonsai-{size}-g64")
        assert {v.alias[-3:]: v.format for v in entry.variants if v.alias} == {
            "g64": "Q2_0",
            "pq2": "PQ2_0",
        }
    seeing = {entry.name for entry in catalogue.entries() if entry.projector}
    assert seeing == {entry.name for entry in catalogue.entries() if "27b" in entry.name} | {
        *second
    }


@pytest.mark.parametrize(
    "faults",
    [[], [("stall", 9000)], [("drop", 9000), "ignore-range"], [("drop", 9000), 403], [429, 503]],
    ids=["well", "stall", "no-range", "expired-address", "busy"],
)
async def test_it_ends_in_the_right_file(open_services, web, stored, content, faults):
    web.faults[stored] = list(faults)
    model = await (await open_services()).downloader.get(SMALL)
    assert model.path.read_bytes() == content


async def test_a_revision_that_is_gone_falls_back_to_main(open_services, hub, content):
    hub.add(SMALL.file.repo, SMALL.file.name, content)
    assert (await (await open_services()).downloader.get(SMALL)).path.read_bytes() == content


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (401, "not allow"),
        (403, "not allow"),
        (404, "not have"),
        (429, "limiting"),
        (500, "trouble"),
        ("login", "web page"),
    ],
)
async def test_a_refusing_hub_is_named(open_services, web, stored, fault, words):
    web.faults[RESOLVE] = [fault] * 9
    with pytest.raises(BonsaiError, match=words):
        await (await open_services()).downloader.get(SMALL)


async def test_a_wrong_hash_installs_nothing(open_services, web, stored, content, home):
    web.files[stored] = content[:-1] + b"x"
    with pytest.raises(BonsaiError, match="not the one Bonsai expected"):
        await (await open_services()).downloader.get(SMALL)
    assert not list(home.models.iterdir())


async def test_offline_and_a_full_disk_are_named(open_services, stored, monkeypatch):
    downloader = (await open_services()).downloader
    monkeypatch.setattr("shutil.disk_usage", lambda folder: namedtuple("Usage", "free")(5000))
    with pytest.raises(BonsaiError, match="not enough room"):
        await downloader.get(SMALL)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(BonsaiError, match="cannot reach"):
            await downloader.get(SMALL)


async def test_a_long_outage_is_waited_out(open_services, web, stored, content):
    web.faults[stored] = [("drop", 9000)] + [("drop", 0)] * 8
    services, said = await open_services(), []
    services.jobs.progressed.listen(lambda job: said.append(job.progress_text))
    assert (await services.downloader.get(SMALL)).path.read_bytes() == content
    assert any("keeps trying" in text for text in said)


async def test_a_restart_resumes_even_if_the_file_changed_meanwhile(
    open_services, hub, web, stored, content
):
    web.seconds_per_block = 0.05
    services = await open_services()
    job = services.downloader.download(SMALL)
    await until(lambda: job.done > 100_000)
    await services.library.refresh()
    assert not services.library.models
    await services.jobs.close()
    changed = content[:5000] + b"new" + content[5003:]
    moved, web.seconds_per_block = (
        hub.add(SMALL.file.repo, SMALL.file.name, changed, SMALL.file.revision),
        0,
    )
    services = await open_services()
    await services.jobs.all[0].outcome()
    assert [bool(asked) for asked in web.ranges(moved)] == [True, False]
    assert services.library.current().path.read_bytes() == changed


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 1
    kept = {}  # noqa: RUF012

    def get_password(self, service, name):
        return self.kept.get((service, name))

    def set_password(self, service, name, value):
        self.kept[service, name] = value


@pytest.mark.parametrize("with_keyring", [True, False])
async def test_a_token_is_kept_safe_and_goes_to_the_hub_alone(
    open_services, web, stored, home, monkeypatch, with_keyring
):
    if with_keyring:
        monkeypatch.setattr(keyring, "get_keyring", MemoryKeyring)
    await (await open_services()).secrets.set(TOKEN, "hf_secret")
    await (await open_services()).downloader.get(SMALL)
    sent = {(path == stored, headers["Authorization"]) for path, headers in web.requests}
    assert sent == {(False, "Bearer hf_secret"), (True, None)}
    holding = [path for path in home.root.glob("*.*") if b"hf_secret" in path.read_bytes()]
    assert holding == ([] if with_keyring else [home.secrets])
    assert os.name == "nt" or home.secrets.stat().st_mode & 0o077 == 0


async def test_the_community_file_gets_the_official_template_by_range(
    open_services, hub, web, tmp_path
):
    entry = catalogue.named("bonsai-2-27b")
    official, community = entry.variants[0], entry.variants[-1]
    served = {}
    for file, template in ((official.file, "official"), (community.file, "altered")):
        more = {"tokenizer.chat_template": template}
        served[template] = hub.add(
            file.repo,
            file.name,
            write_model(tmp_path / template, more=more, size=3_000_000),
            file.revision,
        )
    hub.add(
        entry.projector.repo,
        entry.projector.name,
        write_projector(tmp_path / "eyes"),
        entry.projector.revision,
    )
    model = await (await open_services()).downloader.get(community)
    assert (model.template_file.read_text(), community.community) == ("official", True)
    assert web.ranges(served["official"]) == ["bytes=0-1048575"]


async def test_any_repository_split_files_too(open_services, hub, web, tmp_path):
    files = {
        "Q8/big-00001-of-00002.gguf": write_model(
            tmp_path / "1", more={"split.count": 2}, size=5_000_000
        ),
        "Q8/big-00002-of-00002.gguf": write_gguf(
            tmp_path / "2", {"split.count": 2, "split.no": 1}, "PQ2_0"
        ),
        "mmproj-F16.gguf": write_projector(tmp_path / "3"),
        "half-00001-of-00002.gguf": tmp_path / "1",
        "../outside.gguf": tmp_path / "1",
    }
    for name, path in files.items():
        hub.add("some/repo", name, path)
    services = await open_services()
    assert [hit.repo for hit in await services.hub.search("big")] == ["some/repo"]
    [offering] = repository.offerings(await services.hub.files("some/repo"))
    model, wanted = await repository.inspect(offering, services.hub)
    assert (model.sees, model.header.formats) == (True, {"PQ2_0"})
    assert all(headers["Range"] for path, headers in web.requests if path.startswith("/storage"))
    await services.downloader.download_files(model.title, wanted).outcome()
    [installed] = services.library.models
    assert (installed.name, installed.sees, installed.size) == ("big", True, offering.size)


@pytest.mark.parametrize(
    ("text", "repo"),
    [
        (" a/b.c ", "a/b.c"),
        ("https://huggingface.co/a/b/blob/main/x.gguf?download=true", "a/b"),
        ("hf.co/a/b:Q4_K_M", "a/b"),
        ("two words", ""),
        ("../b", ""),
    ],
)
def test_addresses(text, repo):
    assert repo_in(text) == repo


async def test_one_real_file_from_the_real_hub(open_services, home, real_hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", real_hub.get("HF_ENDPOINT", ""))
    services = await open_services()
    listed = await services.hub.files("Xenova/all-MiniLM-L6-v2")
    [file] = [file for file in listed if file.name == "onnx/model_quantized.onnx"]
    await services.downloader.download_files("A small file", [file]).outcome()
    data = (home.models / file.repo / "model_quantized.onnx").read_bytes()
    assert hashlib.sha256(data).hexdigest() == file.sha256


async def test_a_busy_hub_is_said_at_once_and_asked_once(hub, open_services):
    hub.web.routes["/api/models"] = lambda request: (429, {"Retry-After": "200"}, b"")
    with pytest.raises(BonsaiError, match="limiting"):
        await (await open_services()).hub.search("bonsai")
    assert len(hub.web.requests) == 1


def test_pull_asks_the_hub_for_the_model_and_nothing_else(hub, stored, scripted, monkeypatch):
    scripted.install()
    for name in ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    program = "from bonsai_desktop.__main__ import command; raise SystemExit(command())"
    subprocess.run([sys.executable, "-c", program, "pull", "bonsai-1.7b"], check=True)
    assert {path for path, _headers in hub.web.requests} == {RESOLVE, stored}


async def test_a_draft_head_on_its_own_is_no_model(hub, content, open_services, home):
    for name in ("a-mtp-Q8_0.gguf", "mtp-a-Q8_0.gguf", "heads/MTP-a.gguf"):
        hub.add("some/repo", name, content)
        write_model(home.models / name)
    services = await open_services()
    offered = repository.offerings(await services.hub.files("some/repo"))
    assert [offering.title for offering in offered] == ["a-mtp-Q8_0"]
    assert [model.name for model in services.library.models] == ["a-mtp-q8_0"]
