"""Start-up, memory, teardown, isolation and the snapshot."""

import dataclasses
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from course import npu

TO_DEVICE, TO_HOST = npu.ACL_MEMCPY_HOST_TO_DEVICE, npu.ACL_MEMCPY_DEVICE_TO_HOST


def test_importing_the_simulator_loads_no_framework():
    code = "import sys, course.npu as n; n.workspace_size(1, 1, 1, 1, True); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "numpy" in loaded and not {"torch", "pandas", "IPython", "matplotlib"} & set(loaded)


def test_the_life_of_the_runtime(diagnosed):
    with npu.Device() as device:
        with diagnosed("not-ready", "aclInit"):
            npu.aclrtSetDevice(0)
        assert [npu.aclInit(None), npu.aclInit(None)] == [0, 100002]
        with diagnosed("not-ready", "aclrtSetDevice"):
            npu.aclrtCreateStream(npu.Ref())
        assert [npu.aclrtSetDevice(number) for number in (1, 0, 0)] == [107001, 0, 0]
        assert npu.aclrtResetDevice(0) == 0
        with diagnosed("leak", "aclrtResetDevice"):
            npu.aclFinalize()
        assert [npu.aclrtResetDevice(0), npu.aclFinalize(), npu.aclFinalize()] == [0, 0, 100037]
        assert device.snapshot().leaks == ()
        assert npu.aclInit(None) == 0


def test_a_leak_is_named_and_can_be_fixed(rig, device, diagnosed):
    rig.plan().finish()
    for buffer in rig.buffers.values():
        assert npu.aclrtFree(buffer) == 0
    with diagnosed("leak", r"<workspace .* needs aclrtFree. <stream 1> needs aclrtDestroyStream"):
        npu.aclrtResetDevice(0)
    assert npu.aclrtFree(rig.workspace) == npu.aclrtDestroyStream(rig.stream) == 0
    assert npu.aclrtResetDevice(0) == 0
    with diagnosed("leak", "Still held: 14. .* needs aclDestroyTensor"):
        npu.aclFinalize()
    assert {npu.aclDestroyTensor(tensor) for tensor in rig.tensors.values()} == {0}
    assert npu.aclFinalize() == 0
    assert device.snapshot().leaks == ()


@pytest.mark.parametrize("size", [2**30, 10**12, 10**30])
def test_an_absurd_allocation_fails_without_touching_the_host(device, size):
    pointer = npu.Ref()
    tracemalloc.start()
    status = npu.aclrtMalloc(pointer, size, npu.ACL_MEM_MALLOC_HUGE_FIRST)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (status, pointer.value) == (207001, None)
    assert npu.status_name(status) == "ACL_ERROR_RT_MEMORY_ALLOCATION"
    assert peak < 100_000


def test_memory_is_aligned_counted_and_given_back(device, make_rig):
    small, large = make_rig.malloc(33), make_rig.malloc(2**29)
    assert small.address % 64 == large.address % 64 == 0
    assert device.snapshot().bytes_in_use == 96 + 2**29 + 32
    assert npu.aclrtMalloc(npu.Ref(), 2**29, 0) == 207001
    assert npu.aclrtFree(large) == npu.aclrtMalloc(npu.Ref(), 2**29, 0) == 0


def test_the_documented_memory_errors(device, make_rig):
    pointer, host = make_rig.malloc(8), np.zeros(4, np.float16)
    assert npu.aclrtMalloc(npu.Ref(), 0, 0) == npu.aclrtFree(None) == 100000
    assert npu.aclrtMemcpy(None, 0, None, 0, TO_DEVICE) == 0
    assert npu.aclrtMemcpy(None, 4, host, 8, TO_DEVICE) == 100000
    assert npu.aclrtMemcpy(pointer, 4, host, 8, TO_DEVICE) == 107000
    assert "count is 8 bytes, but destMax is 4" in npu.aclGetRecentErrMsg()
    assert npu.aclGetRecentErrMsg() is None


