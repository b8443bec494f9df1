"""Phase 1: each check, the order of the checks, and the workspace size."""

import inspect

import pytest

from course import npu

# The rig's sizes are T=5, B=3, I=2 and H=4, in both directions and with bias.
SHAPES = {
    "x": (5, 3, 2),
    "initH": (2, 3, 4),
    "initC": (2, 3, 4),
    "wIh": (16, 2),
    "wHh": (16, 4),
    "bIhOptional": (16,),
    "bHhOptional": (16,),
    "wIhReverseOptional": (16, 2),
    "wHhReverseOptional": (16, 4),
    "bIhReverseOptional": (16,),
    "bHhReverseOptional": (16,),
    "yOut": (5, 3, 8),
    "outputHOut": (2, 3, 4),
    "outputCOut": (2, 3, 4),
}
NAMES = list(SHAPES)
OPTIONAL, OUTPUTS = NAMES[5:11], NAMES[11:]


def message():
    return npu.aclGetRecentErrMsg().removeprefix("aclnnBidirectionLSTMGetWorkspaceSize: ")


def test_the_twenty_parameters_are_in_the_real_order():
    parameters = inspect.signature(npu.aclnnBidirectionLSTMGetWorkspaceSize).parameters
    switches = ["numLayers", "isbias", "batchFirst", "bidirection"]
    assert list(parameters) == [*NAMES[:11], *switches, *OUTPUTS, "workspaceSize", "executor"]
    assert list(npu.tensor_shapes(5, 3, 2, 4, True, True).items()) == list(SHAPES.items())


@pytest.mark.parametrize("name", [*NAMES[:5], *OUTPUTS, "workspaceSize", "executor"])
def test_a_null_required_argument_is_161001(rig, name):
    assert rig.phase_1(**{name: None}) == 161001
    assert message().startswith(f"{name} is null")
    assert rig.size.value is rig.executor.value is None


@pytest.mark.parametrize("name", NAMES)
def test_a_tensor_that_is_not_fp16_is_161002(rig, name):
    assert rig.phase_1(**{name: rig.tensor(SHAPES[name], dtype=npu.ACL_FLOAT)}) == 161002
    assert message().startswith(f"{name} has data type ACL_FLOAT,")


def test_empty_outputs_skip_the_other_checks_and_launch_nothing(rig, device):
    empty = {name: rig.tensor((0,)) for name in OUTPUTS}
    assert rig.phase_1(**empty, x=rig.tensor((1,), dtype=npu.ACL_BF16)) == 161002
    assert rig.phase_1(**empty, numLayers=7, x=rig.tensor((1,))) == 0
    assert rig.size.value == 0
    assert npu.aclnnBidirectionLSTM(None, 0, rig.executor.value, rig.stream) == 0
    assert device.snapshot().queued == ()
    assert device.snapshot().executors[0].released


@pytest.mark.parametrize("name, value", [("numLayers", 0), ("numLayers", 2), ("batchFirst", True)])
def test_an_unsupported_switch_is_561002(rig, name, value):
    assert rig.phase_1(**{name: value}) == 561002
    assert message().startswith(name)


@pytest.mark.parametrize("name", ["x", "initH"])
def test_a_wrong_rank_is_561002(rig, name):
    assert rig.phase_1(**{name: rig.tensor((3, 4))}) == 561002
    assert message().startswith(f"{name} has shape (3, 4)")


@pytest.mark.parametrize("name", NAMES)
def test_a_wrong_shape_is_561002_and_the_message_gives_both_shapes(rig, name):
    shape = SHAPES[name]
    wrong = (5, 9, 2) if name == "x" else (shape[0] + 1, *shape[1:])
    assert rig.phase_1(**{name: rig.tensor(wrong)}) == 561002
    text = message()
    assert text.startswith(f"{name} has shape {wrong}") and f"= {shape}" in text


@pytest.mark.parametrize("name", OPTIONAL)
def test_a_needed_optional_tensor_is_561002_when_null_or_empty(rig, name):
    for missing in (None, rig.tensor((0,))):
        assert rig.phase_1(**{name: missing}) == 561002
        assert message().startswith(name)


