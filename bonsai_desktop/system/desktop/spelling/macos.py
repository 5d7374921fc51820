"""NSSpellChecker, through the Objective-C runtime."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_long, c_ulong, c_void_p
from typing import Any


class _Range(ctypes.Structure):
    _fields_ = (("location", c_ulong), ("length", c_ulong))


class SpellChecker:
    def __init__(self, checker: c_void_p, language: str) -> None:
        self._checker, self._language = checker, language

    def knows(self, word: str) -> bool:
        with _pool():
            wrong = _send(
                self._checker,
                "checkSpellingOfString:startingAt:language:wrap:inSpellDocumentWithTag:wordCount:",
                *(_string(word), c_long(0), _string(self._language)),
                *(c_bool(False), c_long(0), c_void_p()),
                returns=_Range,
            )
            return not wrong.length

    def corrections(self, word: str) -> list[str]:
        with _pool():
            whole = _Range(0, len(word.encode("utf-16-le")) // 2)
            guesses = _send(
                self._checker,
                "guessesForWordRange:inString:language:inSpellDocumentWithTag:",
                *(whole, _string(word), _string(self._language), c_long(0)),
            )
            return _texts(guesses)


def dictionary_for(language: str) -> SpellChecker | None:
    with _pool():
        checker = _send(_class("NSSpellChecker"), "sharedSpellChecker")
        available = _texts(_send(checker, "availableLanguages"))
    base = language.partition("_")[0]
    for name in (language, base, *(name for name in available if name.startswith(f"{base}_"))):
        if name in available:
            return SpellChecker(checker, name)
    return None


@functools.cache
def _objc() -> ctypes.CDLL:
    # Loading it makes its classes known to the runtime.
    ctypes.CDLL("/System/Library/Frameworks/AppKit.framework/AppKit")
    runtime = ctypes.CDLL("/usr/lib/libobjc.A.dylib")
    runtime.objc_getClass.restype = runtime.sel_registerName.restype = c_void_p
    runtime.objc_autoreleasePoolPush.restype = c_void_p
    return runtime


def _send(receiver: c_void_p, selector: str, *arguments: Any, returns: Any = c_void_p) -> Any:
    # On Apple silicon objc_msgSend must be called with the method's exact signature.
    signature = ctypes.CFUNCTYPE(returns, c_void_p, c_void_p, *map(type, arguments))
    name = _objc().sel_registerName(selector.encode())
    result = signature(("objc_msgSend", _objc()))(receiver, name, *arguments)
    return c_void_p(result) if returns is c_void_p else result


def _class(name: str) -> c_void_p:
    return c_void_p(_objc().objc_getClass(name.encode()))


def _string(text: str) -> Any:
    return _send(_class("NSString"), "stringWithUTF8String:", c_char_p(text.encode()))


def _texts(array: c_void_p) -> list[str]:
    count = _send(array, "count", returns=c_ulong)
    strings = (_send(array, "objectAtIndex:", c_ulong(index)) for index in range(count))
    return [_send(string, "UTF8String", returns=c_char_p).decode() for string in strings]


@contextlib.contextmanager
def _pool() -> Iterator[None]:
    pool = c_void_p(_objc().objc_autoreleasePoolPush())
    try:
        yield
    finally:
        _objc().objc_autoreleasePoolPop(pool)
