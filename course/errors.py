"""The error for a call that the caller can fix."""

from collections.abc import Iterable
from difflib import get_close_matches

from course.language import _


class CourseError(ValueError):
    """Its message says what to do, so notebooks and commands show it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def suggestion(typed: object, known: Iterable[object]) -> str:
    """A sentence offering the nearest known name, or nothing when none is near."""
    near = get_close_matches(str(typed), [str(name) for name in known], n=1)
    return " " + _("Did you mean {name}?", name=repr(near[0])) if near else ""
