// What the SVM's host code shares.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "kernels/svm/extended.hpp"
#include "kernels/svm/steps.hpp"
#include "reckon/learn/svm.hpp"

namespace reckon::svm {

void check_kernel(const Kernel& kernel);
/// Checks the shape and the sparse structure. Cells are checked as they are encoded.
void check_samples(SamplesView rows, std::string_view name);

/// `rows` if they are on the host, and else a copy in `spare`.
SamplesView on_host(Run& run, SamplesView rows, Samples& spare);
std::vector<double> on_host(Run& run, VectorView<const double> values);

/// Picks the backend for `values` kernel values of rows like these, in `steps` dependent steps.
Placement place(Run& run, SamplesView rows, double values, double steps, Memory input);

std::unique_ptr<Evaluator> make_evaluator(Run& run, const Points& sources,
                                          const Expansion& expansion = {});

/// How many targets to evaluate at once, when each takes this many bytes.
Index targets_at_once(const Run& run, double bytes_each);

constexpr Index count_pairs(Index classes) { return classes * (classes - 1) / 2; }

/// Calls `function(pair, first, second)` in the order of the pairs.
template <class Function>
void for_each_pair(int classes, const Function& function) {
  Index pair = 0;
  for (int first = 0; first < classes; ++first) {
    for (int second = first + 1; second < classes; ++second) function(pair++, first, second);
  }
}

/// Where each class starts among the support vectors, and where the last one ends.
std::vector<Index> class_starts(const SvmModel& model);

Samples pick_rows(const Context& context, SamplesView rows, std::span<const Index> picks);

/// Calls `function(vector, coefficient)` for the support vectors of a pair of classes.
template <class Function>
void for_each_term(const SvmModel& model, std::span<const Index> starts, int first, int second,
                   const Function& function) {
  const Matrix<double>& tails = model.coefficient_tails;
  for (const auto& [side, column] : {std::pair(first, second - 1), std::pair(second, first)}) {
    for (Index s = starts[side]; s < starts[side + 1]; ++s) {
      const double coefficient = model.coefficients(s, column);
      if (coefficient == 0) continue;
      function(s, Extended{coefficient, tails.cells().empty() ? 0 : tails(s, column)});
    }
  }
}

/// Pairs x features, for a linear kernel. It depends on the model alone, as the biases of far rows
/// fit only the very same w.
Matrix<double> linear_weights(const Context& context, const SvmModel& model);

/// The duals of a training run. They are made when their turn comes, as all of them together would
/// take rows x classes of memory.
struct Duals {
  std::span<const Index> sizes;
  std::function<Problem(Index)> make;
  /// Takes a solved dual. Calls for different duals may overlap.
  std::function<void(Index, const Problem&, Encoding)> accept;
  std::function<std::string(Index)> name;
};

struct Summary {
  double gap = 0;
  double bias = 0;
  double objective = 0;
  double squared_w = 0;  // beta' K beta.
  double alpha_sum = 0;
};

/// Of a settled problem.
Summary summarize(const Problem& problem);

/// Lowers the objective of a settled problem, if it can, by moving its free rows all at once.
void take_newton_steps(const Context& context, const Frame& frame, SamplesView rows,
                       Problem& problem);

/// The most free rows that move together in extended precision.
inline constexpr Index kMostExtendedFree = 1024;
/// For each entry of a block's matrix: itself, and half as much in its factors.
inline constexpr double kExtendedEntryBytes = 1.5 * sizeof(Extended);

/// For a linear or polynomial kernel, and points in double. It takes one problem at a time.
std::unique_ptr<TrainSteps> make_extended_trainer(const Points& points, double block_bytes);

/// Solves every dual on the run's backend, in the cheapest precision that meets the tolerance.
StopReason solve_duals(Run& run, const Frame& frame, SamplesView rows, const SvmOptions& options,
                       const Duals& duals);

}  // namespace reckon::svm
