// The host side of rollouts, for both backends. Included by rollouts.hpp.
#pragma once

#include "reckon/games/detail/cpu_kernels.hpp"
#include "reckon/games/detail/placement.hpp"
#include "reckon/games/rollouts.hpp"

namespace reckon::games {
namespace detail {

void check_policy(Playouts policy, bool game_has_policy);
void check_rollouts(const RolloutOptions& options, Index positions, int players,
                    MatrixView<double> returns);

template <class G>
struct Rollouts {
  static RolloutSummary run(const Context& context, VectorView<const G> positions,
                            MatrixView<double> returns, const RolloutOptions& options);

  static std::unique_ptr<RolloutSteps<G>> make_steps(const Run& run) {
    if constexpr (HasCuda<G>) {
      if (run.placement().backend == Backend::cuda) {
        return CudaKernels<G>::rollout_steps(run.context());
      }
    }
    return CpuKernels<G>::rollout_steps(run.context());
  }

  static RolloutSummary play_passes(const Run& run, RolloutSteps<G>& steps,
                                    const RolloutTable<G>& table) {
    const Index all_passes = divide_up(table.playouts, table.columns);
    Index played = 0;
    for (Index pass = 0, passes = 1; pass < all_passes;) {
      if (const auto stopped = pass > 0 ? run.interrupted() : std::nullopt) {
        return {played / table.position_count, *stopped, RunReport()};
      }
      const double start = run.seconds();
      steps.play(table, pass, passes);
      pass += passes;
      played = std::min(table.playouts, pass * table.columns);
      show_progress(run, "playouts", played, table.playouts);
      passes = static_cast<Index>(next_step(passes, run.seconds() - start));
      passes = std::min(passes, all_passes - pass);
    }
    return {played / table.position_count, StopReason::converged, RunReport()};
  }
};

template <class G>
RolloutSummary Rollouts<G>::run(const Context& context, VectorView<const G> positions,
                                MatrixView<double> returns, const RolloutOptions& options) {
  constexpr Index kCpuColumns = 1 << 15;
  constexpr Index kDeviceColumns = 1 << 18;
  Run run(context);
  check_policy(options.policy, HasRolloutPolicy<G>);
  check_rollouts(options, positions.size, G::kPlayers, returns);
  const Index count = positions.size;
  const bool heavy = options.policy == Playouts::heavy;
  const double seconds = playout_seconds<G>(heavy) * count * options.playouts;
  const double bytes = (sizeof(G) + sizeof(double) * G::kPlayers) * static_cast<double>(count);
  const Placement placement = place_playouts(
      run, {seconds, seconds / 100, bytes, bytes, positions.memory}, why_not_cuda(positions));
  if (count == 0) return {options.playouts, StopReason::converged, run.report()};

  const Memory memory = placement.memory();
  const Index copies = std::clamp<Index>(
      (memory == Memory::device ? kDeviceColumns : kCpuColumns) / count, 1, options.playouts);
  const auto spare_cells = [&](bool needed, Index rows) {
    if (needed) context.require_memory(memory, 8.0 * rows * G::kPlayers, "the rollouts' returns");
    return Buffer<double>(context, memory, needed ? rows * G::kPlayers : 0);
  };
  const bool reads_in_place = positions.memory == memory && positions.stride == 1;
  const bool writes_in_place =
      returns.memory == memory && returns.row_stride == G::kPlayers && returns.column_stride == 1;
  const Buffer<G> staged(context, memory, reads_in_place ? 0 : count);
  if (!reads_in_place) run.transfer(positions, staged.view());
  const Buffer<double> spare_means = spare_cells(!writes_in_place, count);
  const Buffer<double> spare_sums = spare_cells(copies > 1, count * copies);
  double* means = writes_in_place ? returns.data : spare_means.data();

  const RolloutTable<G> table = {.positions = reads_in_place ? positions.data : staged.data(),
                                 .position_count = count,
                                 .columns = count * copies,
                                 .playouts = count * options.playouts,
                                 .key = stream_key(options.seed, 0),
                                 .heavy = heavy,
                                 .sums = copies > 1 ? spare_sums.data() : means};
  const auto steps = make_steps(run);
  RolloutSummary summary = play_passes(run, *steps, table);
  if (options.playouts > 1) steps->average(table, summary.playouts, means);
  if (!writes_in_place)
    run.transfer(MatrixView<double>(means, count, G::kPlayers, memory), returns);
  summary.report = run.report();
  return summary;
}

}  // namespace detail

template <Game G>
RolloutSummary rollouts_into(const Context& context, VectorView<const G> positions,
                             MatrixView<double> returns, const RolloutOptions& options) {
  return detail::Rollouts<G>::run(context, positions, returns, options);
}

}  // namespace reckon::games
