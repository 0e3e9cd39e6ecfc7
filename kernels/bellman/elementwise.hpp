// The steps that treat each state, or each episode, by itself. Both backends run the same functors.
#pragma once

#include <variant>

#include "kernels/bellman/backup.hpp"
#include "kernels/bellman/episodes.hpp"
#include "kernels/bellman/relax.hpp"

namespace reckon::bellman {

struct Clear {
  double* values;

  RECKON_HD void operator()(Index state) const { values[state] = 0; }
};

/// to = sign * (from + weight * (toward - from) + shift). Any of the arrays may be the same.
struct Blend {
  double* to;
  const double* from;
  const double* toward = nullptr;
  double weight = 0;
  double shift = 0;
  double sign = 1;
  /// With these, a state that has no action gets sign * fixed instead.
  const std::int32_t* policy = nullptr;
  const double* fixed = nullptr;

  RECKON_HD void operator()(Index state) const {
    double value = from[state];
    if (toward != nullptr) value += weight * (toward[state] - value);
    value = policy != nullptr && policy[state] == kNoAction ? fixed[state] : value + shift;
    to[state] = sign * value + 0.0;  // The sum turns -0 into 0.
  }
};

/// Fills a state's row of the states x actions table `q`.
struct WriteQValues {
  ModelView model;
  const double* values;
  double discount;
  MatrixView<double> q;

  RECKON_HD void operator()(Index state) const {
    for (Index action = 0; action < q.columns; ++action) q(state, action) = -kInfinity;
    if (model.is_terminal(state)) return;
    for_each_q<PlainSum>(model, state, values, {discount}, [&](Index choice, double value) {
      q(state, model.actions[choice]) = value;
    });
  }
};

using Elementwise =
    std::variant<Clear, Blend, WriteQValues, PackRow, StartSeries<float>, StartSeries<double>,
                 AddSeries<float>, AddSeries<double>, PlayEpisode>;

}  // namespace reckon::bellman
