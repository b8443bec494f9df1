import pytest
import torch

from course.widgets.padding import draw_padding, small_lstm


def drawn(direction="forward", extra=0):
    """The cells of x, the mask, the packed data, and the padded and packed outputs."""
    cells, size = draw_padding(4, 7, 2, extra, direction).cells, 3 * (7 + extra)
    edges = [0, size, 2 * size, 2 * size + 13, 3 * size + 13, len(cells)]
    return [cells[start:stop] for start, stop in zip(edges, edges[1:])]


def test_the_packed_frames_run_step_by_step_with_the_longest_sequence_first():
    packed = drawn()[2]
    assert " ".join(cell.text for cell in packed) == (
        "2.0 1.0 3.0 2.1 1.1 3.1 2.2 1.2 2.3 1.3 2.4 2.5 2.6"
    )


def test_a_frame_has_one_key_in_all_three_forms():
    x, mask, packed, *_ = drawn()
    real = {frame.key: frame.text for frame, flag in zip(x, mask) if flag.text == "True"}
    assert [cell.key for cell in x] == [cell.key for cell in mask]
    assert {cell.key: cell.text for cell in packed} == real


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("extra", [0, 2])
def test_only_the_packed_final_state_is_that_of_the_sequence_alone(direction, extra):
    _, (h_n, _) = small_lstm()(torch.tensor([[3.0], [3.1]]))
    alone = f"{h_n[int(direction == 'backward'), 0]:.2f}"
    *_, padded, packed = drawn(direction, extra)
    assert [cell.text for cell in packed if cell.marked][2] == alone
    spoilt = [cell.text for cell in padded if cell.marked][2]
    assert spoilt.endswith("*") and spoilt != f"{alone}*"


def test_an_output_links_to_the_frames_that_it_has_read():
    *_, padded, packed = drawn("backward")
    assert padded[2].links == [f"0:{t}" for t in range(2, 7)]
    assert packed[2].links == ["0:2", "0:3"]
    assert packed[5].links == []
