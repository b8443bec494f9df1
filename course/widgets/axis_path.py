"""A released path to `course.shape_doctor.axis_path`."""

from course.shape_doctor.axis_path import Diagnosis, axis_path

__all__ = ["Diagnosis", "axis_path"]
