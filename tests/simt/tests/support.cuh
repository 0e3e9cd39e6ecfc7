// Short ways to move vectors to the device and back.
#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "reckon/core/context.hpp"
#include "reckon/core/memory.hpp"
#include "reckon/cuda/launch.cuh"

namespace reckon::test {

class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const DeviceList list = list_devices(); list.devices.empty()) GTEST_SKIP() << list.why_none;
  }

  template <class T>
  Buffer<T> unwritten(Index size) const {
    return Buffer<T>(context, Memory::device, size);
  }

  template <class T>
  Buffer<T> upload(const std::vector<T>& values) const {
    Buffer<T> buffer = unwritten<T>(std::ssize(values));
    copy<T>(context, VectorView<const T>(values), buffer.view());
    return buffer;
  }

  template <class T>
  std::vector<T> download(const Buffer<T>& buffer) const {
    std::vector<T> values(buffer.size());
    copy<T>(context, VectorView<const T>(buffer.view()), VectorView<T>(values));
    return values;
  }

  /// Launches `kernel(out, arguments...)` with one `out` for each thread, and returns them.
  template <class T, class... Parameters, class... Arguments>
  std::vector<T> outputs(void (*kernel)(T*, Parameters...), const cuda::LaunchShape& shape,
                         const Arguments&... arguments) const {
    const Buffer<T> out = unwritten<T>(shape.blocks * shape.threads);
    cuda::launch(context, kernel, shape, out.data(), arguments...);
    return download(out);
  }

  const Context context{{.backend = Backend::cuda}};
};

/// The values of `function` at 0, 1, ... `count` - 1.
template <class Function>
auto tabulate(int count, const Function& function) {
  std::vector<decltype(function(0))> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back(function(i));
  return values;
}

}  // namespace reckon::test
