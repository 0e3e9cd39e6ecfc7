// Where a game's playouts run, and how long a step of them may be.
#pragma once

#include <algorithm>

#include "reckon/core/run.hpp"
#include "reckon/games/game.hpp"

namespace reckon::games::detail {

/// Of a step between two looks at the clock and the stop token.
inline constexpr double kStepSeconds = 0.02;

/// `why_not_cuda` is a string literal, or null for a game that can run there.
Placement place_playouts(Run& run, const WorkEstimate& work, const char* why_not_cuda);

/// Run::progress, for templates: nvcc 13.0 garbles a braced Progress inside one.
void show_progress(const Run& run, std::string_view stage, Index done, Index total);

/// Only `positions` on the host are looked at.
template <class G>
const char* why_not_cuda(VectorView<const G> positions) {
  if constexpr (!HasCuda<G>) return "the game has no CUDA kernels";
  if constexpr (requires(const G& position) { position.ready_for_cuda(); }) {
    for (Index i = 0; positions.memory == Memory::host && i < positions.size; ++i) {
      if (!positions[i].ready_for_cuda()) return "the game's data is not on the device";
    }
  }
  return nullptr;
}

/// A planning figure for one CPU thread.
template <class G>
constexpr double playout_seconds(bool heavy) {
  return ((heavy ? HasPolicyLanes<G> : HasLanes<G>) ? 3e-9 : 5e-8) * G::kMaxMoves;
}

/// The work for the next step, given what the last one did. It grows by at most a factor of 8.
inline double next_step(double work, double seconds) {
  return std::max(1.0, work * std::min(8.0, kStepSeconds / seconds));
}

}  // namespace reckon::games::detail
