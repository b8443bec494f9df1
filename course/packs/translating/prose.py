"""Markdown in another language: what a translation must leave alone, and what it needs added."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from course.language import _
from course.packs.translating.code import FIELD

_FENCE = re.compile(r"(?ms)^ *```.*?^ *```")
_CODE = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]+`")
_MATHS = re.compile(r"(?s)\$\$.+?\$\$|\$[^$\n]+\$")
_LINK = re.compile(r"(?<=\]\()[^)\s]+(?=\))")
_STRUCTURE = re.compile(r"(?m)^#+ (?:\d+(?=\.| ·))?|^\||</?(?:details|summary)")
_HEADING = re.compile(r"(?m)^#{1,2} (?:\d+ *[·.] *)?(.+)")


def paragraphs(page: str) -> list[str]:
    """A page in pieces that join up again: its paragraphs, its code blocks and the gaps between."""
    return re.split(r"(?ms)(^```.*?^```$|\n{2,}|\n\Z)", page)


def is_prose(piece: str) -> bool:
    """Of a code block, only the comments are."""
    return bool(re.search(r"# \w+ \w+" if piece.startswith("```") else "[a-z]{2}", piece))


def _fixed_parts(text: str) -> dict[str, object]:
    blocks = [re.sub(r"(?m) *(?<!\S)# .*$", "", block) for block in _FENCE.findall(text)]
    rest = _CODE.sub("", text)
    return {
        "code": (blocks, set(_CODE.findall(_FENCE.sub("", text)))),
        "maths": {re.sub(r"\\text\{[^}]*\}", "", each) for each in _MATHS.findall(rest)},
        "links": sorted(_LINK.findall(rest)),
        "structure": _STRUCTURE.findall(rest),
        "placeholders": set(FIELD.findall(_MATHS.sub("", _FENCE.sub("", text)))),
    }


def faults(english: str, translation: str) -> Iterator[str]:
    said = {
        "code": _("Its code differs from the English."),
        "maths": _("Its maths differs from the English."),
        "links": _("Its links differ from the English."),
        "structure": _("Its headings, table rows or folded parts differ from the English."),
        "placeholders": _("Its placeholders differ from the English."),
    }
    theirs, ours = _fixed_parts(translation), _fixed_parts(english)
    yield from (sentence for part, sentence in said.items() if theirs[part] != ours[part])


def with_working_bold(text: str) -> str:
    """Markdown ignores ** between punctuation and a letter, and Chinese has no space to add."""

    def tagged(found: re.Match[str]) -> str:
        inside = found["inside"]
        if inside is None or (inside[0].isalnum() and inside[-1].isalnum()):
            return found[0]
        return f"<strong>{inside}</strong>"

    return re.sub(
        r"(?ms)^ *```.*?^ *```|`[^`\n]+`|\*\*(?P<inside>(?:`[^`\n]+`|[^\n`])+?)\*\*", tagged, text
    )


def titles(english: str, translation: str) -> Iterator[tuple[str, str]]:
    """Each heading's title in both languages, without its number or its exercise's level."""
    for ours, theirs in zip(*(_HEADING.findall(_FENCE.sub("", t)) for t in (english, translation))):
        ours, levels = re.subn(r" \((core|stretch)\) *$", "", ours)
        yield ours.strip(), (re.sub(r" *[(（][^(（]*$", "", theirs) if levels else theirs).strip()


def relinked(text: str, was: Path, now: Path, twin: Callable[[Path], Path]) -> str:
    """A page that has moved, with each link leading to its target's translation if it has one."""

    def link(found: re.Match[str]) -> str:
        path, mark, anchor = found[0].partition("#")
        if not path or ":" in path:
            return found[0]
        target = Path(os.path.normpath(was.parent / path))
        # A page that links to its own translation links back, in that translation.
        moved = was if target == now else twin(target)
        return Path(os.path.relpath(moved, now.parent)).as_posix() + (mark + anchor) * (
            moved == target
        )

    return _LINK.sub(link, text)
