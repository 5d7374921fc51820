"""A hub on loopback, for trying the first run without Bonsai's weights.

    python -m tests.tools.local_hub [PORT]
    HF_ENDPOINT=http://127.0.0.1:PORT LLAMA_SERVER_BIN=<as printed> bonsai-desktop

Every catalogue name that sees pictures serves the sample vision model.
"""

import shlex
import sys
import threading

from bonsai_desktop.models import catalogue
from tests.support.hub import LocalHub
from tests.support.web import Web
from tests.tools import cache


def main(port):
    samples = cache.models()
    # Behind a script the engine's libraries cannot be read, and this version number passes
    # for one that runs Bonsai 2.
    wrapper = cache.ROOT / "llama-server"
    version = '[ "$1" = --version ] && echo "version: 12178 (sample)" && exit'
    wrapper.write_text(f'#!/bin/sh\n{version}\nexec {shlex.quote(str(cache.engine()))} "$@"\n')
    wrapper.chmod(0o755)
    with Web(port) as web:
        web.seconds_per_block = 0.002
        hub = LocalHub(web)
        for entry in catalogue.entries():
            if entry.projector:
                hub.add_samples_as(entry.name, samples)
            else:
                for file in (variant.file for variant in entry.variants):
                    hub.add(file.repo, file.name, samples / cache.CHAT, file.revision)
        hub.add("samples/SmolLM2-GGUF", cache.CHAT, samples / cache.CHAT)
        print(f"HF_ENDPOINT={web.url} LLAMA_SERVER_BIN={wrapper}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
