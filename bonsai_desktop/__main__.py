"""Entry points: `bonsai-desktop` and `python -m bonsai_desktop`, and the `bonsai` command.

The window and the command both switch the API on, and get it from here.
"""

from __future__ import annotations

import gc
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bonsai_desktop.owner.protocol import Ask
    from bonsai_desktop.system.api_switch import ApiAddress, Close

COMMAND_FLAG = "--command"


def main() -> int:
    if sys.argv[1:2] == [COMMAND_FLAG]:
        return command(sys.argv[2:])

    from bonsai_desktop.system.processes import workers

    if sys.argv[1:2] == [workers.FLAG]:
        return workers.serve(sys.argv[2], sys.argv[3:])

    # httpx brings its own command line, with rich and click if they are there: 6 MB for nothing.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]

    # Imports make little garbage, and `gc_guard` takes over after them.
    gc.disable()
    from bonsai_desktop.ui.app.import_hook import remove_feature_hook

    remove_feature_hook()
    from bonsai_desktop.ui.app.launch import launch

    return launch(sys.argv[1:], open_api)


def command(argv: list[str] | None = None) -> int:
    from bonsai_desktop.cli.main import main

    return main(argv, open_api)


async def open_api(ask: Ask, place: ApiAddress) -> Close:
    import asyncio
    import importlib

    # aiohttp takes long enough to import to be felt in the window.
    await asyncio.to_thread(importlib.import_module, "bonsai_desktop.api.server")
    from bonsai_desktop.api.server import listen

    return await listen(ask, place)


if __name__ == "__main__":
    sys.exit(main())
