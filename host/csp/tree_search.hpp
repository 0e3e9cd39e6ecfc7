// Depth-first search of one model, whole.
#pragma once

#include "reckon/core/run.hpp"
#include "reckon/csp/solve.hpp"

namespace reckon::csp {

enum class Goal { first, all, least_cost };

struct Task {
  const Model& model;
  Goal goal;
  const Options& options;
  const OnSolution& on_solution;  // May be empty.
  Linear cost = {};
};

/// Leaves the result's objective and report to the caller.
Result search_tree(const Run& run, const Task& task);

}  // namespace reckon::csp
