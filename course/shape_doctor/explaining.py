"""`explain`: from an error message to its cause, by way of `known_errors.toml`."""

import re
from collections.abc import Iterator
from functools import cache
from string import Formatter
from typing import Any

from course.display.cards import Card
from course.errors import CourseError
from course.language import _, later
from course.shape_doctor.wording import Wording, data_file

Sizes = tuple[int | None, ...]
Fact = int | str | Sizes

_SIZES = r"[(\[](?:[-\d?,x ]|None){0,80}[)\]]"
_FACT = rf"torch\.Size\({_SIZES}\)|{_SIZES}|-?\d{{1,18}}(?!\d)|[a-z_][\w.:/]{{0,60}}(?<![.:])"
_DECORATION = re.compile(r"\x1b?\[[\d;]+m|['\"`‘’“”]")
_SPACE = re.compile(r"(?:\s|\\n)+")
_UNKNOWN = Wording(
    "",
    (later("Check that you copied the end of the error. Its last lines hold the message."),),
    later("For PyTorch code, run it inside `with doctor():`, which follows the axes for you."),
)
KnownError = tuple[Wording, dict[str, Any]]


class Explanation(Card):
    """What `explain` found: `.kind` (None for an unknown error), `.message` and `.fix`."""

    def __init__(self, wording: Wording, facts: dict[str, Any]) -> None:
        self.kind = wording.kind or None
        self.message, self.fix = wording.filled(facts)
        title, tone, parts = _("This error is not in the course's list"), "muted", [self.fix]
        if self.kind:
            title, tone = _("What this error means"), "direction"
            chapter = _("See chapter {number:02}.", number=wording.chapter)
            parts = [_("Fix: {fix}", fix=self.fix), chapter]
        super().__init__(title, "\n\n".join([self.message, *parts]), tone)

    def __repr__(self) -> str:
        return f"<Explanation kind={self.kind!r}>"


def explain(error: str | BaseException) -> Explanation:
    """Show what an error means and how to fix it. Pass its message, or the exception itself."""
    if not isinstance(error, str | BaseException) or error == "":
        raise CourseError(_('Give the error message in quotes: explain("""the message""").'))
    explanation = Explanation(*recognise(str(error)) or (_UNKNOWN, {}))
    explanation.show()
    return explanation


def recognise(message: str) -> KnownError | None:
    """The known error in a message. If a traceback holds several, the last one counts."""
    text, errors = _plain(message), data_file("known_errors")["error"]
    found = [(match, error) for error in errors if (match := _find(error, text))]
    if not found:
        return None
    match, error = max(found, key=lambda pair: pair[0].end())
    facts: dict[str, Any] = {name: _fact(value) for name, value in match.groupdict().items()}
    seen = {None, *differences(facts.get("got"), facts.get("wanted"))}
    cause = next(cause for cause in error["cause"] if cause.get("when") in seen)
    if error.get("counts") == "axes":
        facts = {name: _rank(fact) for name, fact in facts.items()}
    needed = set(re.findall(r"\{(\w+)", error.get("reading", "")))
    reading = [error["reading"]] if needed and needed <= facts.keys() else []
    sentences = (*reading, cause["cause"])
    return Wording(cause["kind"], sentences, cause["fix"], chapter=error["chapter"]), facts


def differences(got: Fact | None, wanted: Fact | None) -> Iterator[str]:
    """The ways in which what was given differs from what was wanted, as `when` names them."""
    tests: dict[str, object] = {}
    if isinstance(got, str) and isinstance(wanted, str):
        tests = {"whole numbers": re.search("long|int", got + wanted, re.IGNORECASE)}
    elif isinstance(got, tuple) and isinstance(wanted, tuple):
        tests = _shape_differences(got, wanted)
    elif isinstance(got, int | tuple) and isinstance(wanted, int | tuple):
        # A model's own shapes start with None, so a number there comes from real data.
        data = isinstance(got, tuple) and None not in got
        got, wanted = _rank(got), _rank(wanted)
        tests = {
            "smaller": got < wanted,
            "too few in the data": got < wanted and data,
            "double": got == 2 * wanted,
            "multiple": got > wanted > 0 and got % wanted == 0,
            "one wanted": wanted == 1,
            "two wanted": wanted == 2,
            "time in one": (got == 3) != (wanted == 3),
        }
    return (name for name, holds in tests.items() if holds)


def _shape_differences(got: Sizes, wanted: Sizes) -> dict[str, object]:
    def clashes(a: Sizes, b: Sizes) -> list[int]:
        return [i for i, pair in enumerate(zip(a, b)) if None not in pair and pair[0] != pair[1]]

    rank, extra = len(got), len(got) - len(wanted)
    wrong = clashes(got, wanted) if not extra else []
    return {
        "fewer axes": extra < 0,
        "extra first size": extra == -1 and rank > 2 and not clashes(got[1:], wanted[2:]),
        "extra middle axis": rank == 3 and extra > 0 and got[1] != 1,
        "one against many": extra and 1 in (rank, len(wanted)),
        "time in one": (rank == 3) != (len(wanted) == 3),
        "swapped": len(wrong) == 2 and all(got[i] == wanted[j] for i, j in zip(wrong, wrong[::-1])),
        "batch axis": wrong == [0] and rank > 2,
        "middle axis": wrong == [1] and rank == 3,
        # Older Keras leaves the batch axis out of its messages.
        "time axis": wrong == [rank - 2],
    }


def _plain(text: str) -> str:
    """Without colours, quotes and line breaks, which change with where a message is copied from."""
    return _SPACE.sub(" ", _DECORATION.sub("", text))


def _find(error: dict[str, Any], text: str) -> re.Match | None:
    """The last occurrence of the first wording that occurs."""
    for wording in (*error.get("says", ()), error["words"]):
        if matches := list(_pattern(wording).finditer(text)):
            return matches[-1]
    return None


@cache
def _pattern(wording: str) -> re.Pattern:
    pieces = []
    for literal, name, *_rest in Formatter().parse(_plain(wording)):
        pieces.append(re.escape(literal).replace("…", ".{0,120}?").replace(r"\ ", " ?"))
        pieces.append(f"(?P<{name}>{_FACT})" if name else "")
    return re.compile("".join(pieces), re.IGNORECASE)


def _fact(text: str) -> Fact:
    if text[-1] in ")]":
        sizes = re.findall(r"-?\d+|None|\?", text)
        return tuple(int(size) if size[-1].isdigit() else None for size in sizes)
    return int(text) if text.removeprefix("-").isdecimal() else text


def _rank(fact: Any) -> int:
    return len(fact) if isinstance(fact, tuple) else fact
