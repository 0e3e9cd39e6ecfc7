#include "host/csp/branching.hpp"

#include <cmath>
#include <ranges>

namespace reckon::csp {
namespace {

using Test = Decision::Test;

// So that a node of a huge model does not cost a pass over all of it.
constexpr std::size_t kMostRankedAutomatically = 2048;
// Wider domains are halved, where the order of values is ours to choose or would be too slow.
constexpr Value kWidestEnumerated = 4096;

// The first open variable with the least score. A score of `unbeatable` ends the search.
template <class Score, class Number = std::invoke_result_t<Score, Var>>
Var least_by(const Store& store, std::span<const Var> variables, const Score& score,
             std::type_identity_t<std::optional<Number>> unbeatable = {}) {
  Var best = variables.front();
  Number least = score(best);
  for (const Var x : variables.subspan(1)) {
    if (least == unbeatable) break;
    if (store.is_fixed(x)) continue;
    if (const Number own = score(x); own < least) {
      least = own;
      best = x;
    }
  }
  return best;
}

Value nth_value(const Store& store, Var x, Value n) {
  Value value = store.least(x);
  if (store.size(x) == store.most(x) - value + 1) return value + n;
  for (; n > 0; --n) value = store.next(x, value);
  return value;
}

Value midpoint(const Store& store, Var x) {
  return floor_divide<Value>(store.least(x) + store.most(x), 2);
}

Value nearest_to_middle(const Store& store, Var x) {
  const Value twice = store.least(x) + store.most(x);
  Value below = midpoint(store, x);
  const Value above = store.next(x, below);
  while (!store.contains(x, below)) --below;
  return twice - 2 * below <= 2 * above - twice ? below : above;
}

Value value_that_leaves_most(Store& store, const Run& run, Var x) {
  Value best = store.least(x);
  double fewest = HUGE_VAL;
  for (Value value = best; value < kBeyond && !store.was_interrupted();
       value = store.next(x, value)) {
    const Store::Mark mark = store.descend();
    if (store.assign(x, value) && store.propagate(run) && store.values_lost(mark) < fewest) {
      fewest = store.values_lost(mark);
      best = value;
    }
    store.undo(mark);
  }
  return best;
}

}  // namespace

bool Decision::apply(Store& store) const {
  if (test == Test::equal) return store.assign(x, value);
  if (test == Test::not_equal) return store.remove(x, value);
  return test == Test::at_most ? store.at_most(x, value) : store.at_least(x, value);
}

Decision Decision::negated() const {
  if (test == Test::at_most) return {x, Test::at_least, value + 1};
  if (test == Test::at_least) return {x, Test::at_most, value - 1};
  return {x, test == Test::equal ? Test::not_equal : Test::equal, value};
}

Decision Decision::opposite(const Store& store) const {
  if (test == Test::equal && value == store.least(x)) return {x, Test::at_least, value + 1};
  if (test == Test::equal && value == store.most(x)) return {x, Test::at_most, value - 1};
  return negated();
}

Brancher::Brancher(const Options& options, Index size, Index all, std::span<const double> leanings,
                   std::uint64_t stream)
    : phases_(options.phases), leanings_(leanings), random_(options.seed, stream) {
  const Index main_end = size - options.auxiliary;
  for (Phase& phase : phases_)
    std::erase_if(phase.variables, [&](Var x) { return x.index >= main_end; });
  for (const auto& [begin, end] : {std::pair(Index{0}, main_end), std::pair(main_end, all)}) {
    const auto variable = [](Index i) { return Var{static_cast<std::int32_t>(i)}; };
    phases_.push_back(
        {{std::from_range, std::views::iota(begin, end) | std::views::transform(variable)},
         options.variable_order,
         options.value_order});
  }
  first_open_.resize(phases_.size());
}

void Brancher::break_ties_anew() {
  for (auto&& [phase, first] : std::views::zip(phases_, first_open_)) {
    if (phase.variable_order != VariableOrder::automatic) continue;
    const std::span open = std::span(phase.variables).subspan(first);
    for (Index i = 1; i < std::ssize(open); ++i) std::swap(open[i], open[random_.below(i + 1)]);
  }
}

std::optional<Decision> Brancher::choose(Store& store, const Run& run) {
  for (phase_ = 0; phase_ < phases_.size(); ++phase_) {
    const Phase& phase = phases_[phase_];
    Bits first = first_open_[phase_];
    while (first < phase.variables.size() && store.is_fixed(phase.variables[first])) ++first;
    if (first != first_open_[phase_]) store.set(first_open_[phase_], first);
    if (first == phase.variables.size()) continue;
    const Var x =
        choose_variable(store, std::span(phase.variables).subspan(first), phase.variable_order);
    return choose_value(store, run, x, phase.value_order);
  }
  return std::nullopt;
}

Var Brancher::choose_variable(const Store& store, std::span<const Var> open,
                              VariableOrder order) const {
  using enum VariableOrder;
  switch (order) {
    case input:
      return open.front();
    case fewest_values:
      return least_by(store, open, [&](Var x) { return store.size(x); }, 2);
    case most_values:
      return least_by(store, open, [&](Var x) { return -store.size(x); });
    case degree:
      return least_by(store, open, [&](Var x) { return -store.degree(x); });
    case fewest_values_then_degree:
      return least_by(store, open,
                      [&](Var x) { return std::pair(store.size(x), -store.degree(x)); });
    case least_value:
      return least_by(store, open, [&](Var x) { return store.least(x); });
    case greatest_value:
      return least_by(store, open, [&](Var x) { return -store.most(x); });
    case regret:
      return least_by(store, open,
                      [&](Var x) { return store.least(x) - store.next(x, store.least(x)); });
    default:
      if (order == automatic) open = open.first(std::min(open.size(), kMostRankedAutomatically));
      return least_by(store, open,
                      [&](Var x) { return static_cast<float>(store.size(x)) / store.weight(x); });
  }
}

Decision Brancher::choose_automatically(const Store& store, Var x) const {
  const bool has_holes = store.domain(x).form != Domain::Form::bounds;
  if (!favorite.empty()) {
    const Value value = favorite[x.index] + x.offset;
    if (store.contains(x, value)) {
      if (has_holes || value == store.least(x)) return {x, Test::equal, value};
      return {x, Test::at_least, value};
    }
  }
  const double leaning = x.index < std::ssize(leanings_) ? leanings_[x.index] : 0;
  if (store.size(x) <= kWidestEnumerated)
    return {x, Test::equal, leaning > 0 ? store.most(x) : store.least(x)};
  if (leaning == 0 && store.least(x) < 0 && store.most(x) >= 0) return {x, Test::at_least, 0};
  const bool goes_up = leaning > 0 || (leaning == 0 && store.most(x) < 0);
  return goes_up ? Decision{x, Test::at_least, midpoint(store, x) + 1}
                 : Decision{x, Test::at_most, midpoint(store, x)};
}

Decision Brancher::choose_value(Store& store, const Run& run, Var x, ValueOrder order) {
  using enum ValueOrder;
  if (order == automatic) return choose_automatically(store, x);
  if (order == least || order == greatest)
    return {x, Test::equal, order == least ? store.least(x) : store.most(x)};
  if (order == upper_half) return {x, Test::at_least, midpoint(store, x) + 1};
  const Value size = store.size(x);
  const bool must_halve = order == least_constraining && size > kWidestEnumerated;
  if (order == lower_half || must_halve) return {x, Test::at_most, midpoint(store, x)};
  const Value value = order == median   ? nth_value(store, x, (size - 1) / 2)
                      : order == middle ? nearest_to_middle(store, x)
                      : order == random ? nth_value(store, x, random_.below(size))
                                        : value_that_leaves_most(store, run, x);
  // A domain that can have no hole could not lose that value alone.
  if (store.domain(x).form == Domain::Form::bounds && value != store.least(x))
    return {x, Test::at_least, value};
  return {x, Test::equal, value};
}

}  // namespace reckon::csp
