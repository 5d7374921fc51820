import pytest

from bonsai_desktop.cli.main import main
from tests.support.command import end_background_owner
from tests.support.headers import write_model


@pytest.fixture(autouse=True)
def nothing_left_running(home, user_folder):
    yield
    end_background_owner(home)


@pytest.fixture
def engine(scripted, home):
    """A scripted one, with two models."""
    for name in ("first", "second"):
        write_model(home.models / f"{name}.gguf")
    return scripted.install()


@pytest.fixture
def command(capsys):
    """In this process, which is quicker. Returns what went to the output, or to the errors."""

    def run(*words, fails=False):
        code = main([*map(str, words)])
        out, err = capsys.readouterr()
        assert bool(code) == fails, err
        assert not (fails and out)
        return err if fails else out

    return run
