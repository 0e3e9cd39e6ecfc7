#include "kernels/common/no_cuda.hpp"

#include "kernels/kmeans/steps.hpp"

namespace reckon {

std::unique_ptr<lloyd::Steps> lloyd::make_cuda_steps(Run&, const Points&) { refuse_cuda(); }
std::unique_ptr<lloyd::AssignSteps> lloyd::make_cuda_assigner(Run&, const Frame&,
                                                              MatrixView<const double>) {
  refuse_cuda();
}

}  // namespace reckon
