"""The table audit: what would go wrong if a pandas table were cut into windows."""

from course.diagnosis.audit.common import TableFinding
from course.diagnosis.audit.engine import examine

__all__ = ["TableFinding", "examine"]
