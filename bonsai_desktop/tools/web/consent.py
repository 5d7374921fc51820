"""When the web may be used, and when the person is asked first."""

from bonsai_desktop.system.settings import Values
from bonsai_desktop.tools.tool import Surroundings, ToolError


def require_web(values: Values) -> None:
    if values.web not in ("ask", "on"):
        raise ToolError("The web is switched off. Answer without it, and say so.")


def must_ask(values: Values, chat: Surroundings) -> bool:
    """Which page the model picks can give away a little too, so this holds for pages as well."""
    require_web(values)
    return values.web == "ask" or chat.is_confidential
