"""Putting the time of each row together from the columns that `time` names."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from course.errors import CourseError
from course.language import _
from course.table_audit.common import Derived, as_text, column, names, plain, sample
from course.table_audit.dates import as_numbers, read_clock, read_dates

PART_NAMES = {
    "year": r"year|yr|yy|yyyy|jahr|年份?",
    "quarter": r"quarter|qtr|q|季度",
    "month": r"month|mo|mon|mnth|monat|月份?",
    "week": r"week|wk|week.?of.?year",
    "day_of_year": r"doy|day.?of.?year|yday|jday",
    "day": r"day|dd|dy|da|tag|day.?of.?month|日",
    "hour": r"(hour|hr|hh|he|stunde)s?([\W_].*)?|time|hhmm|小?时",
    "minute": r"minutes?|min|mn|mi|分钟?",
    "second": r"seconds?|sec|ss|秒",
}
CLOCK_UNITS = {"hour": "h", "minute": "min", "second": "s"}
IN_ORDER = ["year", "month", "day", "hour", "minute", "second"]


@dataclass(frozen=True)
class Times:
    """One reading of the rows' times."""

    when: Derived  # datetimes, or plain numbers such as a step count
    date: Derived  # the same without any time of day from other columns
    refill: dict[Any, str]  # how each time column follows from a DatetimeIndex, for new rows


def part_of(name: Any) -> str | None:
    """The part of a date that a column's name stands for."""
    return next(
        (p for p, pattern in PART_NAMES.items() if re.fullmatch(pattern, plain(name))), None
    )


def read_times(frame: pd.DataFrame, columns: list[Any]) -> dict[str, Times]:
    """Every reading that fits, by the order of its fields: several if the dates are ambiguous."""
    if len(columns) == 1:
        dates = read_dates(column(frame, columns[0]))
        readings = {o: Times(d, d, {columns[0]: "frame.index"}) for o, d in dates.items()}
    else:
        readings = _date_and_clock(frame, columns) or _from_parts(frame, columns)
    if not any(times.when.values.count() for times in readings.values()):
        example = frame[columns].dropna().head(1).to_numpy(dtype=object).ravel()
        raise CourseError(
            _(
                "{columns} cannot be read as times. The first value is {example}. Name the column "
                "that holds the time, or a list such as ['date', 'hour']. For an unusual spelling, "
                "convert the column first with pd.to_datetime(..., format=...).",
                columns=names(columns),
                example=names(example) or "NaN",
            )
        )
    return readings


def _date_and_clock(frame: pd.DataFrame, columns: list[Any]) -> dict[str, Times]:
    for name in sorted(columns, key=lambda name: part_of(name) in CLOCK_UNITS):
        dates = read_dates(column(frame, name))
        if any(
            d.values.dtype.kind == "M" and d.values.dt.year.max() != 1900 for d in dates.values()
        ):
            break
    else:
        return {}
    parts = _assign([other for other in columns if other != name], list(CLOCK_UNITS))
    readings = {}
    for order, date in dates.items():
        if times := _add_clock(frame, date, {name: "frame.index.normalize()"}, parts):
            readings[order] = times
    return readings if len(parts) == len(columns) - 1 else {}


def _assign(columns: list[Any], expected: list[str]) -> dict[str, Any]:
    """Parts by the columns' names where these tell, and otherwise by their order."""
    parts = {part: name for name in columns if (part := part_of(name))}
    free = [part for part in expected if part not in parts]
    return parts | dict(zip(free, [name for name in columns if name not in parts.values()]))


