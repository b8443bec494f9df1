"""How long a learner waits: `import course`, `check`, `show` and each widget's redraw.

Run it with `python benchmarks/interaction.py`.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import torch

from course import check, packs, show
from course.packs import verifying
from course.widgets import explorers
from course.widgets.explorer import positions

REPEATS = 5


def milliseconds(action: Callable[[], object]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        start = perf_counter()
        action()
        return 1000 * (perf_counter() - start)


def typical(action: Callable[[], object]) -> float:
    return median(milliseconds(action) for _ in range(REPEATS))


def right_answers() -> dict[str, Callable[..., Any]]:
    pack = packs.built_in()
    answers: dict[str, Callable[..., Any]] = {}
    for number, chapter in pack.chapters.items():
        defined = verifying.definitions(pack, "solutions", number)
        # benchmarks/training.py times those that declare themselves slow.
        answers |= {each.id: defined[each.id] for each in chapter.exercises if not each.seconds}
    assert all(check(answer).passed for answer in answers.values())
    return answers


def redraws(explorer: Any) -> list[float]:
    """The kernel's time for each move of each control, across its range."""
    times = []
    for control in explorer.controls.values():
        start = control.value
        for value in [*positions(control), start]:
            if value != control.value:
                times.append(milliseconds(partial(setattr, control, "value", value)))
    return times


def row(what: str, middle: float, worst: float, target: int) -> None:
    print(f"| {what} | {middle:.1f} | {worst:.1f} | {target} |")


def main() -> None:
    print("| What | Median ms | Slowest ms | Target ms |\n| --- | --- | --- | --- |")
    importing = partial(subprocess.check_call, [sys.executable, "-c", "import course"])
    imports = [milliseconds(importing) for _ in range(REPEATS)]
    row("`import course`, with Python's start", median(imports), max(imports), 300)

    with contextlib.redirect_stdout(io.StringIO()):
        answers = right_answers()
    checks = {id: typical(partial(check, answer)) for id, answer in answers.items()}
    slowest = max(checks, key=checks.__getitem__)
    what = f"`check`, over {len(checks)} exercises (slowest: `{slowest}`)"
    row(what, median(checks.values()), checks[slowest], 100)

    shapes = [(10**7,), (10**4, 10**3), (1000, 100, 100), (10, 100, 100, 100)]
    tensors = [torch.randn(shape) for shape in shapes]
    shows = [typical(lambda x=x: show(x).svg()) for x in tensors]  # type: ignore[misc]
    row("`show` on ten million elements, 1 to 4 axes", median(shows), max(shows), 100)

    for name, factory in explorers().items():
        explorer = factory()
        times = [median(each) for each in zip(*(redraws(explorer) for _ in range(REPEATS)))]
        row(f"`{name}` redraw", median(times), max(times), 15)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COURSE_WORKSPACE"] = scratch
        main()
