"""In the child: run one notebook's cells, try its answers, and say what happened as JSON lines.

Nothing here is trusted. Each step is announced first, so that the parent knows what to leave out
of the next attempt if this process hangs or dies.
"""

import ast
import codeop
import json
import linecache
import os
import random
import sys
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import IO, Any

import numpy as np
import torch

import course
from course import learner, widgets
from course.catalog import EXERCISES
from course.checking.judging import Judge
from course.grading import limits
from course.grading.sheets import Definition, digest, statements_of

_SWITCHED_OFF = ("check", "hint", "predict", "show", "show_progress", "strict_checks")
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic", "system", "getoutput")


def _idle(*_: object, **__: object) -> SimpleNamespace:
    return SimpleNamespace(passed=True, mistake=None, message="")


def switch_off_interaction() -> None:
    for name in _SWITCHED_OFF:
        setattr(course, name, _idle)
        setattr(learner, name, _idle)
    for name, factory in widgets.explorers().items():
        setattr(import_module(factory.__module__), name, _idle)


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


class Session:
    """One notebook's namespace."""

    def __init__(self, channel: IO[bytes], imports: Iterable[str]) -> None:
        self.channel, self.compile = channel, codeop.Compile()
        self.defined: dict[str, tuple[object, str]] = {}
        sys.modules["__main__"] = main = ModuleType("__main__")
        self.names = vars(main)
        shell = SimpleNamespace(**dict.fromkeys(_MAGIC_CALLS, _idle))
        self.names.update(get_ipython=lambda: shell, display=_idle)
        # The sheet's own imports come first, in case their cell has been deleted.
        for statement in imports:
            exec(statement, self.names)

    def run_cell(self, number: int, source: str, stopped: list[int]) -> None:
        """Run a statement at a time. After one that had to be stopped, only definitions run."""
        filename = f"<cell {number}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        send(self.channel, cell=number, statement=-1)
        try:
            statements = [] if -1 in stopped else statements_of(source, filename)
        except Exception as error:
            self._report(number, error)
            return
        for index, statement in enumerate(statements):
            defines = isinstance(statement, Definition | ast.Import | ast.ImportFrom)
            if index in stopped or (stopped and index > min(stopped) and not defines):
                continue
            send(self.channel, cell=number, statement=index)
            try:
                module: Any = ast.Module([statement], [])
                exec(self.compile(module, filename, "exec"), self.names)
                if isinstance(statement, Definition) and statement.name in EXERCISES:
                    self.defined[statement.name] = self.names[statement.name], digest(statement)
            except BaseException as error:
                self._report(number, error)

    def _report(self, number: int, error: BaseException) -> None:
        _leave_if_out_of_memory(type(error).__name__, str(error))
        text = str(error).replace(f"<cell {number}>, ", "")[:300]
        send(self.channel, cell=number, error=f"{type(error).__name__}: {text}".rstrip(": "))

    def try_answer(self, id: str) -> None:
        send(self.channel, trying=id)
        answer = self.names.get(id)
        # A sheet may import an earlier chapter's answer from the package.
        if not callable(answer) or str(getattr(answer, "__module__", "")).startswith("course."):
            send(self.channel, answer=id, missing=True)
            return
        # The parent draws the same inputs in float32, on the CPU.
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
        seen = Judge(EXERCISES[id]).watch(answer)
        for observation in seen:
            _leave_if_out_of_memory(observation.error, observation.error_text)
        defined, its_digest = self.defined.get(id, (None, ""))
        its_digest = its_digest if defined is answer else ""
        send(self.channel, answer=id, seen=[vars(o) for o in seen], digest=its_digest)


def run(job: dict[str, Any], channel: IO[bytes]) -> None:
    torch.set_num_threads(1)
    torch.default_generator.manual_seed(0)
    np.random.seed(0)
    random.seed(0)
    try:
        session = Session(channel, job["imports"])
        for number, source in enumerate(job["cells"], 1):
            if source.strip():
                stopped = [index for cell, index in job["stopped"] if cell == number]
                session.run_cell(number, source, stopped)
        for id in job["exercises"]:
            session.try_answer(id)
    except MemoryError:
        os._exit(limits.OUT_OF_MEMORY)
