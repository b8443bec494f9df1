"""Finding the learner's own line among the frames of PyTorch and other libraries."""

import linecache
import site
import sysconfig
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import torch

_TORCH = Path(torch.__file__).parent
_FOLDERS = [
    (_TORCH / "optim", "housekeeping"),
    (_TORCH / "nn" / "init.py", "housekeeping"),
    (_TORCH / "utils" / "data", "loader"),
    (_TORCH, "torch"),
    (Path(__file__).parent, "torch"),
    *((Path(sysconfig.get_path(name)), "library") for name in ("purelib", "platlib", "stdlib")),
    (Path(site.getusersitepackages()), "library"),
]


class Place(NamedTuple):
    filename: str | None = None
    lineno: int | None = None
    through_library: bool = False  # the line only called a library, such as Keras, that did it

    @property
    def line(self) -> str | None:
        return linecache.getline(self.filename or "", self.lineno or 0).strip() or None


@lru_cache(maxsize=1024)
def owner(filename: str) -> str:
    """Whose code a file holds: housekeeping, loader, torch, library or learner."""
    path = Path(filename)
    return next((name for folder, name in _FOLDERS if path.is_relative_to(folder)), "learner")


def learner_place(frames: Iterable[tuple[FrameType, int]]) -> Place:
    """The first of the frames, given innermost first, that runs the learner's code."""
    through_library = False
    for frame, lineno in frames:
        whose = owner(frame.f_code.co_filename)
        if whose == "learner":
            return Place(frame.f_code.co_filename, lineno, through_library)
        through_library |= whose == "library"
    return Place(through_library=True)
