"""The two ways in which a call fails: with CANN's status, or with the simulator's diagnostic."""

from course.errors import CourseError
from course.language import _


class ModelDiagnostic(CourseError):
    """Raised where CANN documents no result. It is the simulator's own, so it has no status."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        text = _("Simulator diagnostic, not a CANN error ({kind}):", kind=self.kind)
        return f"{text} {self.message}"


class Rejected(Exception):
    """A documented failure. It never leaves the simulator: the call returns its status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
