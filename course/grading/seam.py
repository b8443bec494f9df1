"""In the child: what a notebook gets when it imports from `course`. No module is changed."""

import builtins
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

_SWITCHED_OFF = (
    "hint",
    "predict",
    "show",
    "show_progress",
    "strict_checks",
    "hand_in",
    "try_cases",
)
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic", "system", "getoutput")


def idle(*arguments: object, **options: object) -> SimpleNamespace:
    """A result that lets a notebook carry on. Only the parent knows the real one."""
    return SimpleNamespace(passed=True, status="passed", mistake=None, message="", show=idle)


class _Course:
    """A module of the package, as seen with the grader's own functions in front of it."""

    def __init__(self, module: ModuleType, own: Mapping[str, Callable[..., Any]]) -> None:
        self._module, self._own = module, own

    def __getattr__(self, name: str) -> Any:
        if name in self._own or name.endswith("_explorer"):
            return self._own.get(name, idle)
        value = getattr(self._module, name)
        inside = isinstance(value, ModuleType) and value.__name__.startswith("course.")
        return _Course(value, self._own) if inside else value

    @property
    def __all__(self) -> Sequence[str]:
        public = [name for name in vars(self._module) if not name.startswith("_")]
        return getattr(self._module, "__all__", public)


def notebook_names(check: Callable[..., Any]) -> dict[str, Any]:
    """What a notebook's namespace starts with. Its `import` statements go through here."""
    own = dict.fromkeys(_SWITCHED_OFF, idle) | {"check": check}

    def import_(name: str, *details: Any, **more: Any) -> Any:
        if name.partition(".")[0] != "course":
            return builtins.__import__(name, *details, **more)
        if name == "course" and len(details) > 2 and details[2]:
            # Or Python would load the real `check`, only for it to be passed over.
            details = (*details[:2], [item for item in details[2] if item not in own], *details[3:])
        return _Course(builtins.__import__(name, *details, **more), own)

    shell = SimpleNamespace(**dict.fromkeys(_MAGIC_CALLS, idle))
    return {
        "__builtins__": {**vars(builtins), "__import__": import_},
        "get_ipython": lambda: shell,
        "display": idle,
    }


def shut_away(folders: Sequence[str]) -> None:
    """Refuse Python's own ways of opening the keys. Only the sandbox stops every way."""
    secret = tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)  # noqa: PTH118

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        opens = event == "open" and not isinstance(arguments[0], int)
        if opens and os.fsdecode(os.path.realpath(arguments[0])).startswith(secret):
            raise PermissionError(arguments[0])

    sys.addaudithook(refuse)
