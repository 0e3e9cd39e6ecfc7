// One state's backup in plain scalar form, for the CPU and the GPU.
#pragma once

#include "kernels/bellman/model.hpp"

namespace reckon::bellman {

/// The best choice seen so far. Offer choices in order, so that ties go to the lowest action.
struct Best {
  double value = -kInfinity;
  Index choice = 0;

  RECKON_HD void offer(double q, Index candidate) {
    choice = q > value ? candidate : choice;
    value = scalar::Max(q, value);
  }
};

/// Calls `function(choice, q)` for each choice of a state.
template <class Sum, class Function>
RECKON_HD void for_each_q(const ModelView& model, Index state, const double* values,
                          double discount, const Function& function) {
  const Span choices = model.choices_of(state);
  for (Index choice = choices.begin; choice < choices.end; ++choice) {
    const double expected = model.expectation<Sum>(state, model.row_of(choice), values).value();
    function(choice, model.reward(state, choices.begin, choice) + discount * expected);
  }
}

template <class Sum>
RECKON_HD Best back_up(const ModelView& model, Index state, const double* values, double discount) {
  Best best;
  for_each_q<Sum>(model, state, values, discount,
                  [&](Index choice, double q) { best.offer(q, choice); });
  return best;
}

/// Fills a state's row of the states x actions table `q`.
struct WriteQValues {
  ModelView model;
  const double* values;
  double discount;
  MatrixView<double> q;

  RECKON_HD void operator()(Index state) const {
    for (Index action = 0; action < q.columns; ++action) q(state, action) = -kInfinity;
    if (model.is_terminal(state)) return;
    for_each_q<PlainSum>(model, state, values, discount, [&](Index choice, double value) {
      q(state, model.actions[choice]) = value;
    });
  }
};

/// Moves a state to the middle of MacQueen's band, unless its value is fixed.
struct ShiftValue {
  ModelView model;
  const double* from;
  double shift;
  double* to;

  RECKON_HD void operator()(Index state) const {
    const bool fixed = model.has_terminals && model.is_terminal(state);
    to[state] = fixed ? from[state] : from[state] + shift;
  }
};

/// Replaces a sweep's result by its mean with the sweep's input.
struct AverageValues {
  ModelView model;
  const double* before;
  double* after;

  RECKON_HD void operator()(Index state) const {
    after[state] = (before[state] + after[state]) / 2;
  }
};

struct WriteInitialValue {
  ModelView model;
  double* values;

  RECKON_HD void operator()(Index state) const {
    values[state] = 0;
    if (!model.has_terminals || !model.is_terminal(state)) return;
    const Index choice = model.choices_of(state).begin;
    values[state] = model.reward(state, choice, choice);
  }
};

}  // namespace reckon::bellman
