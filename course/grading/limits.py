"""How much a submission may hold, and how much its code may use."""

from dataclasses import dataclass

MB = 2**20

CLASS_BYTES = 4096 * MB  # one zip of everything, unpacked
CLASS_FILES = 200_000
LEARNER_BYTES = 200 * MB  # one learner's zip, unpacked; also all of their notebooks together
LEARNER_FILES = 20_000
LEARNER_NOTEBOOKS = 200
NOTEBOOK_BYTES = 50 * MB
CODE_CHARACTERS = 1_000_000
DEEPEST_FOLDER = 20
LIST_BYTES = 20 * MB

RESULT_BYTES = 8 * MB  # what one answer returned on all its cases, as JSON
SCRATCH_BYTES = 128 * MB
MOST_STOPS = 30  # in one notebook

# Code imports these late, in up to two seconds. Most chapters never do, so a worker imports one
# for all its children only after a child has needed it, or has run out of time.
SLOW_IMPORTS = ("torch._dynamo", "sympy", "pandas", "IPython.core.inputtransformer2")

OUT_OF_MEMORY, OUT_OF_TIME = 77, 78  # the exit statuses with which a child says so


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of CPU time: for a cell, and for an answer on all its cases
    megabytes: int = 2048


def on_the_clock(cpu_seconds: float) -> float:
    """The limit that stops code which sleeps, wide enough for a machine that is very busy."""
    return 10 + 8 * cpu_seconds


def for_a_notebook(cpu_seconds: float) -> float:
    return 10 * on_the_clock(max(cpu_seconds, Limits.seconds))
