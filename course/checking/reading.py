"""Shapes and numbers as people type them. What could mean two things raises a question."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from course.checking.symbols import compact, evaluate, expression
from course.errors import CourseError
from course.language import _

LONGEST_TEXT = 200

_SPELLINGS = str.maketrans("[]{}【】〔〕、;−–—·⋅∗÷:", "()()()(),,---***/=")
_WORDS = {
    "B": r"batch(?:[_ ]?size)?|批[次量]?(?:大小)?",
    "T": r"time(?:[_ ]?steps)?|steps|seq(?:uence)?[_ ]?len(?:gth)?|时间步?[数长]?|序列长度",
    "F": r"input[_ ]?size|(?:num_|n_)?features?|特征(?:数|维度)?|输入(?:大小|维度)",
    "H": r"hidden(?:[_ ]?(?:size|dim))?|height|隐藏?(?:层|状态|单元)?(?:大小|维度|数)?|高度?",
    "W": r"width|宽度?",
    "C": r"channels?|classes|通道数?|类别数?",
    "E": r"embedding(?:[_ ]?(?:size|dim))?|嵌入(?:大小|维度)?",
    "D": r"(?:num_)?directions?|方向数?",
    "L": r"(?:num_)?layers?|层数",
    "N": r"rows|行数",
    "V": r"vocab(?:ulary)?(?:[_ ]?size)?|词汇?表(?:大小)?",
}
# What a number counts, as in "288 steps" or "4864个参数". A unit that scales it is not dropped.
_UNIT = re.compile(
    r"(?<=[\da-z)])(?:(?<![a-z]{2})\s+|(?<=\d))(?!bits|kilo|mega|[km][ie]bi|thousand|million|times)"
    r"(?:(?:time |fewer |more )?(?:[a-z]{3,}s|byte)|(?![万千百亿兆])[个字步行次参样窗小][一-鿿]*)"
    r"(?=\s*(?:[,)]|x\b|$))"
)


def _unwrap(text: str) -> str:
    """Drop brackets that enclose the whole text, but not those of `(N-T)/(S)`."""
    while text.startswith("(") and text.endswith(")"):
        depth = 0
        for character in text[:-1]:
            depth += (character == "(") - (character == ")")
            if depth == 0:
                return text
        text = text[1:-1].strip()
    return text


def _normalise(typed: str) -> str:
    if len(typed) > LONGEST_TEXT:
        raise CourseError(_("That is too long: use at most {most} characters.", most=LONGEST_TEXT))
    # Normalising alone would turn H² into H2.
    text = unicodedata.normalize("NFKC", re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", typed))
    text = re.sub("[×✕]|乘以?", " x ", text.translate(_SPELLINGS).lower())
    text = " ".join(text.strip(" \t\n`'\".。?").split())
    if not text:
        raise CourseError(_("Type your answer first."))
    text = re.sub(r"^(?:[\w.]+ ?= ?(?=\(|torch))?(?:(?:torch\.size|size|shape) ?=? ?)?", "", text)
    text = re.sub(r"(?<=\d)\.00?(?!\d)", "", _UNIT.sub("", text))
    for letter, words in _WORDS.items():
        text = re.sub(rf"(?<![a-z_])(?:{words})(?![a-z])", letter, text)
    return _unwrap(re.sub(r"\b(?:by|times)\b", "x", text).replace("^", "**").upper())


def _size(text: str, sizes: Mapping[str, int]) -> str:
    """One size. In `T=288` the name is only a label, but both sides of `N-T=6` must agree."""
    sides = [side.strip() for side in text.split("=")]
    if len(sides) > 1 and sides[0].isidentifier():
        del sides[0]
    first, *others = map(expression, sides)
    value = evaluate(first, sizes)
    for other in others:
        if evaluate(other, sizes) != value:
            message = _("`{one}` and `{other}` are not equal here. Which do you mean?")
            raise CourseError(message.format(one=compact(first), other=compact(other)))
    return others[-1] if others else first


def _without_thousands(text: str, known: set[int]) -> str:
    """Tell the comma of (1,797, 8) from that of (3,200) by the spacing, and the sizes at hand."""

    def joined(found: re.Match[str]) -> str:
        number, tail = found[0].replace(",", ""), found[0][-3:]
        grouped = int(number) in known or ", " in text or " X " in text
        return number if tail.startswith("0") or grouped and int(tail) not in known else found[0]

    return re.sub(r"(?<!\d)\d{1,3}(?:,\d{3})+(?!\d)", joined, text)


def _starred(text: str, count: int) -> list[str]:
    """`3*2` is two axes where two are asked for. Elsewhere it may as well be a product."""
    parts = text.split("*")
    if len(parts) == 1 or not all(re.fullmatch(r"\w+", part) for part in parts):
        return [text]
    if len(parts) == count:
        return parts
    if re.fullmatch(r"\d+\*[A-Z]|[A-Z]\*\d+", text):
        return [text]
    raise CourseError(
        _(
            "Does `*` multiply here, or separate the axes? Put a comma after each axis: "
            "`(2, 3)` has two axes, and `(2*3,)` has one."
        )
    )


def read_shape(typed: str, sizes: Mapping[str, int], expected: Sequence[int] = ()) -> list[str]:
    """A shape's axes, as expressions. `expected` settles only where one axis ends."""
    text = _without_thousands(_normalise(typed), {*sizes.values(), *expected})
    if "," in text:
        # Between commas, an x can only be a product.
        parts = text.replace("X", "*").removesuffix(",").split(",")
    elif "X" in text:
        parts = text.split("X")
    else:
        parts = re.sub(r" ?([-+*/%=]) ?", r"\1", text).split()
        if len(parts) == 1 and expected:
            parts = _starred(parts[0], len(expected))
    return [_size(part, sizes) for part in parts]


def read_number(typed: str, sizes: Mapping[str, int]) -> str:
    """A count, such as `N - T` or `4,864`, as an expression."""
    text = re.sub(r"(?<=\d)[, _](?=\d{3}(?!\d))", "", _normalise(typed))
    if re.fullmatch(r"\d{3,} ?B", text) and "B" in sizes:
        raise CourseError(_("Does B mean bytes here? Leave it out, or put `*` before it."))
    return _size(text.replace("X", "*").removesuffix(","), sizes)
