// Backtracking with propagation, on the CPU. A short search runs on one thread and repeats exactly.
// A longer one takes all threads: its count or optimum repeats, but which solution it finds may
// not.
#pragma once

#include "reckon/core/report.hpp"
#include "reckon/csp/model.hpp"

namespace reckon::csp {

/// A variable with one value left counts as assigned.
enum class Filtering {
  none,     ///< A constraint is tested once all its variables are assigned.
  forward,  ///< It also rules out values of its last open variable.
  arc,      ///< Each kind's own propagator, to a fixed point.
};

/// Ties go to the first, except as said.
enum class VariableOrder {
  automatic,  ///< `weighted`, with random ties after a restart.
  input,
  fewest_values,
  most_values,
  degree,  ///< In the most constraints.
  fewest_values_then_degree,
  weighted,  ///< The fewest values for each failure that it had a part in: dom/wdeg.
  least_value,
  greatest_value,
  regret,  ///< The widest gap between its two least values.
};

enum class ValueOrder {
  automatic,  ///< The best solution's value; else the least, or in a wide domain the half nearer 0.
  least,
  greatest,
  median,
  middle,  ///< Nearest the mean of its bounds.
  random,
  lower_half,
  upper_half,
  least_constraining,  ///< The one whose propagation leaves the other variables the most values.
};

/// Variables to branch on before those of later phases.
struct Phase {
  std::vector<Var> variables;
  VariableOrder variable_order = VariableOrder::input;
  ValueOrder value_order = ValueOrder::least;
};

/// For solve() alone. The other calls must meet each solution once.
enum class Restarts {
  automatic,  ///< Geometric, if the variables' order is automatic and there are no phases.
  never,
  geometric,
  luby,
};

struct Options {
  Filtering filtering = Filtering::arc;
  std::vector<Phase> phases = {};
  /// For the variables that the phases leave.
  VariableOrder variable_order = VariableOrder::automatic;
  ValueOrder value_order = ValueOrder::automatic;
  Restarts restarts = Restarts::automatic;
  /// The last this many variables only have to have some values. Solutions that differ in nothing
  /// else are counted once.
  Index auxiliary = 0;
  Index max_nodes = INT64_MAX;  ///< The limit on time is the context's.
  std::uint64_t seed = 0;
};

enum class Status {
  unknown,  ///< A limit came before any solution.
  unsatisfiable,
  satisfied,
  optimal,
};

[[nodiscard]] std::string_view to_string(Status status);

struct Result {
  Status status = Status::unknown;
  std::optional<Assignment> solution;  ///< From solve(): the first, or the best so far.
  Value objective = 0;                 ///< With the weights of the preferences that it breaks.
  std::uint64_t count = 0;             ///< Solutions met. All of them, if the search converged.
  Index nodes = 0;
  Index failures = 0;
  double setup_seconds = 0;  ///< Of the report's, those spent making the propagators.
  StopReason stopped = StopReason::converged;  ///< `cancelled` also if a callback ended it.
  RunReport report;
};

/// Returns whether to go on. Calls come one at a time, but from any of the search's threads.
using OnSolution = std::function<bool(const Assignment&)>;

/// One solution; the best, by branch and bound, if the model has an objective or preferences.
/// `on_improvement` sees each that is better than the last.
[[nodiscard]] Result solve(const Context& context, const Model& model, const Options& options = {},
                           const OnSolution& on_improvement = {});

// These two ignore the objective and the preferences.
Result for_each_solution(const Context& context, const Model& model, const OnSolution& on_solution,
                         const Options& options = {});
/// Throws NoAnswer if there are 2^64 or more.
[[nodiscard]] Result count_solutions(const Context& context, const Model& model,
                                     const Options& options = {});

struct MinConflictsOptions {
  Index max_steps = 1'000'000;
  double noise = 0.02;  ///< The chance that a step gives its variable a random value.
  std::uint64_t seed = 0;
};

/// Repairs a greedy assignment (Minton et al., 1992), on one thread. It heeds only the hard
/// constraints, and its status is `satisfied` or `unknown`. `nodes` counts the repairs.
[[nodiscard]] Result min_conflicts(const Context& context, const Model& model,
                                   const MinConflictsOptions& options = {});

}  // namespace reckon::csp
