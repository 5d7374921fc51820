"""What failed on a full disk is made up for once there is room, without being asked again."""

import errno
import sqlite3
from pathlib import Path

import pytest

from bonsai_desktop.chat.records import Draft
from bonsai_desktop.chat.store import queries, recovery
from bonsai_desktop.engine.process.saved_states import States
from bonsai_desktop.owner import server
from bonsai_desktop.owner.ownership import Ownership
from bonsai_desktop.owner.protocol import OwnerKind
from bonsai_desktop.services import Services
from bonsai_desktop.system import tasks
from bonsai_desktop.system.errors import BonsaiError, disk_full
from tests.support.chatting import said
from tests.support.waiting import until


@pytest.fixture
def fail(monkeypatch):
    """Makes that function fail the first three times, and returns the calls that it got."""
    monkeypatch.setattr(tasks, "RETRY_SECONDS", 0.02)

    def patch(module, name):
        calls, real = [], getattr(module, name)

        def failing(*arguments, **options):
            calls.append(arguments)
            if len(calls) <= 3:
                raise disk_full()
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, failing)
        return calls

    return patch


async def test_a_draft_is_saved_and_the_fault_told_once(open_window, fail, monkeypatch):
    driver, told = await open_window(), []
    monkeypatch.setattr(driver.page.notice, "warn", told.append)
    calls = fail(queries, "save_draft")
    driver.type("Dear Ann")
    await until(lambda: len(calls) == 4)
    assert await driver.services.chats.draft(queries.NEW_CHAT) == Draft("Dear Ann")
    assert [problem.what for problem in told] == ["The disk is full."]


async def test_a_start_gets_its_chats_and_its_door(open_services, home, fail, cleanup):
    chat = await said(await open_services(), "Hi")
    await cleanup.aclose()
    fail(queries, "mark_interrupted")
    fail(server, "write_json")
    ownership = Ownership(services := Services(home), OwnerKind.WINDOW)
    cleanup.push_async_callback(ownership.close)
    ownership.begin()
    assert [problem.what for problem in await services.open()] == ["The disk is full."]
    await until(lambda: services.chats.all and home.owner_address.exists())
    assert [listed.id for listed in services.chats.all] == [chat.chat.id]


async def test_a_repair_that_fails_leaves_one_copy(home, cleanup, monkeypatch):
    def no_room(store, aside):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(recovery, "rebuild", no_room)
    home.store.write_bytes(bytes(8_192))
    cleanup.push_async_callback((services := Services(home)).close)
    assert await services.open()
    with pytest.raises(BonsaiError, match="damaged"):
        await services.chats.draft(queries.NEW_CHAT)
    assert len([*home.root.glob("chats-damaged-*.db")]) == 1


def test_an_engine_started_on_a_read_only_disk_is_told_where_states_go(home, monkeypatch):
    def read_only(path, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    states = States(home.states)
    assert states.prepare()
    monkeypatch.setattr(Path, "unlink", read_only)
    assert states.is_there() and not states.has_room(0, cap=1)
