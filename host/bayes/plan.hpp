#pragma once

#include <vector>

#include "host/bayes/circuit.hpp"
#include "host/bayes/evaluation.hpp"
#include "reckon/bayes/plan.hpp"

namespace reckon::bayes {

/// Circuits that between them give every target's posterior.
struct Plan {
  enum class Presence : char { never, sometimes, always };  // Of a variable in the evidence.
  static constexpr Index kNoColumn = -1;

  /// Throws InvalidInput or OutOfMemory.
  Plan(const Context& context, BayesNet model, const PlanOptions& options);

  /// Runs up to kBatchCases checked cases, across lanes if there are several. `log_evidence` has
  /// room for as many. Returns false if interrupted.
  bool evaluate(const Run& run, Scratch& scratch, MatrixView<const std::int32_t> cases,
                MatrixView<double> posteriors, double* log_evidence) const;

  BayesNet net;
  std::vector<Presence> presence;
  std::vector<Circuit> circuits;
  std::vector<Index> column_of;    // Of each variable.
  std::vector<int> fixed_targets;  // Observed in every case, or with one state.
  Index columns = 0;
  double bytes = 0;
  double operations = 0;
};

/// One circuit over the variables that have a role. Throws OutOfMemory if it does not fit.
Circuit plan_circuit(const Context& context, const Network& network, const std::vector<Role>& roles,
                     std::span<const int> order, const CircuitOptions& options);

}  // namespace reckon::bayes
