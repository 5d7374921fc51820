import asyncio
import random
from collections import namedtuple
from pathlib import Path

import pytest

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net import downloads
from bonsai_desktop.system.net.downloads import Download, WrongFileError, fetch
from tests.support.waiting import until
from tests.support.web import pin_of

CONTENT = random.Random(0).randbytes(1_000_000)
OTHER = random.Random(1).randbytes(1_000_000)


@pytest.fixture
def download(web, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.5)
    web.files["/f"] = CONTENT
    return Download((f"{web.url}/f",), tmp_path / "in" / "f.bin", (pin_of(CONTENT),))


async def get(download):
    seen = []
    await fetch([download], lambda done, total: seen.append((done, total)))
    assert not download.partial.exists()
    return seen


async def refusal(download):
    with pytest.raises(BonsaiError) as caught:
        await get(download)
    assert not download.target.exists()
    assert caught.value.advice
    return caught.value


async def test_arrives_whole_and_reports_the_end(download):
    assert (await get(download))[-1] == (len(CONTENT), len(CONTENT))
    assert download.target.read_bytes() == CONTENT


@pytest.mark.parametrize("fault", ["drop", "stall"])
async def test_goes_on_from_where_it_broke(download, web, fault):
    web.faults["/f"] = [(fault, 300_000)] * 3
    await get(download)
    assert web.ranges("/f") == [None, "bytes=300000-", "bytes=600000-", "bytes=900000-"]
    assert download.target.read_bytes() == CONTENT


@pytest.mark.parametrize("faults", [[("drop", 1000), "ignore-range"], [503, 429]])
async def test_gets_past_a_server_that_ignores_range_or_is_busy(download, web, faults):
    web.faults["/f"] = list(faults)
    await get(download)
    assert download.target.read_bytes() == CONTENT


@pytest.mark.parametrize("left", [OTHER[:400_000], OTHER, OTHER + b"x"], ids=len)
async def test_bytes_left_from_another_file_are_replaced(download, left):
    download.partial.parent.mkdir()
    download.partial.write_bytes(left)
    await get(download)
    assert download.target.read_bytes() == CONTENT


async def test_pause_keeps_the_bytes_and_the_next_call_resumes(download, web, monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 300)
    web.faults["/f"] = [("stall", 500_000)]
    task = asyncio.ensure_future(get(download))
    await until(lambda: download.partial.exists() and download.partial.stat().st_size > 400_000)
    task.cancel()
    await asyncio.wait([task])
    kept = download.partial.stat().st_size
    assert not download.target.exists()
    await get(download)
    assert web.ranges("/f") == [None, f"bytes={kept}-"]


@pytest.mark.parametrize("served", [OTHER, CONTENT[:-1]], ids=["hash", "size"])
async def test_a_wrong_file_is_not_kept(download, web, served):
    web.files["/f"] = served
    assert isinstance(await refusal(download), WrongFileError)
    assert not download.partial.exists()


async def test_either_of_two_pins_will_do(download):
    await get(Download(download.urls, download.target, (pin_of(OTHER[:5]), pin_of(CONTENT))))
    assert download.target.read_bytes() == CONTENT


async def test_the_second_source_is_tried(download, web):
    await get(Download((f"{web.url}/gone", *download.urls), download.target, download.pins))
    assert download.target.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (401, "does not allow"),
        (403, "does not allow"),
        (404, "does not have"),
        (429, "limiting downloads"),
        (502, "having trouble"),
        ("login", "web page came instead"),
        (("drop", 0), "keeps breaking off"),
    ],
)
async def test_a_refusal_names_its_cause(download, web, fault, words):
    web.faults["/f"] = [fault] * 9
    assert words in (await refusal(download)).what


async def test_room_is_checked_before_any_request(download, web, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: namedtuple("Usage", "free")(400_000))
    assert "needs 1 MB, and 400 KB is free" in (await refusal(download)).what
    assert not web.requests


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
async def test_a_disk_that_fills_up_is_named(download, monkeypatch):
    real = Path.open
    monkeypatch.setattr(Path, "open", lambda p, m: real(Path("/dev/full") if m == "ab" else p, m))
    assert (await refusal(download)).what == "The disk is full."


async def test_a_proxy_is_used_for_other_hosts_but_not_for_loopback(download, web, monkeypatch):
    monkeypatch.setenv("http_proxy", web.url)
    await get(Download(("http://models.invalid/f",), download.target, download.pins))
    assert web.requests[0][1]["Host"] == "models.invalid"
    monkeypatch.setenv("http_proxy", "socks://nonsense")
    await get(download)
    far = Download(("http://models.invalid/f",), download.target.with_name("g"), download.pins)
    assert "proxy setting" in (await refusal(far)).what
