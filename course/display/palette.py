"""One colour for each axis, throughout the course."""

import re

# (on a light page, on a dark page). The hues are Okabe and Ito's, which colour-blind readers can
# tell apart, made dark or light enough to serve as text.
TONES = {
    "batch": ("#0068a8", "#62b8f0"),
    "time": ("#bd4f00", "#ff9d57"),
    "feature": ("#007a59", "#3fd0a4"),
    "hidden": ("#a8447c", "#ec9bc8"),
    "direction": ("#7d6a00", "#e6d84e"),
    "layer": ("#5c4db1", "#b3a8f5"),
    "row": ("#7a5a3c", "#d2b08c"),
    "vocabulary": ("#0b7285", "#6fd6e8"),
    "good": ("#1a7f37", "#5fd07a"),
    "bad": ("#c62828", "#ff8080"),
    "muted": ("#61666d", "#a9afb7"),
    "ink": ("#1f2328", "#ececec"),
    "paper": ("#ffffff", "#111111"),
}

_AXES = {
    "batch": (
        "B",
        "batch",
        "sample",
        "window",
        "utterance",
        "image",
        "批次",
        "批量",
        "样本",
        "窗口",
        "图像",
    ),
    "time": ("T", "time", "step", "hour", "frame", "position", "时间", "步", "小时", "帧", "位置"),
    "feature": (
        "F",
        "feature",
        "channel",
        "embedding",
        "E",
        "input",
        "特征",
        "通道",
        "嵌入",
        "输入",
    ),
    "hidden": ("H", "hidden", "gate", "unit", "隐藏", "隐状态", "门", "单元"),
    "direction": ("D", "direction", "方向"),
    "layer": ("L", "layer", "层"),
    "row": ("N", "row", "行"),
    "vocabulary": (
        "V",
        "vocabulary",
        "vocab",
        "class",
        "classe",
        "token",
        "词表",
        "词汇",
        "类别",
        "词元",
    ),
}
_TONE_OF = {word: tone for tone, words in _AXES.items() for word in words}
# Chinese has no spaces, so its words are looked for by name.
_WORD = re.compile("|".join(["[A-Za-z]+", *(word for word in _TONE_OF if not word.isascii())]))
_LETTER_OF = {words[1]: words[0] for words in _AXES.values()}


def tone_of(axis: str) -> str:
    """The tone of an axis, from its first known word or letter: "time", "4H", "windows N-T"."""
    for word in _WORD.findall(axis):
        tone = _TONE_OF.get(word) or _TONE_OF.get(word.lower().removesuffix("s"))
        if tone:
            return tone
    return "muted"


def colour(axis: str) -> str:
    """An axis's colour on a light page, for matplotlib: `colour("time")`."""
    return TONES[axis if axis in TONES else tone_of(axis)][0]


def letter_of(axis: str) -> str:
    """The course's letter for an axis name, or the name itself if it has none."""
    return _LETTER_OF.get(axis, axis)
