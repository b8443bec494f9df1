"""Text columns that are really numbers."""

import re
from typing import Any

import pandas as pd

from course.language import _
from course.table_audit.common import (
    Derived,
    TableFinding,
    as_text,
    is_text,
    names,
    quote,
    rows,
    sample,
    sentences,
)
from course.table_audit.date_formats import looks_like_date

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|(?:USD|EUR|GBP|CHF)\s)"
NUMBER = re.compile(
    rf"[-+−–(<>~ ]*{CURRENCY}?[-+−( ]*"
    r"(?P<digits>\d{1,3}(?:[,.'’\s]\d{3}|,\d\d(?=,))+(?:[.,]\d+)?|\d*[.,]?\d+)(?:[eE][-+]?\d+)?"
    r"\)?-?\s*(?P<unit>[^\d\s.,()+:/-][^\d,]{0,11}?[23]?)?\)?"
)
MARKER = re.compile(
    r"[\W_]*|#.*|n\.?/?[ad]\.?|nan|null|none|nil|missing|no ?data|unknown|error|err|mm?|t|trace|x",
    re.IGNORECASE,
)
MULTIPLIERS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9"}
# What may stand around the digits, and what replaces it.
DRESSINGS = [
    (CURRENCY, ""),
    (r"[<>~]", ""),
    (r"[−–](?=\s*[\d.,])", "-"),
    (r"^\s*\((.*\d.*)\)\s*$", r"-\1"),
    (r"^\s*([\d.,]*\d)-\s*$", r"-\1"),
    (r"(?<=[\d+-])[\s\xa0\u202f’\x27]+(?=\d)|[\xa0\u202f]", ""),
]
POINTS, DECIMAL_COMMAS, THOUSANDS_COMMAS = (r"\.", ""), (",", "."), ("[,]", "")
DOUBTFUL_COMMAS = (",", "")
Recipe = tuple[tuple[str, str], ...]


def convert(frame: pd.DataFrame) -> tuple[dict[Any, pd.Series], list[TableFinding]]:
    """The numbers in each text column that holds numbers, and a finding for each spelling."""
    converted: dict[Any, pd.Series] = {}
    lost: dict[Any, pd.Series] = {}
    groups: dict[tuple[str, Recipe], list[Any]] = {}
    for name in frame:
        if not is_text(frame[name]) or not _holds_numbers(sample(frame[name]).astype(str)):
            continue
        text = as_text(Derived(frame[name], "cells"))
        codes, distinct = pd.factorize(text.values)
        cells = Derived(pd.Series(distinct, dtype=object), text.code)
        numbers = pd.to_numeric(cells.values, errors="coerce")
        odd = sample(cells.values[numbers.isna()], 2000)
        if odd.str.contains("[０-９]").any():
            cells = Derived(
                cells.values.str.normalize("NFKC"), cells.code + ".str.normalize('NFKC')"
            )
        recipe = _recipe(pd.concat([odd, sample(cells.values)]))
        for pattern, new in recipe:
            cells = cells.replace(pattern, new)
        if cells.code != text.code:
            numbers = pd.to_numeric(cells.values, errors="coerce")
        values = numbers.to_numpy(dtype=float)[codes]
        converted[name] = pd.Series(values, frame.index).where(codes >= 0)
        lost[name] = text.values[converted[name].isna() & (codes >= 0)]
        groups.setdefault((cells.code, recipe), []).append(name)
    return converted, [
        _finding(frame[columns[0]], converted[columns[0]], columns, code, recipe, lost)
        for (code, recipe), columns in groups.items()
    ]


def thousands_points(frame: pd.DataFrame) -> list[TableFinding]:
    """Columns in which pandas took 2.049, meaning 2049, for a decimal, beside 687 and the like."""
    findings = []
    for name in frame:
        if frame[name].dtype.kind != "f":
            continue
        few = sample(frame[name]).astype(float)
        parts, wholes = few[few % 1 > 0], few[(few % 1 == 0) & (few >= 100)]
        if len(parts) < 3 or wholes.nunique() < 3 or len(parts) + len(wholes) < 0.9 * len(few):
            continue
        three_places = (parts.round(3) == parts).all() and (parts.round(2) != parts).mean() > 0.5
        if three_places and parts.between(1, 100).all() and wholes.max() < 1000:
            message = _(
                "{name} mixes whole numbers such as {whole:g} with small decimals such as "
                "{part:.3f}. The point probably marks thousands, so the largest values have become "
                "the smallest. If the file shows this, it is safest to read it again with "
                "thousands='.' and decimal=','.",
                name=quote(name),
                whole=wholes.iloc[0],
                part=parts.iloc[0],
            )
            cells = f"frame[{name!r}]"
            small = f"{cells} <= {cells}[{cells} % 1 > 0].max() + 1"
            fix = f"{cells} = {cells}.mask({small}, {cells} * 1000).round()"
            findings.append(TableFinding("numbers-as-text", message, fix, columns=(name,)))
    return findings


