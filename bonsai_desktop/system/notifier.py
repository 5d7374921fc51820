"""How the core tells a front end that something changed, without knowing about Qt."""

import asyncio
from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Notifier(Generic[P]):
    """Calls its listeners in order, on the event loop's thread."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def listen(self, listener: Callable[P, object]) -> None:
        self._listeners.append(listener)

    def notify(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(*args, **kwargs)
            except Exception as error:
                # A fault in drawing must not end the reply that is being stored.
                failure = {"message": "A listener failed", "exception": error}
                asyncio.get_event_loop().call_exception_handler(failure)
