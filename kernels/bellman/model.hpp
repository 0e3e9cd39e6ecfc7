// An MDP as the sweep kernels see it. A sweep is bound by memory, so the model is stored once, in
// whichever of these forms is the smallest.
//
// A *choice* is an available action of a state. It has a reward and a *row* of transitions. A
// terminal state has one choice, with an empty row and its fixed value as the reward, so that no
// kernel treats it specially.
#pragma once

#include <cstdint>

#include "reckon/core/memory.hpp"
#include "reckon/kernel/sums.hpp"

namespace reckon::bellman {

enum class Layout {
  direct,       // Choice c owns row c.
  shared_rows,  // Equal rows are stored, and multiplied, once.
  stencils,     // States that differ only by a shift share their choices; targets are relative.
};

// How a row gives its targets.
enum class Encoding {
  wide,    // 32 bits each.
  narrow,  // 16 bits each, from the row's base.
  runs,    // None: consecutive states from the row's base, with zeros in any holes.
};

template <template <class> class Array>
struct ModelArrays {
  Array<Index> first_choice;  // For each state (or stencil), and one past the last.
  Array<std::int32_t> actions;
  Array<double> rewards;
  Array<std::int32_t> row_of_choice;  // Layout::shared_rows.

  Array<Index> first_entry;  // For each row, and one past the last.
  Array<double> probabilities;
  Array<std::int32_t> row_bases;
  Array<std::int32_t> wide_targets;
  Array<std::uint16_t> narrow_targets;

  Array<std::uint16_t> stencil_of_state;
  Array<std::int32_t> stencil_reach;  // The highest relative target, and at least 0.
  // [n-th choice][state]. Takes the place of `rewards` when only the transitions repeat.
  Array<double> state_rewards;
};

/// Calls `function(a.array, b.array)` for every array.
template <class A, class B, class Function>
void for_each_array(A& a, B& b, const Function& function) {
  function(a.first_choice, b.first_choice);
  function(a.actions, b.actions);
  function(a.rewards, b.rewards);
  function(a.row_of_choice, b.row_of_choice);
  function(a.first_entry, b.first_entry);
  function(a.probabilities, b.probabilities);
  function(a.row_bases, b.row_bases);
  function(a.wide_targets, b.wide_targets);
  function(a.narrow_targets, b.narrow_targets);
  function(a.stencil_of_state, b.stencil_of_state);
  function(a.stencil_reach, b.stencil_reach);
  function(a.state_rewards, b.state_rewards);
}

struct ModelFacts {
  Layout layout = Layout::direct;
  Encoding encoding = Encoding::wide;
  std::int32_t states = 0;
  std::int32_t action_count = 0;
  // As the user gave them, whatever the layout.
  Index choices = 0;
  Index transitions = 0;
  Index longest_row = 0;
  // As stored.
  Index rows = 0;
  Index entries = 0;
  Index stencil_runs = 0;  // Of consecutive states that have the same one.

  bool has_terminals = false;
  double largest_reward = 0;  // In magnitude, terminal values apart.
  // The most that was cancelled in a sum of probability x reward; its rounding outlives it.
  double cancelled_reward = 0;
  // Roundings in a backup that compensated sums do not remove, beyond those of a plain table.
  double extra_roundings = 0;
  // Of the transitions as they were listed, before merging and rescaling.
  Index longest_listing = 0;
  double sum_error = 0;
};

template <class T>
using ConstPointer = const T*;

struct Span {
  Index begin;
  Index end;
};

/// Points into host or device memory.
struct ModelView : ModelFacts, ModelArrays<ConstPointer> {
  RECKON_HD Span choices_of(Index state) const {
    const Index owner = layout == Layout::stencils ? stencil_of_state[state] : state;
    return {first_choice[owner], first_choice[owner + 1]};
  }
  RECKON_HD Index row_of(Index choice) const {
    return layout == Layout::shared_rows ? row_of_choice[choice] : choice;
  }
  RECKON_HD Span entries_of(Index row) const { return {first_entry[row], first_entry[row + 1]}; }
  /// `first` is the state's first choice.
  RECKON_HD double reward(Index state, Index first, Index choice) const {
    return state_rewards != nullptr ? state_rewards[(choice - first) * states + state]
                                    : rewards[choice];
  }
  RECKON_HD bool is_terminal(Index state) const { return actions[choices_of(state).begin] < 0; }
  /// The fixed value of a terminal state, and 0 for any other.
  RECKON_HD double fixed_value(Index state) const {
    const Index first = choices_of(state).begin;
    return actions[first] < 0 ? reward(state, first, first) : 0;
  }
  /// The state's first choice whose action is not below `action`, or else its last.
  RECKON_HD Index choice_of(Index state, std::int32_t action) const {
    auto [low, high] = choices_of(state);
    if (action >= 0 && low + action < high && actions[low + action] == action) return low + action;
    for (--high; low < high;) {
      const Index middle = (low + high) / 2;
      if (actions[middle] < action) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// Calls `function(probability, next_state)` for the entries `lane`, `lane + lanes`, ... of a row
  /// of `state`.
  template <class Function>
  RECKON_HD void for_each_entry(Index state, Index row, int lane, int lanes,
                                const Function& function) const {
    const Span span = entries_of(row);
    const auto walk = [&](Index origin, const auto& offset) {
      for (Index e = span.begin + lane; e < span.end; e += lanes) {
        function(probabilities[e], origin + offset(e));
      }
    };
    if (encoding == Encoding::wide) {
      walk(layout == Layout::stencils ? state : 0, [&](Index e) { return wide_targets[e]; });
    } else if (encoding == Encoding::narrow) {
      walk(row_bases[row], [&](Index e) { return narrow_targets[e]; });
    } else {
      walk(row_bases[row] - span.begin, [](Index e) { return e; });
    }
  }

  /// One lane's share of a row's expected value.
  template <class Sum>
  RECKON_HD Sum expectation(Index state, Index row, const double* values, int lane = 0,
                            int lanes = 1) const {
    Sum sum;
    for_each_entry(state, row, lane, lanes, [&](double probability, Index next) {
      sum.add_product(probability, values[next]);
    });
    return sum;
  }
};

struct PackedModel : ModelFacts, ModelArrays<Buffer> {
  ModelView view() const {
    ModelView result{};
    static_cast<ModelFacts&>(result) = *this;
    for_each_array(*this, result, [](const auto& from, auto& to) { to = from.data(); });
    return result;
  }

  Index bytes() const {
    Index total = 0;
    for_each_array(*this, *this, [&](const auto& array, const auto&) {
      total += array.size() * Index{sizeof(*array.data())};
    });
    return total;
  }
};

}  // namespace reckon::bellman
