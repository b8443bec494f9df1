"""Reading one column as dates, in every way that fits it."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from course.table_audit.common import Derived, as_text, is_number, is_text, sample
from course.table_audit.date_formats import (
    DAY_FIRST,
    MONTH_FIRST,
    ORDERS,
    YEAR_FIRST,
    clock_formats,
    formats,
)

ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "BST": 1, "AEST": 10, "AEDT": 11, "JST": 9}
# Spellings that strptime does not know, each with one that it does.
RESPELLINGS = {
    r"^\s+|\s+$": "",
    r"[\xa0\u202f]": " ",
    r"(?<=\d)(?:st|nd|rd|th)\b": "",
    r"Sept\b": "Sep",
    r"日(?=\d)": "日 ",
    r"(?<=\d)[时時点](?=\d)|(?<=\d)分(?=\d)": ":",
    r"(?<=\d)[时時点]$": ":00",
    r"(?<=\d)[分秒]$": "",
    r" ?上午 ?([\d:]+)$": r" \1 AM",
    r" ?下午 ?([\d:]+)$": r" \1 PM",
    r" ?(?:星期|周)[一二三四五六日天]": "",
    r"(?<=\d:\d\d) ?- ?\d\d?:\d\d$(?<!:\d\d:\d\d-\d\d:\d\d)(?<!T\d\d:\d\d-\d\d:\d\d)": "",
    **{f"[Qq]{n + 1}": month for n, month in enumerate(["Jan", "Apr", "Jul", "Oct"])},
    **{f" {zone}$": f" {hours:+03d}00" for zone, hours in ZONES.items()},
}
OFFSET = r"(?<=:\d\d)(?:\.\d+)? ?(?:Z|[+-]\d\d:?(?:\d\d)?)$"
TWO_FIELDS = r"(\d\d?)[-/月](\d\d?)日?"
HOUR_24 = r"(?<![\d:.+-])24(?=:\d\d)"
DIGIT_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
EPOCH_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
NO_DATE = pd.Timestamp("1900-01-01")  # the date that strptime gives to a bare time of day


def as_numbers(source: Derived) -> Derived | None:
    """The column as numbers, if that is what most of its cells are."""
    if is_number(source.values):
        return source
    if not is_text(source.values):
        return None
    source = as_text(source)
    if not pd.to_numeric(sample(source.values), errors="coerce").notna().mean() >= 0.5:
        return None
    values = pd.to_numeric(source.values, errors="coerce")
    return Derived(values, f"pd.to_numeric({source.code}, errors='coerce')")


def read_dates(source: Derived) -> dict[str, Derived]:
    """Each distinct reading, by the order of its fields. Plain numbers stay numbers."""
    values = source.values
    if isinstance(values.dtype, pd.PeriodDtype):
        return {"": Derived(values.dt.to_timestamp(), f"{source.code}.dt.to_timestamp()")}
    if values.dtype.kind == "m":
        return {"": Derived(values.dt.total_seconds(), f"{source.code}.dt.total_seconds()")}
    if values.dtype.kind == "M":
        return {"": source}
    if numbers := as_numbers(source):
        return {"": _from_numbers(numbers)}
    text = _respell(as_text(source))
    few = sample(text.values)
    if few.str.fullmatch(r"\d{4}-?W\d\d").mean() >= 0.5:
        weeks = text.replace(r"-?W(\d\d)", r"-W\1-1")
        return {"": _parse(weeks, lambda _cell: ["%G-W%V-%u"])}
    if few.str.fullmatch(TWO_FIELDS).mean() >= 0.5:
        return _two_fields(text)
    trials = {order: _parse(Derived(few, ""), partial(formats, order=order)) for order in ORDERS}
    best = max(trial.values.count() for trial in trials.values())
    if not best or 2 * best < len(few):
        return {}
    # Orders that lead to the same formats are one reading, and are parsed once.
    orders = {trials[o].code: o for o in reversed(ORDERS) if trials[o].values.count() == best}
    full = {o: _parse(text, partial(formats, order=o)) for o in ORDERS if o in orders.values()}
    return {order: _past_midnight(reading) for order, reading in _fullest(full).items()}


def _fullest(readings: dict[str, Derived]) -> dict[str, Derived]:
    """The distinct readings that leave the fewest cells unread."""
    best = max(reading.values.count() for reading in readings.values())
    kept: dict[str, Derived] = {}
    for order, reading in readings.items():
        repeated = any(reading.values.equals(other.values) for other in kept.values())
        if reading.values.count() == best and not repeated:
            kept[order] = reading
    return kept


def _two_fields(text: Derived) -> dict[str, Derived]:
    """`1-01` is a month of year 1, or a day of a year that is not given."""
    fields = text.values.str.extract(f"^{TWO_FIELDS}$").astype(float)
    split = f"{text.code}.str.extract(r'^{TWO_FIELDS}$').astype(float)"
    readings = {}
    for order, month, day in [(YEAR_FIRST, 1, None), (MONTH_FIRST, 0, 1), (DAY_FIRST, 1, 0)]:
        if day is None:
            year, code = (
                2000 + fields[0] - 100 * (fields[0] > 50),
                "2000 + f[0] - 100 * (f[0] > 50)",
            )
        else:
            # A new year begins after December. We start so that any 29 February exists.
            years = (fields[month].diff() < -9).cumsum()
            leap = years[(fields[month] == 2) & (fields[day] == 29)]
            first = 2004 - leap.iloc[0] if len(leap) else 2001
            year, code = first + years, f"{first} + (f[{month}].diff() < -9).cumsum()"
        parts = {"year": year, "month": fields[month], "day": 1 if day is None else fields[day]}
        code = f"dict(year={code}, month=f[{month}], day={1 if day is None else f'f[{day}]'})"
        readings[order] = Derived(
            pd.to_datetime(pd.DataFrame(parts), errors="coerce"),
            f"{split}.pipe(lambda f: pd.to_datetime(pd.DataFrame({code}), errors='coerce'))",
        )
    return _fullest(readings)


def _past_midnight(times: Derived) -> Derived:
    """A logger's bare times of day start a new day when the clock wraps round."""
    if times.values.max().date() != NO_DATE.date():
        return times
    days = (times.values.diff() < pd.Timedelta("-12h")).cumsum()
    if not days.any():
        return times
    return Derived(
        times.values + pd.to_timedelta(days, unit="D"),
        f"{times.code}.pipe(lambda t: t + "
        "pd.to_timedelta((t.diff() < pd.Timedelta('-12h')).cumsum(), unit='D'))",
    )


