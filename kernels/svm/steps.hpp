// What a backend does for the SVM. smo.hpp explains beta, the residual and the gap.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/svm/points.hpp"
#include "reckon/core/run.hpp"

namespace reckon::svm {

/// How far the steps have come with a problem.
struct Standing {
  double gap = kInfinity;  // Among the rows that are worked on.
  double widest = 0;       // The largest squared distance in feature space that a step has met.
  Index iterations = 0;
  bool settled = true;   // Whether all rows are worked on. If not, some residuals are old.
  bool stalled = false;  // The last block changed nothing.
  bool retired = false;  // Set by the caller, who wants no more work on it.
};

/// The dual for one pair of classes, in host memory.
struct Problem {
  std::vector<Row> rows;  // Of the Points.
  std::vector<double> lower, upper, beta, residual;
  Standing standing;

  Index size() const { return std::ssize(rows); }
  double label(Index i) const { return upper[i] > 0 ? 1 : -1; }
};

/// Works on a batch of problems, which must outlive their turn.
class TrainSteps {
 public:
  virtual ~TrainSteps() = default;

  /// Takes up a batch of settled problems where they stand. Memory is kept from the last one.
  virtual void start(Run& run, std::span<Problem> problems, double tolerance) = 0;
  /// Solves a few blocks of each problem, until its gap is under the tolerance, and brings beta and
  /// the standing up to date, and the residuals if it is settled.
  virtual void advance(Run& run) = 0;
  /// Settles every problem.
  virtual void settle(Run& run) = 0;
};

/// Weighted sums of kernel values. Source s of group g adds `coefficients(s, o)` times its kernel
/// value to sum g * coefficients.columns + o.
struct Expansion {
  std::span<const Index> group_starts;  // With the end of the last.
  MatrixView<const double> coefficients;

  Index groups() const { return std::ssize(group_starts) - 1; }
  Index sums() const { return groups() * coefficients.columns; }
};

/// Kernel values between fixed sources and any targets of the same frame and encoding. The results
/// are packed on the host, with a column for each target.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// A row for each source.
  virtual void values(Run& run, const Points& targets, double* out) = 0;
  /// A row for each sum of the expansion.
  virtual void sums(Run& run, const Points& targets, double* out) = 0;
};

/// `points` must outlive the steps, which keep at most `cache_bytes` of kernel values. The CPU
/// takes one problem at a time.
std::unique_ptr<TrainSteps> make_cpu_trainer(const Points& points, double cache_bytes);
std::unique_ptr<TrainSteps> make_cuda_trainer(Run& run, const Points& points, double cache_bytes);

/// The rows of a block on the device. Its cache must hold that many rows of each problem.
inline constexpr int kDeviceBlockRows = 256;

/// `sources` and what `expansion` views must outlive the evaluator.
std::unique_ptr<Evaluator> make_cpu_evaluator(const Points& sources, const Expansion& expansion);
std::unique_ptr<Evaluator> make_cuda_evaluator(Run& run, const Points& sources,
                                               const Expansion& expansion);

}  // namespace reckon::svm
