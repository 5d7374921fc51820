"""Projects, and the folders that they use in place."""

import os
import shutil
import stat
from types import SimpleNamespace

import pytest

from bonsai_desktop.chat.records import PROJECT, Draft
from bonsai_desktop.chat.sources.wording import extent_of, gaps_in
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.documents.index import folder as folders
from bonsai_desktop.documents.index import listing
from bonsai_desktop.documents.index.folder import FolderState, explain
from bonsai_desktop.services import Services
from tests.support.chatting import files_holding, said, sent
from tests.support.documents import locked_pdf
from tests.support.headers import write_model
from tests.support.manuals import fill_folder
from tests.support.waiting import until


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted.install()


@pytest.fixture
def flat(tmp_path):
    return fill_folder(tmp_path / "The flat é")


async def project_with(services, *paths):
    projects = services.chats.projects
    project = await projects.create("The flat")
    assert await projects.add(project, paths) == []
    for folder in projects.folders_of(project):
        await folder.catch_up(None)
    return project, next(iter(projects.folders_of(project)), None)


async def ask_in(services, project, text):
    chat = await services.chats.send(None, Draft(text), new_id=PROJECT + project.id)
    await until(lambda: not services.chats.busy)
    return chat


def places(chat):
    return [(source.title, source.page) for source in chat.branch()[-1].given.sources]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


async def test_a_chat_answers_from_its_projects_folder_and_instructions(
    engine, open_services, flat
):
    before, services = snapshot(flat), await open_services()
    project, _folder = await project_with(services, flat)
    await services.chats.projects.set_instructions(project, "I am the tenant.")
    chat = await ask_in(services, project, "When does the deposit come back?")
    assert ("Lease.pdf", 3) in places(chat) and "1,200" in sent(engine)[0][1]
    assert engine.noted("requests")[-1]["messages"][0]["content"].endswith("I am the tenant.")
    assert extent_of(chat.branch()[-1].given).startswith("Searched 14 files and read ")
    await said(services, "Summarise carpet.md", chat)
    assert places(chat) == [("letters/carpet.md", 1)]
    assert snapshot(flat) == before
    await said(services, "deposit")
    assert sent(engine) == [("user", "deposit")]


async def test_files_are_found_by_a_word_of_their_name_and_can_be_listed(
    engine, open_services, flat
):
    (flat / "letters" / "Dentist reminder.txt").write_text("See you on 3 May.")
    (flat / "song.mp3").write_bytes(b"ID3\x03" + bytes(99))
    services = await open_services()
    project, folder = await project_with(services, flat)
    chat = await ask_in(services, project, "When is my dentist appointment?")
    assert "3 May" in sent(engine)[0][1]
    assert "song.mp3" in folder.problems and not gaps_in(chat.branch()[-1].given)
    await ask_in(services, project, "Which files are in this folder?")
    assert "15 files:" in sent(engine)[0][1] and "note-11.txt" in sent(engine)[0][1]


async def test_only_what_has_changed_is_read_again(engine, open_services, flat):
    project, folder = await project_with(await open_services(), flat)
    before = dict(folder.files)
    (flat / "note-1.txt").write_text("The boiler is called Herbert.")
    (flat / "new.txt").write_text("The boiler was serviced in May.")
    (flat / "Lease.pdf").unlink()
    services = await open_services()
    chat = await ask_in(services, project, "boiler deposit")
    assert sorted(places(chat)) == [("new.txt", 1), ("note-1.txt", 1)]
    [folder] = services.chats.projects.folders_of(project)
    changed = {name for name, file in folder.files.items() if before.get(name) != file}
    assert changed == {"new.txt", "note-1.txt"} and "Lease.pdf" not in folder.files


async def test_indexing_goes_on_where_it_was_ended(open_services, flat, monkeypatch):
    monkeypatch.setattr(folders, "FILES_A_WORKER", 3)
    projects = (await open_services()).chats.projects
    await projects.add(project := await projects.create("p"), [flat])
    [folder] = projects.folders_of(project)

    async def after_three():
        return len(folder.files) >= 3

    projects.should_rest = after_three
    await until(lambda: folder.is_resting)
    assert len(first := dict(folder.files)) == 3 and len(folder.waiting) == 11
    [folder] = (await open_services()).chats.projects.folders_of(project)
    await until(lambda: len(folder.files) == 14)
    assert first.items() <= folder.files.items()


