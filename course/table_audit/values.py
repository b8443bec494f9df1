"""Missing values, codes that stand for them, and columns that are no feature."""

import re
from typing import Any

import numpy as np
import pandas as pd

from course.table_audit.common import (
    TableFinding,
    floats,
    is_number,
    listing,
    names,
    plain,
    quote,
    rows,
)
from course.table_audit.times import part_of

# Rarely a measurement when it stands apart from the rest of its column.
LIKELY_CODE = re.compile(r"-200|-99(\.9+)?|-?9{3,}(\.9+)?|-(7{3,}|8{3,})|-?3276[78]|65535|-6999")
# Often a measurement, so it must also repeat in a column of many other values.
POSSIBLE_CODE = re.compile(r"-1|-9(\.9+)?|-[1-9]0{2,}|99(\.9+)?")
COUNTER_NAME = re.compile(r"unnamed: \d+|no\.?|nr\.?|#|id|idx|index|instant|(row|record)\W?_?\w*")


def sentinels(frame: pd.DataFrame) -> list[TableFinding]:
    places: dict[float, dict[Any, pd.Index]] = {}
    for name in frame:
        if is_number(frame[name]):
            values = floats(frame[name])
            for code in _codes(values):
                places.setdefault(code, {})[name] = frame.index[values == code]
    findings = []
    for code, found in places.items():
        columns = list(found)
        where = listing(f"{quote(name)} ({rows(at)})" for name, at in found.items())
        message = (
            f"The value {code:.10g} stands apart from the other values in {where}, and probably "
            "means 'missing'. The model would take it for a measurement, and it would distort the "
            "mean and spread used for scaling."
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
    return []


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


def missing(frame: pd.DataFrame, holes: dict[Any, np.ndarray], entity: Any) -> list[TableFinding]:
    """NaN and Inf among the features. `holes` marks the cells that are NaN in the table itself."""
    infinite = [
        name
        for name in holes
        if frame[name].dtype.kind == "f" and np.isinf(floats(frame[name])).any()
    ]
    holes = holes | {name: holes[name] | np.isinf(floats(frame[name])) for name in infinite}
    found = {name: frame.index[mask] for name, mask in holes.items() if mask.any()}
    if not found:
        return []
    where = listing(f"{quote(name)} ({rows(at)})" for name, at in found.items())
    message = (
        f"Values are missing{' or infinite' * bool(infinite)} in {where}. One such value spoils "
        "every window that holds it, and then the loss and the weights become NaN."
    )
    lines = []
    if infinite:
        target = f"frame[{infinite!r}]"
        lines.append(f"{target} = {target}.mask({target}.abs() == float('inf'))")
    sparse = [name for name, at in found.items() if 2 * len(at) > len(frame)]
    if not any(is_number(frame[name]) for name in frame if name not in sparse):
        sparse = [name for name in sparse if not is_number(frame[name])]  # or no feature is left
    if sparse:
        message += f" More than half of {names(sparse)} is missing, so the fix drops it."
        lines.append(f"frame = frame.drop(columns={sparse!r})")
    if filled := [name for name in found if name not in sparse]:
        source = "frame" if entity is None else f"frame.groupby({entity!r}, observed=True)"
        message += (
            " The fix carries the last value forwards, which uses nothing from the future, and "
            "drops any first rows that have nothing to carry."
        )
        lines += [
            f"columns = {filled!r}",
            f"frame[columns] = {source}[columns].ffill()",
            "frame = frame.dropna(subset=columns)",
        ]
    return [TableFinding("missing-values", message, "\n".join(lines), columns=tuple(found))]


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
        message = (
            f"The value never changes in {names(constant)}. Such a column tells the model "
            "nothing, and standardising it divides by zero, which fills the windows with NaN."
        )
        findings.append(drop("constant-column", message, constant))
    if counters:
        message = (
            f"The values in {names(counters)} only count the rows. As a feature, a counter lets "
            "the model memorise positions, and its test values lie outside all it saw in training."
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
