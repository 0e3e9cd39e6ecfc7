#include "kernels/common/no_cuda.hpp"

#include "kernels/sampling/steps.hpp"

namespace reckon::sampling {

std::unique_ptr<Weighting> make_cuda_weighting(Run&, const Program&, std::uint64_t, Index) {
  refuse_cuda();
}
std::unique_ptr<Chains> make_cuda_chains(Run&, const Program&, std::uint64_t, Index) {
  refuse_cuda();
}
std::unique_ptr<Forward> make_cuda_forward(Run&, const Program&, std::uint64_t) { refuse_cuda(); }

}  // namespace reckon::sampling
