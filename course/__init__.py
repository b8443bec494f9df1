"""Tensor Shapes for Sequence Models: the names that a learner imports."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from course import language

if TYPE_CHECKING:
    from pathlib import Path

# Loaded on first use, so that `import course` does not wait for torch.
_HOMES = {
    "audit": "course.table_audit",
    "audit_windows": "course.table_audit",
    "check": "course.learner",
    "doctor": "course.shape_doctor",
    "explain": "course.shape_doctor.explaining",
    "hand_in": "course.learner.handing_in",
    "hint": "course.learner",
    "layer_explorer": "course.widgets.layers",
    "predict": "course.learner",
    "raises": "course.learner.live_errors",
    "show": "course.widgets.tensor",
    "show_progress": "course.learner.overview",
    "strict_checks": "course.learner",
    "try_cases": "course.camp.trying",
}

__all__ = list(_HOMES)


def _surroundings() -> tuple[str, Path]:
    workspace = import_module("course.workspace")
    return getattr(workspace, "spoken_language", str)(), workspace.material()


language.ask(_surroundings)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'course' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
