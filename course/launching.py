"""A released path to `course.workspace.launching`."""

from course.workspace.launching import FIRST_NOTEBOOK, lab_command, launch

__all__ = ["FIRST_NOTEBOOK", "lab_command", "launch"]
