#include "host/mdp/elimination.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "reckon/mdp/model.hpp"

namespace reckon::bellman {
namespace {

constexpr double kLeastPivot = 0x1p-44;

// The policy's rows. A state that goes nowhere else is solved at once, and widens no band.
class Chain {
 public:
  Chain(const ModelView& model, std::span<const std::int32_t> policy)
      : model_(model), policy_(policy), absorbs_(policy.size()) {
    for (Index state = 0; state < model.states; ++state) {
      const Span entries = model.entries_of(row_of(state));
      if (entries.end - entries.begin > 1) continue;
      absorbs_[state] = 1;
      for_each_entry(state, [&](double, Index next) { absorbs_[state] = next == state ? 1 : 0; });
    }
  }

  bool absorbs(Index state) const { return absorbs_[state] != 0; }

  template <class Function>
  void for_each_entry(Index state, const Function& function) const {
    model_.for_each_entry(state, row_of(state), 0, 1, function);
  }

 private:
  Index row_of(Index state) const { return model_.row_of(model_.choice_of(state, policy_[state])); }

  const ModelView& model_;
  std::span<const std::int32_t> policy_;
  std::vector<std::uint8_t> absorbs_;
};

}  // namespace

double elimination_cost(const Context& context, const ModelView& model,
                        std::span<const std::int32_t> policy) {
  constexpr double kEntryCost = 24;  // One thread, and each step waits for the last.
  const Index most_kept = std::max<Index>(4 << 20, 32 * Index{model.states});
  const Chain chain(model, policy);
  std::vector<Index> kept_before = {0};
  Index reach = 0;
  double cost = 0;
  for (Index state = 0; state < model.states; ++state) {
    Index lowest = state;
    chain.for_each_entry(state, [&](double, Index next) {
      if (chain.absorbs(next)) return;
      lowest = std::min(lowest, next);
      reach = std::max(reach, next);
    });
    const Index width = std::max<Index>(reach - state, 0);
    cost += kEntryCost * static_cast<double>(state - lowest + 1) +
            static_cast<double>(kept_before[state] - kept_before[lowest] + 4 * width);
    kept_before.push_back(kept_before.back() + width);
    if (kept_before.back() > most_kept) return kInfinity;
  }
  const double bytes = 16.0 * kept_before.back() + 40.0 * model.states;
  return context.fits(Memory::host, bytes) ? cost : kInfinity;
}

// Row by row, each state is put in terms of the states after it. The pivot is the sum of all that
// leaves the state, so nothing is subtracted (Grassmann, Taksar and Heyman's way).
void eliminate(const ModelView& model, std::span<const std::int32_t> policy, double discount,
               std::span<double> steps) {
  const Chain chain(model, policy);
  const Index states = model.states;
  for (Index state = 0; state < states; ++state) {
    if (chain.absorbs(state) && policy[state] != kNoAction) {
      steps[state] /= std::max(1 - discount, kLeastPivot);
    }
  }

  std::vector<double> row = make_vector<double>(states);
  std::vector<double> leaks = make_vector<double>(states);  // The chance of never coming back.
  std::vector<Index> first = make_vector<Index>(states + 1);
  std::vector<double> weights;  // From first[s] on, those of the states s + 1, s + 2, ...
  for (Index state = 0; state < states; ++state) {
    first[state + 1] = first[state];
    if (chain.absorbs(state)) continue;
    Span used = {state, state + 1};
    double step = steps[state];
    double leak = 1 - discount;
    chain.for_each_entry(state, [&](double probability, Index next) {
      if (chain.absorbs(next)) {
        step += discount * probability * steps[next];
        leak += discount * probability;
      } else {
        row[next] = discount * probability;
        used = {std::min(used.begin, next), std::max(used.end, next + 1)};
      }
    });
    for (Index earlier = used.begin; earlier < state; ++earlier) {
      const double weight = std::exchange(row[earlier], 0);
      if (weight == 0) continue;
      step += weight * steps[earlier];
      leak += weight * leaks[earlier];
      const Index count = first[earlier + 1] - first[earlier];
      const double* from = weights.data() + first[earlier];
      for (Index i = 0; i < count; ++i) row[earlier + 1 + i] += weight * from[i];
      used.end = std::max(used.end, earlier + 1 + count);
    }

    row[state] = 0;
    double pivot = leak;
    for (Index later = state + 1; later < used.end; ++later) pivot += row[later];
    if (pivot == 0) pivot = leak = kLeastPivot;
    for (Index later = state + 1; later < used.end; ++later) {
      weights.push_back(std::exchange(row[later], 0) / pivot);
    }
    first[state + 1] = std::ssize(weights);
    steps[state] = step / pivot;
    leaks[state] = leak / pivot;
  }

  for (Index state = states - 1; state >= 0; --state) {
    for (Index i = first[state]; i < first[state + 1]; ++i) {
      steps[state] += weights[i] * steps[state + 1 + i - first[state]];
    }
  }
}

}  // namespace reckon::bellman
