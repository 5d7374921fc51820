"""A worker: reads a recording from its input, and reports what whisper.cpp hears in each piece."""

import os
import re
import traceback
from typing import TYPE_CHECKING

from bonsai_desktop.documents.readers.refusals import MAX_WORKER_BYTES, UnreadableFileError
from bonsai_desktop.engine.survey.processor import usable_cores
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import Report, read_input

if TYPE_CHECKING:
    from pywhispercpp.model import Model

    from bonsai_desktop.documents.speech.sound import Samples

MOST_THREADS = 8
# Whisper works through 30 seconds, however little was said. This window holds 15.
SHORT_SECONDS, SHORT_WINDOW = 14, 768
# Such as [BLANK_AUDIO], (music) and ♪.
_NO_WORDS = re.compile(r"(?:\[[^]]*]|\([^)]*\)|\*[^*]*\*|[^\w[(*])*")


def work(arguments: list[str], report: Report) -> None:
    cap_memory(MAX_WORKER_BYTES)
    # numpy would start a thread for each core, and has no work for them here.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        _transcribe(read_input(), arguments[0], report)
    except UnreadableFileError as error:
        report({"refused": error.cause, "details": traceback.format_exc()})


def _transcribe(data: bytes, model_file: str, report: Report) -> None:
    from bonsai_desktop.documents.speech.sound import RATE, Sound, speech_start

    sound, model, start = Sound(data), None, 0.0
    report({"done": 0, "seconds": sound.seconds})
    for piece in sound.pieces():
        end, lines = start + len(piece) / RATE, []
        # Whisper would date the first words to the start of a silence before them.
        if (first := speech_start(piece)) is not None:
            speech = piece[first:] / abs(piece).max()
            model = model or _load(model_file, speech, sound.seconds)
            # For each piece, since Whisper translates what is not in the language given.
            for segment in model.transcribe(speech, language="auto", duration_ms=0):
                if not _NO_WORDS.fullmatch(segment.text):
                    lines.append((min(end, start + first / RATE + segment.t0 / 100), segment.text))
        report({"done": end, "lines": lines})
        start = end
    report({"is_cut_short": sound.is_cut_short})


def _load(file: str, speech: "Samples", seconds: float) -> "Model":
    from pywhispercpp.model import Model

    model = Model(file, n_threads=min(MOST_THREADS, usable_cores()), print_progress=False)
    if seconds <= SHORT_SECONDS:
        # The language is found in the window of the run before. This run is too short to cost any.
        model.transcribe(speech, language="en", audio_ctx=SHORT_WINDOW, duration_ms=100)
    return model
