"""How far a learner has come, as text for the terminal and as a table for a notebook."""

import os
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from course import workspace
from course.checking import Chapter
from course.display.cards import Card, card, prose
from course.display.palette import colour
from course.display.shown import Shown
from course.display.text import in_columns
from course.errors import CourseError
from course.language import _, later
from course.learner.handing_in import hand_in
from course.learner.studied import studied_pack
from course.workspace import progress, settings

# Each state's sign in a terminal, its sign in a notebook, its tone and its name.
_SIGNS = {
    "passed": ("#", "✓", "good", later("passed")),
    "tried": ("?", "✗", "bad", later("tried")),
    "open": (".", "·", "muted", later("not begun")),
}


@dataclass(frozen=True)
class Standing:
    """A learner's state in one chapter."""

    chapter: Chapter
    part: str
    core: dict[str, str]  # each exercise's state, a key of _SIGNS
    stretch: dict[str, str]
    predictions: list[bool]  # for each one answered, whether it was right at the first try

    @property
    def name(self) -> str:
        return f"{self.chapter.number:02} {_(self.chapter.title)}"

    @property
    def tried(self) -> bool:
        return any(state != "open" for state in (self.core | self.stretch).values())

    @property
    def guesses(self) -> str:
        counts = {"made": len(self.predictions), "asked": len(self.chapter.predictions)}
        if not self.predictions:
            return _("{made}/{asked} made", **counts)
        return _("{made}/{asked} made, {right} right", right=sum(self.predictions), **counts)


class Overview(Shown):
    def __init__(self, folder: Path) -> None:
        self.folder, pack, saved = folder, studied_pack(folder), progress.read(folder)
        tried = {id: "passed" if e["passed"] else "tried" for id, e in saved["exercises"].items()}
        guessed = saved["predictions"]
        parts = {number: _(part.title) for part in pack.manifest.parts for number in part.chapters}
        self.standings = []
        chosen = settings.read(folder)
        for number in chosen.chapters or pack.notebooks:
            chapter = pack.chapter(number)
            exercises = [e for e in chapter.exercises if e.id in (chosen.exercises or [e.id])]
            states = {exercise.id: tried.get(exercise.id, "open") for exercise in exercises}
            # A chapter that singles out none of its exercises asks for them all.
            core = {e.id: states[e.id] for e in exercises if e.core} or states
            stretch = {id: state for id, state in states.items() if id not in core}
            marks = [guessed[p.id]["passed"] for p in chapter.predictions if p.id in guessed]
            self.standings.append(Standing(chapter, parts.get(number, ""), core, stretch, marks))

    @property
    def headline(self) -> str:
        core = [state for each in self.standings for state in each.core.values()]
        every = core + [state for each in self.standings for state in each.stretch.values()]
        return _(
            "{passed} of {total} exercises passed (core: {core_passed} of {core})",
            passed=every.count("passed"),
            total=len(every),
            core_passed=core.count("passed"),
            core=len(core),
        )

    @property
    def next_step(self) -> tuple[str, str]:
        """What to do, and in which notebook: core work from the furthest chapter begun comes
        first, then core work that was skipped, then the rest."""
        start = max(
            (i for i, s in enumerate(self.standings) if s.tried or s.predictions), default=0
        )
        queue = [(s, s.core) for s in self.standings[start:] + self.standings[:start]]
        for standing, states in queue + [(s, s.stretch) for s in self.standings]:
            if not (waiting := [id for id, state in states.items() if state != "passed"]):
                continue
            chapter = standing.chapter
            if standing.tried or len(standing.predictions) == len(chapter.predictions) > 0:
                words = _("Next: the exercise `{id}`.", id=waiting[0])
                return words, f"exercises/{chapter.notebook}"
            words = _("Next: read chapter {name}.", name=standing.name)
            return words, f"notebooks/{chapter.notebook}"
        if not any(standing.core for standing in self.standings):
            return _("Your instructor marks these exercises."), ""
        return _("You have finished the course."), ""

    def _headings(self) -> list[str]:
        return [_("Chapter"), _("Core"), _("Stretch"), _("Predictions")]

    def __str__(self) -> str:
        def signs(states: dict[str, str]) -> str:
            return "".join(_SIGNS[state][0] for state in states.values())

        rows = [self._headings()]
        for part, standings in groupby(self.standings, lambda each: each.part):
            rows += [[part, "", "", ""]] if part else []
            rows += [[f" {s.name}", signs(s.core), signs(s.stretch), s.guesses] for s in standings]
        table = in_columns(rows)
        legend = "   ".join(f"{signs[0]} {_(signs[-1])}" for signs in _SIGNS.values())
        return "\n".join([self.headline, "", *table, "", legend, " ".join(self.next_step).strip()])

    def _link(self, html: str, notebook: str) -> str:
        """JupyterLab reads a link from the notebook's folder, which is where its kernel starts."""
        here = Path.cwd()
        if not (self.folder / notebook).is_file() or not here.is_relative_to(self.folder.resolve()):
            return html
        address = Path(os.path.relpath(self.folder.resolve() / notebook, here)).as_posix()
        return f'<a href="{quote(address)}">{html}</a>'

    def html(self) -> str:
        def signs(states: dict[str, str]) -> str:
            return "".join(
                f'<span title="{escape(id)}: {_(name)}" style="display:inline-block;width:20px;'
                f'margin:1px;text-align:center;border-radius:3px;background:{colour(tone)}44">'
                f"{mark}</span>"
                for id, state in states.items()
                for mark, tone, name in [_SIGNS[state][1:]]
            )

        def row(*cells: str) -> str:
            style = "text-align:left;padding:1px 16px 1px 0"
            body = "".join(f'<td style="{style}">{cell}</td>' for cell in cells)
            return f'<tr style="background:none">{body}</tr>'

        rows = [row(*(f"<b>{heading}</b>" for heading in self._headings()))]
        for part, standings in groupby(self.standings, lambda each: each.part):
            rows += [row(f"<b>{escape(part)}</b>")] if part else []
            for s in standings:
                name = self._link(escape(s.name), f"notebooks/{s.chapter.notebook}")
                rows.append(row(name, signs(s.core), signs(s.stretch), s.guesses))
        table = (
            f'<table style="margin:6px 0;font-size:13px;table-layout:auto">{"".join(rows)}</table>'
        )
        words, notebook = self.next_step
        return card(self.headline, table + self._link(prose(words), notebook), "batch")


def show_progress() -> None:
    """Show every chapter's exercises and predictions, as `course progress` does."""
    try:
        if folder := workspace.find():
            Overview(folder).show()
            if settings.read(folder).camp:
                hand_in()
        else:
            Card(_("No progress is kept here"), _("Run `course start` to get a workspace.")).show()
    except CourseError as error:
        Card(_("Your progress cannot be shown"), str(error), "bad").show()