def _from_parts(frame: pd.DataFrame, columns: list[Any]) -> dict[str, Times]:
    parts = _assign(columns, IN_ORDER)
    fields = {
        p: _field(column(frame, name), p) for p, name in parts.items() if p not in CLOCK_UNITS
    }
    given = {part: field for part, field in fields.items() if field}
    if "year" not in given or len(given) < len(fields) or len(parts) < len(columns):
        return {}
    if "day" in given and "month" not in given:
        given["day_of_year"], parts["day_of_year"] = given.pop("day"), parts.pop("day")
    one = Derived(pd.Series(1, index=frame.index), "1")
    year, month, day = given["year"], given.get("month", one), given.get("day", one)
    if year.values.max() < 100:
        century = 1900 + 100 * (year.values <= 50)
        year = Derived(year.values + century, f"{year.code} + 1900 + 100 * ({year.code} <= 50)")
    if (quarter := given.get("quarter")) and month is one:
        month = Derived(quarter.values * 3 - 2, f"{quarter.code} * 3 - 2")
    day = Derived(day.values + 3, "4") if "week" in given and day is one else day
    table = pd.DataFrame({"year": year.values, "month": month.values, "day": day.values})
    values = pd.to_datetime(table.astype(float), errors="coerce")
    code = (
        f"pd.to_datetime(pd.DataFrame(dict(year={year.code}, month={month.code}, "
        f"day={day.code})), errors='coerce')"
    )
    refill = {parts[part]: f"frame.index.{part}" for part in given}
    if offset := given.get("day_of_year"):
        values += pd.to_timedelta(offset.values - 1, unit="D")
        code = f"({code} + pd.to_timedelta({offset.code} - 1, unit='D'))"
    elif (week := given.get("week")) and "day" not in given:
        # ISO week 1 is the week of 4 January.
        values += pd.to_timedelta(7 * (week.values - 1) - values.dt.day_of_week, unit="D")
        code += (
            f".pipe(lambda t: t + pd.to_timedelta(7 * ({week.code} - 1) - t.dt.day_of_week, 'D'))"
        )
        refill |= {parts[part]: f"frame.index.isocalendar().{part}" for part in ("year", "week")}
    times = _add_clock(frame, Derived(values, code), refill, parts)
    return {"": times} if times else {}


def _field(source: Derived, part: str) -> Derived | None:
    if numbers := as_numbers(source):
        return numbers
    text = as_text(source)
    if part == "month" and sample(text.values).str.match(r"\s*[A-Za-z]{3}").any():
        return Derived(
            pd.to_datetime(text.values.str.strip().str[:3], format="%b", errors="coerce").dt.month,
            f"pd.to_datetime({text.code}.str.strip().str[:3], format='%b', errors='coerce')"
            ".dt.month",
        )
    return as_numbers(text.replace(r"^[QMW]", ""))


def _add_clock(
    frame: pd.DataFrame, date: Derived, refill: dict[Any, str], parts: dict[str, Any]
) -> Times | None:
    values, code, refill = date.values, date.code, dict(refill)
    for part, unit in CLOCK_UNITS.items():
        if part not in parts:
            continue
        source = column(frame, parts[part])
        if numbers := as_numbers(source):
            amount, spelled, back = numbers.values, numbers.code, f"frame.index.{part}"
            if part == "hour" and amount.max() >= 100:  # 1330 for half past one
                amount, spelled = (
                    amount // 100 * 60 + amount % 100,
                    f"{spelled} // 100 * 60 + {spelled} % 100",
                )
                unit, back = "min", "frame.index.hour * 100 + frame.index.minute"
            elif part == "hour" and amount.max() > 25:
                return None
            elif part == "hour" and (amount % 1 > 0).any():
                back += " + frame.index.minute / 60"
            offset: Derived | None = Derived(
                pd.to_timedelta(amount.astype(float), unit=unit, errors="coerce"),
                f"pd.to_timedelta({spelled}, unit={unit!r})",
            )
        else:
            offset, back = read_clock(source), "frame.index.strftime('%H:%M:%S')"
        if offset is None:
            return None
        values, code, refill[parts[part]] = values + offset.values, f"{code} + {offset.code}", back
    return Times(Derived(values, code if code == date.code else f"({code})"), date, refill)
