#include "kernels/common/no_cuda.hpp"

#include "kernels/rollout/built_in.hpp"

namespace reckon::games {

template <class G>
std::unique_ptr<detail::RolloutSteps<G>> CudaKernels<G>::rollout_steps(const Context&) {
  refuse_cuda();
}

template <class G>
std::unique_ptr<detail::TreeSteps<G>> CudaKernels<G>::tree_steps(const Context&,
                                                                 const detail::TreeRules&, Index) {
  refuse_cuda();
}

RECKON_FOR_BUILT_IN_GAMES(template struct, CudaKernels);

}  // namespace reckon::games
