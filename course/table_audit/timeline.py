"""Whether the rows of each series run forwards, one step apart."""

from typing import Any

import numpy as np
import pandas as pd

from course.errors import CourseError
from course.table_audit.common import TableFinding, count, listing, quote, rows
from course.table_audit.date_formats import YEAR_FIRST
from course.table_audit.spacing import JITTER, Spacing, measure, ticks
from course.table_audit.times import Times, part_of, read_times

MOST_NEW_ROWS = 20  # for each row of the table; beyond that, filling a gap is no mend
SUMMER_TIME = (
    " This looks like a daylight-saving change. If the times are local, make them absolute "
    "instead, with .dt.tz_localize(your_zone, ambiguous='infer')."
)


class Timeline:
    """The times of a table's rows, series by series. `frame` is indexed by row position."""

    def __init__(self, frame: pd.DataFrame, times: Times, entity: Any) -> None:
        self.frame, self.times, self.entity = frame, times, entity
        self.columns = tuple(times.refill)
        when = times.when.values.loc[frame.index].dropna()
        series = np.zeros(len(when), dtype=int)
        if entity is not None:
            series = pd.factorize(frame[entity].loc[when.index])[0]
        moments = ticks(when)
        grouped = np.argsort(series, kind="stable")
        self.as_given = when.iloc[grouped]
        same = np.diff(series[grouped]) == 0
        self.moves = np.sign(np.diff(moments[grouped])) * same
        order = np.lexsort((moments, series)) if (self.moves < 0).any() else grouped
        repeat = np.r_[False, same & (np.diff(moments[order]) == 0)][: len(when)]
        self.repeats, self.distinct = when.iloc[order[repeat]], when.iloc[order[~repeat]]
        same = np.diff(series[order[~repeat]]) == 0
        self.spacing = measure(self.distinct, same) if same.any() else None

    @property
    def evenness(self) -> float:
        """The share of rows that follow the row before by one step, in either direction."""
        if not self.spacing:
            return 1.0
        turns = min((self.moves < 0).sum(), (self.moves > 0).sum())
        return 1 - (self.spacing.uneven.sum() + turns) / len(self.spacing.steps)

    def describe(self) -> str:
        span = f"from {_show(self.distinct.min())} to {_show(self.distinct.max())}"
        if not self.spacing:
            return span
        odd = int(self.spacing.uneven.sum())
        steps = f"with {count(odd, 'uneven step')}" if odd else "evenly spaced"
        return f"{span} in steps of {self.spacing.words}, {steps}"

    def findings(self) -> list[TableFinding]:
        if panel := self._second_key():
            return [panel]
        return [found for found in (self._unsorted(), self._duplicates(), self._gaps()) if found]

    def _finding(self, kind: str, message: str, *lines: str) -> TableFinding:
        fix = "\n".join([f"when = {self.times.when.code}", *lines])
        return TableFinding(kind, message, fix, columns=self.columns)

    def _at(self, row: int) -> str:
        of = "" if self.entity is None else f" of {quote(self.frame.at[row, self.entity])}"
        return f"row {row} ({_show(self.times.when.values.at[row])}{of})"

    def _places(self, found: pd.Index) -> str:
        several = f"in {len(found):,} rows, first " if len(found) > 1 else ""
        return f"{several}at {self._at(found.min())}"

    def _keyed(self) -> str:
        if self.entity is None:
            return "when"
        return f"pd.DataFrame(dict(series=frame[{self.entity!r}], when=when))"

    def _unsorted(self) -> TableFinding | None:
        back = self.as_given.index[1:][self.moves < 0]
        if back.empty:
            return None
        if (self.moves > 0).any():
            message = (
                f"Time runs backwards {self._places(back)}. A window there would hold steps out "
                "of order, and could hold the future of its own target."
            ) + SUMMER_TIME * _clocks_change(self.as_given.loc[back])
        else:
            message = (
                f"The newest row comes first: {self._at(back[0])} is older than the row before "
                "it. Every window would run backwards, and the model would predict the past."
            )
        sort = "frame = frame.iloc[when.to_numpy().argsort(kind='stable')]"
        if self.entity is not None:
            sort += f".sort_values({self.entity!r}, kind='stable')"
        return self._finding("unsorted", message, sort + ".reset_index(drop=True)")

    def _duplicates(self) -> TableFinding | None:
        if self.repeats.empty:
            return None
        message = (
            f"An earlier time is repeated {self._places(self.repeats.index)}. A window there would "
            "cover less time than the others. The fix keeps the first row of each time; if the "
            "rows differ, you may prefer their mean or sum."
        ) + SUMMER_TIME * _clocks_change(self.repeats)
        drop = f"frame = frame[~{self._keyed()}.duplicated()].reset_index(drop=True)"
        return self._finding("duplicate-times", message, drop)

    def _second_key(self) -> TableFinding | None:
        """Many repeats usually mean a column that the call left out, not rows to be dropped."""
        if len(self.repeats) < max(2, 0.3 * len(self.distinct)):
            return None
        frame = self.frame.loc[self.as_given.index]
        keys = pd.DataFrame({"when": self.as_given})
        if self.entity is not None:
            keys["series"] = frame[self.entity]
        most = keys.value_counts().max()
        others = [name for name in frame if name not in (*self.columns, self.entity)]
        for name in sorted(
            others, key=lambda n: (part_of(n) != "hour", frame[n].dtype.kind != "O")
        ):
            if frame[name].dtype.kind == "f":
                continue
            keys["other"], kinds = pd.factorize(frame[name].astype(str))
            if len(kinds) > 2 * most or keys.duplicated().sum() > 0.05 * len(self.repeats):
                continue
            start = f"{len(self.repeats):,} rows repeat a time; {quote(name)} tells them apart. "
            if part_of(name) and (whole := self._with_column(name)):
                return TableFinding(
                    "duplicate-times",
                    f"{start}It is part of the time, and without it the order and the gaps cannot "
                    f"be judged. Audit with time={[*self.columns, name]!r}, or join the columns.",
                    f"frame[{self.columns[0]!r}] = {whole.when.code}",
                    columns=(*self.columns, name),
                )
            if self.entity is None:
                return TableFinding(
                    "duplicate-times",
                    f"{start}The table holds {len(kinds):,} series, and windows cut from it as a "
                    f"whole would mix them. Audit with entity={name!r} and window each series "
                    "separately, or keep one series as the fix does.",
                    f"frame = frame[frame[{name!r}] == frame[{name!r}].dropna().iloc[0]].copy()",
                    columns=(*self.columns, name),
                )
        return None

    def _with_column(self, name: Any) -> Times | None:
        try:
            readings = read_times(self.frame, [*self.columns, name])
        except CourseError:
            return None
        return next(iter(readings.values())) if len(self.columns) == 1 else None

    def _gaps(self) -> TableFinding | None:
        spacing = self.spacing
        if not spacing or not spacing.uneven.any():
            return None
        steps, after = spacing.steps, self.distinct.iloc[1:]
        long, short = steps > 1 + JITTER, steps < 1 - JITTER
        absent = int((np.round(steps[long]) - 1).sum())
        widest = int(steps.argmax())
        faults = []
        if long.any():
            which = "there is one gap, which"
            if long.sum() > 1:
                which = f"there are {long.sum():,} gaps, with {count(absent, 'step')} absent"
                which += "; the longest"
            lack = count(round(steps[widest]) - 1, "step")
            faults.append(f"{which} lacks {lack} before {self._at(after.index[widest])}")
        if short.any():
            faults.append(f"less than a step passes before {rows(after.index[short])}")
        message = (
            f"The usual step is {spacing.words}, but {listing(faults)}. A window across such a "
            "place covers a different time from the others, and its target is not one step ahead."
        )
        if absent == 1 or (steps[long] < 8).all():
            message += SUMMER_TIME * _clocks_change(after[spacing.uneven])
        if steps[widest] > MOST_NEW_ROWS * len(steps) or absent > 100_000 + len(steps) * 10:
            side = ">=" if (self.distinct >= after.iloc[widest]).mean() >= 0.5 else "<"
            edge = after.iloc[widest]
            edge = str(edge) if isinstance(edge, pd.Timestamp) else float(edge)
            message += (
                " That is too much to fill. Look there for a mistyped date; the fix keeps only "
                "the side of the longest gap that has more rows."
            )
            return self._finding("gaps", message, f"frame = frame[when {side} {edge!r}].copy()")
        message += " The fix adds the absent rows as NaN, for you to fill or to window around."
        if absent > len(steps):
            message += " Most rows would then be new, so consider windowing each unbroken run."
        if spacing.frequency == "B":
            message += " If they are holidays, you may prefer to leave them out."
        if spacing.snap or short.any():
            message += " It moves each time onto a whole step and keeps the first row there."
        return self._finding("gaps", message, *self._regrid(spacing))

    def _regrid(self, spacing: Spacing) -> list[str]:
        refill, step = self.times.refill, spacing.frequency
        first = ".groupby(level=0).first()"
        if isinstance(step, str):
            index, fill = f"when{spacing.snap}", f".asfreq({step!r})"
            fill = first * bool(spacing.snap or (spacing.steps == 0).any()) + fill
        else:
            index = f"((when - when.min()) / {step:.9g}).round().astype(int)"
            fill = f"{first}.pipe(lambda f: f.reindex(range(f.index[0], f.index[-1] + 1)))"
            refill = {self.columns[0]: f"when.min() + frame.index * {step:.9g}"}
        lines = [f"frame = frame.set_index({index}.rename(None))"]
        if self.entity is None:
            lines[0] += fill
        else:
            name = repr(self.entity)
            lines += [
                f"parts = {{key: part.drop(columns={name}){fill}",
                f"         for key, part in frame.groupby({name}, observed=True)}}",
                f"frame = pd.concat(parts, names=[{name}]).reset_index(level=0)",
            ]
        lines += [f"frame[{name!r}] = {code}" for name, code in refill.items()]
        return [*lines, "frame = frame.reset_index(drop=True)"]