def _holds_numbers(cells: pd.Series) -> bool:
    stripped = [cell.strip() for cell in cells]
    filled = [cell for cell in stripped if not MARKER.fullmatch(cell)]
    found = [match for cell in filled if len(cell) < 50 and (match := NUMBER.fullmatch(cell))]
    numerals = {match[0] for match in found}
    one_word = len(set(filled) - numerals) == 1 and len(numerals) >= 10  # such as "offline"
    if len(found) <= 0.6 * len(filled) and not one_word:
        return False
    if all(looks_like_date(match[0]) for match in found[:20]):
        return False
    if any(re.fullmatch(r"0\d{2,}", match[0]) for match in found):
        return False  # codes, such as postcodes
    units = {match["unit"] for match in found} - {None}
    if units & {"st", "nd", "rd", "AM", "PM", "am", "pm"}:
        return False
    decimals = any("." in match["digits"] for match in found)
    bare = sum(match["unit"] is None for match in found)
    # Several suffixes make labels such as 3A and 12B, unless they are rare flags or 1.2K and 3M.
    return len(units) <= 1 or bare > 0.8 * len(found) or (decimals and units <= set(MULTIPLIERS))


def _recipe(cells: pd.Series) -> Recipe:
    """Replacements that leave bare numbers."""
    found = [
        match for cell in cells if len(cell) < 50 and (match := NUMBER.fullmatch(cell.strip()))
    ]
    units = sorted({match["unit"] for match in found} - {None})
    scaled = len(units) > 1 and set(units) <= set(MULTIPLIERS)
    steps = []
    if units and not scaled:
        choice = "|".join(map(re.escape, units))
        steps.append((rf"\s*(?:{choice})(?=\)?\s*$)", ""))
    steps += [step for step in DRESSINGS if any(re.search(step[0], m[0]) for m in found)]
    steps += _commas([re.sub(r"[^\d.,]", "", match["digits"]) for match in found])
    if scaled:
        steps += [(rf"\s*{unit}$", MULTIPLIERS[unit]) for unit in units]
    return tuple(steps)


def _commas(digits: list[str]) -> list[tuple[str, str]]:
    with_comma = [text for text in digits if "," in text]
    if not with_comma:
        return [POINTS] if any(text.count(".") > 1 for text in digits) else []
    if not all(re.fullmatch(r"[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?", t) for t in with_comma):
        dotted = [text for text in digits if "." in text]
        grouped = dotted and all(re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d+)?", t) for t in dotted)
        return [POINTS, DECIMAL_COMMAS] if grouped else [DECIMAL_COMMAS]
    proven = any("." in text or text.count(",") > 1 for text in digits)
    return [THOUSANDS_COMMAS if proven else DOUBTFUL_COMMAS]


def _finding(
    text: pd.Series,
    numbers: pd.Series,
    columns: list[Any],
    code: str,
    recipe: Recipe,
    unread: dict[Any, pd.Series],
) -> TableFinding:
    """`text` and `numbers` are the first of `columns`, before and after the fix."""
    said = [
        _(
            "The numbers in {columns} are stored as text, which cannot go into a tensor.",
            columns=names(columns),
        )
    ]
    cells = sample(text).astype(str)
    dressed = numbers[cells.index][pd.to_numeric(cells, errors="coerce").isna()].dropna()
    for row, number in dressed.head(1).items():
        said.append(
            _("The fix reads {text} as {number:.12g}.", text=quote(text[row]), number=number)
        )
    if len(lost := pd.concat([unread[name] for name in columns])):
        at = rows(lost.index.unique().sort_values())
        said.append(
            _("The fix turns {cells} into NaN, in {rows}.", cells=names(lost.unique()), rows=at)
        )
    call = f"pd.to_numeric({code}, errors='coerce')"
    if len(columns) == 1:
        target = f"frame[{columns[0]!r}]"
        fix = line = f"{target} = {call.replace('cells', target, 1)}"
    else:
        line = f"frame[columns] = frame[columns].apply(lambda cells: {call})"
        fix = f"columns = {columns!r}\n{line}"
    if DOUBTFUL_COMMAS in recipe:
        said.append(
            _(
                "Every comma has three digits after it, so it could mark thousands or decimals. "
                "The fix assumes thousands. If that is wrong, use the commented line."
            )
        )
        fix += "\n# " + line.replace("(r',', ''", "(r',', '.'")
    return TableFinding("numbers-as-text", sentences(*said), fix, columns=tuple(columns))
