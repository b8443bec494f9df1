import numpy as np
import pytest

from course import npu


class Rig:
    """One call, set up as a learner would, with each step left for a test to take or break."""

    def __init__(self, sizes=(5, 3, 2, 4), bias=True, both=True, seed=0, **values):
        random = np.random.default_rng(seed)
        self.shapes = npu.tensor_shapes(*sizes, bias, both)
        self.switches = {"numLayers": 1, "isbias": bias, "batchFirst": False, "bidirection": both}
        self.size, self.executor, self.stream = npu.Ref(), npu.Ref(), self.new_stream()
        self.host, self.buffers, self.tensors = {}, {}, dict.fromkeys(self.shapes)
        for name, shape in self.shapes.items():
            if shape is None:
                continue
            self.buffers[name] = self.malloc(2 * np.prod(shape))
            self.tensors[name] = self.tensor(shape, self.buffers[name])
            if name.startswith(("w", "b")):
                self.write(name, values.get(name, random.uniform(-1, 1, shape) / sizes[3] ** 0.5))
            elif not name.endswith("Out"):
                self.write(name, values.get(name, random.standard_normal(shape)))

    @staticmethod
    def new_stream():
        stream = npu.Ref()
        assert npu.aclrtCreateStream(stream) == 0
        return stream.value

    @staticmethod
    def malloc(size):
        pointer = npu.Ref()
        assert npu.aclrtMalloc(pointer, size, npu.ACL_MEM_MALLOC_HUGE_FIRST) == 0
        return pointer.value

    @staticmethod
    def tensor(shape, data=None, dtype=npu.ACL_FLOAT16, strides=None, offset=0):
        rank = len(shape)
        return npu.aclCreateTensor(
            shape, rank, dtype, strides, offset, npu.ACL_FORMAT_ND, shape, rank, data
        )

    def write(self, name, values, at=None):
        host = np.full(self.shapes[name], values, np.float16)
        target = at or self.buffers[name]
        kind = npu.ACL_MEMCPY_HOST_TO_DEVICE
        assert npu.aclrtMemcpy(target, host.nbytes, host, host.nbytes, kind) == 0
        self.host[name] = host

    def read(self, name, at=None):
        host = np.empty(self.shapes[name], np.float16)
        source = at or self.buffers[name]
        kind = npu.ACL_MEMCPY_DEVICE_TO_HOST
        assert npu.aclrtMemcpy(host, host.nbytes, source, host.nbytes, kind) == 0
        return host

    def phase_1(self, **changes):
        results = {"workspaceSize": self.size, "executor": self.executor}
        arguments = self.tensors | self.switches | results | changes
        return npu.aclnnBidirectionLSTMGetWorkspaceSize(**arguments)

    def plan(self, **changes):
        assert self.phase_1(**changes) == 0
        self.workspace = self.malloc(self.size.value)
        return self

    def phase_2(self, **changes):
        arguments = {
            "workspace": self.workspace,
            "workspaceSize": self.size.value,
            "executor": self.executor.value,
            "stream": self.stream,
        }
        return npu.aclnnBidirectionLSTM(**arguments | changes)

    def finish(self):
        assert self.phase_2() == 0
        assert npu.aclrtSynchronizeStream(self.stream) == 0
        return [self.read(name) for name in ("yOut", "outputHOut", "outputCOut")]


@pytest.fixture
def device():
    with npu.Device() as fresh:
        assert npu.aclInit(None) == npu.aclrtSetDevice(0) == 0
        yield fresh


@pytest.fixture
def make_rig(device):
    return Rig


@pytest.fixture
def rig(device):
    return Rig()


@pytest.fixture
def diagnosed():
    """`with diagnosed(kind, pattern):` expects that diagnostic of the simulator's."""

    def expect(kind, pattern=""):
        label = rf"^Simulator diagnostic, not a CANN error \({kind}\): .*{pattern}"
        return pytest.raises(npu.ModelDiagnostic, match=label)

    return expect
