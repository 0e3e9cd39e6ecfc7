// The vector kernels of the CPU backend, for kernel values of type T.
#pragma once

#include "kernels/svm/points.hpp"

namespace reckon::svm {

/// No panel is wider, and every panel's width divides it.
inline constexpr int kWidestPanel = 64;

/// Rows side by side, one to a lane: cells[word * width + lane].
template <class T>
struct Panel {
  const T* cells;
  const T* shifts;
};

/// A block of the dual, padded to whole panels with rows that may neither rise nor fall.
template <class T>
struct Block {
  int size;
  int padded;
  const T* kernel;  // size x padded.
  T* diagonal;
  T* residual;
  T* rise_bar;  // 0 if the row may rise, and else infinite.
  T* fall_bar;
  double* beta;
  const double* lower;
  const double* upper;
};

struct BlockOutcome {
  Index steps = 0;
  double widest = 0;
};

struct Candidate {
  double score;
  Row position;
};

template <class T>
struct LaneKernels {
  int width;  // Of a panel.
  /// out[s][lane] = K(source s, lane), for dense rows.
  void (*dense_values)(const Points& points, const Row* sources, int count, Panel<T> panel,
                       T* const* out);
  /// out[lane][t] = K(lane, target t), for up to `width` sparse targets. Word slots[c] of the panel
  /// holds column c. All `width` entries of each row of `out` are written.
  void (*sparse_values)(const Points& points, const Row* targets, int count, Panel<T> panel,
                        const Row* slots, T* const* out);
  /// sums[i] += weights[s * stride] * rows[s][first + i], for i below `length`, in whole panels.
  void (*weigh)(const T* const* rows, Index first, const double* weights, Index stride, int count,
                Index length, double* sums);
  BlockOutcome (*solve_block)(const Block<T>& block, double tolerance);
  /// The `wanted` highest of `sign * residuals - bars`, with the very highest first.
  void (*find_best)(const double* residuals, const float* bars, double sign, Index padded,
                    int wanted, std::vector<Candidate>& best);
};

template <class T>
LaneKernels<T> lane_kernels(Simd simd);

}  // namespace reckon::svm
