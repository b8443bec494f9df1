"""Whole classes in the grader: at scale, on a busy machine, and in an exam. Linux only.

python -m benchmarks.classes [many | whole | busy | exam]... [--learners N]
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks.grading import SHARE_RIGHT, measure, run_course, totals_in
from course import packs
from course.packs import cells

PACK = packs.built_in()
DEFINING = r"(?m)^(def|class) {0}\b|^check\({0}\)"
COURSE = [sys.executable, "-m", "course"]


def write_notebook(path: Path, sources: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
    path.write_text(json.dumps(notebook), encoding="utf-8")


def write_whole_course(folder: Path, learners: int, share: float) -> dict[str, int]:
    """Each learner solves a seeded share of every sheet. Returns the totals due."""
    solutions = {
        n: [c.source for c in PACK.cells("solutions", n) if c.is_code] for n in PACK.notebooks
    }
    ids = {n: list(cells.statements(PACK.cells("solutions", n))) for n in PACK.notebooks}
    # Leaving out an answer that a later one calls would cost that one's mark too.
    needed = {
        id
        for number, sources in solutions.items()
        for id in ids[number]
        if any(
            re.search(rf"\b{id}\b", s) and not re.search(DEFINING.format(id), s) for s in sources
        )
    }
    due = {}
    for name in (f"learner{number:04}" for number in range(learners)):
        rng, due[name] = random.Random(name), 0
        for number, sources in solutions.items():
            skipped = [id for id in ids[number] if rng.random() > share and id not in needed]
            due[name] += len(ids[number]) - len(skipped)
            unchecked = [re.sub(r"(?m)^check\(.*", "", source) for source in sources]
            stubs = [f"def {id}(*given): raise NotImplementedError" for id in skipped]
            write_notebook(folder / name / PACK.notebook(number), [f"# {name}", *unchecked, *stubs])
    return due


def grade(
    folder: Path, submissions: str, out: str, *options: str
) -> tuple[float, float, dict[str, int]]:
    command = [*COURSE, "grade", submissions, "--out", out, "--sandbox", *options]
    cost = measure(command, folder, dict(os.environ))
    return *cost, totals_in(folder / out / "grades.csv", "learner", "total")


def many(folder: Path, learners: int) -> None:
    for size in (learners, 10 * learners):
        run = run_course(folder / str(size), size)
        print(f"{size} submissions of one chapter: {run.seconds:.1f} s, {run.megabytes:.0f} MiB")


def whole(folder: Path, learners: int) -> None:
    due = write_whole_course(folder / "in", learners, SHARE_RIGHT)
    seconds, megabytes, totals = grade(folder, "in", "out")
    right = sum(totals[name] == total for name, total in due.items())
    print(
        f"Every chapter for {learners}: {seconds:.0f} s, {megabytes:.0f} MiB, {right} totals right"
    )
    if right < learners:
        sys.exit("A total is not the one that was due.")


@contextmanager
def oversubscribed(times: int) -> Iterator[None]:
    spin = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(spin) for _ in range(times * len(os.sched_getaffinity(0)))]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def busy(folder: Path, learners: int) -> None:
    """One learner with every answer right, since only a right answer has a mark to lose."""
    due = write_whole_course(folder / "in", 1, 1)
    idle = grade(folder, "in", "idle")
    with oversubscribed(3):
        loaded = grade(folder, "in", "busy")
    same = len({(folder / out / "grades.csv").read_bytes() for out in ("idle", "busy")}) == 1
    print(f"Idle: {idle[0]:.0f} s. Busy: {loaded[0]:.0f} s. The same marks: {same}.")
    print(f"Totals: {loaded[2]}, of {due}")


def exam(folder: Path, learners: int) -> None:
    names = [f"s{number:04}" for number in range(learners)]
    rows = "".join(f"{name},Learner {name}\n" for name in names)
    (folder / "class.csv").write_text(f"id,name\n{rows}", encoding="utf-8")
    camp = f'class_list = "class.csv"\n[[assignment]]\nname = "all"\nchapters = {[*PACK.notebooks]}'
    (folder / "camp.toml").write_text(camp, encoding="utf-8")
    started = time.perf_counter()
    subprocess.run([*COURSE, "exam", "camp.toml", "--out", "exam"], cwd=folder, check=True)
    print(f"{learners} papers written in {time.perf_counter() - started:.1f} s")
    solved = folder / "exam/pack/solutions/papers"
    seconds, _, totals = grade(folder, str(solved), "own", "--pack", "exam/pack")
    print(f"Their own solutions: {seconds:.1f} s, totals {sorted(set(totals.values()))}")
    most, sample = max(totals.values()), names[:60]
    public = [c.source for n in PACK.notebooks for c in PACK.cells("solutions", n) if c.is_code]
    (folder / "copied").mkdir()
    for name, neighbour in zip(sample, sample[1:] + sample[:1]):
        (folder / f"copied/{name}.ipynb").write_bytes((solved / f"{neighbour}.ipynb").read_bytes())
        write_notebook(folder / f"public/{name}.ipynb", public)
    for source in ("copied", "public"):
        totals = grade(folder, source, f"{source}-out", "--pack", "exam/pack")[2]
        share = mean(totals.get(f"Learner {name}", 0) for name in sample) / most
        print(f"{source} answers, over {len(sample)} papers: {share:.1%} of the marks")


def main() -> None:
    parts = {each.__name__: each for each in (many, whole, busy, exam)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--learners", type=int, default=200)
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), args.learners)


if __name__ == "__main__":
    main()
