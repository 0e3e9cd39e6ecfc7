#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "host/bayes/plan.hpp"
#include "host/core/staging.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace {

using bayes::Plan;
using elimination::kBatchCases;

// Past this, a batch's tables leave the caches and lanes gain nothing.
constexpr double kMostBatchBytes = 16 << 20;
constexpr double kChunkOperations = 1 << 16;
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

void check_cases(const Plan& plan, MatrixView<const std::int32_t> cases, Index first, Index end) {
  const bayes::Network& network = plan.net.network();
  for (Index row = first; row < end; ++row) {
    for (int variable = 0; variable < network.size(); ++variable) {
      const std::int32_t state = cases(row, variable);
      const Plan::Presence presence = plan.presence[variable];
      const std::int32_t least = presence == Plan::Presence::always ? 0 : kUnobserved;
      const std::int32_t past = presence == Plan::Presence::never ? 0 : network.sizes[variable];
      if (state >= least && state < past) continue;
      const char* cause = state == kUnobserved ? "the plan needs it observed"
                          : past == 0          ? "the plan needs it unobserved"
                                               : "it has no such state";
      throw InvalidInput(message("case ", row, " gives '", network.nodes[variable].variable.name,
                                 "' the state ", state, ", but ", cause));
    }
  }
}

}  // namespace

InferencePlan::InferencePlan(const Context& context, const BayesNet& net,
                             const PlanOptions& options)
    : plan_(std::make_shared<Plan>(context, net, options)) {}

double InferencePlan::bytes() const { return plan_->bytes; }
double InferencePlan::operations() const { return plan_->operations; }
Index InferencePlan::columns() const { return plan_->columns; }

Index InferencePlan::column(int variable) const {
  const std::string& name = plan_->net.variable(variable).name;
  if (plan_->column_of[variable] != Plan::kNoColumn) return plan_->column_of[variable];
  throw InvalidInput(message("'", name, "' is not a target of the plan"));
}

InferenceWorkspace::InferenceWorkspace() = default;
InferenceWorkspace::InferenceWorkspace(InferenceWorkspace&&) noexcept = default;
InferenceWorkspace& InferenceWorkspace::operator=(InferenceWorkspace&&) noexcept = default;
InferenceWorkspace::~InferenceWorkspace() = default;

bayes::Scratch* InferenceWorkspace::scratch(int count) {
  if (std::ssize(scratch_) < count) scratch_.resize(count);
  return scratch_.data();
}

BatchSummary infer_batch_into(const Context& context, const InferencePlan& plan,
                              InferenceWorkspace& workspace, MatrixView<const std::int32_t> cases,
                              MatrixView<double> posteriors, VectorView<double> log_evidence) {
  Run run(context);
  const Plan& compiled = plan.compiled();
  require_shape(cases, cases.rows, compiled.net.size(), "the cases");
  require_shape(posteriors, cases.rows, compiled.columns, "the posteriors");
  if (!log_evidence.empty()) require_size(log_evidence, cases.rows, "log_evidence");
  if (std::max({cases.memory, posteriors.memory, log_evidence.memory}) != Memory::host) {
    throw InvalidInput("exact inference runs on the CPU, and needs its views in host memory");
  }
  parallel_for(context, cases.rows, 4096,
               [&](const Chunk& chunk) { check_cases(compiled, cases, chunk.begin, chunk.end); });

  context.require_memory(Memory::host, compiled.bytes, "exact inference");
  const auto fits = [&](int each) {
    return cases.rows > 1 && context.fits(Memory::host, compiled.bytes * each * context.threads());
  };
  const bool across_lanes = compiled.bytes * kBatchCases <= kMostBatchBytes && fits(kBatchCases);
  const Index group = across_lanes ? kBatchCases : 1;
  // Without the memory for a case on each thread, the threads share the tables of one.
  const Index grain =
      fits(1)
          ? group * static_cast<Index>(std::ceil(kChunkOperations / (compiled.operations + 256)))
          : std::max<Index>(cases.rows, 1);

  bayes::Scratch* scratch = workspace.scratch(context.threads());
  std::atomic<Index> impossible = 0;
  std::atomic<bool> stopped = false;
  parallel_for(context, cases.rows, grain, [&](const Chunk& chunk) {
    for (Index first = chunk.begin; first < chunk.end; first += group) {
      const Index count = std::min(group, chunk.end - first);
      std::array<double, kBatchCases> logs;
      if (run.interrupted() ||
          !compiled.evaluate(run, scratch[chunk.worker], cases.slice(first, count),
                             posteriors.slice(first, count), logs.data())) {
        stopped = true;
        logs.fill(kNotANumber);
      }
      for (Index i = 0; i < count; ++i) {
        if (!log_evidence.empty()) log_evidence[first + i] = logs[i];
        if (std::isfinite(logs[i])) continue;
        impossible += std::isinf(logs[i]) ? 1 : 0;
        for (Index j = 0; j < compiled.columns; ++j) posteriors(first + i, j) = kNotANumber;
      }
    }
  });
  return {impossible, stopped ? *run.interrupted() : StopReason::converged, run.report()};
}

BatchResult infer_batch(const Context& context, const InferencePlan& plan,
                        MatrixView<const std::int32_t> cases) {
  context.require_memory(Memory::host, 8.0 * cases.rows * (plan.columns() + 1), "the posteriors");
  BatchResult result = {{}, {cases.rows, plan.columns()}, make_vector<double>(cases.rows)};
  InferenceWorkspace workspace;
  static_cast<BatchSummary&>(result) = infer_batch_into(
      context, plan, workspace, cases, result.posteriors.view(), result.log_evidence);
  return result;
}

}  // namespace reckon
