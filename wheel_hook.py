"""Put the notebooks inside a built wheel. An editable install reads the checkout's own."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryNotebooks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        for folder in ("notebooks", "exercises", "solutions"):
            for notebook in Path(self.root, folder).glob("*.ipynb"):
                target = f"course/material/{folder}/{notebook.name}"
                build_data["force_include"][str(notebook)] = target
