import textwrap

import pytest

from course.display.drawing import text_width
from course.display.wrapping import wrap


def test_english_breaks_between_words():
    text = "Both tensors stretch, so the result is larger than either. Did you want that?"
    assert wrap(text, 420) == textwrap.wrap(text, 57)
    assert wrap("", 420) == []


@pytest.mark.parametrize("width", range(100, 200, 13))
def test_chinese_fits_and_keeps_its_names_and_punctuation_whole(width):
    text = "两个张量都被拉伸，结果（workspace）比哪一个都大。这是你想要的吗？"
    lines = wrap(text, width + 20)
    assert "".join(lines) == text
    assert all(text_width(line) <= width + 20 for line in lines)
    assert not any(line[0] in "，。？）" or line[-1] == "（" for line in lines)
    assert any("workspace" in line for line in lines)
