"""The doctor changes nothing, leaves nothing behind, and points at the learner's own line."""

import gc
import threading
import weakref
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from IPython.core.interactiveshell import InteractiveShell
from torch import nn

from course import doctor
from course.display.drawing import MAX_WIDTH
from course.display.finding import Finding
from course.display.palette import TONES
from course.errors import CourseError
from course.shape_doctor import showing
from course.shape_doctor.axes import Axis
from course.shape_doctor.axis_path import Diagnosis, axis_path
from course.shape_doctor.watcher import watch

BUGGY = """import torch
lstm, head = torch.nn.LSTM(3, 8), torch.nn.Linear(8, 1)
out, _ = lstm(torch.randn(4, 6, 3))  # <b>
loss = torch.nn.functional.mse_loss(head(out[:, -1]), torch.randn(4, 1))
"""


def train_a_little():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, 2, batch_first=True, dropout=0.3)
    block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    weights = [*lstm.parameters(), *block.parameters()]
    optimiser = torch.optim.Adam(weights)
    for _ in range(2):
        optimiser.zero_grad()
        block(lstm(torch.randn(4, 6, 3))[0])[:, -1, 0].square().mean().backward()
        optimiser.step()
    return [*weights, *(weight.grad for weight in weights), torch.get_rng_state()]


def test_values_gradients_and_random_state_are_unchanged():
    plain = train_a_little()
    with watch():
        watched = train_a_little()
    assert all(map(torch.equal, plain, watched))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_the_encoder_keeps_its_fast_path():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, batch_first=True), 2).eval()
    x, padding = torch.randn(3, 5, 8), torch.arange(5) >= torch.tensor([[5], [3], [2]])
    with torch.no_grad():
        plain = encoder(x, src_key_padding_mask=padding)
        with watch(), watch():
            watched = encoder(x, src_key_padding_mask=padding)
    assert torch.equal(plain, watched)
    assert not watched[2, 2:].any()


@pytest.mark.parametrize("error", [ValueError("mine"), KeyboardInterrupt()])
def test_nothing_is_left_behind_after_an_exception(error):
    def forwards():
        return [vars(layer).get("forward") for layer in vars(nn).values() if type(layer) is type]

    before = forwards()
    with pytest.raises(type(error)) as caught, watch():
        raise error
    assert caught.value is error
    assert not hasattr(error, "__notes__")
    assert forwards() == before
    assert not torch.overrides.has_torch_function((torch.zeros(1),))


def test_an_exception_keeps_its_message_and_gains_a_note(capsys):
    lstm, x = nn.LSTM(3, 8), torch.randn(4, 6, 5)
    with pytest.raises(RuntimeError) as plain:
        lstm(x)
    with pytest.raises(RuntimeError) as watched, watch() as report:
        lstm.forward(input=x)
    (finding,) = report.findings
    assert isinstance(finding, Finding)
    assert (finding.kind, finding.line) == ("feature-size-mismatch", "lstm.forward(input=x)")
    assert str(watched.value) == str(plain.value)
    assert finding.message in watched.value.__notes__[0]
    assert capsys.readouterr().out == ""


def test_an_error_that_the_program_handles_is_no_finding():
    with watch() as report, pytest.raises(RuntimeError):
        nn.Linear(3, 2)(torch.randn(4, 5))
    assert report.findings == []


def test_a_long_loop_reports_once_and_keeps_nothing():
    def live_axes():
        gc.collect()
        return sum(type(thing) is Axis for thing in gc.get_objects())

    gru, head, state, counts = nn.GRU(3, 8, batch_first=True), nn.Linear(8, 1), None, []
    with watch() as report:
        for step in range(60):
            out, state = gru(torch.randn(4, 6, 3), state)
            ((head(out[:, -1]) - torch.randn(4)) ** 2).mean().backward()
            state = state.detach()
            if step == 0:
                first_output = weakref.ref(out)
            if step in (19, 59):
                counts.append(live_axes())
        assert first_output() is None
    assert counts[1] <= counts[0]
    assert [finding.kind for finding in report.findings] == ["target-shape-mismatch"]


def test_another_thread_is_not_watched():
    lstm, x = nn.LSTM(3, 8), torch.randn(4, 6, 3)
    with watch((x, "batch time feature")) as report:
        thread = threading.Thread(target=lstm, args=(x,))
        thread.start()
        thread.join()
    assert report.findings == []


@pytest.mark.parametrize(
    "names",
    ["batch time feature", "B, T, F", "(Samples, steps, sensors)", "（批次，时间步、特征）"],
)
def test_names_supply_the_evidence_that_the_code_lacks(names):
    lstm, x = nn.LSTM(3, 8), torch.randn(5, 5, 3)
    with watch() as unnamed:
        lstm(x)
    with watch((x, names)) as named:
        lstm(x)
    with watch() as named_inside:
        named_inside.name(x, names)
        lstm(x)
    with watch((x, names)) as mended:
        lstm(x.transpose(0, 1))
    assert unnamed.findings == mended.findings == []
    assert named.findings[0].kind == named_inside.findings[0].kind == "batch-first-mismatch"


def test_bad_names_are_refused():
    x = torch.randn(2, 3)
    for named in [[(x, "batch")], [x, "batch time"], [(x.numpy(), "batch time")]]:
        with pytest.raises(CourseError), watch(*named):
            pass
    with watch() as report:
        pass
    with pytest.raises(CourseError, match="inside"):
        report.name(x, "batch time")


