// Linear and polynomial kernel values in extended precision, on the host.
#pragma once

#include "kernels/svm/extended.hpp"
#include "kernels/svm/points.hpp"

namespace reckon::svm {

/// Kernel values between a list of targets and any sources. Both are encoded as doubles, which for
/// these kernels changes no digit.
class ExtendedRows {
 public:
  /// `points` and `rows` must stay as they are while they are the targets.
  void set_targets(const Context& context, const Points& points, std::span<const Row> rows);

  /// A value for each target, and then padding.
  void values(const Points& points, Row source, std::vector<Extended>& out);

  /// Adds weights[s] times its kernel value with sources[s] to each target's sum.
  void add(const Context& context, const Points& points, std::span<const Row> sources,
           std::span<const Extended> weights, std::span<Extended> sums);

 private:
  const double* spread(const Points& points, Row source);
  void fill(const double* source, Index first, Index count, Extended* out) const;
  void add_through_w(const Context& context, const Points& points, std::span<const Row> sources,
                     std::span<const Extended> weights, std::span<Extended> sums) const;
  template <class Source>
  void sweep(const Context& context, const Source& source, std::span<const Extended> weights,
             std::span<Extended> sums) const;

  ExtendedKernels kernels_ = {};
  const Points* points_ = nullptr;
  std::span<const Row> rows_;
  std::vector<double> panels_;  // Of dense targets.
  std::vector<double> spread_;  // The last sparse source, with its zeros.
  std::vector<Index> spread_columns_;
};

}  // namespace reckon::svm
