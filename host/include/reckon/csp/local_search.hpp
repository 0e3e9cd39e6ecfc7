// Local search over a state of your own. A problem has the type State and these const members, as
// far as a method needs them:
//
//   State random_state(RandomStream&);
//   double cost(const State&);                         lower is better
//   void neighbors(const State&, auto&& visit);        hill_climb; calls visit(state) for each
//   State random_neighbor(const State&, RandomStream&);             anneal and evolve
//   State cross(const State&, const State&, RandomStream&);         evolve
//
// Each method returns the best state that it met, which need not be the best there is. A seed gives
// one result at any thread count, unless the context stops it.
#pragma once

#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "reckon/core/errors.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/core/random.hpp"
#include "reckon/core/run.hpp"

namespace reckon::csp {

template <class P>
concept Landscape =
    std::copyable<typename P::State> && requires(const P& problem, RandomStream& random) {
      { problem.cost(problem.random_state(random)) } -> std::convertible_to<double>;
    };

struct HillClimbOptions {
  Index restarts = 100;  ///< Climbs in all.
  Index sideways = 20;   ///< Steps in a row that may leave the cost as it is.
  double target = -std::numeric_limits<double>::infinity();  ///< A cost that ends the search.
  std::uint64_t seed = 0;
};

struct AnnealOptions {
  Index steps = 100'000;  ///< Of each run, over which the temperature falls geometrically.
  Index restarts = 4;     ///< Runs in all.
  /// By default the mean change of cost between random neighbors, and a thousandth of that.
  std::optional<double> first_temperature = {};
  std::optional<double> last_temperature = {};
  double target = -std::numeric_limits<double>::infinity();
  std::uint64_t seed = 0;
};

struct EvolveOptions {
  Index population = 200;
  Index generations = 500;
  double mutation = 0.5;  ///< The chance that a child is replaced by a neighbor.
  Index tournament = 3;   ///< A parent is the best of this many. The best of all always survives.
  double target = -std::numeric_limits<double>::infinity();
  std::uint64_t seed = 0;
};

template <class State>
struct LocalResult {
  State state;
  double cost;
  StopReason stopped;  ///< `converged` if it met the target.
  RunReport report;
};

namespace detail {

/// Throws InvalidInput, saying `rule`, unless it `holds`.
void require(bool holds, const char* rule);

template <Landscape P>
struct Scored {
  typename P::State state;
  double cost;

  Scored(const P& problem, typename P::State given)
      : state(std::move(given)), cost(problem.cost(state)) {
    if (std::isnan(cost)) throw InvalidInput("a state's cost is NaN");
  }

