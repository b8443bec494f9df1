"""What would go wrong if a pandas table were cut into windows."""

from course.table_audit.report import audit

__all__ = ["audit"]
