"""How the core tells a front end that something changed, without knowing about Qt."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Notifier(Generic[P]):
    """Calls its listeners in order, on the event loop's thread."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def listen(self, listener: Callable[P, object]) -> None:
        """For as long as this notifier lives. What lives shorter uses `Subscriptions`."""
        self._listeners.append(listener)

    def forget(self, listener: Callable[P, object]) -> None:
        self._listeners.remove(listener)

    def notify(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in tuple(self._listeners):
            try:
                # An earlier listener may have ended this one's owner.
                if listener in self._listeners:
                    listener(*args, **kwargs)
            except Exception as error:
                # A fault in drawing must not end the reply that is being stored.
                failure = {"message": "A listener failed", "exception": error}
                asyncio.get_event_loop().call_exception_handler(failure)


class Subscriptions:
    """Listeners that end with their owner, which a notifier would otherwise keep alive."""

    def __init__(self) -> None:
        self._endings = contextlib.ExitStack()

    def add(self, notifier: Notifier[P], listener: Callable[P, object]) -> None:
        notifier.listen(listener)
        self._endings.callback(notifier.forget, listener)

    def close(self) -> None:
        self._endings.close()
