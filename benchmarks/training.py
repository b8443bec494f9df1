"""The exercises in which a learner trains: the cost of a check, and whether marks depend on luck.

python benchmarks/training.py [--trials 50] [EXERCISE]...

Each trial has its own seed, and the trials take 1, 2 and 4 threads in turn.
"""

import argparse
import os
import statistics
import sys
import time
from collections import Counter
from typing import Any

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # a waiting thread should cost no CPU time

import torch  # noqa: E402

from course import packs  # noqa: E402
from course.checking import Exercise  # noqa: E402
from course.checking.judging import Judge  # noqa: E402
from course.packs import verifying  # noqa: E402

CHAPTERS, THREADS = (14, 15, 16), (1, 2, 4)
MOST_SECONDS, MOST_FOR_PROJECT = 2, 5


def measure(exercise: Exercise, solution: Any, trials: int) -> bool:
    """Print one row, and say whether the exercise met its targets."""
    passes, failures, seconds = 0, Counter[str](), []
    for seed in range(trials):
        torch.set_num_threads(threads := THREADS[seed % len(THREADS)])
        started, judge = time.process_time(), Judge(exercise, seed)
        passes += judge.judge(solution).passed
        if threads == 1:
            seconds.append(time.process_time() - started)
        failures.update(m.name for m in exercise.mistakes if not judge.accepts(m.answer))
    fewest = min(failures[mistake.name] for mistake in exercise.mistakes)
    print(
        f"| `{exercise.id}` | {statistics.median(seconds):.2f} | {max(seconds):.2f} | "
        f"{passes}/{trials} | {len(exercise.mistakes)} | {fewest}/{trials} |",
        flush=True,
    )
    limit = MOST_FOR_PROJECT if exercise.id == "train_project" else MOST_SECONDS
    return passes == fewest == trials and max(seconds) < limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exercises", nargs="*")
    parser.add_argument("--trials", type=int, default=50)
    arguments, pack, met = parser.parse_args(), packs.built_in(), []

    started = time.process_time()
    torch.optim.SGD([torch.zeros(1)])
    print(f"The first optimiser of a process: {time.process_time() - started:.1f} CPU s, once.\n")
    print("| Exercise | Median CPU s | Most | Solution passes | Mistakes | Each fails at least |")
    print("| --- | --- | --- | --- | --- | --- |")
    for number in CHAPTERS:
        solutions = verifying.definitions(pack, "solutions", number)
        for exercise in pack.chapter(number).exercises:
            if exercise.id in arguments.exercises or (exercise.seconds and not arguments.exercises):
                met.append(measure(exercise, solutions[exercise.id], arguments.trials))
    return int(not met or not all(met))


if __name__ == "__main__":
    sys.exit(main())
