// Evaluating the policy that a sweep chose. With d = V' - V, its values are V' plus the series
//   discount * P d + (discount * P)^2 d + ...
// The series is only a correction, which the next sweep checks, so floats will do.
#pragma once

#include "kernels/bellman/model.hpp"

namespace reckon::bellman {

template <class Real>
struct Series {
  // Terms start near 1. Subnormal numbers are slow, and far too small to matter.
  static constexpr Real kNegligible = 1e-30;

  Real* last = nullptr;  // The latest term.
  Real* next = nullptr;
  Real* total = nullptr;

  /// The arrays' roles after that many more terms.
  RECKON_HD Series at(Index sweeps) const {
    return sweeps % 2 == 0 ? *this : Series{next, last, total};
  }
  RECKON_HD Real add(Index state, Real term) const {
    if (scalar::Abs(term) < kNegligible) term = 0;
    total[state] += term;
    return next[state] = term;
  }
};

struct alignas(8) PackedEntry {
  float weight;  // Discount x probability.
  std::int32_t target;
};

/// A copy of each state's chosen row, padded to `width`. `Slice` states interleave their entries:
/// 1 on the CPU, and a warp's worth on the GPU.
struct PackedRows {
  static constexpr int kDeviceSlice = 32;

  PackedEntry* entries = nullptr;
  std::int32_t* actions = nullptr;  // Whose row each state holds now.
  int width = 0;

  RECKON_HD PackedEntry* row(Index state, int slice) const {
    return entries + state / slice * slice * width + state % slice;
  }
  template <int Slice, int Width = 0>
  RECKON_HD float product(Index state, const float* terms) const {
    const PackedEntry* first = row(state, Slice);
    float sum = 0;
    for (int i = 0; i < (Width > 0 ? Width : width); ++i) {
      const PackedEntry entry = first[i * Slice];
      sum += entry.weight * terms[entry.target];
    }
    return sum;
  }
};

/// Adds `sweeps` terms: to `narrow` if there are packed rows, and else to `wide` by the model's
/// own.
struct RelaxJob {
  const std::int32_t* policy;
  double discount;
  PackedRows packed;
  Series<float> narrow;
  Series<double> wide;
  Index sweeps;
};

/// Brings a state's packed row up to date.
struct PackRow {
  ModelView model;
  const std::int32_t* policy;
  double discount;
  PackedRows packed;
  int slice;
  bool is_first;

  RECKON_HD void operator()(Index state) const {
    if (!is_first && packed.actions[state] == policy[state]) return;
    packed.actions[state] = policy[state];
    PackedEntry* row = packed.row(state, slice);
    int used = 0;
    const auto append = [&](double probability, Index next) {
      row[used++ * slice] = {static_cast<float>(discount * probability),
                             static_cast<std::int32_t>(next)};
    };
    model.for_each_entry(state, model.row_of(model.choice_of(state, policy[state])), 0, 1, append);
    while (used < packed.width) append(0, state);
  }
};

template <class Real>
struct StartSeries {
  const double* before;
  const double* after;
  double common_step;
  double unit;
  Series<Real> series;

  RECKON_HD void operator()(Index state) const {
    series.last[state] = static_cast<Real>((after[state] - before[state] - common_step) / unit);
    series.total[state] = 0;
  }
};

template <class Real>
struct AddSeries {
  const Real* total;
  double unit;
  double* values;

  RECKON_HD void operator()(Index state) const { values[state] += unit * total[state]; }
};

}  // namespace reckon::bellman
