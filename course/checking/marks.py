"""What an answer earned, as data that can be stored, and worded later in any language."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["passed", "failed", "not attempted"]


@dataclass(frozen=True)
class Problem:
    """The first thing that is wrong with an answer: its kind, and the names and sizes involved."""

    kind: str
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Mark:
    status: Status
    problem: Problem | None = None
    mistake: str | None = None
    case: int | None = None  # the one to show
    printed: str = ""  # on that case

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def merit(self) -> tuple[int, bool]:
        """Of several tries at one exercise, the one with most merit counts."""
        return ("not attempted", "failed", "passed").index(self.status), bool(self.mistake)
