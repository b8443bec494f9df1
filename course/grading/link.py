"""The parent's end of one worker process: start it, talk to it with a deadline, end it."""

import json
import os
import queue
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any

from course.errors import CourseError
from course.grading import limits, sandbox
from course.language import _

Message = dict[str, Any]

START_SECONDS = 300
CLEAN_SECONDS = 60
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "WINDIR")
# Importing torch is quicker without the collector. Each child turns it on again.
_PROGRAM = "import gc; gc.disable(); from course.grading.worker import main; main()"


def _environment(scratch: str) -> dict[str, str]:
    """None of the instructor's variables, which may hold tokens."""
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "COURSE_WORKSPACE"), scratch),
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        "USERNAME": "learner",
        "MPLBACKEND": "agg",
        "KERAS_BACKEND": "torch",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONPATH": sandbox.import_path(),
    }


class Link:
    """One worker process, from its start to its end."""

    def __init__(self, wrapper: Sequence[str], setup: Message) -> None:
        self.forks = hasattr(os, "fork")
        self._files = ExitStack()
        self._errors = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        folder = self._files.enter_context(
            tempfile.TemporaryDirectory(prefix="course-grade-", ignore_cleanup_errors=True)
        )
        self._scratch = sandbox.SCRATCH if wrapper else (folder,)
        self._process = subprocess.Popen(
            [*wrapper, sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=folder,
            env=_environment(self._scratch[0]),
            start_new_session=True,  # Ctrl+C is for the parent alone
        )
        self._closed = False
        # Reading in a thread gives a deadline on every system, even in the middle of a line.
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=4)
        threading.Thread(target=self._pump, args=[self._process.stdout], daemon=True).start()
        self._awaited = token = secrets.token_hex()
        self.send(
            json.dumps({**setup, "token": token, "fork": self.forks, "scratch": self._scratch})
        )

    def _pump(self, pipe: IO[bytes]) -> None:
        line = b"\n"
        with pipe:
            while line and not self._closed:
                line = pipe.readline(limits.RESULT_BYTES + 1)
                while line != b"\n" and not self._closed:
                    with suppress(queue.Full):
                        self._lines.put(line, timeout=0.2)
                        break

    def wait_until_ready(self) -> None:
        if self._awaited and not self._hears(self._awaited, START_SECONDS):
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip()[-500:]
            raise CourseError(_("A grading process could not start. {error}", error=last_words))
        self._awaited = ""

    def send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # `receive` reports a worker that has gone
            self._process.stdin.write(line.encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, deadline: float) -> Message | None:
        """The next message: {} if it is unreadable, and None if the deadline comes first."""
        try:
            line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            return None
        if not line:
            self._lines.put(line)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            return {"ended": self._process.returncode, "gone": True}
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        return {}

    def _hears(self, token: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (message := self.receive(deadline)) is not None:
            if message.get("ready") == token:
                return True
            if message.get("gone") or time.monotonic() > deadline:
                break
        return False

    def end_turn(self, imports: Collection[str]) -> bool:
        """Have the child killed and the scratch wiped. False if this worker is of no more use."""
        # The child cannot guess the token, so nothing that it wrote can reach the next turn.
        token = secrets.token_hex()
        if self.forks:
            self.send(" ".join([token, *imports]))
        return self.forks and self._hears(token, CLEAN_SECONDS)

    def interrupt(self) -> None:
        """End the process. Any thread may call this."""
        assert self._process.stdin
        # At the end of its input a worker kills its child, which killing the worker would not.
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 if self.forks and not self._awaited else 0)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.interrupt()
        self._closed = True
        self._files.close()
