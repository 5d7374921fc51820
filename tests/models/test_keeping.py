import json
import shutil

import pytest

from bonsai_desktop.models import catalogue, other_apps
from bonsai_desktop.system.errors import BonsaiError
from tests.support.headers import write_model, write_projector, write_variant


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


async def test_other_apps_models_are_used_in_place_and_never_deleted(
    user_folder, open_services, web
):
    entry, place = catalogue.named("bonsai-8b"), dict(reversed(other_apps.places()))
    write_variant(place["the bonsai command"], entry, entry.variants[0], "Bonsai-8B.gguf")
    write_model(place["LM Studio"] / "who" / "repo" / "studio.gguf")
    write_model(place["Jan"] / "jan-nano" / "model.gguf")
    write_model(place["Hugging Face"] / "models--a--b" / "snapshots" / "c0" / "cached.gguf")
    write_model(place["Ollama"] / "blobs" / "sha256-aa")
    write_projector(place["Ollama"] / "blobs" / "sha256-bb")
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{k}", "digest": f"sha256:{d}"}
        for k, d in (("model", "aa"), ("projector", "bb"))
    ]
    (manifest := place["Ollama"] / "manifests" / "host" / "library" / "llava" / "7b").parent.mkdir(
        parents=True
    )
    manifest.write_text(json.dumps({"layers": layers}))
    manifest.with_name("damaged").write_text("{")
    before, services = files_in(user_folder), await open_services()
    library = services.library
    await library.look_in_other_apps()
    assert [(m.title, m.sees) for m in library.found if m.path.is_relative_to(user_folder)] == [
        ("Bonsai 8B", False),
        ("studio", False),
        ("jan nano", False),
        ("cached", False),
        ("llava:7b", True),
    ]
    assert (await services.downloader.get(entry.variants[0])).path.name == "Bonsai-8B.gguf"
    assert not web.requests
    await library.link(place["Ollama"] / "blobs" / "sha256-aa")
    services = await open_services()
    assert services.library.find("llava:7b").sees
    for model in services.library.models:
        assert await services.model_files.frees(model) == 0
        await services.model_files.delete(model)
    assert (services.library.models, files_in(user_folder)) == ([], before)


async def test_a_shared_projector_stays_until_its_last_model_goes(home, open_services):
    sizes = [write_model(home.models / f"gem-{q}.gguf").stat().st_size for q in ("Q4_0", "Q8_0")]
    eyes = write_projector(home.models / "mmproj-gem.gguf").stat().st_size
    services = await open_services()
    for freed, left in ((sizes[0], ["gem-Q8_0.gguf", "mmproj-gem.gguf"]), (sizes[1] + eyes, [])):
        model = services.library.models[0]
        assert await services.model_files.frees(model) == freed
        await services.model_files.delete(model)
        assert files_in(home.models) == left


async def test_a_copy_sees_too_and_outlives_the_original(home, open_services):
    write_model(home.models / "gem.gguf")
    write_projector(home.models / "mmproj-gem.gguf")
    services = await open_services()
    original = services.library.current()
    await (await services.model_files.copy(original)).outcome()
    assert services.library.at(original.path).name == "gem"
    await services.model_files.delete(services.library.at(original.path))
    assert [model.sees for model in services.library.models] == [True]


@pytest.mark.parametrize("same_drive", [True, False])
async def test_moving_the_library_and_unplugging_its_drive(
    home, tmp_path, open_services, monkeypatch, same_drive
):
    def no_links(self, target):
        raise OSError

    if not same_drive:
        monkeypatch.setattr("pathlib.Path.hardlink_to", no_links)
    content = write_model(home.models / "sub" / "gem.gguf").read_bytes()
    (home.models / "notes.txt").write_text("not ours")
    services = await open_services()
    await (await services.model_files.move_to(tmp_path / "drive")).outcome()
    assert files_in(home.models) == ["notes.txt"]
    assert (await open_services()).library.current().path.read_bytes() == content
    shutil.move(tmp_path / "drive", tmp_path / "away")
    services = await open_services()
    assert "gem is not available" in services.library.current().problem.what
    with pytest.raises(BonsaiError, match="already"):
        await services.model_files.move_to(tmp_path / "drive")
    with pytest.raises(BonsaiError, match="not plugged in"):
        await (await services.model_files.move_to(tmp_path / "third")).outcome()
    shutil.move(tmp_path / "away", tmp_path / "drive")
    await services.library.refresh()
    assert services.library.current().problem is None


async def test_a_move_never_overwrites(home, tmp_path, open_services):
    write_model(home.models / "gem.gguf")
    theirs = write_model(tmp_path / "Bonsai models" / "gem.gguf", "Q1_0").read_bytes()
    with pytest.raises(BonsaiError, match="another gem"):
        await (await (await open_services()).model_files.move_to(tmp_path)).outcome()
    assert (tmp_path / "Bonsai models" / "gem.gguf").read_bytes() == theirs
    assert files_in(home.models) == ["gem.gguf"]


async def test_an_added_file_that_goes_missing_stays_listed(tmp_path, open_services):
    library = (await open_services()).library
    with pytest.raises(BonsaiError, match="helper file"):
        await library.link(write_projector(tmp_path / "stick" / "mmproj-gem.gguf"))
    path = write_model(tmp_path / "stick" / "gem.gguf")
    assert (await library.link(path)).sees
    path.unlink()
    assert "not available" in (await open_services()).library.current().problem.what
