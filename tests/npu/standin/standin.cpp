// A stand-in for CANN that polices the program's calls. It computes nothing: it compares each
// input with the file of that parameter's name, and answers with the outputs' files.
//
//   STANDIN_CASE       the folder of those files
//   STANDIN_FAIL       the number, from 1, of a call that must fail
//   STANDIN_WORKSPACE  the size that phase 1 asks for
//
// It prints "call NAME" for each call and "held N" at exit, and exits with 99 at a broken rule.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "aclnnop/aclnn_bidirection_lstm.h"

typedef std::vector<char> Bytes;
typedef std::vector<int64_t> Shape;

struct aclTensor {
  Shape shape;
  void *data;
};

struct aclOpExecutor {
  std::map<std::string, void *> outputs;
  bool repeatable;
};

#define REQUIRE(rule) ((rule) ? (void)0 : broken(__func__, #rule))
#define STATUS() (fails(__func__) ? kInjected : 0)

namespace {

const int kInjected = 999;

struct State {
  int calls = 0;
  bool initialised = false, deviceSet = false, streamLive = false, executorLive = false;
  bool queued = false;
  char stream = 0;  // its address is the handle
  aclOpExecutor executor{{}, false};
  std::map<const void *, Bytes> buffers;  // keyed by a token, so the host cannot reach the bytes
  std::set<const aclTensor *> tensors;

  ~State() {
    std::printf("held %zu\n", buffers.size() + tensors.size() + initialised + deviceSet +
                                  streamLive + executorLive);
  }
} state;

void broken(const char *call, const char *rule) {
  std::fprintf(stderr, "%s broke the rule: %s\n", call, rule);
  std::exit(99);
}

bool fails(const char *call) {
  std::printf("call %s\n", call);
  return ++state.calls == std::atoi(std::getenv("STANDIN_FAIL"));
}

uint64_t workspaceWanted() { return std::strtoull(std::getenv("STANDIN_WORKSPACE"), nullptr, 10); }

std::string casePath(const std::string &name) { return std::getenv("STANDIN_CASE") + ("/" + name); }

Bytes fileBytes(const std::string &name) {
  std::ifstream file(casePath(name + ".bin"), std::ios::binary);
  REQUIRE(file.good());
  return Bytes(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
}

void expectShape(const aclTensor *tensor, const Shape &shape) {
  REQUIRE(state.tensors.count(tensor) && tensor->shape == shape);
}

void expectInput(const aclTensor *tensor, const char *name, const Shape &shape, bool needed = true) {
  if (!needed) return REQUIRE(tensor == nullptr);
  expectShape(tensor, shape);
  REQUIRE(state.buffers.at(tensor->data) == fileBytes(name));
}

}  // namespace

aclError aclInit(const char *configPath) {
  REQUIRE(!configPath && !state.initialised);
  const int status = STATUS();
  state.initialised = !status;
  return status;
}

aclError aclrtSetDevice(int32_t deviceId) {
  REQUIRE(deviceId == 0 && state.initialised && !state.deviceSet);
  const int status = STATUS();
  state.deviceSet = !status;
  return status;
}

aclError aclrtCreateStream(aclrtStream *stream) {
  REQUIRE(state.deviceSet && !state.streamLive);
  if (STATUS()) return kInjected;
  state.streamLive = true;
  *stream = &state.stream;
  return 0;
}

aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy) {
  REQUIRE(state.deviceSet && size > 0);
  if (STATUS()) return kInjected;
  *devPtr = reinterpret_cast<void *>(static_cast<uintptr_t>(64 * state.calls));
  state.buffers[*devPtr] = Bytes(size, '\x7f');  // NaN until it is written
  return 0;
}

aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind) {
  const bool toDevice = kind == ACL_MEMCPY_HOST_TO_DEVICE;
  REQUIRE(!state.queued);
  REQUIRE(state.buffers.count(toDevice ? dst : src) && !state.buffers.count(toDevice ? src : dst));
  Bytes &buffer = state.buffers.at(toDevice ? dst : src);
  REQUIRE(count == buffer.size() && destMax == count);
  if (STATUS()) return kInjected;
  std::memcpy(toDevice ? buffer.data() : dst, toDevice ? src : buffer.data(), count);
  return 0;
}

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData) {
  const Shape shape(viewDims, viewDims + viewDimsNum);
  REQUIRE(dataType == ACL_FLOAT16 && !stride && offset == 0 && format == ACL_FORMAT_ND);
  REQUIRE(shape == Shape(storageDims, storageDims + storageDimsNum));
  size_t bytes = 2;
  for (int64_t size : shape) bytes *= size;
  REQUIRE(state.buffers.count(tensorData) && state.buffers.at(tensorData).size() == bytes);
  if (STATUS()) return nullptr;
  aclTensor *tensor = new aclTensor{shape, tensorData};
  state.tensors.insert(tensor);
  return tensor;
}

