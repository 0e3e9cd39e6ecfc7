// Google Benchmark over every workload, size and backend, named family/workload/size/backend.
#include <benchmark/benchmark.h>

#include <string>

#include "bench/compare.hpp"

namespace reckon::bench {
namespace {

// Generating takes longer than running, and benchmarks that share an input are neighbors.
const Input& input_for(const Workload& workload, const Settings& settings) {
  static std::optional<Input> input;
  static std::pair<const Workload*, Settings> key;
  if (key != std::pair(&workload, settings)) {
    input.reset();
    input = workload.generate(Context(), settings, 0);
    key = {&workload, settings};
  }
  return *input;
}

void measure(benchmark::State& state, const Workload* workload, Size size, const Context& context) {
  const Settings settings = workload->settings(size);
  const Trial trial = workload->prepare(context, input_for(*workload, settings), settings);
  trial();
  double work = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const Outcome outcome = trial();
    state.SetIterationTime(outcome.report.seconds);
    work += outcome.work;
  }
  state.counters[std::string(workload->unit)] = {work, benchmark::Counter::kIsRate};
}

void register_all() {
  const Lineup lineup({});
  if (!lineup.why_no_gpu.empty()) benchmark::AddCustomContext("no GPU", lineup.why_no_gpu);
  for (const Workload& workload : workloads()) {
    for (const Size size : {Size::small, Size::medium, Size::large}) {
      for (const Context& context : lineup.contexts) {
        std::string name(workload.family);
        name.append("/").append(workload.name).append("/");
        name.append(kSizeNames.at(std::to_underlying(size))).append("/");
        name.append(context.options().backend == Backend::cuda
                        ? "cuda"
                        : "cpu" + std::to_string(context.threads()));
        benchmark::RegisterBenchmark(name.c_str(), measure, &workload, size, context)
            ->UseManualTime()
            ->Unit(benchmark::kMillisecond);
      }
    }
  }
}

}  // namespace
}  // namespace reckon::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  reckon::bench::register_all();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
