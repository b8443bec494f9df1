"""Sentences for the reader. Each is one whole message with named placeholders."""

from __future__ import annotations

import gettext
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `import course` need not wait for pathlib
    from pathlib import Path

# The folder of each translated edition, in a pack's translations/.
LOCALES = {"zh": "zh_CN"}
LANGUAGES = ("en", *LOCALES)
COMPILED = "compiled"

_spoken: ContextVar[str] = ContextVar("language", default="")
_packs: list[Path] = []
_surroundings: Callable[[], tuple[str, Path]]


def ask(surroundings: Callable[[], tuple[str, Path]]) -> None:
    """Say where to learn, when first needed, the workspace's language and the built-in pack."""
    global _surroundings
    _surroundings = cache(surroundings)


def code(typed: str) -> str | None:
    """The language that "zh", "ZH-cn" or "zh_CN" means, or None."""
    short = typed.strip().lower().replace("_", "-").partition("-")[0]
    return short if short in LANGUAGES else None


def current() -> str:
    return _spoken.get() or code(os.environ.get("COURSE_LANG") or _surroundings()[0]) or "en"


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Use this language in the block, in this thread alone."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def edition(pack: Path, language: str) -> Path:
    """The folder that holds a pack's notebooks and pages in this language, or else the pack."""
    folder = pack / "translations" / LOCALES.get(language, "")
    return folder if language in LOCALES and folder.is_dir() else pack


def use_catalogues_of(pack: Path) -> None:
    """Add a pack's own messages, or read them again."""
    _packs[:] = dict.fromkeys([pack, *_packs])
    _catalogue.cache_clear()


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    merged = gettext.NullTranslations()
    for pack in dict.fromkeys([*_packs, _surroundings()[1]]) if language in LOCALES else ():
        for path in sorted((edition(pack, language) / COMPILED).glob("*.mo")):
            with path.open("rb") as file:
                merged.add_fallback(gettext.GNUTranslations(file))
    return merged


def _(message: str, /, **facts: object) -> str:
    """The message in the reader's language, with its placeholders filled."""
    # To gettext, the empty message means a catalogue's header.
    text = message and _catalogue(current()).gettext(message)
    # Without facts a brace is only a brace, as in a hint that shows a dict.
    return text.format(**facts) if facts else text


def plural(one: str, many: str, n: int, /, **facts: object) -> str:
    """The form of a message that suits the count, which fills `{n}`."""
    return _catalogue(current()).ngettext(one, many, n).format(n=n, **facts)


def later(message: str) -> str:
    """Mark a message in a table. It goes through `_` when it is shown."""
    return message
