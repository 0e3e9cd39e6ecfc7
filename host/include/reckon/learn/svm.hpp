// Support vector classification (C-SVC). For each pair of classes it solves LIBSVM's dual,
//   minimize a'Qa / 2 - sum(a),  Q(i, j) = y(i) y(j) K(i, j),  y'a = 0,  0 <= a(i) <= C(i),
// by sequential minimal optimization on blocks of rows, with second-order selection (Fan, Chen and
// Lin, 2005). Pairs vote, one against one. No regression, nu-SVC or probabilities.
//
// Kernel values are floats while their rounding stays well under the tolerance, and doubles if not.
// Linear and polynomial duals that doubles cannot solve get 32 digits and an active-set method.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <vector>

#include "reckon/learn/kernel.hpp"

namespace reckon {

namespace svm {
class Predictor;
}

/// As C: no row may lie inside the margin.
inline constexpr double kHardMargin = std::numeric_limits<double>::infinity();

struct SvmInput {
  SamplesView rows;
  VectorView<const double> labels;        ///< Any finite numbers.
  VectorView<const double> weights = {};  ///< Multiply each row's C. A weight of 0 drops the row.
};

struct SvmOptions {
  Kernel kernel = {};
  double c = 1;
  std::map<double, double> class_weights = {};  ///< By label. They multiply C, and default to 1.
  double tolerance = 1e-3;                      ///< Of the KKT gap, as in LIBSVM.
  /// A pair of classes stops, flagged, soon after this many steps.
  Index max_iterations = std::numeric_limits<Index>::max();
};

/// Pairs of classes are in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision
/// value is a vote for the first of the pair.
struct SvmModel {
  Kernel kernel;
  /// The labels in LIBSVM's order: as they first appear, except that 1 precedes -1 if those are
  /// all.
  std::vector<double> classes;
  std::vector<Index> support_counts;  ///< For each class. The support vectors are in that order.
  Samples support_vectors;            ///< As wide as the training rows. No rows if precomputed.
  /// Their row numbers in training. A model from a file has them only if precomputed.
  std::vector<Index> support_rows;
  /// Support vectors x (classes - 1): y a against each other class, in order.
  Matrix<double> coefficients;
  std::vector<double> biases;  ///< For each pair; LIBSVM's rho, negated.
  /// Empty, unless the features are so badly scaled that the coefficients need more digits than a
  /// double has. Then each is the sum of its entries there and here.
  Matrix<double> coefficient_tails = {};
};

struct SvmPair {
  int first = 0;  ///< Indices of SvmModel::classes.
  int second = 0;
  std::vector<Index> rows;    ///< Its support vectors' row numbers.
  std::vector<double> alpha;  ///< Their multipliers, all positive.
  double objective = 0;
  double gap = 0;     ///< The largest violation of the KKT conditions.
  double margin = 0;  ///< Its full width, 2 / |w|, in the kernel's feature space.
  Index iterations = 0;
  bool used_double = false;              ///< Whether its kernel values were doubles, or finer.
  std::vector<double> alpha_tails = {};  ///< See SvmModel::coefficient_tails.
};

struct SvmResult {
  SvmModel model;
  std::vector<SvmPair> pairs;
  Matrix<double> w;      ///< Pairs x features for a linear kernel; else empty.
  double objective = 0;  ///< The sum over the pairs.
  double gap = 0;        ///< The largest of the pairs'.
  Index iterations = 0;  ///< The sum over the pairs.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// Throws InvalidInput naming the bad row or option. Throws NoAnswer if a hard margin does not
/// exist, or if rounding puts the tolerance out of reach.
[[nodiscard]] SvmResult svm_train(const Context& context, const SvmInput& input,
                                  const SvmOptions& options = {});

/// Throws InvalidInput unless the parts of the model fit together.
void check_model(const SvmModel& model);

struct SvmPredictOptions {
  /// How far a decision value may be off. One that is near 0 is computed in double or finer, so the
  /// labels do not depend on this.
  double tolerance = 1e-3;
};

struct SvmPrediction {
  std::vector<double> labels;                  ///< A tied vote goes to the earliest class.
  Matrix<double> decisions;                    ///< Rows x pairs.
  StopReason stopped = StopReason::converged;  ///< If not `converged`, later rows are NaN.
  RunReport report;
};

/// Dense rows must be as wide as the model's. If either side is sparse, missing columns are zeros.
[[nodiscard]] SvmPrediction svm_predict(const Context& context, const SvmModel& model,
                                        SamplesView rows, const SvmPredictOptions& options = {});

/// A model that is laid out on its backend, for many calls, one at a time. `model` must outlive it.
class PreparedSvm {
 public:
  /// `expected_rows`, over all calls, guides the choice of backend.
  PreparedSvm(const Context& context, const SvmModel& model, Index expected_rows = 1 << 20);
  PreparedSvm(PreparedSvm&&) noexcept;
  PreparedSvm& operator=(PreparedSvm&&) noexcept;
  ~PreparedSvm();

  svm::Predictor& predictor() { return *predictor_; }

 private:
  std::unique_ptr<svm::Predictor> predictor_;
};

struct SvmPredictSummary {
  Index rows_done = 0;  ///< All of them, unless the call was stopped.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// Writes to host or device views, either of which may be empty.
SvmPredictSummary svm_predict_into(const Context& context, PreparedSvm& model, SamplesView rows,
                                   VectorView<double> labels, MatrixView<double> decisions = {},
                                   const SvmPredictOptions& options = {});

}  // namespace reckon
