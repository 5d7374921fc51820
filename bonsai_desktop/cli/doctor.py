"""`bonsai doctor`."""

import argparse
import asyncio
import json

from bonsai_desktop.cli import terminal
from bonsai_desktop.engine import environment
from bonsai_desktop.engine.builds import probe
from bonsai_desktop.engine.builds.build import Build
from bonsai_desktop.engine.builds.inventory import bundled_builds
from bonsai_desktop.engine.report import anonymous, bug_report
from bonsai_desktop.services import Services
from bonsai_desktop.system.edition import is_packaged
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes import children
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker


async def doctor(services: Services, arguments: argparse.Namespace) -> str:
    if arguments.json:
        return json.dumps((await services.engine.hardware(fresh=True)).to_dict(), indent=2)
    report = await bug_report(services.engine, live=False)
    if not is_packaged():
        return report
    problems = await check_parts() | await check_bundled_engines()
    lines = (f"Part: {name}: {problem or 'ok'}" for name, problem in problems.items())
    report += anonymous("\n".join(["", *lines]))
    if broken := [name for name, problem in problems.items() if problem]:
        terminal.say(report)
        what = _("These parts of Bonsai do not work: {names}.").format(names=", ".join(broken))
        raise BonsaiError(what, _("Install it again. Your chats and models stay."))
    return report


async def check_parts() -> dict[str, str]:
    """Each part's problem, which is empty if it works."""
    problems: dict[str, str] = {}
    try:
        await run_worker("cli.parts", [], lambda found: problems.update([found]))
    except WorkerFailedError as error:
        problems["the check itself"] = str(error)[-500:]
    return problems


async def check_bundled_engines() -> dict[str, str]:
    """One that answers is enough: the one for NVIDIA cards starts only where there is one."""
    builds = await asyncio.to_thread(bundled_builds)
    problems = {f"engine {build.id}": await _version_problem(build) for build in builds}
    working: dict[str, str] = {name: "" for name, problem in problems.items() if not problem}
    return working or problems or {"engine": "none is inside"}


async def _version_problem(build: Build) -> str:
    argv, folder = [str(build.program), "--version"], build.program.parent
    outcome = await children.run(argv, probe.SECONDS, environment.base(), folder)
    if outcome.code == 0 and "version:" in outcome.output:
        return ""
    return f"ended with {outcome.code}: {outcome.output[-500:]}"
