"""A TOML file that a person typed, read so that each fault is told with its file and line."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from course.errors import CourseError, suggestion
from course.language import _, later

_KINDS = {
    str: later("`{key}` must be text in quotes."),
    int: later("`{key}` must be a whole number."),
    float: later("`{key}` must be a number."),
    bool: later("`{key}` must be true or false."),
    list: later("`{key}` must be a list."),
}


def at_line(path: Path, line: int, message: str) -> str:
    return _("{path}, line {line}: {message}", path=path, line=line, message=message)


class TomlTable:
    """One table of a settings file. `read` gives the top one, and `tables` those inside it."""

    def __init__(self, path: Path, values: Mapping[str, Any], text: str, start: int = 0) -> None:
        self.path, self._text, self._start = path, text, start
        self.values = {key.lower(): value for key, value in values.items()}

    @classmethod
    def read(cls, path: Path) -> "TomlTable":
        try:
            text = path.read_text(encoding="utf-8-sig")
            return cls(path, tomllib.loads(text), text)
        except FileNotFoundError:
            raise CourseError(_("There is no file {path}.", path=path)) from None
        except UnicodeDecodeError:
            raise CourseError(_("{path} is not UTF-8 text. Save it as UTF-8.", path=path)) from None
        except tomllib.TOMLDecodeError as error:
            message = _("{path} is not valid TOML: {error}.", path=path, error=error)
            raise CourseError(message) from None

    def fault(self, key: str, message: str) -> CourseError:
        """An error at the line of this key, or at the table's first line if it is absent."""
        pattern = re.compile(rf"(?im)^[ \t\[\"']*{re.escape(key)}\b")
        found = pattern.search(self._text, self._start) if key in self.values else None
        line = self._text.count("\n", 0, found.start() if found else self._start) + 1
        return CourseError(at_line(self.path, line, message))

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                unknown = _("There is no setting called `{key}`.", key=key)
                raise self.fault(key, unknown + suggestion(key, keys))

    def get(self, key: str, kind: type, default: Any = ...) -> Any:
        if key not in self.values:
            if default is ...:
                raise self.fault(key, _("`{key}` is missing.", key=key))
            return default
        value = self.values[key]
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise self.fault(key, _(_KINDS[kind], key=key))
        return value

    def numbers(self, key: str, default: Any = ...) -> list[int]:
        values = self.get(key, list, default)
        if not all(re.fullmatch("[0-9]+", str(value)) for value in values):
            raise self.fault(key, _("`{key}` must be a list of numbers, such as [1, 2].", key=key))
        return [int(value) for value in values]

    def tables(self, key: str) -> list["TomlTable"]:
        items = self.values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.fault(key, _("Begin each one with a line `[[{key}]]`.", key=key))
        headers = re.finditer(rf"(?im)^[ \t]*\[\[ *{key} *\]\]", self._text)
        starts = [header.start() for header in headers] or [self._start] * len(items)
        return [TomlTable(self.path, item, self._text, start) for item, start in zip(items, starts)]
