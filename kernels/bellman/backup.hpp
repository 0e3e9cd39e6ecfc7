// One state's backup in plain scalar form, for the CPU and the GPU.
#pragma once

#include "kernels/bellman/model.hpp"
#include "reckon/mdp/function_model.hpp"

namespace reckon::bellman {

RECKON_HD inline double q_value(const Operator& backup, double reward, double expected) {
  return backup.sign * reward + backup.discount * expected;
}

/// The best choice seen so far. Offer choices in order, so that ties go to the lowest action.
struct Best {
  double value = -kInfinity;
  Index choice = 0;

  RECKON_HD void offer(double q, Index candidate) {
    choice = q > value ? candidate : choice;
    value = scalar::Max(q, value);
  }
};

/// Calls `function(choice, q)` for each choice of a state. The bonus is left to the caller.
template <class Sum, class Function>
RECKON_HD void for_each_q(const ModelView& model, Index state, const double* values,
                          const Operator& backup, const Function& function) {
  const Span choices = model.choices_of(state);
  for (Index choice = choices.begin; choice < choices.end; ++choice) {
    const double expected = model.expectation<Sum>(state, model.row_of(choice), values).value();
    function(choice, q_value(backup, model.reward(state, choices.begin, choice), expected));
  }
}

template <class Sum>
RECKON_HD Best back_up(const ModelView& model, Index state, const double* values,
                       const Operator& backup) {
  Best best;
  for_each_q<Sum>(model, state, values, backup,
                  [&](Index choice, double q) { best.offer(q, choice); });
  return best;
}

}  // namespace reckon::bellman
