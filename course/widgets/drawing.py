"""A released path to `course.display.drawing`."""

from course.display.drawing import Box, Cell, Picture, number, text_width, visible

__all__ = ["Box", "Cell", "Picture", "number", "text_width", "visible"]
