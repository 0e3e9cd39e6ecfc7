// The Bellman operator:
//   Q(s, a) = R(s, a) + discount * sum over t of P(t | s, a) * V(t),   (T V)(s) = max over a of Q.
// Sweeps are synchronous: each reads only the values of the one before. A terminal state takes its
// fixed value. Ties go to the lowest action.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/core/report.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon {

namespace bellman {
class Workspace;
}

/// A model on its backend, with the scratch space for its sweeps, so that repeated calls neither
/// allocate nor upload. Serves one call at a time.
class PreparedMdp {
 public:
  /// `expected_sweeps`, over all calls, tells Backend::automatic whether an upload pays.
  PreparedMdp(const Context& context, const Mdp& mdp, Index expected_sweeps = 1000);
  PreparedMdp(PreparedMdp&&) noexcept;
  PreparedMdp& operator=(PreparedMdp&&) noexcept;
  ~PreparedMdp();

  const Mdp& model() const;
  /// The backend, and what the preparation cost.
  const RunReport& report() const { return report_; }

  /// For the library's solvers.
  bellman::Workspace& workspace() { return *workspace_; }

 private:
  std::unique_ptr<bellman::Workspace> workspace_;
  RunReport report_;
};

struct SweepOptions {
  double discount = -1;  ///< In [0, 1]. Must be set.
  Index sweeps = 1;
};

struct SweepSummary {
  Index sweeps = 0;     ///< Fewer than asked for only when `stopped` names an interruption.
  double residual = 0;  ///< The largest |change| of a value in the last sweep.
  StopReason stopped = StopReason::iteration_limit;
  RunReport report;
};

struct SweepResult : SweepSummary {
  std::vector<double> values;
  std::vector<std::int32_t> policy;  ///< The last sweep's best actions; kNoAction where terminal.
};

/// Applies T to `values`, which must be finite, `options.sweeps` times.
[[nodiscard]] SweepResult bellman_sweeps(const Context& context, const Mdp& mdp,
                                         VectorView<const double> values,
                                         const SweepOptions& options);

/// The same, into the caller's host or device memory. `next` may be `values`; `policy` may be
/// empty.
SweepSummary bellman_sweeps_into(const Context& context, PreparedMdp& mdp,
                                 VectorView<const double> values, VectorView<double> next,
                                 VectorView<std::int32_t> policy, const SweepOptions& options);

struct QValuesResult {
  Matrix<double> q;  ///< states x actions; -infinity where an action is unavailable.
  RunReport report;
};

[[nodiscard]] QValuesResult q_values(const Context& context, const Mdp& mdp,
                                     VectorView<const double> values, double discount);

RunReport q_values_into(const Context& context, PreparedMdp& mdp, VectorView<const double> values,
                        double discount, MatrixView<double> q);

}  // namespace reckon
