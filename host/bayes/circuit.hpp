// Variable elimination, compiled to a list of contractions of two tables each.
//
// The forward steps multiply the network's tables together and sum variables out, which gives
// P(evidence). The backward steps find, for a table, the product of all the others: its derivative.
// A table times its derivative is the posterior of its variables. Nothing is ever divided.
#pragma once

#include <vector>

#include "host/bayes/axes.hpp"
#include "host/bayes/ordering.hpp"
#include "kernels/elimination/contraction.hpp"

namespace reckon::bayes {

/// A circuit of this size is refused whatever the budget, so no count can overflow.
inline constexpr Index kMostArenaCells = Index{1} << 40;

/// A part of one of the circuit's pools.
struct Slice {
  Index first = 0;
  int count = 0;

  template <class T>
  std::span<const T> of(const std::vector<T>& pool) const {
    return {pool.data() + first, static_cast<std::size_t>(count)};
  }
};

struct Tensor {
  Slice scope;  // Of `ranks`, ascending.
  Index cells = 1;
  Index offset = 0;  // In the arena.
};

/// A tensor that is copied from a variable's table.
struct Leaf {
  int tensor = 0;
  int variable = 0;
  Slice axes;
  Slice observed;
  Index state_stride = 0;  // Of the variable in the tensor, if it is an axis there.
};

struct ObservedAxis {
  int variable;
  Index stride;
};

struct Step {
  int out = 0;
  int a = 0;
  int b = 0;
  Index cells = 1;  // Of the product.
  int block = 1;
  Slice kept = {};
  Slice summed = {};
  Slice maps[3] = {};  // For out, a and b. Their counts are the distinct cells.
};

struct Output {
  int variable;
  int tensor;  // Proportional to the posterior.
};

struct Circuit {
  static constexpr int kOne = 0;  // The tensor that holds the number 1.

  std::vector<int> variable_of;  // Each rank's; the first rank is summed out first.
  std::vector<Tensor> tensors;
  std::vector<Leaf> leaves;
  std::vector<Step> steps;
  Index forward_steps = 0;
  std::vector<int> roots;  // Single numbers, whose product is P(evidence).
  std::vector<Output> outputs;
  int joint = kOne;  // Over the kept variables.
  Index arena_cells = 0;
  double operations = 0;

  std::vector<int> ranks;
  std::vector<Axis> axes;
  std::vector<ObservedAxis> observed;
  std::vector<elimination::Loop> loops;
  std::vector<std::uint16_t> maps;

  elimination::Contraction contraction(const Step& step) const;
};

struct CircuitOptions {
  std::span<const int> marginals = {};  // Summed variables whose posteriors are wanted.
  bool keep_all = false;                // No tensor's memory is reused.
};

Circuit compile_circuit(const Network& network, const std::vector<Role>& roles,
                        const Ordering& ordering, const CircuitOptions& options);

/// The last part of compiling: gives the steps their loops, and the tensors their memory.
void lay_out(Circuit& circuit, std::span<const int> rank_sizes, bool keep_all);

}  // namespace reckon::bayes
