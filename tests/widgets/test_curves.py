import numpy as np
import pytest

from course.widgets.curves import FAULTS, LAST_STEP, draw_curves, recorded


def curve(run, part="valid"):
    return np.array(list(recorded(run, part).values()))


def test_each_recorded_run_shows_the_sign_that_the_explorer_names():
    assert curve("five-days", "train")[-1] < 10 < curve("five-days")[-1] - curve("five-days").min()
    assert (np.diff(curve("rate-low")) < 0).all() and curve("rate-low")[-1] > 80
    assert np.ptp(curve("broadcast")) < 5
    assert curve("rate-high").max() > 2 * curve("rate-high")[0]
    assert np.diff(curve("wrong-label")).max() > 10 > np.diff(curve("wrong-label-clipped")).max()


@pytest.mark.parametrize("run", FAULTS)
def test_the_fix_helps_and_only_the_true_cause_is_called_right(run):
    assert recorded(FAULTS[run].fixed_run, "valid")[LAST_STEP] < recorded(run, "valid")[LAST_STEP]
    right = [
        guess for guess in ["", *FAULTS] if "Right." in dict(draw_curves(run, guess, False).labels)
    ]
    assert right == [run]
