// What the public solvers are made of.
#pragma once

#include "host/mdp/workspace.hpp"
#include "reckon/mdp/solve.hpp"

namespace reckon::bellman {

/// Where a solution goes, in host or device memory. `policy` may be empty.
struct Answer {
  VectorView<double> values;
  VectorView<std::int32_t> policy;
};

/// What it is worth to circle for ever on rewards of 0.
enum class Idling { free, forbidden, unbounded };

void check(const MdpSolveOptions& options, Index states);
Index likely_sweeps(const MdpSolveOptions& options);

/// For a discount below 1, or a model in which every policy that never ends loses without bound
/// and some policy always ends.
MdpSummary solve_directly(Run& run, Workspace& workspace, const Answer& answer,
                          const MdpSolveOptions& options);

/// For any model at a discount of 1, on a run that is placed.
MdpSummary solve_undiscounted(Run& run, const Mdp& mdp, Workspace* prepared, Idling idling,
                              const Answer& answer, const MdpSolveOptions& options);

/// Values that are at least as good as the model's, if it has plateaus of `values` and joining each
/// gives an answer. For solve_directly's models at a discount of 1.
std::optional<MdpSolution> solve_with_plateaus_joined(Run& run, const Mdp& mdp,
                                                      std::span<const double> values,
                                                      const MdpSolveOptions& options);

/// Places the run, and takes whichever of those applies.
MdpSolution solve(Run& run, const Mdp& mdp, const MdpSolveOptions& options,
                  Idling idling = Idling::free);

}  // namespace reckon::bellman
