"""CANN's constants, under their C names. They are plain integers, as they are in C."""

nullptr = None

ACL_FLOAT = 0
ACL_FLOAT16 = 1
ACL_INT32 = 3
ACL_BF16 = 27
ACL_FORMAT_ND = 2

ACL_MEM_MALLOC_HUGE_FIRST = 0
ACL_MEMCPY_HOST_TO_HOST = 0
ACL_MEMCPY_HOST_TO_DEVICE = 1
ACL_MEMCPY_DEVICE_TO_HOST = 2
ACL_MEMCPY_DEVICE_TO_DEVICE = 3

ACL_SUCCESS = 0
ACL_ERROR_INVALID_PARAM = 100000
ACL_ERROR_REPEAT_INITIALIZE = 100002
ACL_ERROR_REPEAT_FINALIZE = 100037
ACL_ERROR_RT_PARAM_INVALID = 107000
ACL_ERROR_RT_INVALID_DEVICEID = 107001
ACL_ERROR_RT_MEMORY_ALLOCATION = 207001
ACLNN_ERR_PARAM_NULLPTR = 161001
ACLNN_ERR_PARAM_INVALID = 161002
ACLNN_ERR_INNER = 561000
ACLNN_ERR_INNER_TILING_ERROR = 561002
ACLNN_ERR_INNER_NULLPTR = 561103


def name_of(code: int, *prefixes: str) -> str:
    """The constant with this value among those whose names begin so, or else the number."""
    named = {value: name for name, value in globals().items() if name.startswith(prefixes)}
    return named.get(code, repr(code))


def status_name(status: int) -> str:
    """The C name of a status, such as ACLNN_ERR_PARAM_NULLPTR for 161001, or else its number."""
    return name_of(status, "ACL_SUCCESS", "ACL_ERROR", "ACLNN_ERR")
