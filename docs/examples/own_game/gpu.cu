#include <reckon/cuda/games.cuh>

#include "nim.hpp"

template struct reckon::games::CudaKernels<Nim>;
