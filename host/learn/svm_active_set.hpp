// The dual on a block of rows, by an active-set method in extended precision. Pairs of rows zigzag
// down a narrow valley, as unscaled features or a large C make. Here all the free rows take Newton
// steps together, along the valley to its floor or to the next bound.
#pragma once

#include <functional>

#include "kernels/svm/extended.hpp"
#include "kernels/svm/steps.hpp"

namespace reckon::svm {

struct ActiveBlock {
  std::span<const Row> members;  // Their places in the problem, which has their bounds.
  std::vector<Extended> beta = {};
  std::vector<Extended> residual = {};
  /// Gives a member's kernel values with all the members. It is asked at most once for each.
  std::function<void(Index, std::vector<Extended>&)> kernel_row;
  double largest_diagonal = 0;
  /// Of the largest diagonal entry, and well above the rounding of the kernel values. It makes a
  /// singular matrix definite, whose flat directions then get steps long enough to reach a bound.
  double ridge = 0;
};

/// Moves the block's betas and residuals until its gap is under `target`, and returns the steps.
/// It ends early if the kernel is not positive semidefinite.
Index solve_active_set(const Context& context, const Problem& problem, ActiveBlock& block,
                       double target);

}  // namespace reckon::svm
