// The parts of a search that do not depend on the problem.
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/search/check.hpp"

namespace reckon::search {

std::string_view to_string(Method method) {
  constexpr std::array kNames = {
      "auto",           "dfs",     "bfs", "dls", "ids", "ucs", "greedy", "astar",
      "weighted-astar", "idastar", "jps"};
  return kNames.at(std::to_underlying(method));
}

std::string_view to_string(Status status) {
  constexpr std::array kNames = {"found", "no path", "cut off"};
  return kNames.at(std::to_underlying(status));
}

std::string_view to_string(Limit limit) {
  constexpr std::array kNames = {"none", "depth", "expansions", "time", "memory", "cancelled"};
  return kNames.at(std::to_underlying(limit));
}

namespace detail {

void check(const Options& options) {
  if (!(options.weight >= 1 && options.weight <= 1e9)) {
    throw InvalidInput(message("the weight must be from 1 to 1e9, not ", options.weight));
  }
  if (options.max_expansions < 0) {
    throw InvalidInput(message("max_expansions must be 0 or more, not ", options.max_expansions));
  }
  if (options.method == Method::dls && !options.depth_limit)
    throw_unfit(Method::dls, "a depth limit");
  if (!options.depth_limit) return;
  if (options.method != Method::dls && options.method != Method::ids) {
    throw InvalidInput(
        message("a depth limit is for dls and ids, not ", to_string(options.method)));
  }
  if (*options.depth_limit < 0) {
    throw InvalidInput(message("the depth limit must be 0 or more, not ", *options.depth_limit));
  }
}

double Watch::index_bytes() const {
  constexpr double kLargest = 256 << 20;
  const auto given = static_cast<double>(run_.context().options().memory_budget);
  return given == 0 ? kLargest : std::min(given / sharers_ / 4, kLargest);
}

bool Watch::fits(double bytes) {
  constexpr double kAlwaysThere = 4 << 20;
  const Context& context = run_.context();
  const bool is_given = context.options().memory_budget != 0;
  if (!is_given && bytes <= kAlwaysThere) return true;
  if (budget_ == 0) budget_ = static_cast<double>(context.memory_budget(Memory::host)) / sharers_;
  if (is_given || bytes <= budget_) return bytes <= budget_;
  throw OutOfMemory(message("the search has filled its memory budget of ", describe_bytes(budget_),
                            " after ", expanded, " expansions; idastar and ids need almost none"));
}

bool Watch::check(double bytes) {
  constexpr Index kMostBetweenChecks = 256;
  constexpr Index kBetweenReports = kMostBetweenChecks << 10;
  if (const std::optional<StopReason> reason = run_.interrupted()) {
    limit = reason == StopReason::cancelled ? Limit::cancelled : Limit::time;
  } else if (expanded >= max_expansions_) {
    limit = Limit::expansions;
  } else if (!fits(bytes)) {
    limit = Limit::memory;
  } else {
    // One expansion may be slow or large, so the gap is at most a quarter of the work so far.
    const auto quarter =
        static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(expanded / 4)));
    next_check_ =
        std::min(expanded + std::clamp<Index>(quarter, 1, kMostBetweenChecks), max_expansions_);
    if (shows_progress_ && expanded > 0 && expanded % kBetweenReports == 0) {
      run_.progress({"expansions", expanded});
    }
  }
  return limit == Limit::none;
}

void throw_bad_cost(double cost) {
  throw InvalidInput(message("a step's cost must be 0 or more, not ", cost));
}

void throw_bad_estimate() { throw InvalidInput("the heuristic gave NaN"); }

void throw_bad_index(Index index, Index count) {
  throw InvalidInput(message("a state has the index ", index, ", but state_count() is ", count));
}

void throw_too_many_states() { throw OutOfMemory("a search can keep 2^31 states at most"); }

void throw_unfit(Method method, const char* needs) {
  throw InvalidInput(message("the method ", to_string(method), " needs ", needs));
}

void throw_unrepeatable() {
  throw InvalidInput("a state's successors changed during the search, or == does not match them");
}

void throw_unchecked(Limit limit) {
  if (limit == Limit::memory) throw OutOfMemory("the states are too many to check in this memory");
  throw NoAnswer("the check was stopped before it had seen every state");
}

}  // namespace detail
}  // namespace reckon::search
