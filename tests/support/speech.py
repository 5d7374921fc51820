"""Real speech from espeak-ng, and a microphone to say it into."""

import contextlib
import functools
import io
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from bonsai_desktop.documents.speech.model import unsupported

MICROPHONE = (
    "module-remap-source master=room.monitor source_name=microphone "
    "source_properties=device.description=Desk"
)
needs_speech = pytest.mark.skipif(
    bool(unsupported()) or not shutil.which("espeak-ng"), reason="needs whisper.cpp and espeak-ng"
)


@functools.cache
def spoken(text, voice="en-us"):
    """A WAV file."""
    command = ["espeak-ng", "-v", voice, "-s", "140", "--stdout", text]
    return encoded(*decoded(subprocess.run(command, capture_output=True, check=True).stdout))


def decoded(data):
    import soundfile

    return soundfile.read(io.BytesIO(data), dtype="float32")


def encoded(samples, rate, kind="WAV", codec=None):
    import soundfile

    soundfile.write(file := io.BytesIO(), samples, rate, codec, format=kind)
    return file.getvalue()


def words_of(text):
    return set(re.findall(r"\w+", text.lower()))


@contextlib.contextmanager
def private_pulseaudio():
    """Yields its address. What is played there comes out of its one microphone."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        modules = (
            "module-null-sink sink_name=room rate=48000 norewinds=1",
            MICROPHONE,
            f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
        )
        command = [shutil.which("pulseaudio"), "-n", "--exit-idle-time=3600", "--disable-shm"]
        with subprocess.Popen(
            [*command, *(f"--load={module}" for module in modules)],
            env={
                "HOME": folder,
                "XDG_RUNTIME_DIR": folder,
                "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            },
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, "PulseAudio did not start"
                    time.sleep(0.02)
                yield f"unix:{socket}"
            finally:
                server.terminate()


def say(data):
    """Blocking, for as long as it takes to say."""
    subprocess.run(["paplay", "--device=room", "--latency-msec=100"], input=data, check=True)
