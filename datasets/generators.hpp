// Seeded generators for large inputs. The same arguments give the same data at any thread count.
// Each throws InvalidInput for a size that makes no sense, and OutOfMemory past the budget.
#pragma once

#include <cstdint>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon::datasets {

/// A square grid with four moves. A move goes to either side with probability `slip` / 2, and stays
/// put at an edge or a wall. Each costs 1. The last cell is the goal; it and the walls are
/// terminal.
struct GridWorld {
  Index side = 100;
  double slip = 0.2;
  double walls = 0;  ///< The fraction of cells.
};
Mdp generate(const Context& context, const GridWorld& grid, std::uint64_t seed);

/// Each action leads to `successors` states that are drawn uniformly, or to all of them if there
/// are no more than that. Rewards are uniform in [0, 1).
struct RandomMdp {
  Index states = 1000;
  Index actions = 4;
  Index successors = 8;
};
Mdp generate(const Context& context, const RandomMdp& shape, std::uint64_t seed);

/// The state is the stock, and an action orders up to `orders` - 1 units that arrive at once.
/// Demand is binomial on 0 to `demand`, and sales that cannot be met are lost.
struct Inventory {
  Index capacity = 1000;
  Index orders = 20;
  Index demand = 20;
};
Mdp generate(const Context& context, const Inventory& inventory, std::uint64_t seed);

/// Normal noise of deviation `spread` around centers that are uniform in [-10, 10]. One center
/// gives structureless noise, and no spread gives nothing but duplicates.
struct Blobs {
  Index points = 10000;
  Index features = 8;
  Index centers = 10;
  double spread = 1;
};
Matrix<float> generate(const Context& context, const Blobs& blobs, std::uint64_t seed);

struct LabeledRows {
  Matrix<float> rows;
  std::vector<double> labels;
};

/// Blobs whose centers belong to the classes 0, 1, ... in turn.
struct LabeledBlobs {
  Blobs blobs;
  Index classes = 2;
};
LabeledRows generate(const Context& context, const LabeledBlobs& shape, std::uint64_t seed);

}  // namespace reckon::datasets
