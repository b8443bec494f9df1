// Reads a case written by course.npu.export_case. Nothing here touches the device.
#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "acl/acl.h"

struct HostTensor {
  std::vector<int64_t> shape;
  std::vector<aclFloat16> values;  // 2 bytes each, never float

  size_t bytes() const { return values.size() * sizeof(aclFloat16); }
};

struct Case {
  bool isbias = false;
  bool bidirection = false;
  // By parameter name. The outputs hold the expected values; a tensor not needed is absent.
  std::map<std::string, HostTensor> tensors;
};

inline HostTensor readTensor(const std::string &path, const std::vector<int64_t> &shape) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw std::runtime_error("Cannot open " + path + ". Export the case again.");
  const std::streamoff bytes = file.tellg();
  double wanted = sizeof(aclFloat16);  // a double cannot overflow, whatever case.txt says
  for (int64_t size : shape) wanted *= static_cast<double>(size);
  if (static_cast<double>(bytes) != wanted) {
    throw std::runtime_error(path + " has " + std::to_string(bytes) +
                             " bytes, which does not fit case.txt. Export the case again.");
  }
  HostTensor tensor{shape, std::vector<aclFloat16>(bytes / sizeof(aclFloat16))};
  if (!file.seekg(0).read(reinterpret_cast<char *>(tensor.values.data()), bytes)) {
    throw std::runtime_error("Cannot read " + path + ". Export the case again.");
  }
  return tensor;
}

inline Case readCase(const std::string &folder) {
  Case result;
  int T = 0, B = 0, I = 0, hidden = 0;
  std::ifstream file(folder + "/case.txt");
  file >> T >> B >> I >> hidden >> result.isbias >> result.bidirection;
  if (!file || T < 1 || B < 1 || I < 1 || hidden < 1) {
    throw std::runtime_error("Cannot read 'T B I H isbias bidirection' from " + folder +
                             "/case.txt. Pass a folder written by export_case.");
  }
  const int64_t H = hidden, D = result.bidirection ? 2 : 1;
  const auto read = [&](const std::string &name, const std::vector<int64_t> &shape) {
    result.tensors[name] = readTensor(folder + "/" + name + ".bin", shape);
  };
  read("x", {T, B, I});
  read("initH", {D, B, H});
  read("initC", {D, B, H});
  read("wIh", {4 * H, I});
  read("wHh", {4 * H, H});
  if (result.isbias) {
    read("bIhOptional", {4 * H});
    read("bHhOptional", {4 * H});
  }
  if (result.bidirection) {
    read("wIhReverseOptional", {4 * H, I});
    read("wHhReverseOptional", {4 * H, H});
  }
  if (result.bidirection && result.isbias) {
    read("bIhReverseOptional", {4 * H});
    read("bHhReverseOptional", {4 * H});
  }
  read("yOut", {T, B, D * H});
  read("outputHOut", {D, B, H});
  read("outputCOut", {D, B, H});
  return result;
}