def plausible(timelines: dict[str, Timeline]) -> dict[str, Timeline]:
    """The readings worth offering, the most evenly spaced first."""
    ranked = dict(sorted(timelines.items(), key=lambda item: -item[1].evenness))
    # Nearly any 31/01/24 could be 24 January 2031, so that reading must earn its place.
    if next(iter(ranked)) != YEAR_FIRST:
        ranked.pop(YEAR_FIRST, None)
    return ranked


def ambiguity(timelines: dict[str, Timeline]) -> TableFinding:
    (order, best), (_, second) = list(timelines.items())[:2]
    name = best.columns[0]
    evidence = " ".join(f"Read {o}, they run {line.describe()}." for o, line in timelines.items())
    verdict = f"The even spacing points to {order}, so the fix reads them that way"
    if best.evenness == second.evenness:
        verdict = f"The spacing cannot settle it, so check the file's source. The fix reads {order}"
    lines = [
        f"{'' if o == order else '# '}frame[{name!r}] = {line.times.date.code}  # {o}"
        for o, line in timelines.items()
    ]
    if (best.moves < 0).any():  # or a later fix would fill missing values from the future
        lines.append(f"frame = frame.sort_values({list(best.columns)!r}, kind='stable')")
        verdict += " and sorts them"
    return TableFinding(
        "ambiguous-dates",
        f"The dates in {quote(name)}, such as {quote(best.frame.at[best.distinct.index[-1], name])}"
        f", can be read {listing(timelines)}. The wrong reading raises no error, but it "
        f"reorders the rows and invents gaps. {evidence} {verdict}; use the commented line if "
        "that is wrong. Order and gaps are checked once you have chosen.",
        "\n".join(lines),
        columns=(name,),
    )


def _show(moment: Any) -> str:
    return str(moment).removesuffix(" 00:00:00")


def _clocks_change(when: pd.Series) -> bool:
    """Whether these times all fall in the small hours of a Sunday in spring or autumn."""
    if when.dtype.kind != "M" or when.dt.tz is not None:
        return False
    night = when.dt.hour.between(1, 3) & (when.dt.day_of_week == 6)
    return bool((night & when.dt.month.isin([3, 4, 10, 11])).all())
