// Our own declarations of the few runtime calls that the program uses. Not Huawei's header.
#pragma once

#include <stddef.h>
#include <stdint.h>

extern "C" {
typedef int aclError;
typedef void *aclrtStream;
typedef uint16_t aclFloat16;

const aclError ACL_SUCCESS = 0;
enum aclDataType { ACL_FLOAT = 0, ACL_FLOAT16 = 1 };
enum aclFormat { ACL_FORMAT_ND = 2 };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST = 0 };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEVICE_TO_HOST = 2 };

aclError aclInit(const char *configPath);
aclError aclFinalize();
aclError aclrtSetDevice(int32_t deviceId);
aclError aclrtResetDevice(int32_t deviceId);
aclError aclrtCreateStream(aclrtStream *stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void *devPtr);
aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind);
const char *aclGetRecentErrMsg();
float aclFloat16ToFloat(aclFloat16 value);
}
