// Exact posteriors for many cases of evidence, from one compiled plan. It runs on the CPU, with
// cases across vector lanes and threads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "reckon/bayes/network.hpp"
#include "reckon/core/matrix.hpp"
#include "reckon/core/report.hpp"

namespace reckon {

/// The more these promise, the smaller the plan.
struct PlanOptions {
  std::vector<int> targets = {};   ///< None: every variable.
  std::vector<int> observed = {};  ///< Every case gives these a state.
  /// The others that a case may give a state. By default, all.
  std::optional<std::vector<int>> sometimes_observed = {};
  std::vector<int> order = {};  ///< Variables to eliminate first, in this order.
};

namespace bayes {
struct Plan;
struct Scratch;
}  // namespace bayes

/// Immutable, cheap to copy, and safe to share between threads.
class InferencePlan {
 public:
  /// Allocates no table. Throws OutOfMemory if one case would not fit the budget.
  InferencePlan(const Context& context, const BayesNet& net, const PlanOptions& options = {});

  /// The working memory and the multiply-adds of one case.
  double bytes() const;
  double operations() const;

  /// A row of posteriors holds the states of each target in turn.
  Index columns() const;
  /// The column of a target's first state. Throws InvalidInput for another variable.
  Index column(int variable) const;

  const bayes::Plan& compiled() const { return *plan_; }

 private:
  std::shared_ptr<const bayes::Plan> plan_;
};

struct BatchSummary {
  /// Cases that cannot happen. Their ln P(evidence) is minus infinity, and their posteriors NaN.
  Index impossible = 0;
  StopReason stopped = StopReason::converged;  ///< Cases that were not reached are all NaN.
  RunReport report;
};

struct BatchResult : BatchSummary {
  Matrix<double> posteriors;
  std::vector<double> log_evidence;
};

/// Working memory to keep, so that calls after the first allocate nothing. For one call at a time.
class InferenceWorkspace {
 public:
  InferenceWorkspace();
  InferenceWorkspace(InferenceWorkspace&&) noexcept;
  InferenceWorkspace& operator=(InferenceWorkspace&&) noexcept;
  ~InferenceWorkspace();

  /// At least `count` of them.
  bayes::Scratch* scratch(int count);

 private:
  std::vector<bayes::Scratch> scratch_;
};

/// `cases` has a row for each case and a column for each variable: a state, or kUnobserved.
[[nodiscard]] BatchResult infer_batch(const Context& context, const InferencePlan& plan,
                                      MatrixView<const std::int32_t> cases);
/// The same, into host memory. `log_evidence` may be empty.
BatchSummary infer_batch_into(const Context& context, const InferencePlan& plan,
                              InferenceWorkspace& workspace, MatrixView<const std::int32_t> cases,
                              MatrixView<double> posteriors, VectorView<double> log_evidence = {});

}  // namespace reckon
