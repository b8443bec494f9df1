"""What a learner calls from a notebook."""

from course.learner.answering import check, hint, predict, strict_checks

__all__ = ["check", "hint", "predict", "strict_checks"]
