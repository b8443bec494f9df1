"""Whether the rows of each series run forwards, one step apart."""

from typing import Any

import numpy as np
import pandas as pd

from course.errors import CourseError
from course.language import _, later, plural
from course.table_audit.common import RUN, TableFinding, quote, rows, sentences
from course.table_audit.date_formats import DAY_FIRST, MONTH_FIRST, YEAR_FIRST
from course.table_audit.spacing import JITTER, Spacing, measure, ticks
from course.table_audit.times import Times, part_of, read_times

MOST_NEW_ROWS = 20  # for each row of the table; a longer gap is too long to add rows for
ORDER_NAMES = {
    DAY_FIRST: later("day-first"),
    MONTH_FIRST: later("month-first"),
    YEAR_FIRST: later("year-first"),
}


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
        self.breaks = np.zeros(len(same), bool)  # gaps that the table itself marks
        if self.spacing and RUN in frame:
            runs = frame[RUN].loc[self.distinct.index].to_numpy()
            self.breaks = same & (runs[1:] != runs[:-1])
            self.spacing.steps[self.breaks] = 1

    @property
    def evenness(self) -> float:
        """The share of rows that follow the row before by one step, in either direction."""
        if not self.spacing:
            return 1.0
        turns = min((self.moves < 0).sum(), (self.moves > 0).sum())
        return 1 - (self.spacing.uneven.sum() + turns) / len(self.spacing.steps)

    def describe(self) -> str:
        first, last = _show(self.distinct.min()), _show(self.distinct.max())
        said = [_("It runs from {first} to {last}.", first=first, last=last)]
        if self.spacing:
            said.append(_("The usual step is {step}.", step=self.spacing.words))
            if odd := int(self.spacing.uneven.sum()):
                said.append(plural("{n:,} step is uneven.", "{n:,} steps are uneven.", odd))
        return sentences(*said)

    def notes(self) -> list[TableFinding]:
        notes = []
        if self.spacing and self.spacing.holidays:
            message = plural(
                "{n} absent day is a public holiday, and does not count as a gap.",
                "{n} absent days are public holidays, and do not count as gaps.",
                self.spacing.holidays,
            )
            notes.append(TableFinding("holidays", message, ""))
        if self.breaks.any():
            message = _(
                "The table still has long gaps. No window may cross one, so cut windows from each "
                "unbroken run of rows separately."
            )
            keys = RUN if self.entity is None else [self.entity, RUN]
            fix = f"runs = [rows for key, rows in frame.groupby({keys!r})]"
            notes.append(TableFinding("long-gaps", message, fix))
        return notes

    def findings(self) -> list[TableFinding]:
        if panel := self._second_key():
            return [panel]
        return [found for found in (self._unsorted(), self._duplicates(), self._gaps()) if found]

    def _finding(self, kind: str, message: str, *lines: str) -> TableFinding:
        fix = "\n".join([f"when = {self.times.when.code}", *lines])
        return TableFinding(kind, message, fix, columns=self.columns)

    def _at(self, row: int) -> str:
        series = "" if self.entity is None else f", {quote(self.frame.at[row, self.entity])}"
        return f"{rows([row])} ({_show(self.times.when.values.at[row])}{series})"

    def _keyed(self) -> str:
        if self.entity is None:
            return "when"
        return f"pd.DataFrame(dict(series=frame[{self.entity!r}], when=when))"

    def _unsorted(self) -> TableFinding | None:
        back = self.as_given.index[1:][self.moves < 0]
        if back.empty:
            return None
        if (self.moves > 0).any():
            message = plural(
                "Time runs backwards at {row}. A window there would hold steps in the wrong order.",
                "Time runs backwards in {n:,} places, first at {row}. A window there would hold "
                "steps in the wrong order.",
                len(back),
                row=self._at(back.min()),
            )
            message = sentences(message, _summer_time(self.as_given.loc[back]))
        else:
            message = _(
                "The newest row comes first: {row} is older than the row before it. Every window "
                "would run backwards, and the model would predict the past.",
                row=self._at(back[0]),
            )
        sort = "frame = frame.iloc[when.to_numpy().argsort(kind='stable')]"
        if self.entity is not None:
            sort += f".sort_values({self.entity!r}, kind='stable')"
        return self._finding("unsorted", message, sort + ".reset_index(drop=True)")

    def _duplicates(self) -> TableFinding | None:
        if self.repeats.empty:
            return None
        message = sentences(
            plural(
                "An earlier time is repeated at {row}.",
                "An earlier time is repeated in {n:,} rows, first at {row}.",
                len(self.repeats),
                row=self._at(self.repeats.index.min()),
            ),
            _(
                "A window there would cover less time than the others. The fix keeps the first row "
                "of each time. If the rows differ, you may prefer their mean or sum."
            ),
            _summer_time(self.repeats),
        )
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
            facts = {"n": len(self.repeats), "name": repr(name)}
            if part_of(name) and (whole := self._with_column(name)):
                message = _(
                    "{n:,} rows repeat a time, but differ in {name}, which is part of the time. "
                    "Audit with time={columns}, or join the columns as the fix does.",
                    columns=[*self.columns, name],
                    **facts,
                )
                fix = f"frame[{self.columns[0]!r}] = {whole.when.code}"
            elif self.entity is None:
                message = _(
                    "{n:,} rows repeat a time, but differ in {name}. So the table holds {series:,} "
                    "series, and a window could mix them. Audit with entity={name} and cut windows "
                    "from each series separately, or keep one series as the fix does.",
                    series=len(kinds),
                    **facts,
                )
                fix = f"frame = frame[frame[{name!r}] == frame[{name!r}].dropna().iloc[0]].copy()"
            else:
                continue
            return TableFinding("duplicate-times", message, fix, columns=(*self.columns, name))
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
        said = []
        if long.any():
            gaps = plural(
                "There is {n} gap, before {row}. Steps absent: {absent:,}.",
                "There are {n:,} gaps, with {absent:,} steps absent. The longest lacks {most:,}, "
                "before {row}.",
                int(long.sum()),
                absent=absent,
                most=round(steps[widest]) - 1,
                row=self._at(after.index[widest]),
            )
            said.append(gaps)
        if short.any():
            said.append(_("Less than a step passes before {rows}.", rows=rows(after.index[short])))
        said.append(_("A window across such a place covers a different time from the others."))
        if absent == 1 or (steps[long] < 8).all():
            said.append(_summer_time(after[spacing.uneven]))
        if steps[widest] > MOST_NEW_ROWS * len(steps) or absent > 100_000 + len(steps) * 10:
            side = ">=" if (self.distinct >= after.iloc[widest]).mean() >= 0.5 else "<"
            edge = after.iloc[widest]
            edge = str(edge) if isinstance(edge, pd.Timestamp) else float(edge)
            advice = _(
                "That is too much to fill, so look for a mistyped date there. The fix keeps only "
                "the side of the longest gap that has more rows."
            )
            fix = f"frame = frame[when {side} {edge!r}].copy()"
            return self._finding("gaps", sentences(*said, advice), fix)
        said.append(_("The fix adds the absent rows as NaN."))
        if spacing.frequency == "B":
            said.append(_("If they are holidays, you may prefer to leave them out."))
        if spacing.on_step.code != "when" or short.any():
            said.append(_("Each time moves to a whole step, and the first row there is kept."))
        return self._finding("gaps", sentences(*said), *self._regrid(spacing))

    def _regrid(self, spacing: Spacing) -> list[str]:
        refill, step = self.times.refill, spacing.frequency
        first = ".groupby(level=0).first()"
        if isinstance(step, str):
            index, fill = spacing.on_step.code, f".asfreq({step!r})"
            fill = first * bool(index != "when" or (spacing.steps == 0).any()) + fill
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
        if spacing.holidays:
            lines += [
                "from course.table_audit.spacing import holidays",
                "closed = frame.index.tz_localize(None).isin(holidays())",
                f"frame = frame[frame.index.isin({index}) | ~closed].copy()",
            ]
        if RUN in self.frame:
            lines.append(f"frame[{RUN!r}] = frame[{RUN!r}].ffill()")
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
    (order, best), (_order, second) = list(timelines.items())[:2]
    name, chosen = best.columns[0], _(ORDER_NAMES[order])
    problem = _(
        "The dates in {name}, such as {example}, can be read in more than one way. The wrong way "
        "raises no error, but it changes the order of the rows and makes false gaps.",
        name=quote(name),
        example=quote(best.frame.at[best.distinct.index[-1], name]),
    )
    evidence = (f"{_(ORDER_NAMES[o])}: {line.describe()}" for o, line in timelines.items())
    verdict = _("The even spacing points to {order}, so the fix uses that.", order=chosen)
    if best.evenness == second.evenness:
        verdict = _("The spacing cannot settle it. The fix uses {order}.", order=chosen)
    advice = _("If that is wrong, use a commented line. Order and gaps are checked after that.")
    lines = [
        f"{'# ' * (o != order)}frame[{name!r}] = {line.times.date.code}  # {_(ORDER_NAMES[o])}"
        for o, line in timelines.items()
    ]
    if (best.moves < 0).any():  # or a later fix would fill missing values from the future
        lines.append(f"frame = frame.sort_values({list(best.columns)!r}, kind='stable')")
    message = "\n".join([problem, *evidence, sentences(verdict, advice)])
    return TableFinding("ambiguous-dates", message, "\n".join(lines), columns=(name,))


def _show(moment: Any) -> str:
    return str(moment).removesuffix(" 00:00:00")


def _summer_time(when: pd.Series) -> str:
    """Advice, if these times are all early on a Sunday in spring or autumn."""
    if when.dtype.kind != "M" or when.dt.tz is not None:
        return ""
    night = when.dt.hour.between(1, 3) & (when.dt.day_of_week == 6)
    advice = _(
        "This looks like a daylight-saving change. If the times are local, give them their zone "
        "instead, with .dt.tz_localize(your_zone, ambiguous='infer')."
    )
    return advice if (night & when.dt.month.isin([3, 4, 10, 11])).all() else ""
