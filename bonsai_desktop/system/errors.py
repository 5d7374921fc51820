"""The one error type: what happened, what to do, and details for the log."""

import errno
import logging
import traceback
from enum import StrEnum
from pathlib import Path

from bonsai_desktop.system.i18n import ENGLISH, _, language
from bonsai_desktop.system.retranslation import retranslated

log = logging.getLogger(__name__)


class Remedy(StrEnum):
    """What a front end can offer beside a problem. The values are stored with chats."""

    RETRY = "retry"
    NEW_CHAT = "new_chat"
    CHOOSE_MODEL = "choose_model"
    GET_MODEL = "get_model"
    GET_SPEECH_MODEL = "get_speech_model"
    GET_ENGINE = "get_engine"
    ENGINE_SETTINGS = "engine_settings"
    MEMORY_SETTINGS = "memory_settings"
    SERVER_SETTINGS = "server_settings"
    OTHER_FORMAT = "other_format"
    PROJECT = "project"


class BonsaiError(Exception):
    def __init__(
        self, what: str, advice: str = "", *, details: str = "", remedy: Remedy = Remedy.RETRY
    ) -> None:
        super().__init__(f"{what} {advice}".strip())
        self.what = what
        self.advice = advice
        self.details = details
        self.remedy = remedy

    def to_dict(self) -> dict[str, str]:
        data = {
            "what": self.what,
            "advice": self.advice,
            "details": self.details,
            "mend": self.remedy,
        }
        return data if language() == ENGLISH else data | {"language": language()}

    @staticmethod
    def from_dict(data: dict[str, str]) -> "BonsaiError":
        """In today's language."""
        stored_in = data.get("language", ENGLISH)
        what, advice = (retranslated(data[key], stored_in) for key in ("what", "advice"))
        return BonsaiError(what, advice, details=data["details"], remedy=Remedy(data["mend"]))


def disk_full(details: str = "") -> BonsaiError:
    return BonsaiError(_("The disk is full."), _("Free some space and try again."), details=details)


def write_failed(error: OSError, folder: Path) -> BonsaiError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full(repr(error))
    return BonsaiError(
        _("Bonsai cannot write to the folder {folder}.").format(folder=folder),
        _("Check that it is there and that you may change it, then try again."),
        details=repr(error),
    )


def explained(error: BaseException) -> BonsaiError:
    """Pass an expected fault through; log a bug and put it into calm words."""
    if isinstance(error, BonsaiError):
        return error
    log.error("Unexpected error", exc_info=error)
    return BonsaiError(
        _("Something went wrong inside Bonsai."),
        _("Try again. If it keeps happening, copy the details into a bug report."),
        details="".join(traceback.format_exception(error)),
    )
