// Rollouts on the device. Include reckon/cuda/games.cuh, not this.
#pragma once

#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"
#include "reckon/games/detail/steps.hpp"

namespace reckon::games::detail {

inline constexpr int kPlayoutThreads = 128;

// Plays some passes of a RolloutTable.
// Mapping: a thread to a column, and a playout at a time in its registers. Its playouts form one
// flat loop, so a thread whose game ends starts the next while its warp plays on.
// Bound by: integer operations, about 80 to a move of Connect Four and 600 to one of Othello.
// Memory is touched once a launch: a position in, and its sums out.
// Barriers: none.
template <class G, bool Heavy>
__global__ void __launch_bounds__(kPlayoutThreads)
    play_columns(RolloutTable<G> table, Index first_pass, Index passes, Fault* reported) {
  const Index column = cuda::global_thread();
  if (column >= table.columns) return;
  const Index end = min(table.playouts, (first_pass + passes) * table.columns);
  const G start = table.positions[column % table.position_count];
  double* out = table.sums + column * G::kPlayers;
  double sums[G::kPlayers];
  for (int player = 0; player < G::kPlayers; ++player)
    sums[player] = first_pass > 0 ? out[player] : 0;

  Fault fault = Fault::none;
  Index index = first_pass * table.columns + column;
  Playout<G, Heavy> playout = {start, {playout_seed(table.key, index)}};
  while (index < end && fault == Fault::none) {
    if (playout.step(fault)) continue;
    double returns[G::kPlayers];
    playout.finish(returns, fault);
    for (int player = 0; player < G::kPlayers; ++player) sums[player] += returns[player];
    index += table.columns;
    playout = {start, {playout_seed(table.key, index)}};
  }
  for (int player = 0; player < G::kPlayers; ++player) out[player] = sums[player];
  if (fault != Fault::none) *reported = fault;
}

// Averages the columns of each position.
// Mapping: a warp to each mean, whose lanes stride over its columns, in a fixed order.
// Bound by: the latency of at most 2^18 columns, once a call. Barriers: none.
template <class G>
__global__ void __launch_bounds__(kPlayoutThreads)
    average_columns(RolloutTable<G> table, Index playouts, double* means) {
  const Index cell = cuda::global_thread() / cuda::kWarpSize;
  if (cell >= table.position_count * G::kPlayers) return;
  const double sum = cuda::group_sum(sum_of_copies(table, cell, cuda::lane_id(), cuda::kWarpSize));
  if (cuda::lane_id() == 0) means[cell] = sum / static_cast<double>(playouts);
}

template <class G>
struct AverageInTurn {
  RolloutTable<G> table;
  Index playouts;
  double* means;

  __device__ void operator()(Index cell) const {
    means[cell] = sum_of_copies(table, cell, 0, 1) / static_cast<double>(playouts);
  }
};

template <class G>
class CudaRollouts final : public RolloutSteps<G> {
 public:
  explicit CudaRollouts(const Context& context)
      : context_(context), fault_(context, Memory::device, 1) {
    cuda::fill_bytes(context, fault_.data(), 1, 0);
  }

  void play(const RolloutTable<G>& table, Index first_pass, Index passes) override {
    with_weight<G>(table.heavy, [&](auto heavy) {
      cuda::launch(context_, play_columns<G, decltype(heavy)::value>, shape_for(table.columns),
                   table, first_pass, passes, fault_.data());
    });
    Fault fault = Fault::none;
    copy(context_, fault_.view(), VectorView<Fault>(&fault, 1));
    throw_if_faulty(fault);
  }

  void average(const RolloutTable<G>& table, Index playouts, double* means) override {
    const Index cells = table.position_count * G::kPlayers;
    if (table.columns < table.position_count * cuda::kWarpSize) {
      return cuda::for_each(context_, cells, AverageInTurn<G>{table, playouts, means});
    }
    cuda::launch(context_, average_columns<G>, shape_for(cells * cuda::kWarpSize), table, playouts,
                 means);
  }

 private:
  static cuda::LaunchShape shape_for(Index threads) {
    return {.blocks = divide_up(threads, kPlayoutThreads), .threads = kPlayoutThreads};
  }

  const Context& context_;
  Buffer<Fault> fault_;
};

}  // namespace reckon::games::detail
