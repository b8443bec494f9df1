import io

import matplotlib.pyplot as plt
import pytest

from course.display.cards import chip, prose
from course.display.drawing import text_width
from course.display.palette import tone_of
from course.display.plots import figure


def test_chinese_labels_have_their_real_width_and_their_axis_colour():
    assert text_width("时间步", 13) == 39
    assert chip("B=3", "batch") in prose("这里B=3，")
    assert [tone_of(name) for name in ("时间步", "隐藏层", "层")] == ["time", "hidden", "layer"]


def test_chinese_sentences_are_joined_without_a_space():
    assert prose("好。 再看 `a。 b`. Next") == "好。再看 <code>a。 b</code>. Next"


@pytest.mark.filterwarnings("error")
def test_a_plot_has_every_glyph_and_says_nothing(caplog):
    axes = figure("阈值（每小时）", "US$ / AU$", "租车次数")
    axes.figure.savefig(io.BytesIO())
    plt.close(axes.figure)
    assert caplog.messages == []


def test_a_log_axis_shows_powers_of_ten_and_not_their_source():
    ax = figure()
    ax.semilogy([1e-6, 1])
    ax.figure.canvas.draw()
    assert all(label.get_parse_math() for label in ax.get_yticklabels())
