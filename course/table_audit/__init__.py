"""Checks of a learner's own data: the table before it is cut into windows, and the windows."""

from course.table_audit.engine import AuditReport
from course.table_audit.report import audit, read_table
from course.table_audit.windows.report import audit_windows

__all__ = ["AuditReport", "audit", "audit_windows", "read_table"]
