import pytest
import torch
from torch import nn

from course.widgets.unrolling import B, F, H, L, T, draw_loop, unrolled


def cells(t, layer, batch_first=True):
    return {cell.key: cell for cell in draw_loop(t, layer, batch_first).cells}


def test_its_states_are_those_of_the_real_layer():
    x, stack, states = unrolled()
    lstm = nn.LSTM(F, H, L, batch_first=True)
    lstm.load_state_dict(
        {f"{name}_l{k}": p for k, cell in enumerate(stack) for name, p in cell.named_parameters()}
    )
    output, (h_n, c_n) = lstm(x)
    torch.testing.assert_close(states[-1, 1:, 0].transpose(0, 1), output)
    torch.testing.assert_close(states[:, -1, 0], h_n)
    torch.testing.assert_close(states[:, -1, 1], c_n)
    assert cells(T - 1, 1)[f"c:1:{T}:2:4"].text == f"{c_n[1, 2, 4]:z.2f}"


@pytest.mark.parametrize(("batch_first", "index"), [(True, "x[2, 4, 1]"), (False, "x[4, 2, 1]")])
def test_either_layout_marks_the_same_step(batch_first, index):
    drawn = cells(4, 1, batch_first)
    marked = {key for key, cell in drawn.items() if cell.marked}
    assert marked == {"call:4:1"} | {f"x:{b}:4:{k}" for b in range(B) for k in range(F)}
    assert drawn["x:2:4:1"].note.startswith(index)


def test_a_call_reads_the_layer_below_and_its_own_past():
    drawn = cells(3, 1)
    assert drawn["call:3:1"].links == ["call:3:0", "call:2:1"]
    rows = {f"{source}:2:{k}" for source in ("h:0:4", "h:1:3") for k in range(H)}
    assert set(drawn["h:1:4:2:0"].links) == rows | {"c:1:3:2:0"}
    assert all(link in drawn for link in rows)


def test_an_output_appears_only_when_the_top_layer_has_run():
    assert [bool(cells(3, layer)["out:0:3"].text) for layer in range(L)] == [False, False, True]
