// What a backend does for the SVM. smo.hpp explains beta, the residual and the gap.
#pragma once

#include <memory>
#include <span>
#include <utility>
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
  // In extended precision: what the betas lack, and a constant that all the residuals lack.
  std::vector<double> beta_tails;
  double level = 0;
  // If not empty, only these have accurate residuals. The others are known not to violate.
  std::vector<Row> worked;

  Index size() const { return std::ssize(rows); }
  double label(Index i) const { return upper[i] > 0 ? 1 : -1; }

  /// The highest residual that may rise, and the lowest that may fall.
  std::pair<double, double> extremes() const {
    double highest = -kInfinity;
    double lowest = kInfinity;
    for (Index i = 0; i < size(); ++i) {
      highest = scalar::Max(highest, beta[i] < upper[i] ? residual[i] : -kInfinity);
      lowest = scalar::Min(lowest, beta[i] > lower[i] ? residual[i] : kInfinity);
    }
    return {highest, lowest};
  }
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
  /// Takes up the caller's changes to the betas and residuals of settled problems. Caches are kept.
  virtual void reload(Run& run) = 0;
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

/// Reads dense device rows of the frame's width in place.
class DeviceReader {
 public:
  virtual ~DeviceReader() = default;

  /// As Points::assign, for floats or doubles, but a cell that is not finite only shows in the
  /// norm.
  virtual void encode(Run& run, Encoding as, RowsView rows, std::span<const Row> picks,
                      Points& points) = 0;
  /// The products of some rows with those of `w`, packed on the host with a row for each.
  virtual void multiply(Run& run, RowsView rows, Index first, Index count, double* out) = 0;
};

/// `frame` must outlive the reader. `w` may be empty.
std::unique_ptr<DeviceReader> make_cuda_reader(Run& run, const Frame& frame,
                                               const Matrix<double>& w);

/// `points` must outlive the steps, which keep at most `cache_bytes` of kernel values. The CPU
/// takes one problem at a time, and computes its residuals if it has none.
std::unique_ptr<TrainSteps> make_cpu_trainer(const Points& points, double cache_bytes);
std::unique_ptr<TrainSteps> make_cuda_trainer(Run& run, const Points& points, double cache_bytes);

/// On the CPU, for points that are rounded to bytes. `frame` and `rows` give their floats.
std::unique_ptr<TrainSteps> make_draft_trainer(const Frame& frame, SamplesView rows,
                                               const Points& bytes, double cache_bytes);
/// Smaller duals gain nothing from a draft.
inline constexpr Index kLeastDraftRows = 3000;

/// The rows of a block on the device. Its cache must hold that many rows of each problem.
inline constexpr int kDeviceBlockRows = 256;

/// `sources` and what `expansion` views must outlive the evaluator.
std::unique_ptr<Evaluator> make_cpu_evaluator(const Points& sources, const Expansion& expansion);
std::unique_ptr<Evaluator> make_cuda_evaluator(Run& run, const Points& sources,
                                               const Expansion& expansion);

}  // namespace reckon::svm
