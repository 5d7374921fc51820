"""Attached recordings, on a real Whisper model."""

import asyncio
import re

import psutil
import pytest

from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.readers.kinds import is_recording
from bonsai_desktop.documents.speech import model
from bonsai_desktop.documents.speech.transcript import Transcript
from bonsai_desktop.system.errors import BonsaiError, Remedy
from tests.support.speech import decoded, encoded, needs_speech, spoken, words_of
from tests.support.waiting import until
from tests.tools import cache

np = pytest.importorskip("numpy")
sound = pytest.importorskip("bonsai_desktop.documents.speech.sound")
pytestmark = needs_speech

FIRST, LAST = "Good morning. The meeting is on Monday.", "Please bring the red car to the house."


@pytest.fixture
def files(home, monkeypatch):
    monkeypatch.setenv(model.VARIABLE, str(cache.speech_model()))
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    return Attachments(home)


def at_rate(data, rate):
    samples, own = decoded(data)
    return np.interp(np.arange(0, len(samples), own / rate), np.arange(len(samples)), samples)


def workers():
    return [c for c in psutil.Process().children(True) if c.status() != psutil.STATUS_ZOMBIE]


async def test_a_recording_becomes_a_document_with_times(files, tmp_path, monkeypatch):
    first, last = (at_rate(spoken(text), 44_100) for text in (FIRST, LAST))
    samples = np.concatenate([first, np.zeros(44_100 * 62 - len(first)), last])
    (path := tmp_path / "call.txt").write_bytes(encoded(samples, 44_100, "MP3"))
    percents = []
    document = await files.add_file(path, on_transcribing=percents.append)
    # From here on the stored text has to do.
    monkeypatch.delenv(model.VARIABLE)
    [page] = await files.pages(document)
    assert page.startswith("[A recording, 1:04 long") and "cut short" not in page
    lines = re.findall(r"^\[(\d):\d\d] (.*)", page, re.MULTILINE)
    assert {"morning", "monday"} <= words_of(" ".join(t for minute, t in lines if minute == "0"))
    assert {"bring", "house"} <= words_of(" ".join(t for minute, t in lines if minute == "1"))
    assert percents == sorted(percents) and len(set(percents)) > 2
    assert await files.drawn_page(document, 1) is None
    assert (await files.index(document))[1].pages == 1


@pytest.mark.parametrize(
    ("rate", "channels", "kind", "codec"),
    [
        (8_000, 1, "WAV", "ULAW"),
        (11_025, 1, "WAV", "PCM_U8"),
        (44_100, 2, "WAV", "PCM_24"),
        (48_000, 6, "WAVEX", "FLOAT"),
        (96_000, 2, "FLAC", "PCM_24"),
        (8_000, 1, "MP3", None),
        (48_000, 2, "MP3", None),
        (44_100, 2, "OGG", "VORBIS"),
        (48_000, 1, "OGG", "OPUS"),
    ],
)
def test_each_form_gives_the_same_sound_and_says_if_it_is_cut_short(rate, channels, kind, codec):
    speech = spoken(f"{FIRST} {LAST}")
    # In the last channel alone.
    samples = np.pad(at_rate(speech, rate)[:, None], ((0, 0), (channels - 1, 0)))
    data, expected = encoded(samples, rate, kind, codec), at_rate(speech, sound.RATE)
    whole, cut = sound.Sound(data), sound.Sound(data[: len(data) * 4 // 5])
    [heard], [part] = whole.pieces(), cut.pieces()
    assert is_recording(data) and abs(len(heard) - len(expected)) < 100
    assert np.corrcoef(heard[:90_000], expected[:90_000])[0, 1] > 0.9
    assert (whole.is_cut_short, cut.is_cut_short) == (False, True) and len(part) < len(heard)


def test_pieces_end_in_pauses_and_steady_noise_is_no_speech():
    noise = np.random.default_rng(0).normal(0, 0.1, 40 * sound.RATE)
    noise[23 * sound.RATE : 24 * sound.RATE] = 0
    first, second = sound.Sound(encoded(noise, sound.RATE)).pieces()
    assert 23 < len(first) / sound.RATE < 24 and len(first) + len(second) == len(noise)
    assert sound.speech_start(second) is None
    assert sound.speech_start(at_rate(spoken("Yes."), sound.RATE) / 20) == 0


def test_an_mp3_is_read_past_the_length_that_it_seems_to_have():
    noise = np.random.default_rng(0).normal(0, 0.1, 44_100)
    data = encoded(np.concatenate([noise, np.zeros(9 * 44_100)]), 44_100, "MP3")
    without_length = data[data.index(b"\xff\xfb", 4) :]
    for file, seconds in ((without_length, 10), (data * 2 + b"TAG" + bytes(125), 20)):
        read = sound.Sound(file)
        assert (round(read.seconds), read.is_cut_short) == (seconds, False)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: encoded(np.zeros(8_000), 8_000), "a.wav holds no words"),
        (lambda: spoken(FIRST)[:30], "a.wav is damaged"),
        (lambda: encoded(np.zeros(15_000), 1), "a.wav is longer than 4 hours"),
        (lambda: b"\0\0\0\x1cftypM4A " + bytes(99), "Save its sound as MP3"),
    ],
)
async def test_what_cannot_be_written_down_is_refused(make, said, files, home):
    with pytest.raises(BonsaiError, match=said):
        await files.add(make(), "a.wav")
    assert not [*home.attachments.glob("*")]


async def test_a_missing_or_wrong_model_and_an_old_processor_are_named(home, monkeypatch, tmp_path):
    async def refusal():
        with pytest.raises(BonsaiError) as caught:
            await Attachments(home).add(spoken(FIRST), "a.wav")
        return caught.value

    assert (await refusal()).remedy is Remedy.GET_SPEECH_MODEL
    monkeypatch.setenv(model.VARIABLE, str(tmp_path / "m.bin"))
    assert model.VARIABLE in (await refusal()).advice
    (tmp_path / "m.bin").write_bytes(b"GGUF" + bytes(99))
    assert model.VARIABLE in (await refusal()).advice
    monkeypatch.setattr(model.processor, "architecture", lambda: "x86_64")
    monkeypatch.setattr(model.processor, "features", lambda: ("avx",))
    assert "too old" in (await refusal()).what


async def test_other_files_do_not_wait_for_recordings_and_cancelling_ends_them(
    files, tmp_path, home
):
    (path := tmp_path / "a.wav").write_bytes(encoded(np.tile(decoded(spoken(LAST))[0], 50), 22_050))
    (notes := tmp_path / "notes.txt").write_text("Hi")
    before, percents = workers(), []
    adding = [
        asyncio.ensure_future(files.add_file(path, on_transcribing=percents.append))
        for _ in range(2)
    ]
    assert (await files.add_file(notes, temporary=True)).is_document
    await until(lambda: percents)
    for task in adding:
        assert task.cancel()
    await asyncio.wait(adding)
    assert workers() == before and not [*home.attachments.glob("*")]


def test_text_is_not_taken_for_an_mp3_and_chinese_gets_no_spaces():
    assert not any(is_recording(text.encode("cp1251")) for text in ("явка", "ягоды"))
    lines = [(0, "你好。"), (1, "再见。"), (2, "Bye.")]
    assert Transcript(lines, 3, False).words() == "你好。再见。 Bye."
