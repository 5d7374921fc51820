"""The app's process from outside: ask its person for something, hear what they saw, kill it."""

import contextlib
import functools
import itertools
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future

import psutil

from tests.support.command import ROOT
from tests.support.waiting import is_alive


def wait_for(condition, what, seconds=60, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s: {what}"
        time.sleep(pause)
    return value


class App:
    """`app.verb(...)` has the `Person` do that, and waits. `app.begin("verb", ...)` does not."""

    def __init__(self, ledger, environment):
        self.saved_setting = None
        self._ledger, self._bugs, self._answers = ledger, [], {}
        self._numbers = itertools.count()
        self._socket, theirs = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self.process = psutil.Popen(
                [sys.executable, "-m", "tests.torture.inside", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=environment,
                cwd=ROOT,
            )
        self._response = threading.Thread(target=self._hear, daemon=True)
        self._response.start()

    def __enter__(self):
        return self

    def __exit__(self, kind, error, trace):
        with self._socket, self._output:
            try:
                if self.process.poll() is None and not error:
                    self._quit()
            finally:
                if self.process.poll() is None:
                    self.kill()
            self._response.join()
            if not error:
                assert not self._bugs, f"an unexpected exception: {self._bugs[0]}"
                assert "Traceback" not in self.output(), self.output()

    def __getattr__(self, verb):
        return functools.partial(self._call, verb)

    def begin(self, verb, *arguments):
        self._answers[number := next(self._numbers)] = answer = Future()
        order = {"number": number, "verb": verb, "arguments": arguments}
        self._socket.sendall(json.dumps(order, default=str).encode() + b"\n")
        return answer

    def output(self):
        self._output.seek(0)
        return self._output.read().decode(errors="replace")

    def engine(self):
        def running():
            with contextlib.suppress(psutil.NoSuchProcess):
                for child in self.process.children():
                    if "--port" in child.cmdline():
                        return child
            return None

        return wait_for(running, "an engine")

    def kill_when(self, is_the_moment, what):
        """Holds the app still while it makes sure, so that the kill lands in that very state."""

        def caught():
            if not is_the_moment():
                return False
            self._hold()
            return is_the_moment() or self.process.resume()

        wait_for(caught, what, pause=0.0005)
        return self.kill()

    def kill(self):
        """Returns when the app last ran. None of its processes may outlive it."""
        moment = self._hold()
        children = self.process.children(recursive=True)
        self.process.kill()
        self._see_all_end(children)
        return moment

    def _hold(self):
        moment = time.monotonic()
        self.process.suspend()
        wait_for(lambda: self.process.status() == psutil.STATUS_STOPPED, "a stop", pause=0.0005)
        return moment

    def _quit(self):
        children = self.process.children(recursive=True)
        self.process.terminate()
        wait_for(lambda: self.process.poll() is not None, "the app closes", 30)
        self._see_all_end(children)
        status = self.process.returncode
        assert not status, f"closing gave status {status}: {''.join(self._bugs)} {self.output()}"

    def _see_all_end(self, children):
        self.process.wait()
        try:
            wait_for(lambda: not any(is_alive(c.pid) for c in children), "no engine is left", 5)
        finally:
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
        self._response.join()

    def _call(self, verb, *arguments):
        answer = self.begin(verb, *arguments)
        wait_for(lambda: answer.done() or not self._response.is_alive(), verb, 180, 0.005)
        assert answer.done(), f"the app ended during {verb}: {self._bugs} {self.output()}"
        return answer.result()

    def _hear(self):
        with contextlib.suppress(ConnectionResetError), self._socket.makefile("rb") as lines:
            for event in (json.loads(line) for line in lines if line.endswith(b"\n")):
                if "saw" in event:
                    self._ledger.note(**event)
                elif "saved" in event:
                    self.saved_setting = event["saved"]
                elif "bug" in event:
                    self._bugs.append(event["bug"])
                elif "failure" in event:
                    failure = AssertionError(event["failure"])
                    failure.add_note(event["trace"])
                    self._answers.pop(event["number"]).set_exception(failure)
                else:
                    self._answers.pop(event["number"]).set_result(event["value"])
