"""What each chapter costs to run, on Linux: python -m benchmarks.chapters"""

import os
import tempfile
from time import perf_counter

import nbformat
from nbclient import NotebookClient

from course.catalog import CHAPTERS
from course.workspace import material

# The kernel's own account of itself. Linux gives the peak in KiB.
USAGE = """
import resource
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


def measure(name: str, workspace: str) -> tuple[float, float, float]:
    """Seconds with the kernel's start, the kernel's CPU seconds, and its peak megabytes."""
    notebook = nbformat.read(material() / "notebooks" / name, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(USAGE))
    env = {"OMP_NUM_THREADS": "1", **os.environ, "COURSE_WORKSPACE": workspace}
    start = perf_counter()
    NotebookClient(notebook).execute(env=env)
    printed = "".join(output.text for output in notebook.cells[-1].outputs)
    cpu, peak = map(float, printed.split())
    return perf_counter() - start, cpu, peak


def main() -> None:
    print("| Chapter | Seconds | CPU seconds | Peak MB |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as workspace:
        for number, chapter in CHAPTERS.items():
            figures = " | ".join(f"{value:.0f}" for value in measure(chapter.notebook, workspace))
            print(f"| {number:02} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
