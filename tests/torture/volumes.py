"""A disk that can be made full or read-only under the running app."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.torture.bench import CannotRunError

# A tmpfs takes no memory for room that is not used. States are saved only with 2 GiB to spare.
ROOMY = "4g"
_UNSHARE = ("unshare", "--map-root-user", "--mount")
_MARK = "TORTURE_OWN_MOUNTS"


def own_mounts():
    """What to put before a command to give it a mount namespace; nothing if that is refused."""
    if not shutil.which(_UNSHARE[0]):
        return ()
    with tempfile.TemporaryDirectory() as folder:
        trial = [*_UNSHARE, "mount", "-t", "tmpfs", "torture", folder]
        refused = subprocess.run(trial, capture_output=True).returncode
    return () if refused else (*_UNSHARE, "env", f"{_MARK}=1")


class Volume:
    def __init__(self, path):
        if not os.environ.get(_MARK):
            raise CannotRunError("this machine does not allow a tmpfs in a mount namespace")
        if not shutil.which("gcc"):
            raise CannotRunError("this machine has no gcc to build read_only.c with")
        self.path, self._switch = path, path.with_name("read-only")
        library, source = path.with_name("read_only.so"), Path(__file__).with_name("read_only.c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        self.variables = {
            "LD_PRELOAD": str(library),
            "READ_ONLY_FOLDER": str(path),
            "READ_ONLY_WHILE": str(self._switch),
        }

    def __enter__(self):
        self.path.mkdir()
        self._mount(f"size={ROOMY}", "-t", "tmpfs", "torture")
        return self

    def __exit__(self, *error):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextlib.contextmanager
    def full(self):
        """The kernel's own ENOSPC: the disk is shrunk to what is on it, and a little filler."""
        filler = self.path / "filler"
        self._mount(f"remount,size={shutil.disk_usage(self.path).used + (4 << 20)}")
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        try:
            yield
        finally:
            self._mount(f"remount,size={ROOMY}")
            filler.unlink()

    @contextlib.contextmanager
    def read_only(self):
        """For processes with `variables`. The kernel refuses a remount while files are open."""
        self._switch.touch()
        try:
            yield
        finally:
            self._switch.unlink()

    @contextlib.contextmanager
    def mounted_read_only(self):
        self._mount("remount,ro")
        try:
            yield
        finally:
            self._mount("remount,rw")

    def _mount(self, options, *more):
        subprocess.run(["mount", "-o", options, *more, self.path], check=True)
