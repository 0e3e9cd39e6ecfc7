// Every classical search strategy, over any Problem, on the CPU.
// A* tests the goal on removal and reopens states (Hart, Nilsson and Raphael, 1968), so any
// admissible heuristic gives the optimum. IDA* is Korf's (1985).
#pragma once

#include <atomic>
#include <ranges>
#include <thread>

#include "reckon/core/parallel.hpp"
#include "reckon/search/detail/solver.hpp"

namespace reckon::search {

/// Keeps the memory of one search for the next, which then costs only what it touches.
/// It serves one call at a time.
template <Problem P>
struct Workspace : detail::Storage<P> {};

/// `observer(state, cost)` is called for each expansion.
/// Throws InvalidInput for a bad option or a negative or NaN step cost, and OutOfMemory past the
/// default budget. A limit that the caller set gives Status::cut_off.
template <Problem P, std::invocable<const StateOf<P>&, double> Observer = Ignore>
[[nodiscard]] Result<P> find_path(const Context& context, const P& problem, Workspace<P>& workspace,
                                  const Options& options = {}, Observer observer = {}) {
  Run run(context);
  detail::check(options);
  detail::Watch watch(run, options.max_expansions);
  Result<P> result;
  detail::solve<P>(problem, options, workspace, watch, observer, result);
  result.report = run.report();
  result.report.threads = 1;
  return result;
}

template <Problem P, std::invocable<const StateOf<P>&, double> Observer = Ignore>
[[nodiscard]] Result<P> find_path(const Context& context, const P& problem,
                                  const Options& options = {}, Observer observer = {}) {
  Workspace<P> workspace;
  return find_path(context, problem, workspace, options, std::move(observer));
}

/// Solves the problems in parallel, with a workspace for each thread. The context's limits are for
/// the whole batch, and max_expansions for each problem.
template <std::ranges::random_access_range Range, Problem P = std::ranges::range_value_t<Range>>
[[nodiscard]] BatchResult<P> find_paths(const Context& context, const Range& problems,
                                        const Options& options = {}) {
  Run run(context);
  detail::check(options);
  const Index count = std::ranges::ssize(problems);
  const auto workers = static_cast<int>(std::clamp<Index>(count, 1, context.threads()));
  const std::thread::id caller = std::this_thread::get_id();
  BatchResult<P> result = {std::vector<Path<P>>(count), {}};
  std::atomic<Index> taken = 0;
  parallel_tasks(context, workers, [&](Index /*worker*/) {
    Workspace<P> workspace;
    Ignore observer;
    try {
      for (Index i = taken++; i < count; i = taken++) {
        if (std::this_thread::get_id() == caller) run.progress({"queries", i, count});
        detail::Watch watch(run, options.max_expansions, workers, false);
        detail::solve<P>(std::ranges::begin(problems)[i], options, workspace, watch, observer,
                         result.paths[i]);
      }
    } catch (...) {
      taken = count;
      throw;
    }
  });
  result.report = run.report();
  result.report.threads = workers;
  return result;
}

}  // namespace reckon::search
