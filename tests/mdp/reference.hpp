// MDPs by the definitions, straight from the triplets and in long double.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "reckon/reckon.hpp"

namespace reckon::test {

inline constexpr std::array kMethods = {MdpMethod::automatic, MdpMethod::value, MdpMethod::policy,
                                        MdpMethod::modified};

struct TableMdp {
  std::int32_t states = 0;
  std::vector<Transition> transitions = {};
  std::vector<TerminalState> terminals = {};

  Mdp build(const Context& context) const {
    return Mdp::from_transitions(context, transitions, {.states = states, .terminals = terminals});
  }

  /// For each state, the Q-value of each available action.
  template <class Real>
  std::vector<std::map<int, long double>> q(const std::vector<Real>& values,
                                            double discount) const {
    std::vector<std::map<int, long double>> table(states);
    std::vector<std::map<int, long double>> mass(states);
    for (const Transition& t : transitions) {
      table[t.state][t.action] +=
          t.probability * (t.reward + static_cast<long double>(discount) * values[t.next_state]);
      mass[t.state][t.action] += t.probability;
    }
    for (std::int32_t state = 0; state < states; ++state) {
      for (auto& [action, value] : table[state]) value /= mass[state][action];
    }
    for (const TerminalState& terminal : terminals) table[terminal.state].clear();
    return table;
  }

  template <class Real>
  std::vector<Real> sweep(const std::vector<Real>& values, double discount) const {
    const auto table = q(values, discount);
    std::vector<Real> next(states);
    for (std::int32_t state = 0; state < states; ++state) {
      long double best = table[state].empty() ? 0 : -INFINITY;
      for (const auto& [action, value] : table[state]) best = std::max(best, value);
      next[state] = static_cast<Real>(best);
    }
    for (const auto& [state, value] : terminals) next[state] = value;
    return next;
  }
};

enum class Structure { scattered, banded, shifted, shifted_with_own_rewards, repeated };

/// A random model with unavailable actions and terminal states, whose rows have up to `length`
/// transitions.
inline TableMdp random_model(Structure structure, std::int32_t states, int length, int actions = 3,
                             std::uint64_t seed = 0) {
  const bool shifts =
      structure == Structure::shifted || structure == Structure::shifted_with_own_rewards;
  TableMdp model = {states};
  for (std::int32_t state = 0; state < states; ++state) {
    RandomStream own(seed, state);
    if (own.below(40) == 0) {
      if (own.below(2) == 0) model.terminals.push_back({state, 1 + state % 2 * 2.5});
      continue;
    }
    const Index kind = shifts ? (state < states / 2 ? state / 300 : own.below(3)) : state;
    for (std::int32_t action = 0; action < actions; ++action) {
      RandomStream row(seed + 1,
                       structure == Structure::repeated ? own.below(23) : kind * actions + action);
      if (row.below(5) == 0) continue;
      const Index count = length - row.below(length / 2 + 1);
      const Index start = row.below(std::max<Index>(1, states - count));
      const double reward = (structure == Structure::shifted ? row : own).uniform() - 0.5;
      std::vector<double> weights(count);
      double total = 0;
      for (double& weight : weights) total += weight = 0.01 + row.uniform();
      for (Index i = 0; i < count; ++i) {
        Index next = row.below(states);
        if (structure == Structure::banded) next = (start + i) % states;
        if (shifts) next = std::clamp<Index>(state + next % 21 - 10, 0, states - 1);
        const double extra = structure == Structure::scattered ? row.uniform() : 0;
        model.transitions.push_back(
            {state, action, static_cast<std::int32_t>(next), weights[i] / total, reward + extra});
      }
    }
  }
  return model;
}

}  // namespace reckon::test
