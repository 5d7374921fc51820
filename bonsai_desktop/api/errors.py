"""Refusals, in OpenAI's shape. Anthropic's clients find theirs in it too."""

from typing import Any

from bonsai_desktop.system.i18n import _

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        error = {
            "message": str(self),
            "type": _TYPES.get(self.status, kind),
            "param": self.param,
            "code": self.code,
        }
        return {"type": "error", "error": error}


def unsupported(param: str, advice: str = "") -> ApiError:
    what = _("Bonsai cannot honour “{field}” as it is given.").format(field=param)
    return ApiError(400, "unsupported_parameter", f"{what} {advice}".strip(), param)


def missing(param: str) -> ApiError:
    what = _("The request needs “{field}”.").format(field=param)
    return ApiError(400, "invalid_request", what, param)
