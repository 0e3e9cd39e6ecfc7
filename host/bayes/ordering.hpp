// Chooses the order in which to eliminate variables, which decides the size of every table.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "host/bayes/network.hpp"

namespace reckon::bayes {

enum class Role : char {
  absent,    // Its table is left out.
  observed,  // Sliced out of every table, as is a variable with one state.
  summed,
  kept,  // Never eliminated.
};

constexpr bool is_axis(Role role) { return role >= Role::summed; }

struct Ordering {
  std::vector<int> variables;  // The summed ones.
  std::vector<double> cells;   // Of the product in which each is summed out.
  double total_cells = 0;
  double effort = 0;  // The work of finding it, in the time of a cell.
  /// False if the search gave up at a table past the limit. total_cells then includes that table.
  bool complete = true;
};

struct OrderingOptions {
  double most_cells;
  std::span<const int> first = {};
};

/// By weighted min-fill. The result depends on the arguments alone.
Ordering find_ordering(const Network& network, const std::vector<Role>& roles,
                       const OrderingOptions& options);

/// Tries other heuristics, for a small share of the time that the ordering's tables would take.
void improve_ordering(const Network& network, const std::vector<Role>& roles,
                      const OrderingOptions& options, Ordering& best,
                      double most_effort = std::numeric_limits<double>::infinity());

}  // namespace reckon::bayes
