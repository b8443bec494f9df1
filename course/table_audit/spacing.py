"""Finding the step between rows: a fixed time, a calendar's step or a plain number."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from pandas.tseries import holiday

from course.language import _, plural
from course.table_audit.common import Derived

JITTER = 0.1  # a clock may be off by this share of a step
DAY = 86_400 * 10**6  # times are compared in microseconds
UNITS = {"D": DAY, "h": 3_600 * 10**6, "min": 60 * 10**6, "s": 10**6, "ms": 10**3, "us": 1}


@dataclass(frozen=True)
class Spacing:
    """The usual step, and how far each row is from the next."""

    steps: np.ndarray  # in usual steps; 1 where a new series begins
    words: str
    frequency: str | float  # a pandas frequency, or the step of a plain number
    on_step: Derived  # the times, moved onto the frequency if they are not on it
    holidays: int = 0  # absent weekdays that are public holidays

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
    given = Derived(when, "when")
    moments = ticks(when)
    step = _usual(np.diff(moments)[same])
    if when.dtype.kind != "M":
        step = float(f"{step:.9g}")
        return Spacing(_in_steps(moments, step, same), f"{step:g}", step, given)

    clock = given
    if step >= 0.95 * DAY:
        # Days and months are counted on the wall clock, whatever daylight saving does.
        if when.dt.tz:
            clock = Derived(when.dt.tz_localize(None), "when.dt.tz_localize(None)")
        if spacing := _on_calendar(given, clock, same):
            return spacing
    elif when.dt.tz:
        clock = Derived(when.dt.tz_convert("UTC"), "when.dt.tz_convert('UTC')")
    moments = ticks(clock.values)
    distances = np.diff(moments)[same]
    step = _usual(distances)
    if np.mean(distances == step) < 0.5:
        step = _rounded(distances[np.abs(distances / step - 1) < 0.4].mean())
    unit = next(unit for unit, size in UNITS.items() if step % size == 0)
    n = int(step // UNITS[unit])
    words = {
        "D": plural("{n} day", "{n} days", n),
        "h": plural("{n} hour", "{n} hours", n),
        "min": plural("{n} minute", "{n} minutes", n),
        "s": plural("{n} second", "{n} seconds", n),
    }.get(unit, f"{n} {unit}")
    frequency = f"{n}{unit}"
    if (distances % step).any():
        # Rounding would split times that lie near the middle of a step.
        way = "floor" if np.median(np.abs(moments % step / step - 0.5)) < 0.25 else "round"
        moved = getattr(clock.values.dt, way)(frequency)
        given = Derived(moved, f"{clock.code}.dt.{way}({frequency!r})")
    return Spacing(_in_steps(moments, step, same), words, frequency, given)


def _in_steps(positions: np.ndarray, step: float, same: np.ndarray) -> np.ndarray:
    return np.where(same, np.diff(positions) / step, 1.0)


def _on_calendar(given: Derived, local: Derived, same: np.ndarray) -> Spacing | None:
    """The spacing of rows that are months, half months or business days apart."""
    when, moments = local.values, ticks(local.values)
    distances = np.diff(moments)[same]
    step = _usual(distances)
    days = when.to_numpy().astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(int)
    midnight = (moments % DAY == 0).all()
    weekly = step % (7 * DAY) == 0 and np.mean(distances % (7 * DAY) == 0) > 0.9
    if step >= 27 * DAY and not weekly and (distances != step).any():
        n = max(1, int(_usual(np.diff(months)[same])))
        words = plural("{n} month", "{n} months", n)
        if n % 12 == 0:
            words = plural("{n} year", "{n} years", n // 12)
        if midnight and when.dt.is_month_end.all():
            return Spacing(_in_steps(months, n, same), words, f"{n}ME", given)
        if not (midnight and when.dt.is_month_start.all()):
            code = f"{local.code}.dt.to_period('M').dt.to_timestamp()"
            given = Derived(when.dt.to_period("M").dt.to_timestamp(), code)
        return Spacing(_in_steps(months, n, same), words, f"{n}MS", given)
    if 13 * DAY <= step <= 17 * DAY and not weekly:
        halves = _in_steps(2 * months + (when.dt.day > when.dt.day.min() + 7).to_numpy(), 1, same)
        if (halves == 1).all():
            return Spacing(halves, _("half a month"), "SMS", given)
    if abs(step / DAY - 1) <= JITTER and np.is_busday(days).all():
        steps = np.where(same, np.busday_count(days[:-1], days[1:]), 1)
        if (steps != _in_steps(days.astype(int), 1, same)).any():  # some weekend was skipped
            morrows = days[:-1] + np.timedelta64(1, "D")
            open_days = np.busday_count(morrows, days[1:], holidays=holidays()) + 1
            excused = np.where(steps > 1, open_days, steps)
            if not midnight:
                given = Derived(when.dt.normalize(), f"{local.code}.dt.normalize()")
            return Spacing(excused, _("1 business day"), "B", given, int((steps - excused).sum()))
    return None


def _usual(distances: np.ndarray) -> float:
    """The commonest distance (the least of equals), or the median where none is common."""
    values, counts = np.unique(distances, return_counts=True)
    if counts.max() >= 0.3 * len(distances):
        return float(values[counts.argmax()])
    return float(np.quantile(distances, 0.5, method="lower"))


def _rounded(step: float) -> float:
    """The round step that an unsteady clock was aiming at."""
    wholes = (round(step / size) * size for size in UNITS.values())
    return next((whole for whole in wholes if abs(whole / step - 1) < JITTER / 2), round(step))


@cache
def holidays() -> np.ndarray:
    """Days on which markets and offices in America or Europe commonly close."""
    rules = [*holiday.USFederalHolidayCalendar.rules, holiday.GoodFriday, holiday.EasterMonday]
    for month, day in [(5, 1), (12, 24), (12, 26), (12, 31)]:
        rules.append(holiday.Holiday(f"{month}-{day}", month=month, day=day))
    calendar = holiday.AbstractHolidayCalendar(rules=rules)
    return calendar.holidays("1970", "2050").to_numpy().astype("datetime64[D]")
