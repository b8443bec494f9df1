"""How long the table audit takes, and how that grows: python -m benchmarks.audit"""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from time import process_time

import numpy as np
import pandas as pd

from course.table_audit import audit

SIZES = [250_000, 500_000, 1_000_000]


def clean(rows: int) -> pd.DataFrame:
    """A time column and 19 features."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 19))).add_prefix("x")
    return frame.assign(time=pd.date_range("2020-01-01", periods=rows, freq="min"))


def iso_text(rows: int) -> pd.DataFrame:
    return clean(rows).astype({"time": str})


def day_first_text(rows: int) -> pd.DataFrame:
    frame = clean(rows)
    return frame.assign(time=frame["time"].dt.strftime("%d/%m/%Y %H:%M"))


def panel(rows: int) -> pd.DataFrame:
    frame = clean(rows).drop(columns="x0")
    times = frame["time"].to_numpy()[np.arange(rows) // 1000]
    return frame.assign(time=times, id=pd.Series(np.arange(rows) % 1000).astype(str))


def faulty(rows: int) -> pd.DataFrame:
    """Shuffled, with gaps, repeats, NaN, a sentinel, decimal commas, a constant and a counter."""
    frame = iso_text(rows).assign(x0=np.arange(rows), x1=1.0)
    frame.loc[::97, "x2"] = np.nan
    frame.loc[::89, "x3"] = -9999
    frame["x4"] = frame["x4"].round(2).astype(str).str.replace(".", ",")
    frame.loc[1::1000, "time"] = frame.loc[0, "time"]
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def measure(make: Callable[[int], pd.DataFrame], rows: int) -> tuple[float, int]:
    """The least CPU time of three runs, and the number of findings."""
    frame, seconds = make(rows), []
    for _ in range(3):
        with redirect_stdout(io.StringIO()):
            start = process_time()
            report = audit(frame, time="time", entity="id" if "id" in frame else None)
            seconds.append(process_time() - start)
    return min(seconds), len(report.findings)


def main() -> None:
    print("CPU seconds to audit 20 columns (target: under 3 for a million rows)")
    print(f"{'rows':<16}" + "".join(f"{rows:>11,}" for rows in SIZES) + "   findings")
    for make in (clean, iso_text, day_first_text, panel, faulty):
        results = [measure(make, rows) for rows in SIZES]
        times = "".join(f"{seconds:>11.2f}" for seconds, _ in results)
        print(f"{make.__name__:<16}{times}{results[-1][1]:>11}")


if __name__ == "__main__":
    main()
