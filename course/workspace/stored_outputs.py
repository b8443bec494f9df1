"""What a saved notebook keeps of a widget: its still picture, and no widget state."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
SVG = "image/svg+xml"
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
    """Sign our own untouched notebooks: JupyterLab hides an unsigned notebook's stored SVG."""
    import nbformat.sign  # slow, and only needed when notebooks were just copied
    from jupyter_core.paths import jupyter_data_dir

    # Left to find this folder, the notary starts a Jupyter application, which resets logging.
    folder = Path(jupyter_data_dir())
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    notary = nbformat.sign.NotebookNotary(data_dir=str(folder))
    for path in notebooks:
        notary.sign(nbformat.read(path, as_version=4))