def read_clock(source: Derived) -> Derived | None:
    """A text column of times of day, as the time since midnight."""
    if source.values.dtype.kind == "m":
        return source
    clock = _parse(_respell(as_text(source)), clock_formats)
    if not clock.values.count():
        return None
    start = NO_DATE.tz_localize(clock.values.dt.tz)
    return Derived(clock.values - start, f"({clock.code} - pd.Timestamp('{start}'))")


def _from_numbers(numbers: Derived) -> Derived:
    values, code = numbers.values, numbers.code
    few = sample(values).astype(float)
    if few.empty or not np.isfinite(few).all():
        return numbers
    layout = DIGIT_FORMATS.get(len(str(int(few.min()))))
    if layout and (few % 1 == 0).all() and few.max() < 1e14:
        trial = pd.to_datetime(few.astype("int64").astype(str), format=layout, errors="coerce")
        if trial.dt.year.between(1700, 2100).mean() >= 0.98:
            return _parse(
                Derived(values.astype("Int64").astype(str), f"{code}.astype('Int64').astype(str)"),
                lambda _cell: [layout],
            )
    for unit, scale in EPOCH_UNITS.items():
        if few.between(1e8 * scale, 5e9 * scale).mean() >= 0.9:
            return Derived(
                pd.to_datetime(values, unit=unit, errors="coerce"),
                f"pd.to_datetime({code}, unit={unit!r}, errors='coerce')",
            )
    if (
        re.search("date|日期", str(values.name).lower())
        and values.dropna().between(15_000, 75_000).all()
    ):
        return Derived(  # a spreadsheet's count of days
            pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s"),
            f"pd.to_datetime({code}, unit='D', origin='1899-12-30').dt.round('s')",
        )
    return numbers


