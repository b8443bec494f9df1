import numpy as np
import pytest
import torch

from course.catalog import EXERCISES
from course.widgets.gates import draw_gates, step_values


@pytest.mark.parametrize("sizes", [(3, 2, 5), (1, 1, 1), (4, 5, 2)])
def test_its_numbers_are_those_of_torch(sizes):
    v = {name: torch.tensor(array).float() for name, array in step_values(*sizes).items()}
    bias = v["bias"][0]
    weights = v["w_ih.T"].T, v["w_hh.T"].T, bias, torch.zeros_like(bias)
    h, c = EXERCISES["lstm_step"].oracle(v["x"], v["h"], v["c"], *weights)
    np.testing.assert_allclose(v["h_new"], h, atol=1e-6)
    np.testing.assert_allclose(v["c_new"], c, atol=1e-6)


def cells(stage):
    return {cell.key: cell for cell in draw_gates(3, 2, 5, stage).cells}


def test_a_product_links_to_its_row_and_its_column():
    drawn = cells("1 input")
    assert len(drawn) == 3 * 2 + 2 * 20 + 3 * 20
    assert set(drawn["from_x:1:7"].links) == {"x:1:0", "x:1:1", "w_ih.T:0:7", "w_ih.T:1:7"}


def test_each_gate_links_to_its_own_block():
    drawn = cells("4 split")
    assert [drawn[f"{gate}:2:1"].links for gate in "ifgo"] == [[f"z:2:{k}"] for k in (1, 6, 11, 16)]


def test_every_sample_links_to_the_same_bias():
    drawn = cells("3 add")
    assert all("bias:0:9" in drawn[f"z:{row}:9"].links for row in range(3))
