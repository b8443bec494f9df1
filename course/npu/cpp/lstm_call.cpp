// Runs one exported case through aclnnBidirectionLSTM, and compares the outputs.
//
//   lstm_call CASE_FOLDER [TOLERANCE]
//
// Exits with 0 if the outputs match, 1 if they differ, and 2 if anything else fails.
// This program has never been linked against CANN or run on an NPU.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "aclnnop/aclnn_bidirection_lstm.h"
#include "case.h"

namespace {

const int32_t kDevice = 0;
const double kDefaultTolerance = 2e-3;  // a starting point: a device's error is not published
const char *const kOutputs[] = {"yOut", "outputHOut", "outputCOut"};

// Everything that has to be given back, however far the call got.
struct Resources {
  bool initialised = false;
  bool deviceSet = false;
  aclrtStream stream = nullptr;
  std::map<std::string, void *> buffers;
  std::map<std::string, aclTensor *> tensors;
  aclOpExecutor *executor = nullptr;  // only between the two phases
};

bool succeeded(int status, const char *call) {
  if (status == ACL_SUCCESS) return true;
  const char *message = aclGetRecentErrMsg();
  std::fprintf(stderr, "%s failed with status %d: %s\n", call, status,
               message ? message : "no message");
  return false;
}

void check(int status, const char *call) {
  if (!succeeded(status, call)) throw std::runtime_error("The call was abandoned.");
}

void *allocate(Resources &held, const std::string &name, size_t bytes) {
  void *buffer = nullptr;
  check(aclrtMalloc(&buffer, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  return held.buffers[name] = buffer;
}

aclTensor *createOutput(Resources &held, const Case &lstm, const std::string &name) {
  const HostTensor &host = lstm.tensors.at(name);
  void *buffer = allocate(held, name, host.bytes());
  // A null stride means row-major.
  aclTensor *tensor = aclCreateTensor(host.shape.data(), host.shape.size(), ACL_FLOAT16, nullptr, 0,
                                      ACL_FORMAT_ND, host.shape.data(), host.shape.size(), buffer);
  if (!tensor) throw std::runtime_error("aclCreateTensor failed for " + name + ".");
  return held.tensors[name] = tensor;
}

// An input is made like an output, then filled. One that the case does not need is null.
aclTensor *createInput(Resources &held, const Case &lstm, const std::string &name) {
  if (!lstm.tensors.count(name)) return nullptr;
  const HostTensor &host = lstm.tensors.at(name);
  aclTensor *tensor = createOutput(held, lstm, name);
  check(aclrtMemcpy(held.buffers.at(name), host.bytes(), host.values.data(), host.bytes(),
                    ACL_MEMCPY_HOST_TO_DEVICE),
        "aclrtMemcpy");
  return tensor;
}

std::map<std::string, HostTensor> run(Resources &held, const Case &lstm) {
  // 1. The runtime, a device and a stream.
  check(aclInit(nullptr), "aclInit");
  held.initialised = true;
  check(aclrtSetDevice(kDevice), "aclrtSetDevice");
  held.deviceSet = true;
  aclrtStream stream = nullptr;
  check(aclrtCreateStream(&stream), "aclrtCreateStream");
  held.stream = stream;

  // 2. The 14 tensors. The caller sizes the outputs too.
  aclTensor *x = createInput(held, lstm, "x");
  aclTensor *initH = createInput(held, lstm, "initH");
  aclTensor *initC = createInput(held, lstm, "initC");
  aclTensor *wIh = createInput(held, lstm, "wIh");
  aclTensor *wHh = createInput(held, lstm, "wHh");
  aclTensor *bIh = createInput(held, lstm, "bIhOptional");
  aclTensor *bHh = createInput(held, lstm, "bHhOptional");
  aclTensor *wIhReverse = createInput(held, lstm, "wIhReverseOptional");
  aclTensor *wHhReverse = createInput(held, lstm, "wHhReverseOptional");
  aclTensor *bIhReverse = createInput(held, lstm, "bIhReverseOptional");
  aclTensor *bHhReverse = createInput(held, lstm, "bHhReverseOptional");
  aclTensor *y = createOutput(held, lstm, "yOut");
  aclTensor *outputH = createOutput(held, lstm, "outputHOut");
  aclTensor *outputC = createOutput(held, lstm, "outputCOut");

  // 3. Phase 1 checks the shapes, and says how large the workspace must be.
  const int64_t numLayers = 1;
  const bool batchFirst = false;
  uint64_t workspaceSize = 0;
  aclOpExecutor *executor = nullptr;
  check(aclnnBidirectionLSTMGetWorkspaceSize(
            x, initH, initC,
            wIh, wHh, bIh, bHh, wIhReverse, wHhReverse, bIhReverse, bHhReverse,
            numLayers, lstm.isbias, batchFirst, lstm.bidirection,
            y, outputH, outputC,
            &workspaceSize, &executor),
        "aclnnBidirectionLSTMGetWorkspaceSize");
  held.executor = executor;
  void *workspace = workspaceSize > 0 ? allocate(held, "workspace", workspaceSize) : nullptr;

  // 4. Phase 2 queues the work and releases the executor. The results exist only after the wait.
  held.executor = nullptr;
  check(aclnnBidirectionLSTM(workspace, workspaceSize, executor, stream), "aclnnBidirectionLSTM");
  check(aclrtSynchronizeStream(stream), "aclrtSynchronizeStream");

  // 5. Copy the outputs back as fp16, at 2 bytes an element.
  std::map<std::string, HostTensor> outputs;
  for (const char *name : kOutputs) {
    HostTensor &output = outputs[name];
    output.values.resize(lstm.tensors.at(name).values.size());
    check(aclrtMemcpy(output.values.data(), output.bytes(), held.buffers.at(name), output.bytes(),
                      ACL_MEMCPY_DEVICE_TO_HOST),
          "aclrtMemcpy");
  }
  return outputs;
}

// 6. Teardown. One failure does not stop the rest from being given back.
bool release(const Resources &held) {
  bool ok = true;
  if (held.executor) {
    // Phase 2 never got this executor, and only a repeatable one can be destroyed by hand.
    ok &= succeeded(aclSetAclOpExecutorRepeatable(held.executor), "aclSetAclOpExecutorRepeatable") &&
          succeeded(aclDestroyAclOpExecutor(held.executor), "aclDestroyAclOpExecutor");
  }
  for (const auto &tensor : held.tensors) {
    ok &= succeeded(aclDestroyTensor(tensor.second), "aclDestroyTensor");
  }
  for (const auto &buffer : held.buffers) ok &= succeeded(aclrtFree(buffer.second), "aclrtFree");
  if (held.stream) ok &= succeeded(aclrtDestroyStream(held.stream), "aclrtDestroyStream");
  if (held.deviceSet) ok &= succeeded(aclrtResetDevice(kDevice), "aclrtResetDevice");
  if (held.initialised) ok &= succeeded(aclFinalize(), "aclFinalize");
  return ok;
}

// The tolerance is absolute up to 1 and relative beyond, because a cell state can be large.
bool matches(const char *name, const HostTensor &got, const HostTensor &expected, double tolerance) {
  size_t differing = 0;
  double largest = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double wanted = aclFloat16ToFloat(expected.values[i]);
    const double error = std::fabs(aclFloat16ToFloat(got.values[i]) - wanted);
    if (!std::isfinite(error) || error > tolerance * std::max(1.0, std::fabs(wanted))) ++differing;
    if (std::isnan(error) || error > largest) largest = error;
  }
  std::printf("%s: %zu of %zu values differ; the largest error is %g\n", name, differing,
              expected.values.size(), largest);
  return differing == 0;
}

}  // namespace

int main(int argc, char **argv) {
  char *rest = nullptr;
  const double tolerance = argc == 3 ? std::strtod(argv[2], &rest) : kDefaultTolerance;
  const bool isNumber = !rest || (rest != argv[2] && *rest == '\0');
  if (argc < 2 || argc > 3 || !isNumber || !std::isfinite(tolerance) || tolerance < 0) {
    std::fprintf(stderr, "Usage: lstm_call CASE_FOLDER [TOLERANCE, such as 0.002]\n");
    return 2;
  }

  Resources held;
  int exitCode = 0;
  try {
    const Case lstm = readCase(argv[1]);
    const std::map<std::string, HostTensor> outputs = run(held, lstm);
    for (const char *name : kOutputs) {
      if (!matches(name, outputs.at(name), lstm.tensors.at(name), tolerance)) exitCode = 1;
    }
    std::puts(exitCode == 0 ? "The outputs match." : "The outputs differ.");
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    exitCode = 2;
  }
  return release(held) ? exitCode : 2;
}