def test_a_copy_moves_bytes_and_shares_nothing(device, make_rig):
    first, second = make_rig.malloc(4), make_rig.malloc(4)
    host, back = np.ones(1, np.float32), np.empty(2, np.float16)
    assert npu.aclrtMemcpy(first, 4, host, 4, TO_DEVICE) == 0
    host[:] = 0
    assert npu.aclrtMemcpy(second, 4, first, 4, npu.ACL_MEMCPY_DEVICE_TO_DEVICE) == 0
    assert npu.aclrtMemcpy(back, 4, second, 4, TO_HOST) == 0
    assert back.tolist() == [0, 1.875]


def test_undefined_copies_and_frees_are_diagnosed(device, make_rig, diagnosed):
    pointer, host = make_rig.malloc(8), np.zeros(8, np.float16)
    assert npu.aclrtMemcpy(pointer, 8, host, 4, TO_DEVICE) == 0
    for kind, arguments in [
        ("uninitialised", (host, 8, pointer, 8, TO_HOST)),
        ("short-buffer", (pointer, 16, host, 16, TO_DEVICE)),
        ("short-buffer", (host[:1], 4, pointer, 4, TO_HOST)),
        ("wrong-copy-kind", (host, 8, pointer, 8, TO_DEVICE)),
        ("strided-host", (pointer, 8, host[::2], 8, TO_DEVICE)),
        ("wrong-type", (pointer, 8, [1.0], 8, TO_DEVICE)),
        ("wrong-type", (pointer, 8, host, 8.0, TO_DEVICE)),
    ]:
        with diagnosed(kind):
            npu.aclrtMemcpy(*arguments)
    assert npu.aclrtFree(pointer) == 0
    with diagnosed("double-free"):
        npu.aclrtFree(pointer)
    with diagnosed("use-after-free"):
        npu.aclrtMemcpy(host, 4, pointer, 4, TO_HOST)


def test_a_tensor_describes_memory_and_owns_none(device, make_rig, diagnosed):
    pointer = make_rig.malloc(64)
    tensor = make_rig.tensor((6, 500), pointer + 32)
    assert device.snapshot().tensors[0].strides == (500, 1)
    assert npu.aclDestroyTensor(tensor) == npu.aclDestroyTensor(None) == 0
    assert (len(device.snapshot().tensors), len(device.snapshot().allocations)) == (0, 1)
    with diagnosed("use-after-destroy"):
        npu.aclDestroyTensor(tensor)
    with diagnosed("misaligned"):
        make_rig.tensor((2,), pointer + 2)
    with diagnosed("host-pointer"):
        make_rig.tensor((2,), np.zeros(2, np.float16))
    with diagnosed("short-buffer", "stride"):
        make_rig.tensor((2, 2), pointer, strides=(1,))
    with diagnosed("wrong-type", r"viewDims\[0\]"):
        make_rig.tensor((-1, 2), pointer)


def test_an_inner_device_leaves_the_outer_one_alone(rig, device, diagnosed):
    before, inner = device.snapshot(), npu.Device()
    with diagnosed("other-device"), inner:
        assert npu.aclInit(None) == npu.aclrtSetDevice(0) == 0
        npu.aclrtFree(rig.buffers["x"])
    assert npu.current_device() is device and device.snapshot() == before
    with inner:
        assert npu.aclInit(None) == 100002


def test_a_snapshot_is_a_frozen_picture(rig, device, diagnosed):
    assert rig.phase_1(numLayers=2) == 561002
    assert rig.plan().phase_2() == 0
    with diagnosed("read-before-sync"):
        rig.read("yOut")
    picture = device.snapshot()
    assert npu.aclrtSynchronizeStream(rig.stream) == 0

    blocks = {block.role: block for block in picture.allocations}
    assert (blocks["x"].size, blocks["x"].data) == (60, rig.host["x"].tobytes())
    assert blocks["yOut"].written == 0 and blocks["workspace"].size == rig.size.value
    assert {tensor.role: tensor.shape for tensor in picture.tensors} == rig.shapes
    assert picture.queued[0].writes == ("yOut", "outputHOut", "outputCOut", "workspace")
    assert [(each.launches, each.released) for each in picture.executors] == [(1, True)]
    assert [call.status for call in picture.calls[-5:]] == [561002, 0, 0, 0, None]
    assert picture.calls[-1].diagnostic == "read-before-sync"
    with pytest.raises(dataclasses.FrozenInstanceError):
        picture.allocations[0].size = 0
