import os
import subprocess
import sys

import pytest

from bonsai_desktop.system import logs
from bonsai_desktop.system.processes import children
from bonsai_desktop.system.processes.children import Child
from tests.support.waiting import is_alive, until

SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
OWNER = """
import asyncio, sys
from bonsai_desktop.system import tether
from bonsai_desktop.system.processes.children import Child
if sys.argv[1] == "guard only":
    tether._parent_death_signal = lambda: None
if sys.argv[1] == "signal only":
    tether._GUARD = "read line"
async def main():
    await Child(sys.argv[2:], on_line=lambda line: print(line, flush=True)).wait()
asyncio.run(main())
"""
posix = pytest.mark.skipif(os.name != "posix", reason="POSIX only")
linux = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


@pytest.mark.parametrize(
    ("tie", "wrapper"),
    [
        ("as shipped", []),
        pytest.param("guard only", [], marks=posix),
        pytest.param("signal only", [], marks=linux),
        pytest.param("as shipped", ["sh", "-c", '"$@"; true', "-"], marks=posix),
    ],
)
async def test_a_child_dies_with_its_killed_owner(tie, wrapper):
    command = [sys.executable, "-c", OWNER, tie, *wrapper, sys.executable, "-c", SLEEPER]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as owner:
        pid = int(owner.stdout.readline())
        assert is_alive(pid)
        owner.kill()
    await until(lambda: not is_alive(pid), 3)


@posix
@pytest.mark.parametrize(("handler", "code"), [("SIG_DFL", -15), ("SIG_IGN", -9)])
async def test_stop_terminates_and_then_kills(handler, code):
    program = f"import signal; signal.signal(15, signal.{handler}); {SLEEPER}"
    child = Child([sys.executable, "-c", program])
    await until(lambda: child.output)
    await child.stop(grace=0.5)
    assert child.exited.result() == code


async def test_run_reports_a_missing_program_and_one_that_never_ends(tmp_path):
    assert (await children.run([str(tmp_path / "absent")], 5)).code is None
    outcome = await children.run([sys.executable, "-c", SLEEPER], 1)
    assert outcome.code is None
    assert not is_alive(int(outcome.output))


def test_a_log_stays_under_its_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 1000)
    log = logs.CappedLog(tmp_path / "server.log")
    for number in range(500):
        log.write_line(f"100% of line {number}")
    log.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["server.log", "server.log.1"]
    assert all(path.stat().st_size <= 1000 for path in tmp_path.iterdir())
    assert (tmp_path / "server.log").read_text().endswith("100% of line 499\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_log_on_a_full_disk_never_raises_and_goes_on_once_there_is_room(tmp_path):
    (path := tmp_path / "server.log").symlink_to("/dev/full")
    log = logs.CappedLog(path)
    log.write_line("lost")
    log.release_file()
    log.write_line("lost too")
    path.unlink()
    log.write_line("kept")
    log.close()
    assert path.read_text() == "kept\n"


@linux
def test_a_library_with_fork_hooks_is_not_imported_in_the_middle_of_a_start():
    program = """
import os, threading
from bonsai_desktop.system.processes import tether
importing = threading.Thread(target=tether.import_between_forks, args=["filelock"])
os.register_at_fork(before=lambda: (importing.start(), importing.join(1)))
with tether.tethered(["true"], os.environ, None, piped=False):
    importing.join()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
