"""The build of the patched engine, on a small repository and toolkit of the same shape."""

import os
import shutil
import subprocess
import sys

import pytest

from bonsai_desktop.engine.builds import inventory, published
from bonsai_desktop.engine.builds.build import Backend, Family
from installer import engines
from installer.linux import patched_engine
from installer.targets import COMPILED_ENGINE, Target
from installer.tools import BuildError, put, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it compiles for Linux")

SCRIPT = r"""
set -e
bin=$PWD/vendor/linux/build-linux/bin
mkdir -p "$bin" tooling
echo MIT > vendor/linux/LICENSE
grep -q 'set(GGML_NATIVE "OFF"' "$CMAKE_TOOLCHAIN_FILE"
echo 'int cuda(void); int ggml(void) { return cuda(); }' |
  gcc -xc - -shared -o "$bin/libggml.so" -Wl,-rpath,"$SEARCH" -L"$LIBRARIES" -l:libcudart.so.13
echo 'int ggml(void); int main(void) { return ggml(); }' |
  gcc -xc - -o "$bin/llama-server" -Wl,-rpath,'$ORIGIN',--allow-shlib-undefined -L"$bin" -lggml
echo "$bin/llama-server" > tooling/linux-server-path
"""


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    """Also the repository, whose newest commit is not the pinned one, and cannot be built."""
    cuda, repository = tmp_path / "cuda", tmp_path / "repository"
    put(cuda / "bin" / "nvcc", "", 0o755)
    put(cuda / "EULA.txt", "NVIDIA's terms")
    source = put(cuda / "lib64" / "cuda.c", "int cuda(void) { return 13; }")
    run("gcc", "-shared", "-o", source.with_name("libcudart.so.13"), source)
    put(repository / "LICENSE", "MIT")
    run("git", "init", repository)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for script in (SCRIPT, "exit 1"):
        put(repository / "build" / "build_linux.sh", script)
        run("git", "add", "--force", ".", cwd=repository)
        run("git", *identity, "commit", "-m", "Next", cwd=repository)
    commit = run("git", "rev-parse", "HEAD~", cwd=repository).strip()
    values = {"REPOSITORY": repository.as_uri(), "COMMIT": commit, "CACHE": tmp_path / "cache"}
    for name, value in (values | {"need": lambda programs: None}).items():
        monkeypatch.setattr(patched_engine, name, value)
    monkeypatch.setenv("PATH", str(cuda / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("LIBRARIES", str(cuda / "lib64"))
    monkeypatch.setenv("SEARCH", "$ORIGIN")
    return cuda


def test_it_is_bundled_with_nvidias_libraries_and_compiled_once(toolkit, tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "resource", tmp_path.joinpath)
    monkeypatch.setattr(Target, "engines", (COMPILED_ENGINE,))
    patched_engine.compiled_engine()
    shutil.rmtree(toolkit)
    engines.gather(Target("linux-nvidia", "x64"), [], tmp_path / "engines")
    shutil.rmtree(tmp_path / "cache")
    [build] = inventory.bundled_builds()
    assert (build.family, build.backend) == (Family.TIERED, Backend.CUDA)
    assert subprocess.run([build.program]).returncode == 13
    assert (build.program.parents[1] / "LICENSE-NVIDIA.txt").read_text() == "NVIDIA's terms"


def test_it_is_the_bundle_that_windows_gets():
    default = next(b for b in published.all_builds() if b.release.family is Family.TIERED)
    assert default.release.tag == patched_engine.TAG


def test_a_library_that_cannot_be_shipped_fails_the_build(toolkit, tmp_path, monkeypatch):
    monkeypatch.setenv("LIBRARIES", str((toolkit / "lib64").rename(tmp_path / "elsewhere")))
    with pytest.raises(BuildError, match=r"needs libcudart\.so\.13"):
        patched_engine.compiled_engine()


def test_a_path_into_the_build_machine_fails_the_build(toolkit, monkeypatch):
    monkeypatch.setenv("SEARCH", str(toolkit / "lib64"))
    with pytest.raises(BuildError, match=r"does not load the libcudart\.so\.13 beside it"):
        patched_engine.compiled_engine()