aclnnStatus aclnnBidirectionLSTMGetWorkspaceSize(
    const aclTensor *x, const aclTensor *initH, const aclTensor *initC, const aclTensor *wIh,
    const aclTensor *wHh, const aclTensor *bIh, const aclTensor *bHh, const aclTensor *wIhReverse,
    const aclTensor *wHhReverse, const aclTensor *bIhReverse, const aclTensor *bHhReverse,
    int64_t numLayers, bool isbias, bool batchFirst, bool bidirection, const aclTensor *yOut,
    const aclTensor *outputHOut, const aclTensor *outputCOut, uint64_t *workspaceSize,
    aclOpExecutor **executor) {
  int64_t T = 0, B = 0, I = 0, H = 0;
  bool bias = false, both = false;
  std::ifstream(casePath("case.txt")) >> T >> B >> I >> H >> bias >> both;
  const int64_t D = both ? 2 : 1;
  REQUIRE(numLayers == 1 && isbias == bias && !batchFirst && bidirection == both);
  expectInput(x, "x", {T, B, I});
  expectInput(initH, "initH", {D, B, H});
  expectInput(initC, "initC", {D, B, H});
  expectInput(wIh, "wIh", {4 * H, I});
  expectInput(wHh, "wHh", {4 * H, H});
  expectInput(bIh, "bIhOptional", {4 * H}, bias);
  expectInput(bHh, "bHhOptional", {4 * H}, bias);
  expectInput(wIhReverse, "wIhReverseOptional", {4 * H, I}, both);
  expectInput(wHhReverse, "wHhReverseOptional", {4 * H, H}, both);
  expectInput(bIhReverse, "bIhReverseOptional", {4 * H}, bias && both);
  expectInput(bHhReverse, "bHhReverseOptional", {4 * H}, bias && both);
  expectShape(yOut, {T, B, D * H});
  expectShape(outputHOut, {D, B, H});
  expectShape(outputCOut, {D, B, H});
  REQUIRE(!state.executorLive);
  if (STATUS()) return kInjected;
  state.executor.outputs = {
      {"yOut", yOut->data}, {"outputHOut", outputHOut->data}, {"outputCOut", outputCOut->data}};
  state.executorLive = true;
  *workspaceSize = workspaceWanted();
  *executor = &state.executor;
  return 0;
}

aclnnStatus aclnnBidirectionLSTM(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,
                                 aclrtStream stream) {
  REQUIRE(state.executorLive && executor == &state.executor && !executor->repeatable);
  REQUIRE(state.streamLive && stream == &state.stream && workspaceSize == workspaceWanted());
  REQUIRE(!workspaceSize ||
          (state.buffers.count(workspace) && state.buffers.at(workspace).size() == workspaceSize));
  state.executorLive = false;
  const int status = STATUS();
  state.queued = !status;
  return status;
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  REQUIRE(state.queued && stream == &state.stream);
  state.queued = false;
  if (STATUS()) return kInjected;
  for (const auto &output : state.executor.outputs) {
    state.buffers.at(output.second) = fileBytes(output.first);
  }
  return 0;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor) {
  REQUIRE(state.executorLive && executor == &state.executor);
  executor->repeatable = true;
  return STATUS();
}

// A teardown call that is told to fail still releases its object, so that "held 0" shows that
// the program went on to make all the others.

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor) {
  REQUIRE(state.executorLive && executor == &state.executor && executor->repeatable);
  state.executorLive = false;
  return STATUS();
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor) {
  REQUIRE(!state.queued && state.tensors.erase(tensor));
  delete tensor;
  return STATUS();
}

aclError aclrtFree(void *devPtr) {
  REQUIRE(!state.queued && state.tensors.empty() && state.buffers.erase(devPtr));
  return STATUS();
}

aclError aclrtDestroyStream(aclrtStream stream) {
  REQUIRE(state.streamLive && stream == &state.stream && state.buffers.empty());
  state.streamLive = false;
  return STATUS();
}

aclError aclrtResetDevice(int32_t deviceId) {
  REQUIRE(deviceId == 0 && state.deviceSet && !state.streamLive && state.buffers.empty());
  state.deviceSet = false;
  return STATUS();
}

aclError aclFinalize() {
  REQUIRE(state.initialised && !state.deviceSet);
  state.initialised = false;
  return STATUS();
}

// The real call may return null, so half of the failures come without a message.
const char *aclGetRecentErrMsg() { return state.calls % 2 ? "injected failure" : nullptr; }

float aclFloat16ToFloat(aclFloat16 value) {
  const int exponent = value >> 10 & 31, fraction = value & 1023;
  if (exponent == 31) return fraction ? NAN : INFINITY;
  const float size = std::ldexp(fraction + (exponent ? 1024.0f : 0.0f), std::max(exponent, 1) - 25);
  return value >> 15 ? -size : size;
}
