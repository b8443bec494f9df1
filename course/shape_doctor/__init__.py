"""The shape doctor: it follows each axis through PyTorch code.

`watcher` intercepts the calls. The files in `rules` say where each operation sends the axes
(`axes`) and what looks wrong on the way. A suspicion travels with the tensor until later
evidence confirms or clears it (`evidence`). The confirmed ones fill the `report`, in the words of
`findings.toml`.
"""

from typing import Any

__all__ = ["doctor"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `explain` does not wait for torch.
    if name != "doctor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from course.shape_doctor.showing import doctor

    return doctor