def _respell(text: Derived) -> Derived:
    few = sample(text.values)
    for pattern, new in RESPELLINGS.items():
        if any(map(re.compile(pattern).search, few)):
            text, few = text.replace(pattern, new), few.str.replace(pattern, new, regex=True)
    # Daily rows stamped at local midnight are a calendar; in UTC they would change their day.
    if len(few) and few.str.contains(r"[ T]00:00:00" + OFFSET).all():
        text = text.replace(OFFSET, "")
    return text


def _parse(text: Derived, formats_of: Callable[[str], list[str]]) -> Derived:
    """Parse with the commonest spelling first, then with those of the cells that are left."""
    few = sample(text.values)
    zoned = bool(few.str.contains(OFFSET).any())
    values = pd.Series(pd.NaT, index=text.values.index, dtype="datetime64[us, UTC]")
    left = text.values
    used: list[str] = []
    tried: set[str] = set()
    while len(used) < 4 and len(left):
        cells = sample(left, 40)
        if not used:
            cells = few.iloc[:: len(few) // 40 + 1]
        options = pd.Series([f for cell in cells for f in formats_of(cell) if f not in tried])
        if options.empty:
            break
        layout = options.mode()[0]
        tried.add(layout)
        parsed = _to_datetime(left, layout).dropna()
        if len(parsed):
            used.append(layout)
            whole = len(parsed) == len(values)
            values = parsed if whole else parsed.reindex(values.index).fillna(values)
            left = left.iloc[:0] if whole else left.drop(parsed.index).dropna()
    if left.str.contains(HOUR_24).any():
        return _parse_hour_24(text, formats_of)
    zoned = zoned or any("%z" in layout for layout in used)
    extra = ", utc=True" * zoned + ", errors='coerce'" * (values.hasnans or len(used) > 1)
    calls = [f"pd.to_datetime({text.code}, format={layout!r}{extra})" for layout in used]
    code = "".join(calls[:1] + [f".fillna({call})" for call in calls[1:]])
    values = values if zoned else values.dt.tz_localize(None)
    if any("%y" in layout for layout in used) and (values.dt.year > 2050).any():
        # strptime reads 68 as 2068 but 69 as 1969, which would cut an old series in two.
        values = values.mask(values.dt.year > 2050, values - pd.DateOffset(years=100))
        code += ".pipe(lambda t: t.mask(t.dt.year > 2050, t - pd.DateOffset(years=100)))"
    return Derived(values, code)


def _parse_hour_24(text: Derived, formats_of: Callable[[str], list[str]]) -> Derived:
    """24:00 is midnight at the end of the day."""
    early = _parse(text.replace(HOUR_24, "00"), formats_of)
    late = text.values.str.contains(HOUR_24, na=False).astype(int)
    return Derived(
        early.values + pd.to_timedelta(late, unit="D"),
        f"({early.code} + pd.to_timedelta("
        f"{text.code}.str.contains(r'{HOUR_24}', na=False).astype(int), unit='D'))",
    )


def _to_datetime(text: pd.Series, layout: str) -> pd.Series:
    halves = re.fullmatch(r"(\S+) (%[HI][^zY]*)", layout)
    if len(text) < 20_000 or not halves:
        return _by_distinct(text, layout)
    # strptime is slow, and a long table has far fewer dates and clock times than rows.
    text = text.dropna()
    date, _, clock = np.strings.partition(text.to_numpy(dtype="U48"), " ")
    days = _by_distinct(pd.Series(date, text.index, dtype=object), halves[1])
    clocks = _by_distinct(pd.Series(clock, text.index, dtype=object), halves[2])
    return days + (clocks - NO_DATE.tz_localize("UTC"))


def _by_distinct(text: pd.Series, layout: str) -> pd.Series:
    if layout == "ISO8601":
        return pd.to_datetime(text, format=layout, errors="coerce", utc=True, cache=False)
    codes, distinct = pd.factorize(text)
    parsed = pd.to_datetime(distinct, format=layout, errors="coerce", utc=True)
    return pd.Series(parsed.array.take(codes, allow_fill=True), index=text.index)
