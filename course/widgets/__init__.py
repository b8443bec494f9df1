"""The course's pictures. Each interactive one is a function named `..._explorer`."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any


def explorers() -> dict[str, Callable[[], Any]]:
    """Every interactive widget's factory by name, so that no test or benchmark can miss one."""
    modules = [import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__)]
    return {
        name: factory
        for module in modules
        for name, factory in vars(module).items()
        if name.endswith("_explorer")
    }
