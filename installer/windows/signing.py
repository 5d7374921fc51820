"""Signs files if a certificate is given. NSIS runs this module for the uninstaller."""

import os
import sys
from pathlib import Path

from installer.tools import BuildError, run

CERTIFICATE, PASSWORD = "BONSAI_WINDOWS_CERTIFICATE", "BONSAI_WINDOWS_CERTIFICATE_PASSWORD"
TIME_SERVER = "http://timestamp.digicert.com"


def is_set_up() -> bool:
    return bool(os.environ.get(CERTIFICATE))


def sign(*files: Path) -> None:
    if not is_set_up():
        return
    kits = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Windows Kits/10/bin")
    if not (tools := sorted(kits.glob("*/x64/signtool.exe"))):
        raise BuildError(f"{CERTIFICATE} is set, but signing needs the Windows SDK's signtool.")
    key = ("/f", os.environ[CERTIFICATE], "/p", os.environ.get(PASSWORD, ""))
    run(tools[-1], "sign", *key, "/fd", "sha256", "/tr", TIME_SERVER, "/td", "sha256", *files)


if __name__ == "__main__":
    sign(Path(sys.argv[1]))
