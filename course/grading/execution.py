"""In the child: run one notebook's cells, try its answers, and say what happened as JSON lines.

Nothing here is trusted. Each step is announced first, so that the parent knows what to leave out
of the next attempt if this process hangs or dies.
"""

import ast
import base64
import codeop
import json
import linecache
import os
import pickle
import random
import signal
import sys
import threading
import time
from types import ModuleType
from typing import IO, Any

import numpy as np
import torch

from course.checking.cases import plan_cases
from course.checking.running import observe_all
from course.grading import limits, seam
from course.grading.sheets import digest
from course.packs import cells


def send(channel: IO[bytes], **message: object) -> None:
    line = json.dumps(message).encode()
    if len(line) >= limits.RESULT_BYTES:
        line = json.dumps({"answer": message["answer"], "too_large": True}).encode()
    # The first newline ends whatever a killed process left half written.
    channel.write(b"\n" + line + b"\n")
    channel.flush()


def _leave_if_out_of_memory(error: str, text: str) -> None:
    """What filled the memory may still hold it, so the other answers need a new process."""
    if error.endswith("MemoryError") or "can't allocate memory" in text:
        os._exit(limits.OUT_OF_MEMORY)


class CpuLimit:
    """Ends this process when a step has used its CPU time, however busy the machine is."""

    def __init__(self) -> None:
        self._deadline = float("inf")
        if sys.platform == "win32":
            threading.Thread(target=self._watch, daemon=True).start()

    def allow(self, seconds: float) -> None:
        self._deadline = time.process_time() + seconds
        if sys.platform != "win32":
            # The signal's default action ends even a loop in C.
            signal.setitimer(signal.ITIMER_PROF, seconds)

    def _watch(self) -> None:
        while time.process_time() < self._deadline:
            time.sleep(0.05)
        os._exit(limits.OUT_OF_TIME)


class Session:
    """One notebook's namespace."""

    def __init__(self, channel: IO[bytes], job: dict[str, Any]) -> None:
        self.channel, self.job = channel, job
        self.compile, self.cpu = codeop.Compile(), CpuLimit()
        self.defined: list[tuple[object, str]] = []  # each definition of an answer, and its digest
        self.checked: dict[str, list[object]] = {id: [] for id in job["exercises"]}
        sys.modules["__main__"] = main = ModuleType("__main__")
        self.names = vars(main)
        self.names.update(seam.notebook_names(self.check))
        # The sheet's own imports come first, in case their cell has been deleted.
        for statement in job["imports"]:
            exec(statement, self.names)

    def check(self, answer: object = None) -> object:
        if (id := str(getattr(answer, "__name__", ""))) in self.checked:
            self.checked[id].append(answer)
            if self.job["at_checks"]:
                self.try_answer(id, answer)
                self.cpu.allow(self.job["seconds"])
        return seam.idle()

    def run_cell(self, number: int, source: str, stopped: list[int]) -> None:
        """Run a statement at a time. After one that had to be stopped, only definitions run."""
        filename = f"<cell {number}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        send(self.channel, cell=number, statement=-1)
        self.cpu.allow(self.job["seconds"])
        try:
            statements = [] if -1 in stopped else cells.parse(source, filename)
        except Exception as error:
            self._report(number, error)
            return
        for index, statement in enumerate(statements):
            defines = isinstance(statement, cells.Definition | ast.Import | ast.ImportFrom)
            if index in stopped or (stopped and index > min(stopped) and not defines):
                continue
            send(self.channel, cell=number, statement=index)
            try:
                module: Any = ast.Module([statement], [])
                exec(self.compile(module, filename, "exec"), self.names)
                if isinstance(statement, cells.Definition) and statement.name in self.checked:
                    self.defined.append((self.names[statement.name], digest(statement)))
            except BaseException as error:
                self._report(number, error)

    def _report(self, number: int, error: BaseException) -> None:
        _leave_if_out_of_memory(type(error).__name__, str(error))
        text = str(error).replace(f"<cell {number}>, ", "")[:300]
        send(self.channel, cell=number, error=f"{type(error).__name__}: {text}".rstrip(": "))

    def try_answer(self, id: str, answer: Any) -> None:
        send(self.channel, trying=id)
        self.cpu.allow(self.job["exercises"][id]["seconds"])
        others = sum(each is not answer for each in self.checked[id])
        about = {"answer": id, "checks": len(self.checked[id]), "other_checks": others}
        # A sheet may import an earlier chapter's answer from the package.
        if not callable(answer) or str(getattr(answer, "__module__", "")).startswith("course."):
            self._answered(about, missing=True)
            return
        # The parent draws the same inputs in float32, on the CPU.
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
        half = pickle.loads(base64.b64decode(self.job["exercises"][id]["half"]))
        seen = observe_all(half, answer, plan_cases(half.sizes, seed=0))
        for observation in seen:
            _leave_if_out_of_memory(observation.error, observation.error_text)
        its_digest = next((text for each, text in self.defined if each is answer), "")
        self._answered(about, seen=[vars(o) for o in seen], digest=its_digest)

    def _answered(self, about: dict[str, Any], **outcome: object) -> None:
        imported = [name for name in limits.SLOW_IMPORTS if name in sys.modules]
        send(self.channel, **about, **outcome, imported=imported)


def run(job: dict[str, Any], channel: IO[bytes]) -> None:
    os.environ["COURSE_LANG"] = job["language"]
    torch.set_num_threads(1)
    torch.default_generator.manual_seed(0)
    np.random.seed(0)
    random.seed(0)
    try:
        session = Session(channel, job)
        for number, source in enumerate(job["cells"], 1):
            if source.strip():
                stopped = [index for cell, index in job["stopped"] if cell == number]
                session.run_cell(number, source, stopped)
        for id in () if job["at_checks"] else job["exercises"]:
            session.try_answer(id, session.names.get(id))
        send(channel, finished=True)
    except MemoryError:
        os._exit(limits.OUT_OF_MEMORY)
