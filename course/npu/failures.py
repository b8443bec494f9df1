"""The two ways in which a call fails: with CANN's status, or with the model's own diagnostic."""

from course.errors import CourseError


class ModelDiagnostic(CourseError):
    """Raised where CANN documents no result. It is the model's own, so it has no status."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return f"Model diagnostic, not a CANN error ({self.kind}): {self.message}"


class Rejected(Exception):
    """A documented failure. It never leaves the model: the call returns its status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
