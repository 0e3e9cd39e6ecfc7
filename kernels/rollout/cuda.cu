#include "kernels/rollout/built_in.hpp"
#include "reckon/cuda/games.cuh"

namespace reckon::games {

RECKON_FOR_BUILT_IN_GAMES(template struct, CudaKernels);

}  // namespace reckon::games
