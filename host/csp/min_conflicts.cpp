// An all-different keeps a count for each value, so a conflict costs one lookup and the memory is
// linear. The greedy start draws values that such a constraint has not used, which on N queens
// leaves only a few dozen to repair.
#include <numeric>
#include <ranges>

#include "host/core/message.hpp"
#include "host/csp/numbers.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/random.hpp"
#include "reckon/core/run.hpp"
#include "reckon/csp/solve.hpp"

namespace reckon::csp {
namespace {

constexpr Value kMostScannedAtStart = 128;
constexpr int kDrawsAtStart = 512;
constexpr Value kMostScanned = 1 << 24;
constexpr int kDraws = 4096;

// An all-different's users of each value.
struct Occupancy {
  Value least;
  std::vector<std::int32_t> counts;
  std::vector<std::int32_t> users;  // Their exclusive or, which names one that is alone.
  std::vector<std::int32_t>
      unused;  // During the start: all unused places, and some that no longer are.
};

class Repairer {
 public:
  Repairer(const Model& model, std::uint64_t seed)
      : model_(model), random_(seed, 0), first_use_(model.size() + 2), is_listed_(model.size()) {
    solution.values.resize(model.size());
    for (const Constraint& constraint : model.constraints()) {
      for (const Var x : constraint.scope) first_use_[x.index + 1] += x.index != Var::kNone ? 1 : 0;
    }
    std::partial_sum(first_use_.begin(), first_use_.end(), first_use_.begin());
    uses_.resize(first_use_.back());
    occupancies_.reserve(model.constraints().size());
    for (const Constraint& constraint : model.constraints()) add(constraint);
  }

  // Returns false if it was stopped, or if no assignment can help.
  bool start(const Run& run) {
    for (std::int32_t x = 0; x < model_.size(); ++x) {
      const auto [least, most] = model_.range({x});
      if (least > most || (x % 256 == 0 && run.interrupted())) return false;
      assigned_ = x + 1;
      place(x, most - least < kMostScannedAtStart ? best_of_all(x)
                                                  : best_drawn(x, kDrawsAtStart, true));
    }
    return !is_hopeless_;
  }

  // Nothing if there is none.
  std::optional<std::int32_t> draw_conflicted() {
    while (!suspects_.empty()) {
      std::swap(suspects_[random_.below(std::ssize(suspects_))], suspects_.back());
      const std::int32_t x = suspects_.back();
      if (conflicts(x, solution.values[x], 1) > 0) return x;
      is_listed_[x] = false;
      suspects_.pop_back();
    }
    return std::nullopt;
  }

  void repair(std::int32_t x, double noise) {
    const auto [least, most] = model_.range({x});
    occupy(x, -1);
    // In a wide domain a random value only adds conflicts, as ties already keep the search moving.
    const bool wanders = most - least < kDraws && random_.uniform() < noise;
    place(x, wanders                       ? least + random_.below(most - least + 1)
             : most - least < kMostScanned ? best_of_all(x)
                                           : best_drawn(x, kDraws, false));
  }

  Assignment solution;

 private:
  struct Use {
    const Constraint* constraint;
    Occupancy* occupancy;
    Value shift;  // From the variable's value to its place there. Without one, the scope's last
                  // index.
  };

  void add(const Constraint& constraint) {
    Occupancy* occupancy = constraint.kind == Kind::all_different && !constraint.is_reified
                               ? occupancy_for(constraint)
                               : nullptr;
    Value last = Var::kNone;
    for (const Var x : constraint.scope) last = std::max<Value>(last, x.index);
    if (last == Var::kNone && !solution.satisfies(constraint)) is_hopeless_ = true;
    for (const Var x : constraint.scope) {
      if (x.index == Var::kNone) continue;
      uses_[--first_use_[x.index + 1]] = {
          &constraint, occupancy, occupancy != nullptr ? x.offset - occupancy->least : last};
    }
  }

  // Null if the values are too sparse to count, or if the scope has constants or repeats.
  Occupancy* occupancy_for(const Constraint& constraint) {
    Range all = {kBeyond, -kBeyond};
    std::vector<std::int32_t> indices = {Var::kNone};
    for (const Var x : constraint.scope) {
      all = {std::min(all.least, model_.range(x).least), std::max(all.most, model_.range(x).most)};
      indices.push_back(x.index);
    }
    std::ranges::sort(indices);
    if (all.least > all.most || all.most - all.least > 64 * std::ssize(indices) + 4096 ||
        std::ranges::adjacent_find(indices) != indices.end()) {
      return nullptr;
    }
    const auto size = static_cast<std::int32_t>(all.most - all.least + 1);
    return &occupancies_.emplace_back(all.least, std::vector<std::int32_t>(size),
                                      std::vector<std::int32_t>(size),
                                      std::vector(std::from_range, std::views::iota(0, size)));
  }

  std::span<const Use> uses_of(std::int32_t x) const {
    return {uses_.data() + first_use_[x + 1], uses_.data() + first_use_[x + 2]};
  }

