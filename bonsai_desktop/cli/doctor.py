"""`bonsai doctor`."""

import argparse
import json

from bonsai_desktop.engine.report import bug_report
from bonsai_desktop.services import Services


async def doctor(services: Services, arguments: argparse.Namespace) -> str:
    if arguments.json:
        return json.dumps((await services.engine.survey.now()).to_dict(), indent=2)
    return await bug_report(services.engine, live=False)
