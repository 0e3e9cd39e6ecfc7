#include "kernels/common/no_cuda.hpp"

#include "kernels/bellman/steps.hpp"

namespace reckon {

std::unique_ptr<bellman::Steps> bellman::make_cuda_steps(const Context&, const ModelView&) {
  refuse_cuda();
}

}  // namespace reckon
