"""What a class's marks add up to: which misconceptions are common, and where they are taught."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from course.catalog import EXERCISES
from course.grading.sheets import section_titles


@dataclass(frozen=True)
class Row:
    """All that is kept of a learner once their feedback is written."""

    name: str
    page: str
    statuses: dict[str, str]  # attempted exercises only
    mistakes: dict[str, str]
    problems: list[str]

    @property
    def passed(self) -> set[str]:
        return {id for id, status in self.statuses.items() if status == "passed"}

    @property
    def total(self) -> int:
        return len(self.passed)


@dataclass
class Misconception:
    name: str
    chapter: int
    section: int
    learners: dict[str, Row] = field(default_factory=dict)
    explanations: dict[str, str] = field(default_factory=dict)  # by exercise


@dataclass
class Section:
    chapter: int
    number: int
    learners: set[str] = field(default_factory=set)

    @property
    def title(self) -> str:
        return section_titles(self.chapter).get(self.number, "")


def misconceptions(rows: Sequence[Row]) -> list[Misconception]:
    """The commonest first. A learner who shows one in several exercises counts once."""
    found: dict[tuple[int, int, str], Misconception] = {}
    for row in rows:
        for id, name in row.mistakes.items():
            chapter = EXERCISES[id].chapter
            mistake = next(m for m in EXERCISES[id].mistakes if m.name == name)
            key = chapter, mistake.section, name
            entry = found.setdefault(key, Misconception(name, chapter, mistake.section))
            entry.learners[row.name] = row
            entry.explanations[id] = mistake.explanation
    return sorted(found.values(), key=lambda m: (-len(m.learners), m.chapter, m.section, m.name))


def sections(ranked: Sequence[Misconception]) -> list[Section]:
    """The sections whose teaching again would help the most learners."""
    found: dict[tuple[int, int], Section] = {}
    for entry in ranked:
        key = entry.chapter, entry.section
        found.setdefault(key, Section(*key)).learners.update(entry.learners)
    return sorted(found.values(), key=lambda s: (-len(s.learners), s.chapter, s.number))


def tally(rows: Sequence[Row]) -> Counter[tuple[str, str]]:
    """How many learners have each (exercise, status)."""
    return Counter(pair for row in rows for pair in row.statuses.items())
