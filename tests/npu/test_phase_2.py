"""Phase 2, the stream and the executor."""

import inspect

import numpy as np
import pytest

from course import npu


def test_the_four_parameters_are_in_the_real_order():
    parameters = inspect.signature(npu.aclnnBidirectionLSTM).parameters
    assert list(parameters) == ["workspace", "workspaceSize", "executor", "stream"]


def test_the_three_rejections_come_in_order_and_leave_the_executor_usable(rig):
    short = rig.plan().size.value - 1
    assert rig.phase_2(executor=None, workspace=None, workspaceSize=short) == 161001
    assert "executor is null" in npu.aclGetRecentErrMsg()
    assert rig.phase_2(workspace=None, workspaceSize=short) == 161001
    assert "workspace is null" in npu.aclGetRecentErrMsg()
    assert rig.phase_2(workspaceSize=short) == 161002
    assert rig.phase_2(workspace=None, workspaceSize=0) == 161002
    assert rig.finish()[0].shape == (5, 3, 8)


def test_ignoring_a_failed_phase_1_gives_161001(rig):
    assert rig.phase_1(numLayers=2) == 561002
    assert npu.aclnnBidirectionLSTM(None, rig.size.value, rig.executor.value, rig.stream) == 161001


def test_a_larger_workspace_is_accepted(rig):
    size = rig.plan().size.value + 1000
    assert rig.phase_2(workspace=rig.malloc(size), workspaceSize=size) == 0
    assert npu.aclrtSynchronizeStream(rig.stream) == 0


def test_a_short_workspace_passes_phase_2_and_surfaces_later(rig, diagnosed):
    assert rig.plan().phase_2(workspace=rig.malloc(64)) == 0
    with diagnosed("short-buffer", "workspace needs"):
        npu.aclrtSynchronizeStream(rig.stream)


@pytest.mark.parametrize("name", ["x", "yOut"])
def test_a_buffer_sized_in_elements_is_short(rig, diagnosed, name):
    shape = rig.shapes[name]
    assert rig.plan(**{name: rig.tensor(shape, rig.malloc(np.prod(shape)))}).phase_2() == 0
    with diagnosed("short-buffer", f"{name} needs {2 * np.prod(shape)} bytes"):
        npu.aclrtSynchronizeStream(rig.stream)


def test_success_means_only_that_the_work_is_queued(rig, device, diagnosed):
    assert rig.plan().phase_2() == 0
    assert len(device.snapshot().queued) == 1
    with diagnosed("read-before-sync", "yOut"):
        rig.read("yOut")
    with diagnosed("write-before-sync", "uses x"):
        rig.write("x", 0)
    assert (rig.read("x") == rig.host["x"]).all()
    assert npu.aclrtSynchronizeStream(None) == 0
    assert len(device.snapshot().queued) == 1, "only its own stream runs it"
    assert npu.aclrtSynchronizeStream(rig.stream) == 0
    assert device.snapshot().queued == ()
    assert rig.read("yOut").any()


def test_freeing_the_workspace_before_synchronising_fails_later(rig, diagnosed):
    assert rig.plan().phase_2() == npu.aclrtFree(rig.workspace) == 0
    with diagnosed("use-after-free", "workspace"):
        npu.aclrtSynchronizeStream(rig.stream)


def test_an_executor_runs_once(rig, diagnosed):
    rig.plan().finish()
    with diagnosed("spent-executor"):
        rig.phase_2()
    with diagnosed("spent-executor"):
        npu.aclSetAclOpExecutorRepeatable(rig.executor.value)


def test_a_repeatable_executor_runs_again_and_must_be_destroyed(rig, device, diagnosed):
    executor = rig.plan().executor.value
    with diagnosed("undocumented", "repeatable"):
        npu.aclDestroyAclOpExecutor(executor)
    assert npu.aclSetAclOpExecutorRepeatable(executor) == 0
    first = rig.finish()[0]
    assert (rig.finish()[0] == first).all()
    rig.write("x", 1)
    assert (rig.finish()[0] != first).any()
    assert "<executor 1> needs aclDestroyAclOpExecutor." in device.snapshot().leaks
    assert npu.aclDestroyAclOpExecutor(executor) == 0
    assert not any("executor" in leak for leak in device.snapshot().leaks)
    with diagnosed("use-after-destroy"):
        rig.phase_2()


def test_a_null_executor_is_561103(device):
    assert npu.aclSetAclOpExecutorRepeatable(None) == npu.aclDestroyAclOpExecutor(None) == 561103


