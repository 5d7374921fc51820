"""A worker: says a text with the system's voice for its language, and ends.

The system's speech may take seconds to start, and the window keeps none of its memory.
"""

import contextlib
import json
import signal
import subprocess
from collections.abc import Collection, Sequence

from PySide6.QtCore import QCoreApplication, QLocale, QTimer
from PySide6.QtTextToSpeech import QTextToSpeech

from bonsai_desktop.system import i18n
from bonsai_desktop.system.processes.workers import Report, read_input

SAMPLE = 2_000
# A few words fit many languages. The person's own count this many times.
HEAD_START = 5
SURE = 0.7
SIGNAL_MS = 50


def work(arguments: list[str], report: Report) -> None:
    """Reports "no voice" with a language's name or none, "speaking" with a locale, or "failed"."""
    lines: list[str] = json.loads(read_input())
    app = QCoreApplication([])
    # Qt always has one that only pretends.
    if not (engines := arguments or [e for e in QTextToSpeech.availableEngines() if e != "mock"]):
        return report({"no voice": ""})
    if "speechd" in engines:
        _start_speech_dispatcher()
    speech = QTextToSpeech(engines[0] if arguments or len(engines) == 1 else "")
    if speech.state() is QTextToSpeech.State.Error or not (locales := speech.availableLocales()):
        return report({"no voice": ""})
    system = QLocale.system()
    own = [_code(locale) for locale in (system, QLocale(i18n.language()))]
    code = language_of(" ".join(lines)[:SAMPLE], set(map(_code, locales)), own)
    if not (fitting := [locale for locale in locales if _code(locale) == code]):
        return report({"no voice": QLocale(code).nativeLanguageName() or code})
    speech.setLocale(
        next((each for each in (system, QLocale(code)) if each in fitting), fitting[0])
    )

    def say_next() -> None:
        if lines:
            # Some voices take text in angle brackets for commands.
            speech.say(lines.pop(0).replace("<", "\uff1c"))
        else:
            app.quit()

    def on_state(state: QTextToSpeech.State) -> None:
        if state is QTextToSpeech.State.Error:
            report({"failed": speech.errorString()})
            app.quit()
        elif state is QTextToSpeech.State.Ready:
            QTimer.singleShot(0, say_next)

    speech.stateChanged.connect(on_state)
    signal.signal(signal.SIGTERM, lambda number, frame: app.quit())
    # Python handles a signal only while it runs.
    (ticks := QTimer(app, interval=SIGNAL_MS)).timeout.connect(lambda: None)
    ticks.start()
    QTimer.singleShot(0, say_next)
    report({"speaking": speech.locale().name()})
    app.exec()
    # On Linux another program speaks, and would go on.
    speech.stop()
    return None


def _start_speech_dispatcher() -> None:
    """Started by Qt, its voices would die with this worker, and leave every program mute."""
    with contextlib.suppress(OSError):
        subprocess.call(
            ["speech-dispatcher", "--spawn"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def language_of(text: str, spoken: Collection[str], own: Sequence[str]) -> str:
    """One of those that are spoken here, unless the text is surely in another."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    chances = dict(LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True).rank(text))
    likeliest = max(chances, key=lambda code: chances[code])
    if chances[likeliest] >= SURE:
        return str(likeliest)
    return max(spoken, key=lambda code: chances.get(code, 0) * (HEAD_START if code in own else 1))


def _code(locale: QLocale) -> str:
    return locale.name().partition("_")[0]
