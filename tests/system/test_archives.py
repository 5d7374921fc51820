import io
import os
import tarfile
import zipfile

import pytest

from bonsai_desktop.system.net import archives
from bonsai_desktop.system.net.archives import BadArchiveError, unpack


def tar(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, kind, content in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, 0o4755
            if kind == tarfile.REGTYPE:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content.encode()))
            else:
                info.linkname = content
                archive.addfile(info)
    return path


def test_chains_of_library_links_work_and_setuid_is_dropped(tmp_path):
    links = [
        ("e/lib.so", tarfile.SYMTYPE, "lib.so.0"),
        ("e/lib.so.0", tarfile.SYMTYPE, "lib.so.0.1"),
    ]
    unpack(tar(tmp_path / "a", *links, ("e/lib.so.0.1", tarfile.REGTYPE, "code")), tmp_path / "out")
    assert (tmp_path / "out/e/lib.so").read_text() == "code"
    assert os.name == "nt" or (tmp_path / "out/e/lib.so").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    "member",
    [
        ("../outside", tarfile.REGTYPE, "x"),
        ("..\\outside", tarfile.REGTYPE, "x"),
        ("C:/outside", tarfile.REGTYPE, "x"),
        ("link", tarfile.SYMTYPE, "../a"),
        ("link", tarfile.SYMTYPE, "link"),
        ("link", tarfile.LNKTYPE, "../a"),
        ("pipe", tarfile.FIFOTYPE, ""),
    ],
)
def test_nothing_leads_out_of_the_folder(tmp_path, member):
    with pytest.raises(BadArchiveError):
        unpack(tar(tmp_path / "a", member), tmp_path / "out")
    assert [path.name for path in tmp_path.rglob("*")] == ["a"]


def test_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 100)
    with zipfile.ZipFile(tmp_path / "a", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", bytes(101))
    with pytest.raises(BadArchiveError, match="too much"):
        unpack(tmp_path / "a", tmp_path / "out")


def test_something_else_is_no_archive(tmp_path):
    (tmp_path / "a").write_text("<html>")
    with pytest.raises(BadArchiveError):
        unpack(tmp_path / "a", tmp_path / "out")