async def test_indexing_rests_on_battery_saver(open_services, flat, monkeypatch):
    monkeypatch.setattr(folders, "REST_SECONDS", 0.05)
    chats, saver = (await open_services()).chats, [True]

    async def saving():
        return saver[0]

    monkeypatch.setattr(chats.read_ahead.power, "saving", saving)
    await chats.projects.add(project := await chats.projects.create("p"), [flat])
    [folder] = chats.projects.folders_of(project)
    await until(lambda: folder.is_resting)
    assert not folder.files
    saver[0] = False
    await until(lambda: len(folder.files) == 14)


async def test_files_that_cannot_be_read_are_listed_with_their_cause(engine, open_services, flat):
    (flat / "locked.pdf").write_bytes(locked_pdf())
    (flat / "empty.txt").touch()
    services = await open_services()
    project, folder = await project_with(services, flat)
    said = {name: explain(name, cause) for name, cause in folder.problems.items()}
    assert said.keys() == {"locked.pdf", "empty.txt"}
    assert "password" in said["locked.pdf"] and "empty" in said["empty.txt"]
    chat = await ask_in(services, project, "deposit")
    assert gaps_in(chat.branch()[-1].given) == "2 files could not be read."


@pytest.mark.skipif(os.name == "nt", reason="links and pipes need rights there")
async def test_links_hidden_folders_and_pipes_are_left_alone(open_services, flat, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret.txt").write_text("secret")
    (flat / "link").symlink_to(outside)
    (flat / "link.txt").symlink_to(outside / "secret.txt")
    shutil.copytree(outside, flat / ".git")
    os.mkfifo(flat / "pipe.txt")
    _project, folder = await project_with(await open_services(), flat)
    assert len(folder.files) == 14 and not folder.problems


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x400000}, {"st_flags": 0x40000000}])
def test_a_file_that_is_only_in_the_cloud_is_not_opened(mark):
    status = SimpleNamespace(st_mode=stat.S_IFREG, **mark)
    entry = SimpleNamespace(name="a.pdf", stat=lambda follow_symlinks: status)
    listing._note(found := listing.Listing(0), entry, "a.pdf")
    assert (found.in_the_cloud, found.stamps) == (["a.pdf"], {})


async def test_an_unplugged_drive_is_said_and_not_forgotten(engine, open_services, flat):
    services = await open_services()
    project, folder = await project_with(services, flat)
    before, away = dict(folder.files), flat.rename(flat.with_name("away"))
    chat = await ask_in(services, project, "deposit")
    assert "Is its drive plugged in?" in gaps_in(chat.branch()[-1].given)
    assert ("Lease.pdf", 3) in places(chat)
    away.rename(flat)
    await folder.catch_up(None)
    assert folder.state is FolderState.THERE and folder.files == before


async def test_too_large_a_folder_is_refused(open_services, flat, monkeypatch):
    monkeypatch.setattr(listing, "MOST_FILES", 5)
    _project, folder = await project_with(await open_services(), flat)
    assert "Choose a folder inside it" in folders.trouble_with(folder) and not folder.files


async def test_deleting_can_be_undone_and_then_leaves_nothing(open_services, flat, home):
    services = await open_services()
    projects = services.chats.projects
    project, _folder = await project_with(services, flat, flat / "letters" / "carpet.md")
    await projects.set_instructions(project, "My carpet is blue")
    await projects.delete(project)
    assert not projects.all and not [*home.folder_indexes.iterdir()]
    await projects.restore(project)
    await projects.folders_of(project)[0].catch_up(None)
    assert projects.file_count(project) == 15
    await projects.delete(project)
    await open_services()
    assert not files_holding(home.root, b"carpet")


async def test_projects_are_backed_up_erased_and_recovered(
    engine, open_services, flat, home, tmp_path, cleanup
):
    services = await open_services()
    project, _folder = await project_with(services, flat, flat / "Lease.pdf")
    await services.chats.projects.set_instructions(project, "Be brief.")
    await ask_in(services, project, "Hello")

    def check(chats):
        [again], [chat] = chats.projects.all, chats.all
        assert (again.title, again.instructions) == ("The flat", "Be brief.")
        assert (again.folders, again.files) == (project.folders, project.files)
        assert chat.project == again.id and (home.attachments / again.files[0].sha256).exists()

    await back_up(home, services.chats, services.settings, tmp_path / "b.zip")
    await services.chats.erase_all()
    assert not services.chats.projects.all and not files_holding(home.cache, b"deposit")
    assert not [*home.attachments.iterdir()]
    await restore(home, services.chats, services.settings, tmp_path / "b.zip")
    check(services.chats)
    await cleanup.aclose()
    home.store.write_bytes(bytes(100) + home.store.read_bytes()[100:])
    cleanup.push_async_callback((services := Services(home)).close)
    await services.open()
    check(services.chats)
