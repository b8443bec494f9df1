"""`course grade` beside nbgrader, on the same answers to chapter 04. Linux only.

Install nbgrader in a virtual environment of its own, and give the path of its executable. Its
kernels run this Python, so both graders use the same torch and the same checker.
"""

import argparse
import csv
import json
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course import workspace
from course.catalog import CHAPTERS

CHAPTER = CHAPTERS[4]
IDS = [exercise.id for exercise in CHAPTER.exercises]
KERNEL = {"name": "course-benchmark", "display_name": "Course", "language": "python"}
SHARE_RIGHT = 0.75


@dataclass(frozen=True)
class Run:
    submissions: int
    seconds: float
    megabytes: float  # all the processes together, with shared pages counted once
    totals: dict[str, int]

    @property
    def per_minute(self) -> float:
        return 60 * self.submissions / self.seconds


def answers_in(folder: str) -> dict[str, str]:
    cells = json.loads((workspace.material() / folder / CHAPTER.notebook).read_bytes())["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return {
        id: text.replace(f"check({id})", "")
        for text in sources
        for id in IDS
        if f"def {id}(" in text
    }


def submission(answers: dict[str, str], signature: str) -> Any:
    """One notebook that both graders take. `course grade` ignores nbgrader's metadata."""

    def cell(source: str, name: str, **kind: Any) -> Any:
        flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
        return new_code_cell(source, metadata={"nbgrader": {"grade_id": name, **flags, **kind}})

    # The signature makes each notebook distinct, so that no result is reused.
    cells = [new_code_cell(f"import torch\nfrom course import check\nname = {signature!r}")]
    for id in IDS:
        cells += [
            new_markdown_cell(f"## {id}"),
            cell(answers[id], id, solution=True),
            cell(f"assert check({id}).passed", f"test_{id}", grade=True, locked=True, points=1),
        ]
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def save(notebook: Any, folder: Path) -> None:
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / CHAPTER.notebook)


def solved_by(name: str) -> list[str]:
    """The same in a class of any size."""
    rng = random.Random(name)
    return [id for id in IDS if rng.random() < SHARE_RIGHT]


def write_class(folder: Path, size: int) -> None:
    right, given = answers_in("solutions"), answers_in("exercises")
    for number in range(size):
        name = f"learner{number:04}"
        answers = given | {id: right[id] for id in solved_by(name)}
        save(submission(answers, name), folder / name / "sheet")


def measure(command: list[str], folder: Path, env: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock, and the peak of memory sampled four times a second."""
    with tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        while True:
            try:
                status = process.wait(0.25)
                break
            except psutil.TimeoutExpired:
                used = 0
                for member in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        used += member.memory_full_info().pss
                peak = max(peak, used)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')}")
    return seconds, peak / 2**20


def totals_in(path: Path, name: str, total: str) -> dict[str, int]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[name]: int(float(row[total])) for row in csv.DictReader(file) if row[total]}


def run_course(folder: Path, size: int, *options: str) -> Run:
    write_class(folder / "submitted", size)
    command = [sys.executable, "-m", "course", "grade", "submitted", "--out", "out", "--sandbox"]
    cost = measure([*command, *options], folder, dict(os.environ))
    return Run(size, *cost, totals_in(folder / "out/grades.csv", "learner", "total"))


def run_nbgrader(folder: Path, size: int, nbgrader: str) -> Run:
    """Only `autograde` is timed: not the setting up, the export or any feedback."""
    write_class(folder / "submitted", size)
    save(submission(answers_in("solutions"), "instructor"), folder / "source/sheet")
    kernel = folder / "jupyter/kernels" / KERNEL["name"] / "kernel.json"
    kernel.parent.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.write_text(json.dumps({**KERNEL, "argv": argv}), encoding="utf-8")
    env = {**os.environ, "JUPYTER_DATA_DIR": str(folder / "jupyter"), "OMP_NUM_THREADS": "1"}
    # nbgrader runs `alembic`, which lies beside it, by name.
    env["PATH"] = f"{Path(nbgrader).parent}{os.pathsep}{env['PATH']}"
    measure([nbgrader, "generate_assignment", "sheet"], folder, env)
    cost = measure([nbgrader, "autograde", "sheet"], folder, env)
    measure([nbgrader, "export"], folder, env)
    return Run(size, *cost, totals_in(folder / "grades.csv", "student_id", "score"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nbgrader", type=Path, help="the path of nbgrader's executable")
    parser.add_argument("--small", type=int, default=20, help="the large class is ten times this")
    parser.add_argument("--nbgrader-size", type=int, default=10)
    parser.add_argument("--without", nargs="+", choices=IDS, default=[], help="exercises to omit")
    args = parser.parse_args()
    for id in args.without:
        IDS.remove(id)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        theirs = run_nbgrader(root / "nbgrader", args.nbgrader_size, str(args.nbgrader.absolute()))
        small = run_course(root / "small", args.small)
        large = run_course(root / "large", 10 * args.small)
        alone = run_course(root / "alone", 10 * args.small, "--workers", "1")
    runs = [("nbgrader autograde", theirs), ("course grade", small), ("course grade", large)]
    print(f"{'':26}submissions  seconds  a minute  peak MB")
    for name, run in [*runs, ("course grade, one worker", alone)]:
        figures = f"{run.submissions:11}{run.seconds:9.1f}{run.per_minute:10.1f}"
        print(f"{name:26}{figures}{run.megabytes:9.0f}")
        due = {learner: len(solved_by(learner)) for learner in run.totals}
        if run.totals != due or len(due) != run.submissions:
            sys.exit(f"{name} gave {run.totals} for {run.submissions} submissions, not {due}.")
    print("Both graders gave every submission the total that it was written to earn.")
    print(
        f"Throughput: {alone.per_minute / theirs.per_minute:.1f} times nbgrader's with one worker, "
        f"and {large.per_minute / theirs.per_minute:.1f} times with one for each core."
    )
    print(
        f"Ten times the submissions: {large.seconds / small.seconds:.1f} times as long "
        f"(target 11), and {large.megabytes / small.megabytes:.2f} times the memory."
    )


if __name__ == "__main__":
    main()