def test_the_first_failure_decides(rig):
    bad = rig.tensor((9, 9, 9))
    faults = [
        ("outputCOut", None, 161001),
        ("executor", None, 161001),
        ("outputHOut", rig.tensor((2, 3, 4), dtype=npu.ACL_FLOAT), 161002),
        ("numLayers", 2, 561002),
        ("batchFirst", True, 561002),
        ("x", rig.tensor((9,)), 561002),
        ("initH", rig.tensor((9,)), 561002),
        ("x", bad, 561002),
        ("initH", rig.tensor((1, 3, 4)), 561002),
        *[(name, bad, 561002) for name in NAMES[2:]],
    ]
    for first, (name, _, status) in enumerate(faults):
        changes = {name: value for name, value, _ in reversed(faults[first:])}
        assert rig.phase_1(**changes) == status
        assert message().startswith(f"{name} ")


def test_a_wrong_batch_in_init_h_is_blamed_on_x(rig):
    assert rig.phase_1(initH=rig.tensor((2, 7, 4))) == 561002
    assert message().startswith("x has shape (5, 3, 2), but must be (T, B, I) = (5, 7, 2)")


@pytest.mark.parametrize("name", ["x", "initH", "initC", "yOut", "outputHOut", "outputCOut"])
@pytest.mark.parametrize("both", [False, True])
def test_a_batch_first_tensor_is_named(make_rig, name, both):
    rig = make_rig(both=both)
    first, batch, last = rig.shapes[name]
    assert rig.phase_1(**{name: rig.tensor((batch, first, last))}) == 561002
    assert f"{name} looks batch-first" in message()


@pytest.mark.parametrize(
    "name, shape",
    [("x", (5, 9, 2)), ("initH", (2, 1, 4)), ("yOut", (3, 5, 4)), ("wIh", (2, 16))],
)
def test_another_wrong_shape_is_not_called_batch_first(rig, name, shape):
    assert rig.phase_1(**{name: rig.tensor(shape)}) == 561002
    assert "batch-first" not in message()


def test_the_view_shape_counts_and_the_storage_shape_does_not(rig):
    def x(view, storage):
        return npu.aclCreateTensor(view, len(view), 1, None, 0, 2, storage, len(storage), None)

    assert rig.phase_1(x=x((5, 3, 2), (30,))) == 0
    assert rig.phase_1(x=x((30,), (5, 3, 2))) == 561002


def test_data_written_between_the_phases_is_what_is_computed_on(make_rig):
    late = make_rig().plan()
    late.write("x", 0.25)
    assert (late.finish()[0] == make_rig(x=0.25).plan().finish()[0]).all()
    assert (late.read("yOut") != make_rig().plan().finish()[0]).any()


def test_a_tensor_that_is_not_needed_is_neither_checked_nor_used(make_rig):
    plain = make_rig(bias=False, both=False)
    expected = plain.plan().finish()[0]
    extra = dict.fromkeys(OPTIONAL, plain.tensors["x"])
    assert (plain.plan(**extra).finish()[0] == expected).all()


def test_other_zero_sizes_get_no_invented_status(rig, diagnosed):
    with diagnosed("undocumented", "size of 0"):
        rig.phase_1(x=rig.tensor((0, 3, 2)), yOut=rig.tensor((0, 3, 8)))


@pytest.mark.parametrize(
    "sizes, bias, expected",
    [
        ((1, 1, 1, 1), False, 2_109_696),
        ((1, 16, 16, 16), False, 2_109_696),
        ((1, 17, 16, 16), False, 2_115_840),
        ((2, 32, 32, 32), False, 2_148_608),
        ((2, 32, 32, 32), True, 2_156_800),
        ((3, 10, 64, 80), True, 2_297_088),
        ((100, 8, 40, 128), True, 3_178_752),
        ((3, 1024, 1024, 1024), True, 56_885_504),
    ],
)
def test_the_workspace_size_follows_the_published_formula(rig, sizes, bias, expected):
    assert npu.workspace_size(*sizes, bias) == expected
    shapes = npu.tensor_shapes(*sizes, bias, bidirectional=True)
    tensors = {name: shape and rig.tensor(shape) for name, shape in shapes.items()}
    assert rig.phase_1(**tensors, isbias=bias) == 0
    assert rig.size.value == expected


def test_no_size_needs_padding_and_no_step_limit_applies(make_rig):
    assert make_rig((300, 10, 3, 5)).plan().finish()[0].shape == (300, 10, 10)
