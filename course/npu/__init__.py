"""A CPU simulator of Ascend's two-phase LSTM call, under the names that C++ uses.

It follows Huawei's documentation and published source, and has never been run against an NPU.
"""

# ruff: noqa: F401, F403
from inspect import ismodule as _ismodule

from course.npu.calls import status_name
from course.npu.codes import *
from course.npu.device import Device, current_device
from course.npu.export import copy_program, export_case
from course.npu.failures import ModelDiagnostic
from course.npu.handles import Ref
from course.npu.layer import host_arrays
from course.npu.runtime import (
    aclFinalize,
    aclGetRecentErrMsg,
    aclInit,
    aclrtCreateStream,
    aclrtDestroyStream,
    aclrtFree,
    aclrtMalloc,
    aclrtMemcpy,
    aclrtResetDevice,
    aclrtSetDevice,
    aclrtSynchronizeStream,
)
from course.npu.shortcuts import run_lstm, workspace_size
from course.npu.state import Snapshot
from course.npu.tensors import aclCreateTensor, aclDestroyTensor
from course.npu.tiling import tensor_shapes
from course.npu.two_phase import (
    aclDestroyAclOpExecutor,
    aclnnBidirectionLSTM,
    aclnnBidirectionLSTMGetWorkspaceSize,
    aclSetAclOpExecutorRepeatable,
    aclSetInputTensorAddr,
    aclSetOutputTensorAddr,
)

__all__ = [name for name, value in globals().items() if name[0] != "_" and not _ismodule(value)]
