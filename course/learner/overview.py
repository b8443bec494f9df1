"""How far a learner has come, as text for the terminal and as a table for a notebook."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from course import packs, workspace
from course.checking import Chapter
from course.display.cards import Card, card, paragraphs
from course.display.palette import colour
from course.display.shown import Shown
from course.workspace import progress

# Each state's sign in a terminal, its sign in a notebook and its tone.
_SIGNS = {"passed": ("#", "✓", "good"), "tried": ("?", "✗", "bad"), "open": (".", "·", "muted")}


@dataclass(frozen=True)
class Standing:
    """A learner's state in one chapter."""

    chapter: Chapter
    exercises: dict[str, str]  # each exercise's state, a key of _SIGNS
    predictions: list[bool]  # for each one answered, whether it was right at the first try

    @property
    def passed(self) -> int:
        return list(self.exercises.values()).count("passed")

    @property
    def score(self) -> str:
        return f"{self.passed}/{len(self.exercises)}"

    @property
    def guesses(self) -> str:
        made = f"{len(self.predictions)}/{len(self.chapter.predictions)} made"
        return f"{made}, {sum(self.predictions)} right" if self.predictions else made


class Overview(Shown):
    def __init__(self, folder: Path) -> None:
        saved = progress.read(folder)
        tried = {id: "passed" if e["passed"] else "tried" for id, e in saved["exercises"].items()}
        guessed = saved["predictions"]
        self.standings = [
            Standing(
                chapter,
                {exercise.id: tried.get(exercise.id, "open") for exercise in chapter.exercises},
                [guessed[p.id]["passed"] for p in chapter.predictions if p.id in guessed],
            )
            for chapter in packs.named().chapters.values()
        ]

    @property
    def headline(self) -> str:
        total = sum(len(standing.exercises) for standing in self.standings)
        return f"{sum(standing.passed for standing in self.standings)} of {total} exercises passed"

    @property
    def next_step(self) -> str:
        """The first open exercise from the furthest chapter begun, then any that were skipped."""
        begun = [i for i, s in enumerate(self.standings) if set(s.exercises.values()) != {"open"}]
        start = begun[-1] if begun else 0
        for standing in self.standings[start:] + self.standings[:start]:
            for id, state in standing.exercises.items():
                if state != "passed":
                    return f"Next: `{id}`, in exercises/{standing.chapter.notebook}."
        return "You have finished the course."

    def __str__(self) -> str:
        lines = [self.headline, "", f"{'Chapter':<38}{'Exercises':<19}Predictions"]
        for s in self.standings:
            signs = "".join(_SIGNS[state][0] for state in s.exercises.values())
            name = f"{s.chapter.number:02} {s.chapter.title}"
            lines.append(f"{name:<37} {signs:<12}{s.score:>5}  {s.guesses}")
        return "\n".join([*lines, "", "# passed   ? tried   . open", self.next_step])

    def html(self) -> str:
        def sign(id: str, state: str) -> str:
            _, mark, tone = _SIGNS[state]
            return (
                f'<span title="{id}: {state}" style="display:inline-block;width:20px;margin:1px;'
                f'text-align:center;border-radius:3px;background:{colour(tone)}44">{mark}</span>'
            )

        def row(*cells: str) -> str:
            style = "text-align:left;padding:1px 16px 1px 0"
            body = "".join(f'<td style="{style}">{cell}</td>' for cell in cells)
            return f'<tr style="background:none">{body}</tr>'

        rows = [row("<b>Chapter</b>", "<b>Exercises</b>", "", "<b>Predictions</b>")] + [
            row(
                f"{s.chapter.number:02} {escape(s.chapter.title)}",
                "".join(sign(*pair) for pair in s.exercises.items()),
                s.score,
                s.guesses,
            )
            for s in self.standings
        ]
        table = (
            f'<table style="margin:6px 0;font-size:13px;table-layout:auto">{"".join(rows)}</table>'
        )
        return card(self.headline, table + paragraphs(self.next_step), "batch")


def show_progress() -> None:
    """Show every chapter's exercises and predictions, as `course progress` does."""
    folder = workspace.find()
    if folder is None:
        Card("No progress is kept here", "Run `course start` to get a workspace.").show()
        return
    try:
        Overview(folder).show()
    except progress.ProgressError as error:
        Card("Your progress cannot be shown", str(error), "bad").show()
