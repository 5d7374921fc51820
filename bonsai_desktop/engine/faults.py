"""Turns an engine's exit code and last words into a cause, and a cause into a sentence."""

import re
from enum import Enum, auto

from bonsai_desktop.engine.log_filter import without_chat as without_chat
from bonsai_desktop.models.header import damaged, unreadable
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

LAST_LINES = 40


class FaultCause(Enum):
    CARD_MEMORY = auto()
    SYSTEM_MEMORY = auto()
    OLD_DRIVER = auto()
    DEVICE_LOST = auto()
    ILLEGAL_INSTRUCTION = auto()
    MISSING_LIBRARY = auto()
    CANNOT_START = auto()
    NOT_AN_ENGINE = auto()
    CRASH_AT_LOAD = auto()
    METAL_COMPILER = auto()
    FLASH_ATTENTION = auto()
    UNKNOWN_FLAG = auto()
    UNREADABLE_FORMAT = auto()
    BAD_MODEL = auto()
    BAD_PROJECTOR = auto()
    PORT_TAKEN = auto()
    HANG = auto()
    GARBAGE = auto()
    UNKNOWN = auto()
    DRIVER_FAULT = auto()
    CANNOT_OPEN = auto()
    CANNOT_MAP = auto()
    LOAD_FAILED = auto()


class EngineFaultError(Exception):
    def __init__(self, cause: FaultCause, details: str = "") -> None:
        super().__init__(cause.name)
        self.cause = cause
        self.details = details


# The first match wins: a failure's last lines are its most general ones.
_SIGNS = (
    (FaultCause.PORT_TAKEN, r"couldn't bind HTTP server socket"),
    (
        FaultCause.MISSING_LIBRARY,
        r"error while loading shared libraries|Library not loaded"
        r"|version `\w+_[\d.]+' not found|symbol lookup error|MKL FATAL ERROR",
    ),
    (
        FaultCause.OLD_DRIVER,
        r"driver version is insufficient|no kernel image is available"
        r"|unsupported toolchain|ErrorIncompatibleDriver",
    ),
    # The card that the engine listed a moment ago is gone.
    (FaultCause.DEVICE_LOST, r'argument "--device": invalid device'),
    (
        FaultCause.FLASH_ATTENTION,
        r"requires flash_attn|Unsupported cache type|does not divide n_embd",
    ),
    (FaultCause.UNKNOWN_FLAG, r"error: invalid argument|error while handling"),
    (
        FaultCause.METAL_COMPILER,
        r"ggml_metal_library_init: error|ggml_metal_library_compile_all: failed"
        r"|error: failed to create library",
    ),
    (
        FaultCause.SYSTEM_MEMORY,
        r"cuMemCreate\(host|bad.alloc|ErrorOutOfHostMemory|Cannot allocate memory"
        r"|insufficient memory \(attempted|failed to allocate CPU",
    ),
    (
        FaultCause.CARD_MEMORY,
        r"out of memory|cuMemCreate\(vram|OutOfDeviceMemory|ErrorOutOfMemory"
        r"|OUT_OF_DEVICE_MEMORY|(?:unable|failed) to allocate [\w ]*buffer",
    ),
    (
        FaultCause.DEVICE_LOST,
        r"DeviceLost|DEVICE_LOST|(?:CUDA|ROCm|SYCL) error|command buffer \d+ failed",
    ),
    (
        FaultCause.DRIVER_FAULT,
        r"vk::[\w:]+ Error\w+|: Unsupported device|Shared memory size too small",
    ),
    (FaultCause.BAD_PROJECTOR, r"mismatch between text model|failed to load multimodal model"),
    (
        FaultCause.UNREADABLE_FORMAT,
        r"has invalid ggml type|has offset \d+, expected|legacy Prism Q2_0"
        r"|unsupported prism\.hadamard|unknown model architecture|unknown pre-tokenizer"
        # Whole files that were made for another engine fail in these ways.
        r"|key not found in model|missing tensor|wrong (?:number of tensors|shape|array length)",
    ),
    (FaultCause.CANNOT_MAP, r"MapViewOfFile failed|CreateFileMapping\w* failed|mmap failed"),
    (FaultCause.CANNOT_OPEN, r"failed to open GGUF|loading model: (?:failed to open|read error)"),
    (
        FaultCause.BAD_MODEL,
        r"corrupted or incomplete|corrupted model|invalid magic|has invalid data"
        r"|failed to read (?:magic|header|key-value|tensor info)|is duplicated"
        r"|unexpectedly reached end of file",
    ),
    # Current engines log this and go on, so it counts only where nothing else explains the end.
    (FaultCause.METAL_COMPILER, r"ggml_metal_library_init_from_source: error"),
    # How every failure to load begins, whatever its cause.
    (FaultCause.LOAD_FAILED, r"error loading model"),
)
# POSIX signals as Popen and as a shell report them, then Windows status codes.
_ILLEGAL_INSTRUCTION = (-4, 132, 0xC000001D)
_BAD_ACCESS = (-11, 139, 0xC0000005)
_KILLED = (-9, 137)
_MISSING_DLL = (0xC0000135, 0xC0000139, 0xC000007B)


