"""What results look like: cards, drawings and plots, in one palette."""

from course.display.shown import Shown, notebook_shell

__all__ = ["Shown", "notebook_shell"]
