"""Decodes a recording into pieces that Whisper takes. For the worker only."""

import io
import re
from collections.abc import Iterator

import numpy as np
import soundfile
from numpy.typing import NDArray

from bonsai_desktop.documents.readers.refusals import (
    MAX_RECORDING_HOURS,
    RefusalCause,
    UnreadableFileError,
)

Samples = NDArray[np.float32]

RATE = 16_000
# Whisper hears 30 seconds at once. A piece ends at the quietest moment between these two.
SHORTEST_PIECE, LONGEST_PIECE = 20 * RATE, 29 * RATE
_BLOCK_SECONDS = 5
_FRAME = RATE // 20
_FRAMES_OF_A_PAUSE = 6
_FRAMES_OF_A_WORD = 4
# 60 dB below full scale.
_FAINTEST = 0.001
_UNKNOWN = 1 << 62
_MP3_LENGTH = re.compile(rb"(?:Xing|Info)\0\0\0")
_SHARE_OF_TAGS = 0.02


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or it would seek after each block, which leaves gaps in an MP3."""
        return False


class Sound:
    def __init__(self, data: bytes) -> None:
        """Decodes it once, since a file's own word on its length may be missing or wrong."""
        self._data = data
        self.seconds = 0.0
        self.is_cut_short = False
        for block, rate in self._blocks():
            self.seconds += len(block) / rate
            _require_short(self.seconds)

    def pieces(self) -> Iterator[Samples]:
        """In one channel, at `RATE`."""
        held = np.zeros(0, np.float32)
        for block, rate in self._blocks():
            mono = np.nan_to_num(block.mean(axis=1))
            held = np.concatenate([held, _resampled(mono, rate)])
            if len(held) > LONGEST_PIECE:
                end = SHORTEST_PIECE + _quietest(held[SHORTEST_PIECE:LONGEST_PIECE])
                yield held[:end]
                held = held[end:]
        yield held

    def _blocks(self) -> Iterator[tuple[Samples, int]]:
        """Each with its rate."""
        rest = self._data
        while rest:
            source, frames = io.BytesIO(rest), 0
            try:
                with _Stream(source) as file:
                    size, is_mp3 = file.samplerate * _BLOCK_SECONDS, file.format == "MP3"
                    is_stated = file.frames < _UNKNOWN and (not is_mp3 or _MP3_LENGTH.search(rest))
                    stated = file.frames if is_stated else 0
                    _require_short(stated / file.samplerate)
                    # What is asked for beyond its length would be decoded, and dropped.
                    while len(block := file.read(min(size, file.frames - frames), "float32", True)):
                        frames += len(block)
                        yield block, file.samplerate
                    self.is_cut_short |= frames < stated * 0.99 or _ends_early(file.extra_info)
            except soundfile.LibsndfileError:
                self.is_cut_short |= bool(frames)
            else:
                rest = rest[source.tell() :]
                # The decoder stops at an MP3's estimated length, and where two were joined.
                if is_mp3 and frames:
                    continue
            # A little may be tags.
            self.is_cut_short |= len(rest) > len(self._data) * _SHARE_OF_TAGS
            return


def speech_start(piece: Samples) -> int | None:
    """None for silence and steady noise, for which Whisper makes words up."""
    if len(levels := _levels(piece)) < _FRAMES_OF_A_WORD:
        return None
    [loud] = np.nonzero(levels > max(_FAINTEST, 2 * float(np.percentile(levels, 10))))
    if len(loud) < _FRAMES_OF_A_WORD:
        return None
    return max(0, int(loud[0]) - _FRAMES_OF_A_PAUSE) * _FRAME


def _require_short(seconds: float) -> None:
    if seconds > MAX_RECORDING_HOURS * 3_600:
        raise UnreadableFileError(RefusalCause.DURATION)


def _ends_early(log: str) -> bool:
    """By libsndfile's log. A WAV that was written to a pipe claims 2 or 4 GB."""
    wav = re.search(r"^data : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    return int(wav[2]) * 1.01 < int(wav[1]) < 2e9 if wav else "lacks an end-of-stream" in log


def _levels(samples: Samples) -> Samples:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(frames.std(axis=1))


def _quietest(samples: Samples) -> int:
    pauses = np.convolve(_levels(samples), np.ones(_FRAMES_OF_A_PAUSE), "valid")
    return (int(pauses.argmin()) + _FRAMES_OF_A_PAUSE // 2) * _FRAME


def _resampled(samples: Samples, rate: int) -> Samples:
    count = max(1, len(samples) * RATE // rate)
    spectrum = np.fft.rfft(samples, norm="forward")
    return np.fft.irfft(spectrum, count, norm="forward").astype(np.float32)
