"""What a class's marks add up to: what to teach again, and who needs help."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from course.checking import Chapter, Exercise
from course.grading.class_list import Person
from course.grading.roster import Attendance


@dataclass(frozen=True)
class Row:
    """All that is kept of a learner once their feedback is written."""

    name: str
    page: str
    statuses: dict[str, str]  # attempted exercises only
    mistakes: dict[str, str]
    problems: list[str]
    person: Person | None = None
    status: Attendance = "graded"

    @property
    def has_marks(self) -> bool:
        return self.status in ("graded", "unmatched")

    @property
    def total(self) -> int:
        return list(self.statuses.values()).count("passed")

    def passed_of(self, exercises: Sequence[Exercise]) -> int:
        return sum(self.statuses.get(exercise.id) == "passed" for exercise in exercises)


@dataclass
class Topic:
    """Something to teach again: a section, a misconception in it, or an exercise as a whole."""

    chapter: Chapter
    section: int | str = ""
    mistake: str = ""
    exercise: Exercise | None = None
    learners: dict[int, Row] = field(default_factory=dict)  # by place in the class
    explanations: dict[str, str] = field(default_factory=dict)  # by exercise


def topics(rows: Sequence[Row], chapters: Sequence[Chapter]) -> tuple[list[Topic], list[Topic]]:
    """What to teach again, and the misconceptions: each with the most learners first."""
    again: dict[object, Topic] = {}
    named: dict[object, Topic] = {}
    for chapter in chapters:
        for exercise in chapter.exercises:
            for place, row in enumerate(rows):
                if name := row.mistakes.get(exercise.id):
                    mistake = exercise.mistake(name)
                    key = chapter.number, mistake.section
                    again.setdefault(key, Topic(chapter, mistake.section)).learners[place] = row
                    topic = named.setdefault((*key, name), Topic(chapter, mistake.section, name))
                    topic.learners[place] = row
                    topic.explanations[exercise.id] = mistake.explanation
                elif row.statuses.get(exercise.id) == "failed":
                    topic = again.setdefault(exercise.id, Topic(chapter, exercise=exercise))
                    topic.learners[place] = row
    return _ranked(again), _ranked(named)


def _ranked(found: dict[object, Topic]) -> list[Topic]:
    return sorted(found.values(), key=lambda topic: (-len(topic.learners), not topic.exercise))


def needing_help(rows: Sequence[Row]) -> list[Row]:
    """Those with at most half of the median mark, or who failed more exercises than they passed."""
    half = median(row.total for row in rows) / 2 if rows else 0
    behind = [row for row in rows if row.total <= half or len(row.statuses) > 2 * row.total]
    return sorted(behind, key=lambda row: row.total)


def tally(rows: Sequence[Row]) -> Counter[tuple[str, str]]:
    """How many learners have each (exercise, status)."""
    return Counter(pair for row in rows for pair in row.statuses.items())
