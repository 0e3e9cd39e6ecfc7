// One functor of our own on threads, vector lanes and the GPU, behind reckon's dispatch.
#include <algorithm>
#include <cmath>
#include <iostream>

#include "kernels.hpp"

using namespace reckon;

RunReport square_roots(const Context& context, VectorView<double> values) {
  constexpr int kSteps = 20;
  Run run(context);
#ifdef WITH_GPU
  const auto count = static_cast<double>(values.size);
  const WorkEstimate work = {
      .cpu_seconds = 1e-8 * count, .transfer_bytes = 16 * count, .device_bytes = 8 * count};
  if (run.place({"square roots"}, work).backend == Backend::cuda) {
    const Buffer<double> on_device(context, Memory::device, values.size);
    run.transfer(values, on_device.view());
    roots_on_gpu(context, on_device.view(), kSteps);
    run.transfer(on_device.view(), values);
    return run.report();
  }
#endif
  roots_on_cpu(context, values, kSteps);
  return run.report();
}

int main() try {
  std::vector<Context> contexts;
  for (const Simd simd : supported_simd()) {
    contexts.emplace_back(ContextOptions{.backend = Backend::cpu, .threads = 2, .simd = simd});
  }
  if (!list_devices().devices.empty())
    contexts.emplace_back(ContextOptions{.backend = Backend::cuda});

  for (const Context& context : contexts) {
    std::vector<double> values(100'003);
    std::ranges::generate(values, [last = 0.0]() mutable { return ++last; });
    const RunReport report = square_roots(context, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!(std::abs(values[i] - std::sqrt(i + 1)) < 1e-12)) throw Error("a root is wrong");
    }
    const bool on_cpu = report.backend == Backend::cpu;
    std::cout << "right on " << (on_cpu ? to_string(context.simd()) : "cuda") << "\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
