#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <ranges>

#include "host/bayes/circuit.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::bayes {
namespace {

using elimination::kMostBlockCells;
using elimination::Loop;

// A block that is this long is better left without a summed variable, which it would have to fold.
constexpr int kLongEnoughBlock = 12;
// Smaller tensors are not worth reusing or aligning.
constexpr Index kLargeTensorCells = 1024;
constexpr Index kCacheLineCells = 8;

// Most tables have all of a block's variables or none, so all steps share those two maps.
constexpr Index kWholeMap = 0;
constexpr Index kSingleMap = kMostBlockCells;

// A variable of a product, with its stride in out, a and b.
struct Dimension {
  Index size;
  std::array<Index, 3> strides;
};

// Fastest first.
void find_dimensions(const Circuit& circuit, const Step& step, std::span<const int> sizes,
                     std::vector<Dimension>& dimensions) {
  std::array<std::span<const int>, 3> left = {circuit.tensors[step.out].scope.of(circuit.ranks),
                                              circuit.tensors[step.a].scope.of(circuit.ranks),
                                              circuit.tensors[step.b].scope.of(circuit.ranks)};
  std::array<Index, 3> strides = {1, 1, 1};
  dimensions.clear();
  while (true) {
    int rank = -1;
    for (const auto& scope : left) rank = std::max(rank, scope.empty() ? -1 : scope.back());
    if (rank < 0) return;
    Dimension& dimension = dimensions.emplace_back(Dimension{sizes[rank], {}});
    for (int table = 0; table < 3; ++table) {
      if (left[table].empty() || left[table].back() != rank) continue;
      dimension.strides[table] = std::exchange(strides[table], strides[table] * sizes[rank]);
      left[table] = left[table].first(left[table].size() - 1);
    }
  }
}

Slice add_map(Circuit& circuit, std::span<const Dimension> block, int block_cells, int table) {
  Index distinct = 1;
  for (const Dimension& each : block) distinct *= each.strides[table] == 0 ? 1 : each.size;
  if (distinct == block_cells) return {kWholeMap, block_cells};
  if (distinct == 1) return {kSingleMap, 1};
  const Index first = std::ssize(circuit.maps);
  circuit.maps.resize(first + block_cells);
  std::uint16_t* map = circuit.maps.data() + first;
  Index filled = 1;
  for (const Dimension& each : block) {
    for (Index state = 1; state < each.size; ++state) {
      const auto shift = static_cast<std::uint16_t>(state * each.strides[table]);
      for (Index i = 0; i < filled; ++i) map[state * filled + i] = map[i] + shift;
    }
    filled *= each.size;
  }
  return {first, static_cast<int>(distinct)};
}

// Neighbors that run on from each other in both tables become one loop.
Slice add_loops(Circuit& circuit, std::span<const Dimension> outer, bool kept) {
  Slice added = {std::ssize(circuit.loops)};
  for (const auto& each : std::views::reverse(outer)) {
    if ((each.strides[0] != 0) != kept) continue;
    Loop loop = {each.size, each.strides[1], each.strides[2]};
    if (added.count > 0 && circuit.loops.back().a == loop.size * loop.a &&
        circuit.loops.back().b == loop.size * loop.b) {
      loop.size *= circuit.loops.back().size;
      circuit.loops.back() = loop;
    } else {
      circuit.loops.push_back(loop);
      ++added.count;
    }
  }
  return added;
}

void add_loops(Circuit& circuit, Step& step, std::span<const Dimension> dimensions) {
  std::size_t inner = 0;
  for (; inner < dimensions.size(); ++inner) {
    const Dimension& next = dimensions[inner];
    if (step.block * next.size > kMostBlockCells) break;
    if (next.strides[0] == 0 && step.block >= kLongEnoughBlock) break;
    step.block *= static_cast<int>(next.size);
  }
  for (int table = 0; table < 3; ++table) {
    step.maps[table] = add_map(circuit, dimensions.first(inner), step.block, table);
  }
  step.kept = add_loops(circuit, dimensions.subspan(inner), true);
  step.summed = add_loops(circuit, dimensions.subspan(inner), false);
  for (const Dimension& each : dimensions) step.cells *= each.size;
  circuit.operations += static_cast<double>(step.cells);
}

// Fresh memory is slow to touch, so large tensors take the place of those that are done with.
class Arena {
 public:
  Index size() const { return size_; }

  Index take(Index cells) {
    cells = round_up(cells, kCacheLineCells);
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= cells && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      if (gaps_.empty() || gaps_.rbegin()->first + gaps_.rbegin()->second < size_) {
        return std::exchange(size_, size_ + cells);
      }
      best = std::prev(gaps_.end());
      size_ = best->first + cells;
    }
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > cells) gaps_.emplace(offset + cells, room - cells);
    return offset;
  }

  void give_back(Index offset, Index cells) {
    auto gap = gaps_.emplace(offset, round_up(cells, kCacheLineCells)).first;
    join_with_next(gap);
    if (gap != gaps_.begin()) join_with_next(std::prev(gap));
  }

 private:
  void join_with_next(std::map<Index, Index>::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps_.erase(next);
  }

  std::map<Index, Index> gaps_;
  Index size_ = 0;
};

void place_tensors(Circuit& circuit, bool keep_all) {
  constexpr Index kNever = -1;
  const auto is_large = [&](int tensor) {
    return circuit.tensors[tensor].cells >= kLargeTensorCells;
  };
  std::vector<Index> last_use(circuit.tensors.size(), kNever);
  for (Index i = 0; i < std::ssize(circuit.steps) && !keep_all; ++i) {
    last_use[circuit.steps[i].a] = last_use[circuit.steps[i].b] = i;
  }
  last_use[circuit.joint] = kNever;

  Arena arena;
  const auto place = [&](int tensor) {
    if (is_large(tensor))
      circuit.tensors[tensor].offset = arena.take(circuit.tensors[tensor].cells);
  };
  for (const Leaf& leaf : circuit.leaves) place(leaf.tensor);
  for (Index i = 0; i < std::ssize(circuit.steps); ++i) {
    place(circuit.steps[i].out);
    for (const int used : {circuit.steps[i].a, circuit.steps[i].b}) {
      if (!is_large(used) || last_use[used] != i) continue;
      arena.give_back(circuit.tensors[used].offset, circuit.tensors[used].cells);
    }
  }
  circuit.arena_cells = arena.size();
  for (Tensor& tensor : circuit.tensors) {
    if (tensor.cells >= kLargeTensorCells) continue;
    tensor.offset = std::exchange(circuit.arena_cells, circuit.arena_cells + tensor.cells);
  }
}

}  // namespace

elimination::Contraction Circuit::contraction(const Step& step) const {
  const auto map = [&](int table) {
    return elimination::BlockMap{step.maps[table].count, maps.data() + step.maps[table].first};
  };
  return {step.kept.of(loops), step.summed.of(loops), step.block, map(0), map(1), map(2)};
}

void lay_out(Circuit& circuit, std::span<const int> rank_sizes, bool keep_all) {
  place_tensors(circuit, keep_all);
  if (circuit.arena_cells >= kMostArenaCells) return;
  circuit.maps.resize(2 * kMostBlockCells);
  std::iota(circuit.maps.begin(), circuit.maps.begin() + kMostBlockCells, 0);
  std::vector<Dimension> dimensions;
  for (Step& step : circuit.steps) {
    find_dimensions(circuit, step, rank_sizes, dimensions);
    add_loops(circuit, step, dimensions);
  }
}

}  // namespace reckon::bayes
