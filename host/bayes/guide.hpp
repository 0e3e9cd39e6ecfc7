// A proposal that looks ahead to the evidence. It starts and moves Gibbs chains, and checks what
// likelihood weighting has missed.
//
// It is variable elimination with a cap on the tables. A table that does not fit its bucket is cut
// into two smaller ones, and the error of the cut becomes a factor of the sample's weight. With no
// cut, the proposal is the posterior itself. It never rules out a possible state.
#pragma once

#include <vector>

#include "host/bayes/program_builder.hpp"

namespace reckon::bayes {

struct Guide {
  /// Draws the free variables that bear on the evidence, with `proposal` and `weight` set.
  ProgramBuilder builder;
  double log_constant = 0;  // P(evidence) is e^this times the mean weight.
  bool can_grow = false;    // It has cuts, and the memory budget has room for more cells.
};

/// The free variables that have a role, parents first.
std::vector<int> free_variables(const Question& question, const std::vector<Role>& roles);

/// Its tables have about `cells` cells, beyond the network's own, and fewer if the run is
/// interrupted. `others` get fields too. Throws NoAnswer if it finds that the evidence is
/// impossible.
Guide make_guide(const Run& run, const Question& question, double cells, std::uint64_t seed,
                 std::span<const int> others = {});

}  // namespace reckon::bayes
