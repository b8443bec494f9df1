"""What a learner calls from a notebook."""

from course.learner.answering import Result, check, hint, predict, strict_checks

__all__ = ["Result", "check", "hint", "predict", "strict_checks"]
