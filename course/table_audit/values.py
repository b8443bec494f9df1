"""Codes that stand for missing values, and columns that are no feature."""

import re
from typing import Any

import numpy as np
import pandas as pd

from course.language import _
from course.table_audit.common import TableFinding, floats, is_number, names, places, plain
from course.table_audit.times import part_of

# Rarely a measurement when it stands apart from the rest of its column.
LIKELY_CODE = re.compile(r"-200|-99(\.9+)?|-?9{3,}(\.9+)?|-(7{3,}|8{3,})|-?3276[78]|65535|-6999")
# Often a measurement, so it must also repeat in a column of many other values.
POSSIBLE_CODE = re.compile(r"-1|-9(\.9+)?|-[1-9]0{2,}|99(\.9+)?")
COUNTER_NAME = re.compile(
    r"unnamed: \d+|no\.?|nr\.?|#|id|idx|index|instant|序号|(row|record)\W?_?\w*"
)


def sentinels(frame: pd.DataFrame) -> list[TableFinding]:
    coded: dict[float, dict[Any, pd.Index]] = {}
    for name in frame:
        if is_number(frame[name]):
            values = floats(frame[name])
            for code in _codes(values):
                coded.setdefault(code, {})[name] = frame.index[values == code]
    findings = []
    for code, found in coded.items():
        columns = list(found)
        message = _(
            "The value {code:.10g} is far from the other values in {places}, and probably means "
            "'missing'. The model would read it as a measurement, and it would distort the "
            "scaling. The fix turns it into NaN.",
            code=code,
            places=places(found),
        )
        test = f"frame[columns] == {repr(code).removesuffix('.0')}"
        fix = f"columns = {columns!r}\nframe[columns] = frame[columns].mask({test})"
        findings.append(TableFinding("sentinel", message, fix, columns=tuple(columns)))
    return findings


def _codes(values: np.ndarray) -> list[float]:
    """The extreme values of a column that are codes, outermost first."""
    finite = np.isfinite(values)
    values = values if finite.all() else values[finite]
    if not len(values):
        return []
    for code in (float(values.min()), float(values.max())):
        spelled = f"{code:.7g}"
        likely = bool(LIKELY_CODE.fullmatch(spelled)) or abs(code) >= 1e20
        if likely or POSSIBLE_CODE.fullmatch(spelled):
            rest = values[values != code]
            if _stands_apart(code, len(values) - len(rest), rest, likely):
                return [code, *_codes(rest)] if abs(code) < 1e20 else [code]
    return [0.0] if values.min() == 0 and _zeros_stand_apart(values) else []


def _zeros_stand_apart(values: np.ndarray) -> bool:
    """Whether a few blocks of zeros interrupt values that never come near zero, such as prices."""
    zero = values == 0
    blocks, rest = np.count_nonzero(np.diff(zero, prepend=False) & zero), values[~zero]
    if len(rest) < max(10, len(values) / 2) or blocks > min(zero.sum() / 2, 3 + len(values) / 500):
        return False
    move = np.median(np.abs(np.diff(rest)))
    return bool(move > 0 and rest.min() > max(3 * move, np.median(rest) / 20))


def _stands_apart(code: float, repeats: int, rest: np.ndarray, likely: bool) -> bool:
    # Other codes are left out, so that -999 does not hide -9999.
    distinct = np.unique(rest)
    ends = [v for v in (*distinct[:1], *distinct[-1:]) if LIKELY_CODE.fullmatch(f"{v:.7g}")]
    distinct = distinct[~np.isin(distinct, ends)]
    if not len(distinct):
        return likely and code < 0
    if not likely and (repeats < 2 or len(distinct) < 8):
        return False
    low, high = distinct[0], distinct[-1]
    if low < code < high or (code < 0) != (code < low):
        return False
    if abs(code) >= 1e20:
        return max(abs(low), abs(high)) < 1e-6 * abs(code)
    distance = min(abs(code - low), abs(code - high))
    if code < 0 <= low:  # the only negative value
        return likely or distance > 5 * np.median(np.diff(distinct[:10]))
    if code < 0 and likely and repeats > 1 and distance > 0.3 * abs(code):
        return distance > (high - low) / 2
    return distance > (1 if likely else 2) * (high - low) and distance > 0.3 * abs(code)


def non_features(frame: pd.DataFrame, series: pd.Series | None) -> list[TableFinding]:
    """Constant columns and row counters. `series` is the id column of a panel."""
    constant, counters = [], []
    for name in frame:
        if not is_number(frame[name]) or len(frame) < 3:
            continue
        values = floats(frame[name])
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if low == high and frame[name].count() > 1:
            constant.append(name)
        elif _counts_rows(frame[name], low, high, series):
            counters.append(name)
    findings = []
    if constant:
        message = _(
            "The value never changes in {columns}. Such a column tells the model nothing. "
            "Standardising it divides by zero, which fills the windows with NaN.",
            columns=names(constant),
        )
        findings.append(drop("constant-column", message, constant))
    if counters:
        message = _(
            "The values in {columns} only count the rows. With a counter as a feature, the model "
            "can memorise positions, and every test value is one that it never saw in training.",
            columns=names(counters),
        )
        findings.append(drop("row-counter", message, counters))
    return findings


def _counts_rows(values: pd.Series, low: float, high: float, series: pd.Series | None) -> bool:
    named = bool(COUNTER_NAME.fullmatch(plain(values.name)))
    whole = values.dtype.kind in "iu"
    if not named and (not whole or low not in (0, 1) or len(values) < 5 or part_of(values.name)):
        return False
    if not whole and not (values % 1 == 0).all():
        return False
    moves = np.diff(floats(values))
    if (moves == 1).all() or (named and ((moves > 0).all() or (moves < 0).all())):
        return True
    if high - low + 1 == len(values) and (named or len(values) >= 20) and values.is_unique:
        return True  # counted before the rows were reordered
    if series is None or not named:
        return False
    within = values.groupby(series, observed=True).diff().dropna()
    return len(within) > 0 and bool((within == 1).all())


def drop(kind: str, message: str, columns: list[Any]) -> TableFinding:
    # An earlier fix may have dropped the column already.
    fix = f"frame = frame.drop(columns={columns!r}, errors='ignore')"
    return TableFinding(kind, message, fix, columns=tuple(columns))
