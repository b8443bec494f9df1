"""The shape doctor: it follows each axis through PyTorch code.

`watcher` intercepts the calls. The files in `rules` say where each operation sends the axes
(`axes`) and what looks wrong on the way. A suspicion travels with the tensor until later
evidence confirms or clears it (`case`), and the confirmed ones fill the `report`.
"""

from course.shape_doctor.showing import doctor

__all__ = ["doctor"]
