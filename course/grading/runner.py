"""Take a notebook through a worker. When a step hangs or dies, start again without that step."""

import json
import signal
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from course.grading import limits
from course.grading.limits import Limits
from course.grading.link import Link, Message

Place = tuple[int, int] | str  # a cell's statement, or an exercise
TIMEOUTS = ("cpu", "clock")
_ENDINGS = {
    limits.OUT_OF_MEMORY: "memory",
    limits.OUT_OF_TIME: "cpu",
    -getattr(signal, "SIGPROF", -limits.OUT_OF_TIME): "cpu",
}


class Interrupted(Exception):
    """The batch is ending, so this notebook has no result."""


@dataclass
class Job:
    cells: list[str]
    imports: list[str]
    exercises: dict[str, dict[str, Any]]  # those still to be tried: a public half, and its seconds
    seconds: float  # for a cell
    language: str  # in which the course's own errors are raised, as in the learner's kernel
    at_checks: bool = False  # try answers where the notebook checks them, and not at its end
    stopped: list[tuple[int, int]] = field(default_factory=list)
    # By cell: "raised" and the error's text, or why it was stopped and the limit.
    cell_errors: dict[int, tuple[str, object]] = field(default_factory=dict)


@dataclass(frozen=True)
class Stop:
    place: Place | None
    kind: str  # one of TIMEOUTS, "memory" or "crash"
    limit: float


class Runner:
    """Keeps one worker alive, and replaces it when it is lost."""

    def __init__(self, wrapper: Sequence[str], setup: Message, limits: Limits) -> None:
        self.wrapper, self.setup, self.limits = wrapper, setup, limits
        # Started now, so that it imports torch while this process does.
        self._link: Link | None = Link(wrapper, setup)
        self._interrupted = False
        self._imports: set[str] = set()  # what the worker is to import before it forks
        self._changing = threading.Lock()

    def answers(self, job: Job) -> Iterator[Message]:
        """A message for each try of an answer: the child's own, or why it was "stopped"."""
        allowance = limits.for_a_notebook(job.seconds)
        retried: set[Place | None] = set()
        for _ in range(limits.MOST_STOPS):
            link = self._ready_link()
            started = time.monotonic()
            stop = yield from self._attempt(link, job, started + allowance)
            allowance -= time.monotonic() - started
            if stop and stop.kind in TIMEOUTS:
                self._imports.update(limits.SLOW_IMPORTS)
            if not link.end_turn(sorted(self._imports)):
                self.close()
            if self._interrupted:
                raise Interrupted
            if stop is None:
                return
            if stop.kind in TIMEOUTS and stop.place not in retried:
                retried.add(stop.place)
            elif isinstance(stop.place, tuple):
                job.stopped.append(stop.place)
                job.cell_errors[stop.place[0]] = stop.kind, stop.limit
            elif stop.place and job.exercises.pop(stop.place, None):
                yield {"answer": stop.place, "stopped": stop}
            if not job.exercises or allowance <= 0:
                break
        for id in job.exercises:
            yield {"answer": id, "stopped": Stop(id, "not-reached", 0)}

    def _attempt(self, link: Link, job: Job, last: float) -> Generator[Message, None, Stop | None]:
        link.send(json.dumps(vars(job) | {"megabytes": self.limits.megabytes}))
        place: Place | None = None
        timed: object = None
        seconds, deadline = job.seconds, last
        while job.exercises:
            message = link.receive(min(deadline, last))
            if message is None or time.monotonic() > last:
                return Stop(place, "clock", limits.on_the_clock(seconds))
            unit = timed
            match message:
                case {"cell": int(cell), "error": str(error)} if 0 < cell <= len(job.cells):
                    job.cell_errors.setdefault(cell, ("raised", error[:400]))
                case {"cell": int(cell), "statement": int(index)} if 0 < cell <= len(job.cells):
                    # The statements of a cell share its time.
                    place, unit, seconds = (cell, index), cell, job.seconds
                case {"trying": str(id)} if id in job.exercises:
                    # A check that hangs costs its statement, so that a later check still counts.
                    place = place if job.at_checks else id
                    unit, seconds = id, job.exercises[id]["seconds"]
                case {"answer": str(id)} if id in job.exercises:
                    if isinstance(imported := message.get("imported"), list):
                        self._imports.update(n for n in limits.SLOW_IMPORTS if n in imported)
                    if not job.at_checks:
                        del job.exercises[id]
                    yield message
                case {"finished": _} if job.at_checks:
                    break
                case {"ended": status}:
                    kind = _ENDINGS.get(status if isinstance(status, int) else 0, "crash")
                    return Stop(place, kind, self.limits.megabytes if kind == "memory" else seconds)
            if unit != timed:
                timed, deadline = unit, time.monotonic() + limits.on_the_clock(seconds)
        return None

    def _ready_link(self) -> Link:
        with self._changing:
            if self._interrupted:
                raise Interrupted
            self._link = link = self._link or Link(self.wrapper, self.setup)
        link.wait_until_ready()
        return link

    def interrupt(self) -> None:
        """From another thread: make `answers` raise soon."""
        with self._changing:
            self._interrupted = True
            if self._link:
                self._link.interrupt()

    def close(self) -> None:
        with self._changing:
            if self._link:
                self._link.close()
            self._link = None
