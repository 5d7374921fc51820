"""list, models, show, pull, rm and cp."""

import json
import os

import pytest

from bonsai_desktop.models import catalogue
from tests.support.command import bonsai, status_of
from tests.support.headers import write_model, write_projector, write_variant
from tests.support.web import BLOCK


def names(command):
    return [model["name"] for model in json.loads(command("list", "--json"))]


def put_bonsai(home, name):
    entry = catalogue.named(name)
    write_variant(home.models, entry, entry.variants[0])
    return home.models / entry.variants[0].file.name


def test_listing_and_showing(command, home):
    assert command("list") == ""
    path = put_bonsai(home, "bonsai-1.7b")
    write_model(
        home.models / "Other\x1b[31m.gguf" if os.name == "posix" else home.models / "Other.gguf"
    )
    (home.models / "cut.gguf").write_bytes(b"GGUF")
    listed = command("ls")
    assert [line.split()[0] for line in listed.splitlines()] == [
        "NAME",
        "bonsai-1.7b",
        "cut",
        "other",
    ]
    assert str(path) in command("show", "BONSAI-1.7B:latest")
    assert json.loads(command("show", path, "--json"))["name"] == "bonsai-1.7b"
    assert "not downloaded" in command("show", "bonsai-4b")
    catalogued = json.loads(command("models", "--json"))
    assert [model["name"] for model in catalogued if model["installed"]] == ["bonsai-1.7b"]
    assert "Did you mean “bonsai-1.7b”?" in command("show", "bonsia-1.7b", fails=True)


def test_which_model_is_the_usual_one(command, home, monkeypatch):
    def usual():
        return json.loads(command("status", "--json"))["model"]

    assert "bonsai pull bonsai-8b" in bonsai("run", "Hello there", fails=True).stderr
    write_model(home.models / "aardvark.gguf")
    assert usual() == "aardvark"
    put_bonsai(home, "bonsai-1.7b")
    assert usual() == "bonsai-1.7b"
    put_bonsai(home, "bonsai-8b")
    assert usual() == "bonsai-8b"
    monkeypatch.setenv("BONSAI_MODEL", "AARD")
    assert usual() == "aardvark"


def test_a_copy_overwrites_nothing_and_keeps_its_sight(command, home, tmp_path):
    original = write_model(home.models / "seer.gguf")
    write_projector(home.models / "mmproj-seer.gguf")
    command("cp", "seer", "twin")
    assert (home.models / "twin.gguf").read_bytes() == original.read_bytes()
    assert json.loads(command("show", "twin", "--json"))["vision"]
    assert "there already" in command("cp", "seer", "TWIN", fails=True)
    (precious := tmp_path / "precious.gguf").write_text("mine")
    assert "there already" in command("cp", "seer", precious, fails=True)
    assert precious.read_text() == "mine"
    for name in ("me/mine", "mine:v1"):
        assert "cannot be a model's name" in command("cp", "seer", name, fails=True)
    command("cp", "seer", tmp_path / "new" / "out.gguf")
    assert (tmp_path / "new" / "out.gguf").exists()

    assert "Did you mean" in command("rm", "twi", fails=True)
    command("rm", "", fails=True)
    command("rm", precious, fails=True)
    command("rm", "twin")
    assert sorted(path.name for path in home.models.iterdir()) == ["mmproj-seer.gguf", "seer.gguf"]


def test_removing_the_model_in_use_unloads_it_first(command, engine, home):
    bonsai("run", "first", "Hello")
    assert status_of(home)["model"] == "first"
    command("rm", "first")
    assert "model" not in status_of(home)
    assert names(command) == ["second"]


def test_pull_resumes_and_then_has_nothing_to_do(command, engine, hub, web, home, tmp_path):
    file = catalogue.named("bonsai-1.7b").variants[0].file
    content = write_model(tmp_path / "weights.gguf").read_bytes()
    stored = hub.add(file.repo, file.name, content, file.revision)
    (home.models / f"{file.name}.part").write_bytes(content[:BLOCK])
    assert str(home.models / file.name) in command("pull", "Bonsai-1.7B")
    assert (home.models / file.name).read_bytes() == content
    assert web.ranges(stored) == [f"bytes={BLOCK}-"]
    assert "here already" in command("pull", file.name)
    assert not home.downloads.exists()


@pytest.mark.parametrize(("asked", "got"), [("me/tiny", "Q4_K_M"), ("hf.co/me/tiny:q8_0", "Q8_0")])
def test_pull_from_a_repository(command, engine, hub, home, tmp_path, asked, got):
    for number, packing in enumerate(("Q2_K", "Q4_K_M", "Q8_0")):
        path = write_model(tmp_path / f"{packing}.gguf", more={"general.name": f"Tiny {number}"})
        hub.add("me/tiny", f"tiny-{packing}.gguf", path.read_bytes())
    command("pull", asked)
    assert [path.name for path in (home.models / "me/tiny").iterdir()] == [f"tiny-{got}.gguf"]
    assert "is here already" in command("pull", "Me/Tiny")
    assert "It has tiny-" in command("pull", "me/tiny:q5", fails=True)


def test_pull_says_what_is_wrong(command):
    assert "Did you mean “bonsai-4b”?" in command("pull", "bonsia-4b", fails=True)
    assert "There is no me/gone" in command("pull", "me/gone", fails=True)