def test_the_line_of_a_script_and_its_plain_report(tmp_path, capsys):
    script = tmp_path / "train.py"
    script.write_text(BUGGY, encoding="utf-8")
    with doctor() as report:
        exec(compile(BUGGY, str(script), "exec"), {})
    (finding,) = report.findings
    assert (finding.filename, finding.lineno) == (str(script), 3)
    assert BUGGY.splitlines()[2] in capsys.readouterr().out


def test_code_without_a_file_still_has_its_line_number():
    with watch() as report:
        exec(BUGGY, {})
    assert (report.findings[0].filename, report.findings[0].lineno) == ("<string>", 3)


def test_the_cell_magic_counts_lines_as_the_editor_does(tmp_path, capsys):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    showing._register_magic(shell)
    result = shell.run_cell(f"%%doctor\n{BUGGY}out.shape")
    assert result.result == (4, 6, 8)
    assert "line 4:\n    out, _ = lstm(" in capsys.readouterr().out
    shell.run_cell("x = torch.randn(5, 5, 3)")
    shell.run_cell('%%doctor (x, "batch time feature")\n_ = lstm(x)')
    assert "batch-first-mismatch, line 2" in capsys.readouterr().out


def test_the_picture_follows_an_axis_through_a_transpose():
    x = torch.randn(4, 6, 3)
    with watch((x, "batch time <i>")) as report:
        out, _ = nn.GRU(3, 8, batch_first=True)(x.transpose(0, 1))  # <b>
        F.mse_loss(out, torch.randn(6, 4, 8))
    path = report.findings[0].path
    assert [step.operation for step in path] == ["named input", "transpose", "into GRU"]
    assert [(axis.name, axis.sources) for axis in path[1].axes[:2]] == [
        ("time", (1,)),
        ("batch", (0,)),
    ]
    assert axis_path(path).width <= MAX_WIDTH
    html = Diagnosis(report.findings, str(report)).html()
    assert "<svg" in html and "<b>" not in html and "<i>" not in html


class LastStep(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 8)

    def forward(self, x):
        return self.lstm(x)[0][-1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Dynamo")
@pytest.mark.parametrize(
    "compiler",
    [torch.jit.script, partial(torch.compile, backend="eager")],
    ids=["script", "compile"],
)
def test_a_layer_can_be_compiled_inside_the_block(compiler):
    model, x = LastStep(), torch.randn(6, 4, 3)
    with watch() as report:
        out = compiler(model)(x)
    torch.testing.assert_close(out, model(x))
    assert report.findings == []


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_a_method_saved_before_the_block_differs_only_on_the_padding():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, batch_first=True), 2).eval()
    x, padding = torch.randn(3, 5, 8), torch.arange(5) >= torch.tensor([[5], [3], [2]])
    run = encoder.forward
    with torch.no_grad():
        plain = run(x, src_key_padding_mask=padding)
        with watch():
            watched = run(x, src_key_padding_mask=padding)
    torch.testing.assert_close(watched[~padding], plain[~padding])
    assert watched[padding].any() and not plain[padding].any()


def test_a_state_sized_from_axis_0_gets_both_repairs_until_the_axes_are_named():
    rnn, x, state = nn.RNN(3, 8), torch.randn(6, 4, 3), torch.zeros(1, 6, 8)
    with pytest.raises(RuntimeError), watch() as unnamed:
        rnn(x, state)
    with pytest.raises(RuntimeError), watch((x, "time batch feature")) as named:
        rnn(x, state)
    assert "batch_first=True" in unnamed.findings[0].fix
    assert "build the state for 4" in unnamed.findings[0].fix
    assert named.findings[0].kind == "state-batch-size"


def test_a_missing_axis_is_not_named_among_those_present():
    gru, x, state = nn.GRU(3, 8, batch_first=True), torch.randn(4, 6, 3), None
    with watch() as report:
        for step in range(6):
            _, state = gru(x[:, step], state)
    assert "gets (4, feature=3), which has no time axis" in report.findings[0].message


def test_with_no_loss_the_doctor_says_what_it_could_not_check(capsys):
    with doctor() as report:
        nn.LSTM(3, 8)(torch.randn(4, 6, 3))
    (note,) = report.notes
    assert not report.findings and "cannot check `batch_first`" in note.message
    assert "found nothing" not in capsys.readouterr().out
    assert TONES["good"][0] not in Diagnosis(report.notes, str(report)).html()


@pytest.mark.parametrize("loss", [F.mse_loss, lambda guess, y: (guess - y).abs().mean()])
def test_with_a_loss_a_correct_program_has_no_note(loss):
    with watch() as report:
        out, _ = nn.LSTM(3, 8, batch_first=True)(torch.randn(4, 6, 3))
        loss(out[:, -1], torch.randn(4, 8))
    assert str(report) == "The shape doctor found nothing."


def test_an_empty_block_and_an_unknown_error_are_not_called_clean():
    with watch() as empty:
        pass
    with pytest.raises(KeyError), watch() as stopped:
        raise KeyError
    assert "No PyTorch code ran" in str(empty) and "stopped early" in str(stopped)


@pytest.mark.parametrize(
    ("shape", "sources"),
    [((6, 4, 3), [(0, 1), (0, 1), (2,)]), ((4, 3, 6), [(0,), (1,), (1, 2)])],
    ids=["cut across", "time split and merged with the features"],
)
def test_the_picture_joins_each_new_axis_to_those_whose_values_it_holds(shape, sources):
    x = torch.randn(4, 6, 3)
    with watch() as report:
        nn.Conv1d(shape[1], 2, 1)(x.view(shape))
    assert [axis.sources for axis in report.findings[0].path[1].axes] == sources