@pytest.mark.parametrize(
    "repoint, slots", [(npu.aclSetInputTensorAddr, 11), (npu.aclSetOutputTensorAddr, 3)]
)
def test_repointing_rejects_nulls_and_bad_slots(make_rig, repoint, slots):
    rig = make_rig(bias=False).plan()
    executor, tensor, address = rig.executor.value, rig.tensors["x"], rig.buffers["x"]
    assert npu.aclSetAclOpExecutorRepeatable(executor) == 0
    assert repoint(None, 0, tensor, address) == repoint(executor, 0, None, address) == 561103
    for index in (-1, slots, 5):  # input 5 is a bias, which was null
        assert repoint(executor, index, tensor, address) == 161002


def test_repointing_changes_addresses_but_not_shapes_or_queued_work(make_rig):
    rig = make_rig().plan()
    executor, x, y = rig.executor.value, rig.malloc(60), rig.malloc(240)
    rig.write("x", 0.25, at=x)
    assert npu.aclSetAclOpExecutorRepeatable(executor) == rig.phase_2() == 0
    assert npu.aclSetInputTensorAddr(executor, 0, rig.tensor((1, 3, 2)), x) == 0
    assert npu.aclSetOutputTensorAddr(executor, 0, rig.tensors["yOut"], y) == 0
    assert (rig.finish()[0] == make_rig().plan().finish()[0]).all()
    assert (rig.read("yOut", at=y) == make_rig(x=0.25).plan().finish()[0]).all()


def test_a_stream_runs_in_order_but_does_not_wait_for_another(make_rig, diagnosed):
    lower, upper = make_rig().plan(), make_rig((5, 3, 8, 4))
    assert lower.phase_2() == 0
    upper.plan(x=lower.tensors["yOut"])
    with diagnosed("stream-race", "bytes of x"):
        upper.phase_2()
    upper.stream = lower.stream
    stacked = upper.finish()[0]
    assert (stacked == make_rig((5, 3, 8, 4), x=lower.read("yOut")).plan().finish()[0]).all()


def test_destroying_a_stream_waits_for_its_work(rig, diagnosed):
    assert rig.plan().phase_2() == npu.aclrtDestroyStream(rig.stream) == 0
    assert rig.read("yOut").any()
    with diagnosed("use-after-destroy", "stream 1"):
        npu.aclrtSynchronizeStream(rig.stream)


def test_a_strided_input_passes_phase_1_and_is_561000_in_phase_2(rig):
    rig.plan(x=rig.tensor((5, 3, 2), rig.buffers["x"], strides=(2, 10, 1)))
    assert rig.phase_2() == 561000
    assert "x has strides (2, 10, 1)" in npu.aclGetRecentErrMsg()


def test_a_strided_output_is_diagnosed(rig, diagnosed):
    rig.plan(yOut=rig.tensor((5, 3, 8), rig.buffers["yOut"], strides=(8, 40, 1)))
    with diagnosed("strided-output", "yOut"):
        rig.phase_2()


def test_an_offset_counts_elements_and_a_size_one_axis_has_any_stride(make_rig):
    rig = make_rig((5, 1, 2, 4))
    expected, buffer = rig.plan().finish()[0], rig.malloc(26)
    rig.write("x", rig.host["x"], at=buffer + 6)
    rig.plan(x=rig.tensor((5, 1, 2), buffer, strides=(2, 99, 1), offset=3))
    assert (rig.finish()[0] == expected).all()


def test_memory_that_a_task_cannot_use_is_diagnosed(rig, diagnosed):
    with diagnosed("overlap", "initH and outputHOut"):
        rig.plan(outputHOut=rig.tensors["initH"]).phase_2()
    with diagnosed("null-data", "initC"):
        rig.plan(initC=rig.tensor((2, 3, 4))).phase_2()
    with diagnosed("uninitialised", "initC"):
        rig.plan(initC=rig.tensor((2, 3, 4), rig.malloc(48))).finish()
    rig.write("x", np.inf)
    with diagnosed("not-finite", "x holds"):
        rig.plan().finish()


def test_what_a_compiler_would_reject_is_explained(rig, diagnosed):
    with diagnosed("wrong-type", r"executor .* Pass its \.value"):
        rig.plan().phase_2(executor=rig.executor)
    with diagnosed("wrong-type", "workspace .* order"):
        rig.phase_2(workspace=rig.stream, stream=rig.workspace)
    with diagnosed("wrong-type", "x must be a tensor"):
        rig.phase_1(x=rig.buffers["x"])
    with diagnosed("wrong-type", r"workspaceSize must be a Ref\(\)"):
        rig.phase_1(workspaceSize=0)
    with diagnosed("wrong-type", "isbias"):
        rig.phase_1(isbias=rig.tensors["yOut"])
