"""Put the built-in pack inside a built wheel. An editable install reads the checkout's own."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACK = (
    "course.toml",
    "notebooks/*.ipynb",
    "exercises/*.ipynb",
    "solutions/*.ipynb",
    "solutions/keys/*.py",
    "solutions/exam/*.py",
    "camps/*.toml",
    "docs/*.md",
    "translations/*/compiled/*.mo",
    "translations/*/*/*.ipynb",
    "translations/*/docs/*.md",
)
EXTENSIONS = "course/workspace/labextensions"


class CarryPack(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Here JupyterLab finds the extension however it is started, as under JupyterHub.
        build_data["shared_data"][EXTENSIONS] = "share/jupyter/labextensions"
        if version == "editable":
            return
        for pattern in PACK:
            for path in Path(self.root).glob(pattern):
                target = f"course/material/{path.relative_to(self.root).as_posix()}"
                build_data["force_include"][str(path)] = target
