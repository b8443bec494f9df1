"""The shape doctor's engine: it follows each axis through PyTorch code, and draws nothing.

`watcher` intercepts the calls. The files in `rules` say where each operation sends the axes
(`axes`) and what looks wrong on the way. A suspicion travels with the tensor until later
evidence confirms or clears it (`case`), and the confirmed ones fill the `report`.
"""

from course.diagnosis.doctor.report import PathAxis, PathStep, Report, ShapeFinding
from course.diagnosis.doctor.watcher import watch

__all__ = ["PathAxis", "PathStep", "Report", "ShapeFinding", "watch"]
