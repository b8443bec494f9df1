"""What a finding says. The rules give a code and sizes, and the sentences are made here."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from course.language import _


class Wording(NamedTuple):
    kind: str
    sentences: tuple[str, ...]
    fix: str
    note: bool = False  # only the author knows whether it is a fault
    chapter: int = 0

    def filled(self, facts: Mapping[str, object]) -> tuple[str, str]:
        """The message and the fix, in the reader's language."""
        return " ".join(_(text, **facts) for text in self.sentences), _(self.fix, **facts)


@cache
def data_file(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def wording(code: str) -> Wording:
    entry = data_file("findings")[code]
    base = wording(entry["extends"]) if "extends" in entry else Wording("", (), "")
    sentences = (*base.sentences, entry["message"]) if "message" in entry else base.sentences
    kind, fix = entry.get("kind", base.kind), entry.get("fix", base.fix)
    return Wording(kind, sentences, fix, entry.get("note", False))
