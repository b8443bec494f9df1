"""The time and memory of audit_windows: python -m benchmarks.audit_windows"""

import io
import tracemalloc
from contextlib import redirect_stdout
from time import process_time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from course.table_audit import audit_windows

COLUMNS, STEPS = 20, 96
Samples = tuple[np.ndarray, np.ndarray]


def leaky_samples(rows: int) -> tuple[np.ndarray, Samples, Samples]:
    """A table, and float32 windows that are scaled with the statistics of all its rows."""
    table = np.random.default_rng(0).normal(size=(rows, COLUMNS)).cumsum(axis=0)
    scaled = ((table - table.mean(axis=0)) / table.std(axis=0)).astype("float32")
    train, test = (
        (sliding_window_view(part[:-1], STEPS, axis=0).swapaxes(1, 2), part[STEPS:, 0])
        for part in np.split(scaled, [rows * 4 // 5])
    )
    return table, train, test


def seconds(table: np.ndarray, train: Samples, test: Samples) -> float:
    start = process_time()
    with redirect_stdout(io.StringIO()):
        report = audit_windows(table, train, test, target=0, horizon=1)
    assert [finding.kind for finding in report.findings] == ["scaled-with-future"]
    return process_time() - start


def main() -> None:
    print(f"audit_windows on {COLUMNS} columns, with windows of {STEPS} steps")
    small = leaky_samples(100_000)
    short = min(seconds(*small) for _ in range(3))
    print(f"  100,000 rows: {short:.2f} CPU seconds (target: under 3)")
    long = seconds(*leaky_samples(1_000_000))
    print(f"1,000,000 rows: {long:.2f} CPU seconds, {long / short:.1f} times as long (target: 12)")
    tracemalloc.start()
    seconds(*small)
    peak, copy = tracemalloc.get_traced_memory()[1], small[1][0].nbytes + small[2][0].nbytes
    print(f"Peak memory for 100,000 rows: {peak >> 20} MiB. A copy of x is {copy >> 20} MiB.")


if __name__ == "__main__":
    main()
