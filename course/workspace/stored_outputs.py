"""What a saved notebook keeps of a widget: its still picture, and no widget state."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from course.errors import CourseError
from course.workspace.originals import originals, parsed

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
SVG = "image/svg+xml"
_INERT = ("text/plain", "image/png", "image/jpeg")
_POINTER_DATA = re.compile(r' data-(?:key|links|note)="[^"]*"')


def keep_stills(notebook: dict[str, Any]) -> None:
    """Drop each widget's live view, which without its kernel would show "model not found"."""
    notebook.get("metadata", {}).pop("widgets", None)
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            views = output.get("data", {})
            if WIDGET_VIEW in views and (SVG in views or "text/html" in views):
                del views[WIDGET_VIEW]
            if SVG in views:
                # Some writers split a long value into a list of lines.
                svg = "".join(views[SVG])
                if "".join(views.get("text/html", "")) == svg:
                    del views["text/html"]
                views[SVG] = _POINTER_DATA.sub("", svg)


def before_save(model: dict[str, Any], **_: Any) -> None:
    """Jupyter's pre-save hook, so that a learner's notebook reopens with its pictures."""
    if model.get("type") == "notebook" and model.get("content"):
        keep_stills(model["content"])


def trust(notebooks: Iterable[Path]) -> None:
    """Sign notebooks whose outputs are ours: JupyterLab hides an unsigned notebook's stored SVG."""
    import nbformat.sign  # slow
    from jupyter_core.paths import jupyter_data_dir

    # Left to find this folder, the notary starts a Jupyter application, which resets logging.
    folder = Path(jupyter_data_dir())
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    notary = nbformat.sign.NotebookNotary(data_dir=str(folder))
    for path in notebooks:
        notary.sign(nbformat.read(path, as_version=4))


def active_outputs(notebook: dict[str, Any]) -> set[tuple[str, str]]:
    """The parts of outputs that a trusted notebook would be allowed to run as code."""
    return {
        (kind, "".join(value) if isinstance(value, list) and "json" not in kind else str(value))
        for cell in notebook["cells"]
        for output in cell.get("outputs", [])
        for kind, value in output.get("data", {}).items()
        # With no widget state stored, a view is only the name of a widget.
        if kind not in _INERT and (kind != WIDGET_VIEW or "widgets" in notebook["metadata"])
    }


def trust_ours(workspace: Path) -> None:
    """Sign each notebook in which all that needs trust is also in our original of it.

    Signatures stay on one machine, so a copied workspace arrives with none.
    """
    safe = []
    for name, original in originals(workspace).items():
        with suppress(CourseError, OSError, LookupError, TypeError, AttributeError):
            found = active_outputs(parsed(name, (workspace / name).read_bytes()))
            if found and found <= active_outputs(parsed(name, original)):
                safe.append(workspace / name)
    trust(safe)
