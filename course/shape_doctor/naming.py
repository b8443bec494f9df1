"""The names that a learner gives to axes, as in "batch time feature"."""

from course.display.text import split_names
from course.errors import CourseError
from course.language import _
from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME

_SYNONYMS = {
    BATCH: "b n batch batches batch_size sample window utterance image 批次 批量 样本 窗口 图像",
    TIME: "t time step timestep seq seq_len sequence length hour frame 时间 时间步 步 小时 帧",
    FEATURE: "f feature channel hidden embedding class classes 特征 通道 隐藏 嵌入 类别",
    LAYERS: "layer 层",
}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}


def role_of(word: str) -> str:
    """The role that a word stands for. Any other word is only a label."""
    word = word.lower()
    return _ROLES.get(word) or _ROLES.get(word.removesuffix("s"), word)


def axis_words(names: str, shape: tuple[int, ...]) -> list[str]:
    words = split_names(names.strip().strip("()（）"))
    if len(words) != len(shape):
        advice = _(
            "{names!r} does not fit {shape}. Give one name for each axis.", names=names, shape=shape
        )
        raise CourseError(advice)
    return words
