// Prints the device's copy bandwidth: the ceiling for every kernel that is bound by memory.
#include <algorithm>
#include <iostream>
#include <print>

#include "reckon/reckon.hpp"

int main() try {
  using namespace reckon;
  constexpr Index kBytes = Index{1} << 30;
  const Context context({.backend = Backend::cuda});
  Run run(context);
  run.place({"the copy"}, {.device_bytes = 2.0 * kBytes});
  const Buffer<char> from(context, Memory::device, kBytes);
  const Buffer<char> to(context, Memory::device, kBytes);
  double best = 1e9;
  for (int round = 0; round < 10; ++round) {
    const double start = run.seconds();
    copy(context, from.view(), to.view());
    best = std::min(best, run.seconds() - start);
  }
  std::println("{:.0f} GB/s, counting bytes read and written", 2e-9 * kBytes / best);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
