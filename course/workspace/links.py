"""Links between a course's pages. A workspace may hold only some of the pages."""

import posixpath
import re
from collections.abc import Collection

NAVIGATION = "navigation"  # the id of the row of links that the build adds
SEPARATOR = " · "

_LINK = re.compile(r"\[([^][]+)\]\(([^():#\s]+\.(?:ipynb|md))(?:#[^()]*)?\)")


def _target(page: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), address))


def targets(page: str, text: str) -> set[str]:
    return {_target(page, address) for _label, address in _LINK.findall(text)}


def without_dead(page: str, text: str, held: Collection[str], row: bool = False) -> str:
    """The text with only the words of each dead link, or in a row of links with nothing of it."""
    if row:
        kept = (link for link in text.split(SEPARATOR) if targets(page, link) <= set(held))
        return SEPARATOR.join(kept)
    return _LINK.sub(lambda link: link[0] if _target(page, link[2]) in held else link[1], text)
