// One suite for every backend. A test that derives from BackendTest runs on each instruction set of
// this processor and on CUDA, which is a real device or the emulator, as the program was linked.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "reckon/reckon.hpp"

namespace reckon::test {

struct Target {
  Backend backend = Backend::cpu;
  Simd simd = Simd::automatic;

  std::string name() const {
    if (backend == Backend::cuda) return "cuda";
    std::string text = "cpu_" + std::string(to_string(simd));
    std::ranges::replace(text, '-', '_');
    return text;
  }
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) {
  return out << target.name();
}

inline std::vector<Target> all_targets() {
  std::vector<Target> targets;
  for (const Simd simd : supported_simd()) targets.push_back({Backend::cpu, simd});
  targets.push_back({Backend::cuda});
  return targets;
}

class BackendTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    if (!on_cuda()) return;
    static const DeviceList list = list_devices();
    if (list.devices.empty()) GTEST_SKIP() << list.why_none;
    emulated_ = list.devices.front().name == "reckon emulator";
  }

  static bool on_cuda() { return GetParam().backend == Backend::cuda; }
  static Memory memory() { return on_cuda() ? Memory::device : Memory::host; }
  /// The emulator is slow and has four blocks at a time, so a smaller case is as telling there.
  Index sized(Index usual, Index emulated) const { return emulated_ ? emulated : usual; }

  /// The options with this test's backend and instruction set.
  static Context context(ContextOptions options = {}) {
    options.backend = GetParam().backend;
    options.simd = GetParam().simd;
    return Context(options);
  }

 private:
  bool emulated_ = false;
};

/// Matches a callable that throws `Exception` with every one of `parts` in its message.
template <class Exception, class... Parts>
auto refuses(const Parts&... parts) {
  return testing::ThrowsMessage<Exception>(testing::AllOf(testing::HasSubstr(parts)...));
}

/// A copy of a host or device array.
template <class T>
std::vector<std::remove_const_t<T>> to_vector(const Context& context, VectorView<T> view) {
  std::vector<std::remove_const_t<T>> values(view.size);
  copy(context, view, VectorView<std::remove_const_t<T>>(values));
  return values;
}

}  // namespace reckon::test

#define RECKON_ON_EVERY_BACKEND(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, testing::ValuesIn(reckon::test::all_targets()), \
                           [](const auto& each) { return each.param.name(); })