  LocalResult<typename P::State> finish(Run& run, double target) {
    const StopReason stopped = cost <= target
                                   ? StopReason::converged
                                   : run.interrupted().value_or(StopReason::iteration_limit);
    return {std::move(state), cost, stopped, run.report()};
  }
};

/// The best of `attempt(random, is_wanted)`. Of those that meet the target, the lowest-numbered
/// wins.
template <Landscape P, class Attempt>
auto best_of(const Context& context, Index attempts, double target, std::uint64_t seed,
             const Attempt& attempt) {
  require(attempts >= 1, "restarts must be 1 or more");
  Run run(context);
  std::optional<Scored<P>> best;
  std::pair<double, Index> best_rank;
  std::mutex mutex;
  std::atomic<Index> taken = 0;
  std::atomic<Index> end = attempts;
  parallel_tasks(context, std::min<Index>(context.threads(), attempts), [&](Index /*worker*/) {
    for (Index i = taken++; i < end && (i == 0 || !run.interrupted()); i = taken++) {
      RandomStream random(seed, i);
      Scored<P> found = attempt(random, [&] { return i < end && !run.interrupted(); });
      const std::pair rank(std::max(found.cost, target), i);
      const std::scoped_lock lock(mutex);
      if (best && best_rank < rank) continue;
      if (found.cost <= target) end = i;
      best = std::move(found);
      best_rank = rank;
    }
  });
  return best->finish(run, target);
}

template <Landscape P>
double typical_change(const P& problem, RandomStream& random) {
  constexpr int kSamples = 64;
  double sum = 0;
  int count = 0;
  for (int i = 0; i < kSamples; ++i) {
    const typename P::State state = problem.random_state(random);
    const double change =
        std::abs(1.0 * problem.cost(problem.random_neighbor(state, random)) - problem.cost(state));
    if (change == 0 || !std::isfinite(change)) continue;
    sum += change;
    ++count;
  }
  return count > 0 ? sum / count : 1;
}

}  // namespace detail

/// Steepest descent with random ties, from random starts in parallel.
template <Landscape P>
[[nodiscard]] auto hill_climb(const Context& context, const P& problem,
                              const HillClimbOptions& options = {}) {
  detail::require(options.sideways >= 0, "sideways must be 0 or more");
  const auto climb = [&](RandomStream& random, const auto& is_wanted) {
    detail::Scored<P> here(problem, problem.random_state(random));
    for (Index level_steps = 0; here.cost > options.target && is_wanted();) {
      std::optional<typename P::State> next;
      double least = here.cost;
      Index ties = 0;
      problem.neighbors(here.state, [&](const typename P::State& state) {
        const double cost = problem.cost(state);
        if (cost > least) return;
        ties = cost == least ? ties + 1 : 1;
        least = cost;
        if (ties == 1 || random.below(ties) == 0) next = state;
      });
      level_steps = least == here.cost ? level_steps + 1 : 0;
      if (!next || level_steps > options.sideways) break;
      here = {problem, *std::move(next)};
    }
    return here;
  };
  return detail::best_of<P>(context, options.restarts, options.target, options.seed, climb);
}

/// Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983), in parallel runs.
template <Landscape P>
[[nodiscard]] auto anneal(const Context& context, const P& problem,
                          const AnnealOptions& options = {}) {
  constexpr Index kStepsBetweenChecks = 64;
  RandomStream sampling(options.seed, UINT64_MAX);
  const double first = options.first_temperature ? *options.first_temperature
                                                 : detail::typical_change(problem, sampling);
  const double last = options.last_temperature.value_or(first / 1000);
  detail::require(options.steps >= 1, "steps must be 1 or more");
  detail::require(
      last > 0 && first >= last && std::isfinite(first),
      "the temperatures must be finite and above 0, and the last no higher than the first");
  const double cooling = std::pow(last / first, 1 / static_cast<double>(options.steps));
  const auto cool = [&](RandomStream& random, const auto& is_wanted) {
    detail::Scored<P> here(problem, problem.random_state(random));
    detail::Scored<P> best = here;
    double temperature = first;
    for (Index step = 0; step < options.steps && best.cost > options.target; ++step) {
      if (step % kStepsBetweenChecks == 0 && !is_wanted()) break;
      detail::Scored<P> next(problem, problem.random_neighbor(here.state, random));
      if (next.cost <= here.cost ||
          random.uniform() < std::exp((here.cost - next.cost) / temperature)) {
        here = std::move(next);
        if (here.cost < best.cost) best = here;
      }
      temperature *= cooling;
    }
    return best;
  };
  return detail::best_of<P>(context, options.restarts, options.target, options.seed, cool);
}

/// A genetic algorithm. Each generation's children are made in parallel.
template <Landscape P>
[[nodiscard]] auto evolve(const Context& context, const P& problem,
                          const EvolveOptions& options = {}) {
  constexpr Index kChildrenInChunk = 16;
  using Scored = detail::Scored<P>;
  const Index size = options.population;
  detail::require(size >= 2, "the population must be 2 or more");
  detail::require(options.generations >= 0, "generations must be 0 or more");
  detail::require(options.tournament >= 1, "a tournament must have 1 or more");
  detail::require(options.mutation >= 0 && options.mutation <= 1, "mutation must be from 0 to 1");
  context.require_memory(Memory::host, 2.0 * size * sizeof(Scored), "the population");
  Run run(context);
  std::vector<std::optional<Scored>> parents(size);
  std::vector<std::optional<Scored>> children(size);
  const auto choose = [&](RandomStream& random) -> const typename P::State& {
    const Scored* best = &*parents[random.below(size)];
    for (Index i = 1; i < options.tournament; ++i) {
      const Scored& rival = *parents[random.below(size)];
      if (rival.cost < best->cost) best = &rival;
    }
    return best->state;
  };
  const auto breed = [&](RandomStream& random) {
    const typename P::State& mother = choose(random);
    typename P::State child = problem.cross(mother, choose(random), random);
    return random.uniform() < options.mutation ? problem.random_neighbor(child, random) : child;
  };
  for (Index generation = 0;; ++generation) {
    const Index kept = generation == 0 ? 0 : 1;
    parallel_for(context, size - kept, kChildrenInChunk, [&](const Chunk& chunk) {
      for (Index i = chunk.begin + kept; i < chunk.end + kept; ++i) {
        RandomStream random(options.seed, generation * size + i);
        children[i].emplace(problem,
                            generation == 0 ? problem.random_state(random) : breed(random));
      }
    });
    std::swap(parents, children);
    Scored& best =
        **std::ranges::min_element(parents, {}, [](const auto& each) { return each->cost; });
    run.progress({"generations", generation, options.generations, best.cost});
    if (best.cost <= options.target || generation == options.generations || run.interrupted()) {
      return best.finish(run, options.target);
    }
    children[0] = best;
  }
}

}  // namespace reckon::csp
