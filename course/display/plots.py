"""Matplotlib figures in the course's style, so that a lesson's plotting stays short."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.font_manager import fontManager

from course.display.palette import colour

__all__ = ["colour", "figure"]

_SERIES = ("batch", "time", "feature", "hidden", "layer", "row")
# Matplotlib's own font has no Chinese. fonts/README.md says where this one comes from.
fontManager.addfont(Path(__file__).with_name("fonts") / "CourseSansSC.otf")
# It serves for bold text too. Without this, every title would bring a warning.
fontManager.ttflist.append(replace(fontManager.ttflist[-1], weight=700))
_STYLE: dict[Any, Any] = {
    "font.family": ["sans-serif", "Course Sans SC"],
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 12),
    "date.converter": "concise",
}


def figure(
    title: str = "", x: str = "", y: str = "", *, panels: int = 1, height: float = 2.6
) -> Any:
    """Labelled axes as wide as a page, or an array of `panels` of them side by side."""
    # Not only while this runs: the caller adds labels and data afterwards.
    plt.rcParams.update(_STYLE)
    # Opaque, so that it is legible on any page. In JupyterLab's dark theme, our style inverts it.
    fig, axes = plt.subplots(
        1, panels, figsize=(8, height), dpi=100, layout="constrained", facecolor="white"
    )
    for panel in fig.axes:
        panel.set(xlabel=x, prop_cycle=plt.cycler(color=[colour(tone) for tone in _SERIES]))
        panel.spines[["top", "right"]].set_visible(False)
    fig.axes[0].set_ylabel(y)
    fig.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
    for panel in fig.axes:  # a column may be called "US$ / AU$"
        panel.xaxis.label.set_parse_math(False)
        panel.yaxis.label.set_parse_math(False)
    return axes
