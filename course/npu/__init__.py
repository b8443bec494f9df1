"""A CPU model of Ascend's two-phase LSTM call, under the names that C++ uses.

It follows Huawei's documentation and published source, and has never been run against an NPU.
"""

from course.npu.codes import (
    ACL_BF16,
    ACL_ERROR_INVALID_PARAM,
    ACL_ERROR_REPEAT_FINALIZE,
    ACL_ERROR_REPEAT_INITIALIZE,
    ACL_ERROR_RT_INVALID_DEVICEID,
    ACL_ERROR_RT_MEMORY_ALLOCATION,
    ACL_ERROR_RT_PARAM_INVALID,
    ACL_FLOAT,
    ACL_FLOAT16,
    ACL_FORMAT_ND,
    ACL_INT32,
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_SUCCESS,
    ACLNN_ERR_INNER,
    ACLNN_ERR_INNER_NULLPTR,
    ACLNN_ERR_INNER_TILING_ERROR,
    ACLNN_ERR_PARAM_INVALID,
    ACLNN_ERR_PARAM_NULLPTR,
    nullptr,
    status_name,
)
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

__all__ = [
    "ACLNN_ERR_INNER",
    "ACLNN_ERR_INNER_NULLPTR",
    "ACLNN_ERR_INNER_TILING_ERROR",
    "ACLNN_ERR_PARAM_INVALID",
    "ACLNN_ERR_PARAM_NULLPTR",
    "ACL_BF16",
    "ACL_ERROR_INVALID_PARAM",
    "ACL_ERROR_REPEAT_FINALIZE",
    "ACL_ERROR_REPEAT_INITIALIZE",
    "ACL_ERROR_RT_INVALID_DEVICEID",
    "ACL_ERROR_RT_MEMORY_ALLOCATION",
    "ACL_ERROR_RT_PARAM_INVALID",
    "ACL_FLOAT",
    "ACL_FLOAT16",
    "ACL_FORMAT_ND",
    "ACL_INT32",
    "ACL_MEMCPY_DEVICE_TO_DEVICE",
    "ACL_MEMCPY_DEVICE_TO_HOST",
    "ACL_MEMCPY_HOST_TO_DEVICE",
    "ACL_MEMCPY_HOST_TO_HOST",
    "ACL_MEM_MALLOC_HUGE_FIRST",
    "ACL_SUCCESS",
    "Device",
    "ModelDiagnostic",
    "Ref",
    "Snapshot",
    "aclCreateTensor",
    "aclDestroyAclOpExecutor",
    "aclDestroyTensor",
    "aclFinalize",
    "aclGetRecentErrMsg",
    "aclInit",
    "aclSetAclOpExecutorRepeatable",
    "aclSetInputTensorAddr",
    "aclSetOutputTensorAddr",
    "aclnnBidirectionLSTM",
    "aclnnBidirectionLSTMGetWorkspaceSize",
    "aclrtCreateStream",
    "aclrtDestroyStream",
    "aclrtFree",
    "aclrtMalloc",
    "aclrtMemcpy",
    "aclrtResetDevice",
    "aclrtSetDevice",
    "aclrtSynchronizeStream",
    "copy_program",
    "current_device",
    "export_case",
    "host_arrays",
    "nullptr",
    "run_lstm",
    "status_name",
    "tensor_shapes",
    "workspace_size",
]
