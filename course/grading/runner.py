"""Take a notebook through a worker. When a step hangs or dies, start again without that step."""

import json
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

from course.grading.limits import MOST_STOPS, OUT_OF_MEMORY, Limits
from course.grading.link import Link, Message


class Interrupted(Exception):
    """The batch is ending, so this notebook has no result."""


@dataclass
class Job:
    cells: list[str]
    imports: list[str]
    exercises: list[str]  # those still to be tried
    stopped: list[tuple[int, int]] = field(default_factory=list)  # (cell, statement)
    cell_errors: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Stop:
    step: tuple[int, int] | str | None  # a statement, an exercise, or nothing yet
    reason: str


class Runner:
    """Keeps one worker alive for one thread, and replaces it when it is lost."""

    def __init__(self, wrapper: Sequence[str], imports: Sequence[str], limits: Limits) -> None:
        self.wrapper, self.imports, self.limits = wrapper, imports, limits
        self._link: Link | None = None
        self._interrupted = False
        self._changing = threading.Lock()

    def answers(self, job: Job) -> Iterator[Message]:
        """A message for each exercise: the child's own, or one that says why it was "stopped"."""
        allowance = self.limits.notebook_seconds
        for _ in range(MOST_STOPS):
            link = self._ready_link()
            started = time.monotonic()
            stop = yield from self._attempt(link, job, started + allowance)
            allowance -= time.monotonic() - started
            if not link.end_turn():
                self.close()
            if self._interrupted:
                raise Interrupted
            if stop and isinstance(stop.step, tuple):
                job.stopped.append(stop.step)
                job.cell_errors[stop.step[0]] = f"It {stop.reason}."
            elif stop and stop.step in job.exercises:
                job.exercises.remove(stop.step)
                yield {"answer": stop.step, "stopped": f"Your answer {stop.reason}."}
            if not job.exercises or allowance <= 0:
                break
        for id in job.exercises:
            reason = "The notebook hung or crashed too often for this answer to be tried."
            yield {"answer": id, "stopped": reason}

    def _attempt(self, link: Link, job: Job, last: float) -> Generator[Message, None, Stop | None]:
        bounds = {"seconds": self.limits.notebook_seconds, "megabytes": self.limits.megabytes}
        link.send(json.dumps(vars(job) | bounds))
        step: tuple[int, int] | str | None = None
        timed, deadline = None, last
        while job.exercises:
            message = link.receive(min(deadline, last))
            if message is None or time.monotonic() > last:
                return Stop(step, f"was stopped after {self.limits.seconds:g} s")
            match message:
                case {"cell": int(cell), "error": str(error)} if 0 < cell <= len(job.cells):
                    job.cell_errors.setdefault(cell, error[:400])
                case {"cell": int(cell), "statement": int(index)} if 0 < cell <= len(job.cells):
                    step = cell, index
                case {"trying": str(id)} if id in job.exercises:
                    step = id
                case {"answer": str(id)} if id in job.exercises:
                    job.exercises.remove(id)
                    yield message
                case {"ended": status} if status == OUT_OF_MEMORY:
                    return Stop(step, f"needed more than {self.limits.megabytes} MB of memory")
                case {"ended": _}:
                    return Stop(step, "crashed Python or made it exit")
            # The statements of a cell share its time.
            if (unit := step[0] if isinstance(step, tuple) else step) != timed:
                timed, deadline = unit, time.monotonic() + self.limits.seconds
        return None

    def _ready_link(self) -> Link:
        with self._changing:
            if self._interrupted:
                raise Interrupted
            if self._link:
                return self._link
            self._link = link = Link(self.wrapper)
        link.prepare(self.imports)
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