def diagnose(code: int, output: str, *, loading: bool) -> EngineFaultError:
    last = "\n".join(without_chat(output).splitlines()[-LAST_LINES:])
    return EngineFaultError(_cause(code, last, loading), f"exit code {code}\n{last}")


def _cause(code: int, output: str, loading: bool) -> FaultCause:
    if code in _ILLEGAL_INSTRUCTION:
        return FaultCause.ILLEGAL_INSTRUCTION
    if code in _MISSING_DLL:
        return FaultCause.MISSING_LIBRARY
    for cause, sign in _SIGNS:
        if re.search(sign, output):
            return cause
    if loading and code in _KILLED:
        # How Linux and macOS end the largest process when memory runs out.
        return FaultCause.SYSTEM_MEMORY
    return FaultCause.CRASH_AT_LOAD if loading and code in _BAD_ACCESS else FaultCause.UNKNOWN


def what_happened(cause: FaultCause) -> str:
    return {
        FaultCause.CARD_MEMORY: _("The graphics card ran out of room."),
        FaultCause.SYSTEM_MEMORY: _("This computer ran out of RAM."),
        FaultCause.OLD_DRIVER: _("The graphics driver is too old for this engine."),
        FaultCause.DEVICE_LOST: _("The graphics card stopped responding."),
        FaultCause.ILLEGAL_INSTRUCTION: _("This engine was made for a newer processor."),
        FaultCause.MISSING_LIBRARY: _("A file that the engine needs is missing."),
        FaultCause.CANNOT_START: _("The engine cannot be started."),
        FaultCause.NOT_AN_ENGINE: _("That program is not an engine."),
        FaultCause.CRASH_AT_LOAD: _("The engine crashed while loading the model."),
        FaultCause.METAL_COMPILER: _("This version of macOS rejects part of the engine."),
        FaultCause.FLASH_ATTENTION: _("The engine cannot keep this model's chats in compact form."),
        FaultCause.UNKNOWN_FLAG: _("The engine refused one of its settings."),
        FaultCause.UNREADABLE_FORMAT: _("The engine cannot read this kind of model."),
        FaultCause.BAD_MODEL: _("The model's file is damaged."),
        FaultCause.BAD_PROJECTOR: _("The part of this model that reads pictures does not load."),
        FaultCause.PORT_TAKEN: _(
            "Another program keeps taking the port that the engine listens on."
        ),
        FaultCause.HANG: _("The engine stopped responding."),
        FaultCause.GARBAGE: _("The engine gave a wrong answer to a test question."),
        FaultCause.UNKNOWN: _("The engine stopped unexpectedly."),
        FaultCause.DRIVER_FAULT: _("The graphics card or its driver cannot run this model."),
        FaultCause.CANNOT_OPEN: _("The engine cannot open the model's file."),
        FaultCause.CANNOT_MAP: _(
            "The system would not let the engine use the model's file in place."
        ),
        FaultCause.LOAD_FAILED: _("The engine could not load the model."),
    }[cause]


def as_problem(fault: EngineFaultError, model: Model | None = None) -> BonsaiError:
    """For when nothing is left to try."""
    if fault.cause is FaultCause.BAD_MODEL and model:
        return damaged(model.path.name, fault.details)
    if fault.cause is FaultCause.CANNOT_OPEN and model:
        return unreadable(model.path.name, OSError(fault.details))
    smaller = _("Close other programs and try again, or choose a smaller model."), Remedy.RETRY
    another = _("Choose another engine under Settings, Engine."), Remedy.ENGINE_SETTINGS
    advice, remedy = {
        FaultCause.CARD_MEMORY: smaller,
        FaultCause.SYSTEM_MEMORY: smaller,
        FaultCause.OLD_DRIVER: (_("Update the driver, then try again."), Remedy.RETRY),
        FaultCause.DRIVER_FAULT: (_("Update the driver, then try again."), Remedy.RETRY),
        FaultCause.UNREADABLE_FORMAT: (_("Choose another model."), Remedy.CHOOSE_MODEL),
        FaultCause.PORT_TAKEN: (
            _("Check your firewall or virus scanner, then try again."),
            Remedy.RETRY,
        ),
        FaultCause.ILLEGAL_INSTRUCTION: another,
        FaultCause.MISSING_LIBRARY: another,
        FaultCause.CANNOT_START: another,
        FaultCause.NOT_AN_ENGINE: another,
        FaultCause.UNKNOWN_FLAG: another,
        FaultCause.GARBAGE: another,
    }.get(fault.cause, (_("Try again. If it keeps happening, choose another model."), Remedy.RETRY))
    return BonsaiError(what_happened(fault.cause), advice, details=fault.details, remedy=remedy)
