#include "datasets/generators.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "host/core/message.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/core/random.hpp"

namespace reckon::datasets {
namespace {

template <class T>
void require_between(const char* name, T value, double least, double most) {
  if (value >= least && value <= most) return;
  throw InvalidInput(message(name, " must be between ", least, " and ", most, ", not ", value));
}

// `append(state, add)` calls `add(action, next_state, probability, reward)` for each transition.
template <class Append>
Mdp build(const Context& context, Index states, double most_per_state, const Append& append) {
  const double most = static_cast<double>(states) * most_per_state;
  context.require_memory(Memory::host, 12 * most, "the generated model");
  const auto source = [&](std::int32_t state, std::vector<Transition>& to) {
    append(Index{state}, [&](Index action, Index next, double probability, double reward) {
      to.push_back({state, static_cast<std::int32_t>(action), static_cast<std::int32_t>(next),
                    probability, reward});
    });
  };
  return Mdp::from_function(context, static_cast<std::int32_t>(states), source);
}

}  // namespace

Mdp generate(const Context& context, const GridWorld& grid, std::uint64_t seed) {
  require_between("side", grid.side, 1, 46340);
  require_between("slip", grid.slip, 0, 1);
  require_between("walls", grid.walls, 0, 1);
  const Index side = grid.side;
  const Index goal = side * side - 1;
  const auto is_wall = [&](Index cell) {
    return grid.walls > 0 && cell != goal && RandomStream(seed, cell).uniform() < grid.walls;
  };
  return build(context, side * side, 12, [&](Index cell, const auto& add) {
    if (cell == goal || is_wall(cell)) return;
    const Index row = cell / side;
    const Index column = cell % side;
    std::array<Index, 4> moves = {row > 0 ? cell - side : cell, column + 1 < side ? cell + 1 : cell,
                                  row + 1 < side ? cell + side : cell,
                                  column > 0 ? cell - 1 : cell};
    std::ranges::replace_if(moves, is_wall, cell);
    for (int action = 0; action < 4; ++action) {
      add(action, moves[action], 1 - grid.slip, -1);
      add(action, moves[(action + 1) % 4], grid.slip / 2, -1);
      add(action, moves[(action + 3) % 4], grid.slip / 2, -1);
    }
  });
}

Mdp generate(const Context& context, const RandomMdp& shape, std::uint64_t seed) {
  require_between("states", shape.states, 1, INT32_MAX);
  require_between("actions", shape.actions, 1, INT32_MAX - 1);
  require_between("successors", shape.successors, 1, INT32_MAX);
  const Index successors = std::min(shape.successors, shape.states);
  const auto append = [&](Index state, const auto& add) {
    for (Index action = 0; action < shape.actions; ++action) {
      RandomStream random(seed, state * shape.actions + action);
      const double reward = random.uniform();
      RandomStream replay = random;
      double total = 0;
      for (Index i = 0; i < successors; ++i) total += 1 - random.uniform();
      for (Index i = 0; i < successors; ++i) {
        const Index next = successors == shape.states ? i : random.below(shape.states);
        add(action, next, (1 - replay.uniform()) / total, reward);
      }
    }
  };
  return build(context, shape.states, static_cast<double>(shape.actions * successors), append);
}

Mdp generate(const Context& context, const Inventory& inventory, std::uint64_t seed) {
  require_between("capacity", inventory.capacity, 0, INT32_MAX - 1);
  require_between("orders", inventory.orders, 1, INT32_MAX - 1);
  require_between("demand", inventory.demand, 0, 1000);
  RandomStream random(seed, 0);
  const double price = 8 + 4 * random.uniform();
  const double unit_cost = 3 + 2 * random.uniform();
  const double order_cost = 10 + 10 * random.uniform();
  const double holding_cost = 0.05;
  std::vector<double> demand = {std::ldexp(1.0, -static_cast<int>(inventory.demand))};
  for (Index d = 1; d <= inventory.demand; ++d) {
    demand.push_back(demand.back() * static_cast<double>(inventory.demand - d + 1) / d);
  }

  const auto append = [&](Index stock, const auto& add) {
    for (Index order = 0; order < inventory.orders && stock + order <= inventory.capacity;
         ++order) {
      const Index level = stock + order;
      double reward = -holding_cost * level - unit_cost * order - (order > 0 ? order_cost : 0);
      for (Index d = 0; d <= inventory.demand; ++d)
        reward += demand[d] * price * std::min(d, level);
      for (Index d = inventory.demand; d >= 0; --d) {
        add(order, std::max<Index>(0, level - d), demand[d], reward);
      }
    }
  };
  return build(context, inventory.capacity + 1,
               static_cast<double>(inventory.orders * (inventory.demand + 1)), append);
}

Matrix<float> generate(const Context& context, const Blobs& blobs, std::uint64_t seed) {
  require_between("points", blobs.points, 1, INT32_MAX);
  require_between("features", blobs.features, 1, 1 << 20);
  require_between("centers", blobs.centers, 1, INT32_MAX);
  require_between("spread", blobs.spread, 0, 1e30);
  context.require_memory(Memory::host, 4.0 * (blobs.points + blobs.centers) * blobs.features,
                         "the generated table");
  Matrix<float> centers(blobs.centers, blobs.features);
  RandomStream placing(seed, blobs.points);
  std::generate_n(centers.view().data, centers.cells().size(),
                  [&] { return static_cast<float>(20 * placing.uniform() - 10); });

  Matrix<float> points(blobs.points, blobs.features);
  parallel_for(context, blobs.points, [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      RandomStream random(seed, i);
      const Index center = random.below(blobs.centers);
      for (Index j = 0; j < blobs.features; j += 2) {  // Box and Muller's pairs.
        const auto radius =
            static_cast<float>(blobs.spread * std::sqrt(-2 * std::log1p(-random.uniform())));
        const auto angle = static_cast<float>(2 * std::numbers::pi * random.uniform());
        points(i, j) = centers(center, j) + radius * std::cos(angle);
        if (j + 1 < blobs.features)
          points(i, j + 1) = centers(center, j + 1) + radius * std::sin(angle);
      }
    }
  });
  return points;
}

LabeledRows generate(const Context& context, const LabeledBlobs& shape, std::uint64_t seed) {
  require_between("classes", shape.classes, 2, shape.blobs.centers);
  LabeledRows data = {generate(context, shape.blobs, seed),
                      make_vector<double>(shape.blobs.points)};
  for (Index i = 0; i < shape.blobs.points; ++i) {  // A row's first draw picks its center.
    data.labels[i] =
        static_cast<double>(RandomStream(seed, i).below(shape.blobs.centers) % shape.classes);
  }
  return data;
}

}  // namespace reckon::datasets
