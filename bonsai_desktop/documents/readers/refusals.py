"""The limits, why a file may be refused, and the words for each cause."""

from enum import StrEnum, auto

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import GIB, size_text

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_PIXELS = 250_000_000
MAX_CHARACTERS = 20_000_000
MAX_RECORDING_HOURS = 4
MAX_WORKER_BYTES = 4 * GIB
# Over the whole of a zip or an e-mail, with all that lies within it.
MAX_FILES = 10_000
MAX_DEPTH = 10


class RefusalCause(StrEnum):
    EMPTY = auto()
    NO_TEXT = auto()
    ONLY_PICTURES = auto()
    DAMAGED = auto()
    LOCKED = auto()
    COPY_PROTECTED = auto()
    SEALED_MAIL = auto()
    OLD_WORD = auto()
    OLD_EXCEL = auto()
    OLD_POWERPOINT = auto()
    OTHER_DOCUMENT = auto()
    OTHER_PICTURE = auto()
    FORM = auto()
    ARCHIVE = auto()
    NO_READABLE_FILE = auto()
    LINK = auto()
    RECORDING = auto()
    NOT_TRANSCRIBED = auto()
    NO_SPEECH = auto()
    PROGRAM = auto()
    UNKNOWN = auto()
    FILE_SIZE = auto()
    UNPACKED_SIZE = auto()
    PIXELS = auto()
    TEXT_SIZE = auto()
    DURATION = auto()
    FILE_COUNT = auto()
    DEPTH = auto()
    MEMORY = auto()
    TOO_SLOW = auto()


class UnreadableFileError(Exception):
    def __init__(self, cause: RefusalCause) -> None:
        super().__init__(cause)
        self.cause = cause


def refusal(cause: RefusalCause, name: str, details: str = "") -> BonsaiError:
    what, advice = _words()[cause]
    what = what.format(
        name=name,
        size=size_text(MAX_FILE_BYTES),
        unpacked=size_text(MAX_UNPACKED_BYTES),
        megapixels=MAX_PIXELS // 1_000_000,
        millions=MAX_CHARACTERS // 1_000_000,
        files=f"{MAX_FILES:,}",
        depth=MAX_DEPTH,
        hours=MAX_RECORDING_HOURS,
    )
    return BonsaiError(what, advice, details=details)


def _words() -> dict[RefusalCause, tuple[str, str]]:
    another, smaller = _("Attach another copy of it."), _("Attach a smaller copy.")
    part = _("Attach the part that you need.")
    as_pdf = _("Save or print it as a PDF, and attach that.")
    return {
        RefusalCause.EMPTY: (_("{name} is empty."), another),
        RefusalCause.NO_TEXT: (
            _("{name} has no text in it."),
            _("Check that it is the right file."),
        ),
        RefusalCause.ONLY_PICTURES: (_("{name} has pictures but no text."), as_pdf),
        RefusalCause.DAMAGED: (_("{name} is damaged or incomplete."), another),
        RefusalCause.LOCKED: (
            _("{name} is locked with a password."),
            _("Open it, save a copy without the password, and attach that."),
        ),
        RefusalCause.COPY_PROTECTED: (
            _("{name} is copy-protected (DRM), so only its seller's app can open it."),
            _("Attach a copy that has no such protection."),
        ),
        RefusalCause.SEALED_MAIL: (
            _("{name} is an encrypted or sealed e-mail."),
            _("Open it in your mail program, print it to a PDF, and attach that."),
        ),
        RefusalCause.OLD_WORD: (
            _("{name} is in Word's old format."),
            _("Open it, save it as .docx or PDF, and attach that."),
        ),
        RefusalCause.OLD_EXCEL: (
            _("{name} is in Excel's binary format (.xlsb)."),
            _("Open it, save it as .xlsx, and attach that."),
        ),
        RefusalCause.OLD_POWERPOINT: (
            _("{name} is in PowerPoint's old format."),
            _("Open it, save it as .pptx or PDF, and attach that."),
        ),
        RefusalCause.OTHER_DOCUMENT: (
            _("{name} is a kind of document that Bonsai cannot read."),
            as_pdf,
        ),
        RefusalCause.OTHER_PICTURE: (
            _("{name} is a kind of picture that Bonsai cannot open."),
            _("Save it as JPEG or PNG, and attach that."),
        ),
        RefusalCause.FORM: (
            _("{name} is a form that only Adobe's programs can show."),
            _("Open it there, print it to a new PDF, and attach that."),
        ),
        RefusalCause.ARCHIVE: (
            _("{name} is a kind of archive that Bonsai cannot open."),
            _("Unpack it and attach the files inside."),
        ),
        RefusalCause.NO_READABLE_FILE: (
            _("{name} holds no file that Bonsai can read."),
            _("Unpack it and attach a file by itself to see why."),
        ),
        RefusalCause.LINK: (
            _("{name} is only a link to a file that is kept elsewhere."),
            _("Attach the file itself."),
        ),
        RefusalCause.RECORDING: (
            _("{name} is a video, or a kind of recording that Bonsai cannot read."),
            _("Save its sound as MP3, WAV, FLAC or Ogg, and attach that."),
        ),
        RefusalCause.NOT_TRANSCRIBED: (
            _("{name} is a recording, which is written down only when it is attached by itself."),
            _("Attach the file itself."),
        ),
        RefusalCause.NO_SPEECH: (
            _("{name} holds no words that could be heard."),
            _("Check that it is the right file."),
        ),
        RefusalCause.PROGRAM: (
            _("{name} is a program, not a picture or a document."),
            _("Attach its source code or a screenshot."),
        ),
        RefusalCause.UNKNOWN: (
            _("{name} is not a picture or a document that Bonsai can open."),
            _("Attach a picture, a PDF, text, an office document, an e-mail or a zip of those."),
        ),
        RefusalCause.FILE_SIZE: (_("{name} is larger than {size}."), smaller),
        RefusalCause.UNPACKED_SIZE: (_("{name} is larger than {unpacked} when unpacked."), part),
        RefusalCause.PIXELS: (_("{name} has more than {megapixels} megapixels."), smaller),
        RefusalCause.TEXT_SIZE: (
            _("{name} has more than {millions} million characters of text."),
            part,
        ),
        RefusalCause.DURATION: (_("{name} is longer than {hours} hours."), part),
        RefusalCause.FILE_COUNT: (
            _("{name} holds more than {files} files or message parts."),
            part,
        ),
        RefusalCause.DEPTH: (_("{name} has files within files more than {depth} deep."), part),
        RefusalCause.MEMORY: (_("{name} needs too much memory to read."), smaller),
        RefusalCause.TOO_SLOW: (_("{name} takes too long to read."), part),
    }
