// What an MDP's structure alone decides: where a policy can stay for ever, and where it can be sure
// to arrive. Nothing here recurses.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/bellman/model.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bellman {

/// One for each state, or for each choice.
using Flags = std::vector<char>;

template <class Predicate>
Flags flags_where(Index count, const Predicate& predicate) {
  Flags flags(count);
  for (std::int32_t i = 0; i < count; ++i) flags[i] = predicate(i);
  return flags;
}

/// Thrown out of the analysis, which has no answer to flag.
struct Interrupted {
  StopReason reason;
};

/// Numbers the choices of all states in order, whatever the model's layout.
class ChoiceGraph {
 public:
  static constexpr std::int32_t kNone = -1;

  ChoiceGraph(const Run& run, const ModelView& model);

  std::int32_t states() const { return model_.states; }
  std::int32_t choices() const { return first_choice_.back(); }
  std::int32_t first_choice(std::int32_t state) const { return first_choice_[state]; }
  std::int32_t owner(std::int32_t choice) const { return owners_[choice]; }
  std::int32_t action(std::int32_t choice) const { return model_.actions[stored(choice)]; }
  double reward(std::int32_t choice) const {
    return model_.reward(owner(choice), model_.choices_of(owner(choice)).begin, stored(choice));
  }

  /// Calls `function(probability, next_state)`.
  template <class Function>
  void for_each_successor(std::int32_t choice, const Function& function) const {
    model_.for_each_entry(owner(choice), model_.row_of(stored(choice)), 0, 1,
                          [&](double probability, Index next) {
                            if (probability > 0) function(probability, std::int32_t(next));
                          });
  }

  /// Gives each state the lowest of those that it may reach and be reached from by `usable`
  /// choices.
  std::vector<std::int32_t> strong_components(const Flags& usable) const;
  /// The maximal end components: the largest sets in which `usable` choices can stay for ever and
  /// visit every state. Keeps only the choices that do so. Gives each state the lowest state of its
  /// component, or kNone.
  std::vector<std::int32_t> end_components(Flags& usable) const;

  /// The states from which `usable` choices may reach a target.
  Flags can_reach(const Flags& targets, const Flags& usable) const;
  /// Those from which they can be sure to. Keeps only the choices that stay among them.
  Flags surely_reach(const Flags& targets, Flags& usable) const;
  /// Sets the choice of each other state that can reach a target to one that heads for it.
  void route(const Flags& targets, const Flags& usable, std::vector<std::int32_t>& choices) const;

 private:
  Index stored(std::int32_t choice) const {
    return model_.choices_of(owner(choice)).begin + (choice - first_choice_[owner(choice)]);
  }
  std::span<const std::int32_t> choices_into(std::int32_t state) const {
    return {sources_.data() + first_source_[state], sources_.data() + first_source_[state + 1]};
  }
  std::vector<std::int32_t> distances(const Flags& targets, const Flags& usable) const;
  bool cut_off(const Flags& lost, const Flags& safe, Flags& usable) const;

  const Run& run_;
  ModelView model_;
  std::vector<std::int32_t> first_choice_;
  std::vector<std::int32_t> owners_;
  Flags moves_;  // Whether a choice may lead to another state.
  std::vector<Index> first_source_;
  std::vector<std::int32_t> sources_;  // For each state, the other states' choices that lead to it.
};

}  // namespace reckon::bellman
