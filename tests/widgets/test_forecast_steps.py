import pytest

from course.widgets.forecast_steps import METHODS, draw_forecast_steps


def made_from(method, k):
    """The labels of the cells that light up with forecast k, for T=3 and K=4."""
    cells = draw_forecast_steps(method, 3, 4).cells
    links = next(cell.links for cell in cells if cell.key == f"f{k}")
    assert set(links) <= {cell.key for cell in cells}
    return {cell.text for cell in cells if cell.key in links}


@pytest.mark.parametrize(
    ("method", "beyond_the_window"),
    [
        ("direct", "h2"),
        ("recursive", "h2 h3 h4 f0 f1"),
        ("forced", "h2 h3 h4 y0 y1"),
        ("decoder", "h2 clock0 clock1 clock2 d0 d1 d2"),
        ("attention", "h0 h1 h2 clock0 clock1 clock2 d0 d1 d2"),
    ],
)
def test_what_a_forecast_is_made_from(method, beyond_the_window):
    assert made_from(method, 2) == {"x0", "x1", "x2", *beyond_the_window.split()}


@pytest.mark.parametrize("method", METHODS)
def test_no_forecast_reads_its_own_label(method):
    assert all(not {f"y{k}", f"f{k}"} & made_from(method, k) for k in range(4))
