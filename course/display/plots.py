"""Matplotlib figures in the course's style, so that a lesson's plotting stays short."""

from typing import Any

import matplotlib.pyplot as plt

from course.display.palette import colour

__all__ = ["colour", "figure"]

_SERIES = ("batch", "time", "feature", "hidden", "layer", "row")


def figure(
    title: str = "", x: str = "", y: str = "", *, panels: int = 1, height: float = 2.6
) -> Any:
    """Labelled axes as wide as a page, or an array of `panels` of them side by side."""
    # Opaque, so that it is legible on any page. In JupyterLab's dark theme, our style inverts it.
    fig, axes = plt.subplots(
        1, panels, figsize=(8, height), dpi=100, layout="constrained", facecolor="white"
    )
    for panel in fig.axes:
        panel.set(xlabel=x, prop_cycle=plt.cycler(color=[colour(tone) for tone in _SERIES]))
        panel.spines[["top", "right"]].set_visible(False)
    fig.axes[0].set_ylabel(y)
    fig.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
    return axes
