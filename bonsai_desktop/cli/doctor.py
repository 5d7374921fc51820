"""`bonsai doctor`."""

import json

from bonsai_desktop.engine.report import bug_report
from bonsai_desktop.services import Services


async def doctor(services: Services, *, as_json: bool) -> str:
    if as_json:
        return json.dumps((await services.engine.survey.now()).to_dict(), indent=2)
    return await bug_report(services.engine, live=False)
