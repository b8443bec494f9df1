"""Run a key file, and tell its author the line of whatever goes wrong."""

import re
import sys
import traceback
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from course.errors import CourseError
from course.language import _
from course.packs.settings import at_line


def package_of(folder: Path) -> ModuleType:
    """The keys' folder as a package with a name of its own, so that keys can share helpers."""
    name = f"course_keys_{sha256(bytes(folder)).hexdigest()[:8]}"
    if name not in sys.modules:
        sys.modules[name] = package = ModuleType(name)
        package.__path__ = [str(folder)]
    return sys.modules[name]


def run(path: Path) -> ModuleType:
    try:
        return import_module(f"{package_of(path.parent).__name__}.{path.stem}")
    except SyntaxError as error:
        where = Path(error.filename or path), error.lineno or 1
        raise CourseError(at_line(*where, f"SyntaxError: {error.msg}")) from None
    except Exception as error:
        raise CourseError(located(error, path)) from None


def located(error: BaseException, path: Path) -> str:
    """An exception, at the deepest line of it that lies among the keys."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        (Path(f.filename), f.lineno or 1) for f in frames if Path(f.filename).parent == path.parent
    ]
    name = "" if isinstance(error, CourseError) else f"{type(error).__name__}: "
    return at_line(*(own[-1] if own else (path, 1)), f"{name}{error}")


def fault(path: Path, near: str, message: str) -> str:
    """A message at the line where a key file gives this id, or sets this name."""
    text, word = path.read_text(encoding="utf-8-sig"), re.escape(near)
    patterns = rf"""\bid *= *["']{word}["']""", rf"""["']{word}["']|^{word}\b"""
    found = next(filter(None, (re.search(pattern, text, re.M) for pattern in patterns)), None)
    return at_line(path, text.count("\n", 0, found.start() if found else 0) + 1, message)


def listed(module: ModuleType, path: Path, name: str, kind: type) -> list[Any]:
    items = getattr(module, name, None)
    if not isinstance(items, list | tuple) or not all(isinstance(item, kind) for item in items):
        message = _("`{name}` must be a list of {kind} objects.", name=name, kind=kind.__name__)
        raise CourseError(fault(path, name, message))
    return list(items)
