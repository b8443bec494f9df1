"""Finding the step between rows: a fixed time, a calendar's step or a plain number."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from pandas.tseries import holiday

from course.table_audit.common import count

JITTER = 0.1  # a clock may be off by this share of a step
DAY = 86_400 * 10**6  # times are compared in microseconds
UNITS = [
    (DAY, "D", "day"),
    (3_600 * 10**6, "h", "hour"),
    (60 * 10**6, "min", "minute"),
    (10**6, "s", "second"),
    (10**3, "ms", "millisecond"),
    (1, "us", "microsecond"),
]


@dataclass(frozen=True)
class Spacing:
    """The usual step, and how far each row is from the next."""

    steps: np.ndarray  # in usual steps; 1 where a new series begins
    words: str
    frequency: str | float  # a pandas frequency, or the step of a plain number
    snap: str = ""  # code that moves the times onto the frequency, if they are not on it
    holidays: int = 0  # absent weekdays that were put down to holidays

    @property
    def uneven(self) -> np.ndarray:
        return np.abs(self.steps - 1) > JITTER


def ticks(when: pd.Series) -> np.ndarray:
    """Times as numbers that can be compared and subtracted."""
    if when.dtype.kind == "M":
        return pd.DatetimeIndex(when).as_unit("us").asi8
    return when.to_numpy(dtype=float)


def measure(when: pd.Series, same: np.ndarray) -> Spacing:
    """`when` is sorted and distinct in each series; `same` marks neighbours in one series."""

    def in_steps(positions: np.ndarray, step: float) -> np.ndarray:
        return np.where(same, np.diff(positions) / step, 1.0)

    moments = ticks(when)
    distances = np.diff(moments)[same]
    step = _usual(distances)
    if when.dtype.kind != "M":
        step = float(f"{step:.9g}")
        return Spacing(in_steps(moments, step), f"{step:g}", step)

    zoned = when.dt.tz is not None
    if step >= 0.95 * DAY:
        # Days and months are counted on the wall clock, whatever daylight saving does.
        when = when.dt.tz_localize(None)
        moments = ticks(when)
        distances = np.diff(moments)[same]
        step = _usual(distances)
        days = when.to_numpy().astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(int)
        local = ".dt.tz_localize(None)" * zoned
        weekly = step % (7 * DAY) == 0 and np.mean(distances % (7 * DAY) == 0) > 0.9
        if step >= 27 * DAY and not weekly and (distances != step).any():
            size = max(1, int(_usual(np.diff(months)[same])))
            words = count(size // 12, "year") if size % 12 == 0 else count(size, "month")
            midnight = (moments % DAY == 0).all()
            if midnight and when.dt.is_month_end.all():
                return Spacing(in_steps(months, size), words, f"{size}ME")
            snap = f"{local}.dt.to_period('M').dt.to_timestamp()"
            starts = midnight and when.dt.is_month_start.all()
            return Spacing(in_steps(months, size), words, f"{size}MS", "" if starts else snap)
        if 13 * DAY <= step <= 17 * DAY and not weekly:
            halves = in_steps(2 * months + (when.dt.day > when.dt.day.min() + 7).to_numpy(), 1)
            if (halves == 1).all():
                return Spacing(halves, "half a month", "SMS")
        if abs(step / DAY - 1) <= JITTER and np.is_busday(days).all():
            snap = f"{local}.dt.normalize()" if (moments % DAY).any() else ""
            steps = np.where(same, np.busday_count(days[:-1], days[1:]), 1)
            if (steps != in_steps(days.astype(int), 1)).any():  # some weekend was skipped
                morrows = days[:-1] + np.timedelta64(1, "D")
                open_days = np.busday_count(morrows, days[1:], holidays=_holidays()) + 1
                excused = np.where(steps > 1, open_days, steps)
                if (excused == 1).all():
                    return Spacing(excused, "1 business day", "B", snap, int((steps - 1).sum()))
                return Spacing(steps, "1 business day", "B", snap)

    if np.mean(distances == step) < 0.5:
        step = _rounded(step)
    size, code, noun = next(unit for unit in UNITS if step % unit[0] == 0)
    frequency = f"{int(step // size)}{code}"
    snap = ".dt.tz_convert('UTC')" * zoned + f".dt.round({frequency!r})"
    words = count(int(step // size), noun)
    return Spacing(in_steps(moments, step), words, frequency, snap * bool((distances % step).any()))


def _usual(distances: np.ndarray) -> float:
    """The commonest distance (the least of equals), or the median where none is common."""
    values, counts = np.unique(distances, return_counts=True)
    if counts.max() >= 0.3 * len(distances):
        return float(values[counts.argmax()])
    return float(np.quantile(distances, 0.5, method="lower"))


def _rounded(step: float) -> float:
    """The round step that an unsteady clock was aiming at."""
    for size, _, _ in UNITS:
        whole = round(step / size) * size
        if whole and abs(whole / step - 1) < JITTER / 2:
            return whole
    return step


@cache
def _holidays() -> np.ndarray:
    """Days on which markets and offices in America or Europe commonly close."""
    rules = [*holiday.USFederalHolidayCalendar.rules, holiday.GoodFriday, holiday.EasterMonday]
    for month, day in [(5, 1), (12, 24), (12, 26), (12, 31)]:
        rules.append(holiday.Holiday(f"{month}-{day}", month=month, day=day))
    calendar = holiday.AbstractHolidayCalendar(rules=rules)
    return calendar.holidays("1970", "2050").to_numpy().astype("datetime64[D]")
