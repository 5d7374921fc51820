"""Records from the system's chosen microphone, into memory. Import it at its first use."""

import array
import asyncio
import io
import math
import wave

from PySide6.QtCore import QCoreApplication, QMicrophonePermission, Qt
from PySide6.QtMultimedia import QAudioFormat, QAudioSource, QMediaDevices

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

_SAMPLE_BYTES = 2
_FULL_SCALE = 1 << 15
_METER_DECIBELS = 50
# So that nothing is lost while the window is busy.
_BUFFER_SECONDS = 2
# The most that Qt allows. PulseAudio keeps one period, and drops what a busy computer fetches late.
_PERIOD_FRAMES = 4_096


class Microphone:
    """Records from the moment that it is made, until `close`."""

    def __init__(self) -> None:
        if (device := QMediaDevices.defaultAudioInput()).isNull():
            raise BonsaiError(_("No microphone was found."), _("Plug one in and try again."))
        self.name = device.description()
        self._rate = device.preferredFormat().sampleRate()
        self._sound = bytearray()
        self._level = 0.0
        wanted = QAudioFormat()
        wanted.setSampleRate(self._rate)
        wanted.setChannelCount(1)
        wanted.setSampleFormat(QAudioFormat.SampleFormat.Int16)
        self._source = QAudioSource(device, wanted)
        self._source.setBufferSize(_BUFFER_SECONDS * self._rate * _SAMPLE_BYTES)
        self._source.setNativePeriodFrameCount(_PERIOD_FRAMES)
        self._stream = self._source.start()
        if not self._stream or self.is_lost:
            # Windows tells of a refused permission in this way alone.
            raise BonsaiError(
                _("The microphone could not be opened."),
                _("Check that it is plugged in, and that your privacy settings let Bonsai use it."),
            )

    @property
    def seconds(self) -> float:
        return len(self._sound) / _SAMPLE_BYTES / self._rate

    @property
    def is_lost(self) -> bool:
        return self._source.state().name == "StoppedState"

    def listen(self) -> float:
        """Takes in what has come since the last call. Returns how loud that was, from 0 to 1."""
        if not self.is_lost and (heard := bytes(self._stream.readAll().data())):
            self._sound += heard
            peak = max(1, max(array.array("h", heard)))
            self._level = max(0, 1 + 20 * math.log10(peak / _FULL_SCALE) / _METER_DECIBELS)
        return self._level

    def close(self) -> None:
        self._source.stop()

    def as_wav(self) -> bytes:
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, _SAMPLE_BYTES, self._rate, 0, "NONE", ""))
            writer.writeframes(self._sound)
        return file.getvalue()


async def ask_permission() -> None:
    """macOS asks the person, once. Elsewhere Qt takes it as given."""
    app, permission = QCoreApplication.instance(), QMicrophonePermission()
    assert app
    if app.checkPermission(permission) is Qt.PermissionStatus.Undetermined:
        answered = asyncio.Event()
        app.requestPermission(permission, app, lambda answer: answered.set())
        await answered.wait()
    if app.checkPermission(permission) is not Qt.PermissionStatus.Granted:
        what = _("Bonsai may not use the microphone.")
        raise BonsaiError(what, _("Allow it in your system's privacy settings, and try again."))
