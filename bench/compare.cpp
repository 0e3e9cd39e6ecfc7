#include "bench/compare.hpp"

#include <limits>

namespace reckon::bench {

Lineup::Lineup(const ContextOptions& options) {
  const auto with = [&](Backend backend, int threads) {
    ContextOptions changed = options;
    changed.backend = backend;
    changed.threads = threads;
    changed.progress = {};
    changed.time_limit = std::numeric_limits<double>::infinity();  // Runs must do equal work.
    return Context(changed);
  };
  contexts.push_back(with(Backend::cpu, 1));
  if (const Context all = with(Backend::cpu, options.threads); all.threads() > 1) {
    contexts.push_back(all);
  }
  if (options.backend == Backend::cpu) {
    why_no_gpu = "the cpu backend was asked for";
    return;
  }
  const Context gpu = with(Backend::cuda, options.threads);
  try {
    Run(gpu).place({"the benchmark"}, {});
    contexts.push_back(gpu);
  } catch (const BackendError& error) {
    if (options.backend == Backend::cuda) throw;
    why_no_gpu = error.what();
  }
}

std::optional<std::vector<Timing>> compare(const Lineup& lineup, const Workload& workload,
                                           const Settings& settings, std::uint64_t seed,
                                           int rounds) {
  const Input input = workload.generate(lineup.contexts.back(), settings, seed);
  std::vector<Trial> trials;
  trials.reserve(lineup.contexts.size());
  for (const Context& context : lineup.contexts) {
    trials.push_back(workload.prepare(context, input, settings));
  }

  std::vector<Timing> timings(trials.size());
  Outcome reference;
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const Outcome outcome = trials[i]();
      if (lineup.contexts[i].options().stop.stop_requested()) return std::nullopt;
      if (round == 0 && i == 0) reference = outcome;
      Timing& timing = timings[i];
      timing.agrees = timing.agrees && same_answer(reference, outcome);
      if (round <= 1 || outcome.report.seconds < timing.report.seconds) {
        timing.report = outcome.report;
        timing.throughput = outcome.work / outcome.report.seconds;
      }
    }
  }
  return timings;
}

}  // namespace reckon::bench
