"""What the shape doctor and the table audit report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One problem: its kind, the evidence for it, and how to fix it."""

    kind: str
    message: str
    fix: str
    line: str | None = None  # the learner's own line of code, where there is one
    filename: str | None = None
    lineno: int | None = None
