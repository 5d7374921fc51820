"""The Spell Checking API of Windows: the COM interfaces of spellcheck.h."""

import ctypes
import functools
import uuid
from ctypes import POINTER, byref, c_int, c_long, c_ulong, c_void_p, c_wchar_p

_FACTORY_CLASS = uuid.UUID("7ab36653-1796-484b-bdfa-e74f1db7c1dc")
_FACTORY_INTERFACE = uuid.UUID("8e018a9d-2415-4677-bf08-794ea61f94bb")
_MULTITHREADED, _IN_PROCESS, _OK = 0, 1, 0
# Places in the tables of methods, which all begin with the three of IUnknown.
_RELEASE = 2
_IS_SUPPORTED, _CREATE_SPELL_CHECKER = 4, 5
_CHECK, _SUGGEST = 4, 5
_NEXT = 3


class SpellChecker:
    def __init__(self, checker: c_void_p) -> None:
        self._checker = checker

    def knows(self, word: str) -> bool:
        errors, error = c_void_p(), c_void_p()
        if _call(self._checker, _CHECK, c_wchar_p(word), byref(errors)) != _OK:
            return True
        if wrong := _call(errors, _NEXT, byref(error)) == _OK:
            _call(error, _RELEASE)
        _call(errors, _RELEASE)
        return not wrong

    def corrections(self, word: str) -> list[str]:
        found, text = c_void_p(), c_void_p()
        words: list[str] = []
        if _call(self._checker, _SUGGEST, c_wchar_p(word), byref(found)) >= _OK and found:
            while _call(found, _NEXT, c_ulong(1), byref(text), byref(c_ulong())) == _OK:
                words.append(ctypes.wstring_at(text))
                _ole().CoTaskMemFree(text)
            _call(found, _RELEASE)
        return words


def dictionary_for(language: str) -> SpellChecker | None:
    factory, checker, supported = c_void_p(), c_void_p(), c_int()
    _ole().CoInitializeEx(None, _MULTITHREADED)
    _ole().CoCreateInstance(
        _FACTORY_CLASS.bytes_le, None, _IN_PROCESS, _FACTORY_INTERFACE.bytes_le, byref(factory)
    )
    if not factory:
        return None
    tag = c_wchar_p(language.replace("_", "-"))
    _call(factory, _IS_SUPPORTED, tag, byref(supported))
    if supported:
        _call(factory, _CREATE_SPELL_CHECKER, tag, byref(checker))
    return SpellChecker(checker) if checker else None


@functools.cache
def _ole() -> ctypes.CDLL:
    # 64-bit Windows has one calling convention, so CDLL and CFUNCTYPE serve.
    return ctypes.CDLL("ole32")


def _call(interface: c_void_p, place: int, *arguments: object) -> int:
    methods = ctypes.cast(interface, POINTER(POINTER(c_void_p)))[0]
    kinds = [c_ulong if isinstance(each, c_ulong) else c_void_p for each in arguments]
    return int(ctypes.CFUNCTYPE(c_long, c_void_p, *kinds)(methods[place])(interface, *arguments))
