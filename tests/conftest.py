"""Every test gets a home folder of its own, and `async def` tests get an event loop."""

import asyncio
import contextlib
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from bonsai_desktop.engine.builds import inventory
from bonsai_desktop.engine.resume import slot
from bonsai_desktop.services import Services
from bonsai_desktop.system.home import Home
from tests.support.hub import LocalHub
from tests.support.screen import start_virtual_screen
from tests.support.scripted import QUICK, ScriptedEngines
from tests.support.speech import private_pulseaudio
from tests.support.web import Web
from tests.tools import cache

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters

    async def test():
        # In the same run of the loop: between two, qasync runs timers with no loop set.
        async with pyfuncitem.funcargs["cleanup"]:
            await pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})

    pyfuncitem.funcargs["loop"].run_until_complete(test())
    return True


@pytest.fixture(autouse=True)
def cleanup():
    return contextlib.AsyncExitStack()


@pytest.fixture(scope="session")
def real_engine():
    return cache.engine()


@pytest.fixture(scope="session")
def old_engine():
    """Build 9222, which people may still have."""
    return cache.old_engine()


@pytest.fixture(scope="session")
def current_engine(real_engine):
    """For what build 9222 cannot do."""
    said = subprocess.run([real_engine, "--help"], capture_output=True, text=True).stdout
    if "--checkpoint-min-step" not in said:
        pytest.skip("needs a current engine")
    return real_engine


@pytest.fixture(scope="session")
def samples():
    return cache.models()


@pytest.fixture(scope="session")
def real_hub():
    """The hub's address as the machine had it, before any test pointed it at a local server."""
    return {name: os.environ[name] for name in ("HF_ENDPOINT",) if name in os.environ}


@pytest.fixture(scope="session")
def _web():
    with Web() as server:
        yield server


@pytest.fixture
def web(_web):
    _web.reset()
    return _web


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, web, real_hub):
    for name in list(os.environ):
        if name.startswith(("BONSAI_", "LLAMA_", "GGML_", "HF_TOKEN", "LANGUAGE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("BONSAI_HOME", str(tmp_path / "home é"))
    monkeypatch.setenv("BONSAI_ENGINE_MIRROR", f"{web.url}/engines")
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setattr(inventory, "usual_folders", list)
    folders = os.environ["PATH"].split(os.pathsep)
    without_engines = (f for f in folders if not shutil.which("llama-server", path=f))
    monkeypatch.setenv("PATH", os.pathsep.join(without_engines))


@pytest.fixture(autouse=True)
def loop(request):
    if "qt" in request.fixturenames:
        shared = request.getfixturevalue("qt")
        asyncio.set_event_loop(shared)
        yield shared
    else:
        with asyncio.Runner() as runner:
            yield runner.get_loop()


@pytest.fixture(scope="session")
def display():
    """On Linux a virtual screen, so that the tests neither need nor disturb a desktop."""
    if sys.platform == "linux":
        start_virtual_screen()


@pytest.fixture(scope="session")
def sound_server():
    """Qt connects to one in a process, and that must not be the desktop's."""
    if sys.platform != "linux" or not shutil.which("pulseaudio"):
        yield None
        return
    with private_pulseaudio() as address:
        os.environ.update(PULSE_SERVER=address, QT_AUDIO_BACKEND="pulseaudio")
        yield address


@pytest.fixture(scope="session")
def qt(display, sound_server):
    from PySide6.QtCore import QCoreApplication, Qt

    from bonsai_desktop.ui.app.launch import create_application, create_loop

    # The system's own file dialogs cannot be worked from a test.
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    app = create_application()
    app.setQuitOnLastWindowClosed(False)
    shared = create_loop(app)
    yield shared
    shared.close()


@pytest.fixture
def hub(web):
    return LocalHub(web)


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    """An empty one, in place of the one in which other apps keep their models."""
    for name in ("HF_HOME", "HF_HUB_CACHE", "OLLAMA_MODELS", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return tmp_path / "user"


@pytest.fixture
def home():
    made = Home.from_environment()
    made.create()
    return made


@pytest.fixture
def install(home, samples):
    """Puts sample models into the home folder."""

    def put(*names):
        for name in names:
            folder = samples if (samples / name).exists() else cache.more_models()
            try:
                os.link(folder / name, home.models / name)
            except OSError:
                shutil.copyfile(folder / name, home.models / name)

    return put


@pytest.fixture
def on_real_engine(monkeypatch, real_engine):
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(real_engine))
    # Threads that spin while they wait are ten times slower on a machine that has other work.
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")


@pytest.fixture
def on_current_engine(on_real_engine, current_engine):
    pass


@pytest.fixture
def on_old_engine(on_real_engine, monkeypatch, old_engine):
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(old_engine))


@pytest.fixture
def scripted(home, real_engine):
    if os.name == "nt":
        pytest.skip("the scripted engine is started through a shell script")
    return ScriptedEngines(home, real_engine)


@pytest.fixture
def open_services(home, cleanup):
    """Opens the services on the test's home, closing the earlier ones first, as a restart does."""

    async def restart(deadlines=QUICK):
        await cleanup.aclose()
        services = Services(home, deadlines)
        cleanup.push_async_callback(services.close)
        assert await services.open() == []
        return services

    return restart


@pytest.fixture
def start(on_real_engine, install, open_services, monkeypatch):
    """Like `open_services`, with those models, and one of them loaded on the real engine."""
    # These chats are short, to keep the tests quick.
    monkeypatch.setattr(slot, "LEAST_GAIN_SECONDS", 0)
    monkeypatch.setattr(slot, "BYTES_FOR_A_SECOND", 1e15)
    monkeypatch.setenv("BONSAI_CTX", "4096")
    monkeypatch.setenv("BONSAI_THREADS", "1")

    async def restart(*models):
        install(*models)
        services = await open_services()
        services.settings.values.answers = {"temperature": "0", "max_tokens": "6"}
        await services.engine.load(services.library.current())
        return services

    return restart


@pytest.fixture
def open_window(qt, home, cleanup):
    from tests.support.driver import Driver

    async def restart(**options):
        await cleanup.aclose()
        driver = Driver(home)
        cleanup.push_async_callback(driver.close)
        await driver.open(**options)
        return driver

    return restart


@pytest.fixture
def nvidia_driver(tmp_path, monkeypatch):
    """pynvml finds an RTX 2060 SUPER and an RTX 4070."""
    if sys.platform != "linux":
        pytest.skip("the stub is loaded through LD_LIBRARY_PATH")
    source = Path(__file__).with_name("support") / "nvml.c"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-o", tmp_path / "libnvidia-ml.so.1", source], check=True
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
