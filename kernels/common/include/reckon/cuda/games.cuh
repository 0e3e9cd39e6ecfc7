// Puts a game on the GPU. Give it `static constexpr bool kCuda = true`, and in one .cu file write
//
//   template struct reckon::games::CudaKernels<MyGame>;
#pragma once

#include "reckon/cuda/game_rollouts.cuh"
#include "reckon/cuda/game_trees.cuh"

namespace reckon::games {

template <class G>
std::unique_ptr<detail::RolloutSteps<G>> CudaKernels<G>::rollout_steps(const Context& context) {
  return std::make_unique<detail::CudaRollouts<G>>(context);
}

template <class G>
std::unique_ptr<detail::TreeSteps<G>> CudaKernels<G>::tree_steps(const Context& context,
                                                                 const detail::TreeRules& rules,
                                                                 Index trees) {
  return std::make_unique<detail::CudaTrees<G>>(context, rules, trees);
}

}  // namespace reckon::games