  bool is_broken(const Use& use) {
    if (use.shift >= assigned_) return false;
    scratch_.clear();
    for (const Var y : use.constraint->scope) scratch_.push_back(solution[y]);
    return !use.constraint->holds(scratch_);
  }

  // `own` is 1 if x itself is counted at that value.
  Index conflicts(std::int32_t x, Value value, int own = 0) {
    solution.values[x] = value;
    Index count = 0;
    for (const Use& use : uses_of(x)) {
      count += use.occupancy != nullptr ? use.occupancy->counts[value + use.shift] - own
               : is_broken(use)         ? 1
                                        : 0;
    }
    return count;
  }

  Value best_of_all(std::int32_t x) {
    const auto [least, most] = model_.range({x});
    Index fewest = INT64_MAX;
    ties_.clear();
    for (Value value = least; value <= most; ++value) {
      const Index count = conflicts(x, value);
      if (count < fewest) ties_.clear();
      fewest = std::min(fewest, count);
      if (count == fewest) ties_.push_back(value);
    }
    return ties_[random_.below(std::ssize(ties_))];
  }

  std::optional<Value> draw_unused(const Use& use) {
    std::vector<std::int32_t>& unused = use.occupancy->unused;
    while (!unused.empty()) {
      std::int32_t& place = unused[random_.below(std::ssize(unused))];
      if (use.occupancy->counts[place] == 0) return place - use.shift;
      place = unused.back();
      unused.pop_back();
    }
    return std::nullopt;
  }

  Value best_drawn(std::int32_t x, int draws, bool prefers_unused) {
    const auto [least, most] = model_.range({x});
    const Use* tightest = nullptr;
    for (const Use& use : uses_of(x)) {
      if (!prefers_unused || use.occupancy == nullptr) continue;
      if (tightest == nullptr || use.occupancy->counts.size() < tightest->occupancy->counts.size())
        tightest = &use;
    }
    std::pair<Index, Value> best = {INT64_MAX, least};
    for (; draws > 0 && best.first > 0; --draws) {
      Value value = tightest != nullptr ? draw_unused(*tightest).value_or(kBeyond) : kBeyond;
      if (value < least || value > most) value = least + random_.below(most - least + 1);
      if (const Index count = conflicts(x, value); count < best.first) best = {count, value};
    }
    return best.second;
  }

  void suspect(std::int32_t x) {
    if (x == Var::kNone || is_listed_[x]) return;
    is_listed_[x] = true;
    suspects_.push_back(x);
  }

  void occupy(std::int32_t x, int change) {
    for (const Use& use : uses_of(x)) {
      if (use.occupancy == nullptr) continue;
      use.occupancy->counts[solution.values[x] + use.shift] += change;
      use.occupancy->users[solution.values[x] + use.shift] ^= x;
    }
  }

  void place(std::int32_t x, Value value) {
    solution.values[x] = value;
    for (const Use& use : uses_of(x)) {
      if (use.occupancy == nullptr) {
        if (!is_broken(use)) continue;
        for (const Var y : use.constraint->scope) suspect(y.index);
      } else if (const std::int32_t count = use.occupancy->counts[value + use.shift]; count > 0) {
        suspect(x);
        if (count == 1) suspect(use.occupancy->users[value + use.shift]);
      }
    }
    occupy(x, 1);
  }

  const Model& model_;
  RandomStream random_;
  std::vector<Index> first_use_;
  std::vector<Use> uses_;
  std::vector<Occupancy> occupancies_;
  std::vector<std::int32_t> suspects_;  // Every variable that is in a conflict, and some that were.
  std::vector<bool> is_listed_;
  std::vector<Value> scratch_;
  std::vector<Value> ties_;
  std::int32_t assigned_ = 0;
  bool is_hopeless_ = false;
};

}  // namespace

Result min_conflicts(const Context& context, const Model& model,
                     const MinConflictsOptions& options) {
  if (options.max_steps < 0)
    throw InvalidInput(message("max_steps must be 0 or more, not ", options.max_steps));
  if (!(options.noise >= 0 && options.noise <= 1))
    throw InvalidInput(message("the noise must be from 0 to 1, not ", options.noise));
  Run run(context);
  double uses = 0;
  for (const Constraint& constraint : model.constraints())
    uses += static_cast<double>(constraint.scope.size());
  context.require_memory(Memory::host, 30.0 * model.size() + 50 * uses, "min-conflicts");
  Repairer repairer(model, options.seed);
  Result result;
  for (bool goes_on = repairer.start(run); goes_on; ++result.nodes) {
    const std::optional<std::int32_t> x = repairer.draw_conflicted();
    if (!x) {
      result.solution = std::move(repairer.solution);
      result.status = Status::satisfied;
      result.count = 1;
    }
    if (!x || result.nodes == options.max_steps || run.interrupted()) break;
    repairer.repair(*x, options.noise);
  }
  if (!result.solution) result.stopped = run.interrupted().value_or(StopReason::iteration_limit);
  result.report = run.report();
  result.report.threads = 1;
  return result;
}

}  // namespace reckon::csp
