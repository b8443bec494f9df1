"""A released path to `course.display.plots`."""

from course.display.plots import colour, figure

__all__ = ["colour", "figure"]
