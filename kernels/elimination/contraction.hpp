// The one operation of exact inference: out = the sum, over some variables, of a * b.
//
// All three tables list their variables in one order, so the last few variables of the product form
// a block whose cells lie close together in each. Vector loops run over that block.
// Bound by: loads, at one to three for each cell of the product, which is never stored.
#pragma once

#include <cstdint>
#include <span>

#include "reckon/core/context.hpp"

namespace reckon::elimination {

inline constexpr int kMostBlockCells = 512;
inline constexpr int kMostLoops = 64;
/// The cases in a cell of Arithmetic::batch.
inline constexpr int kBatchCases = 8;

enum class Arithmetic {
  plain,    // Sums of products.
  batch,    // The same, for several cases.
  log_sum,  // The same, on logarithms.
  log_max,  // Maxima of products, on logarithms.
};

constexpr int cases_in(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::batch ? kBatchCases : 1;
}

/// A variable outside the block, with its stride in each table.
struct Loop {
  Index size;
  Index a;
  Index b;
};

/// Where the cells of the block are in one table.
struct BlockMap {
  int cells = 1;  // Distinct ones.
  const std::uint16_t* offsets = nullptr;
};

struct Contraction {
  std::span<const Loop> kept;  // Each turn of these fills the next block of `out`.
  std::span<const Loop> summed;
  int block = 1;
  BlockMap out;
  BlockMap a;
  BlockMap b;
};

/// Fills the blocks [begin, end) of `out`.
using Contract = void (*)(const Contraction&, const double* a, const double* b, double* out,
                          Index begin, Index end);

Contract contract_function(Simd simd, Arithmetic arithmetic);

}  // namespace reckon::elimination
