"""What a file's name says about whose it is."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

COPY = r"(?:[ _-]*(?:[(（]\d+[)）]|Copy\d*|副本))+|-\d"
# Words that tell one version of a piece of work from another, and no person from another.
_VERSION_WORDS = re.compile(
    r"\b(?:v|ver|version|try|attempt|day|week|part|chapter|ch|hw|homework|assignment|copy|final"
    r"|first|second|third|last|old|new|late|fixed|draft|backup|untitled|my|of|work|workspace"
    r"|answers?|exercises?|notebooks?|solutions?|submissions?|exam|paper)(?: \d{1,2})?\b"
    r"|副本|作业|练习|最终版?|修改版?|\( ?\d+ ?\)"
)
# Each platform's own way of naming a download. `learner` is what one person's files share.
_PLATFORMS = {
    "moodle": r"(?P<learner>(?P<person>.+)_\d+)_assignsubmission_.*",
    "blackboard": r"(?P<learner>.+_(?P<id>[^_]+))_attempt_\d{4}(?:-\d\d){5}.*",
    "nbgrader": r"(?P<learner>(?P<id>[^+]+))\+[^+]+\+\d{4}-\d\d-\d\d.*",
    "anonymous": r"(?:LATE_)?(?P<learner>anon_[A-Za-z0-9]{5})_(?:\d+_.+|text|link)",
    # A year and six more digits is a student's number, and too long for a file's.
    "canvas": r"(?P<person>[^_]+)_(?:LATE_|late_)?(?P<id>\d+)_"
    r"(?:(?!20\d{8,10}_)\d{4,}_(?P<tail>.+)|text|link)",
}


@dataclass(frozen=True)
class PlatformName:
    platform: str
    learner: str
    person: str  # their name, as the platform spells it
    id: str  # Moodle's number is not one: it changes with each assignment
    tail: str  # the name that the learner gave the file


def platform_name(stem: str) -> PlatformName | None:
    for platform, pattern in _PLATFORMS.items():
        if found := re.fullmatch(pattern, stem):
            part = {"person": "", "id": "", "tail": ""} | found.groupdict("")
            learner = part.get("learner") or f"{part['person']}_{part['id']}"
            return PlatformName(platform, learner, part["person"], part["id"], part["tail"])
    return None


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", bare)


def words(text: str) -> list[str]:
    """Runs of digits, of Latin letters and of any other script, without case or accents."""
    return re.findall(r"\d+|[a-z]+|[^\x00-\x7f\s\d，。、·—（）]+", _plain(text))


def personal_words(text: str) -> list[str]:
    """The words that may name a person: "Ana_v2 (1)" leaves only "ana"."""
    spaced = re.sub(r"(?<=[a-z])(?=\d)|[_.-]+", " ", _plain(text))
    return words(_VERSION_WORDS.sub(" ", spaced))


def names_a_person(text: str) -> bool:
    return any(len(word) > 1 or not word.isascii() for word in personal_words(text))


def in_filing_order(name: str) -> str:
    """Émile belongs among the Es, not after Z."""
    return unicodedata.normalize("NFKD", name).casefold()


def look_alikes(names: Iterable[str]) -> Iterator[list[str]]:
    """Groups of names that differ only in case, in a mark of a copy, or by added words."""
    spelt = {name: personal_words(name) for name in names}
    wholes = {"".join(parts) for parts in spelt.values()}
    alike: dict[str, list[str]] = {}
    numbered: dict[str, list[str]] = {}
    for name, parts in spelt.items():
        starts = ("".join(parts[:length]) for length in range(1, len(parts) + 1))
        alike.setdefault(next((start for start in starts if start in wholes), name), []).append(
            name
        )
        if len(parts) > 1 and re.fullmatch(r"\d\d?", parts[-1]):
            numbered.setdefault("".join(parts[:-1]), []).append(name)
    yield from (group for group in alike.values() if len(group) > 1)
    # Ana_04 and Ana_05 may be one person's, but a long run of numbers is a class.
    yield from (g for start, g in numbered.items() if 1 < len(g) <= 4 and start not in wholes)
