"""A released path to `course.workspace.stored_outputs`."""

from course.workspace.stored_outputs import before_save, keep_stills, trust

__all__ = ["before_save", "keep_stills", "trust"]
