#include "kernels/common/no_cuda.hpp"

#include "kernels/bellman/steps.hpp"

namespace reckon::bellman {

std::unique_ptr<Sweeper> make_cuda_sweeper(const Context&, const ModelView&) { refuse_cuda(); }
std::unique_ptr<Sweeper> make_cuda_sweeper(const Context&, const ModelFacts&, const DeviceSweep&) {
  refuse_cuda();
}
std::unique_ptr<Relaxer> make_cuda_relaxer(const Context&, const ModelView&) { refuse_cuda(); }
void cuda_for_each(const Context&, Index, const Elementwise&) { refuse_cuda(); }
Change cuda_measure(const Context&, const double*, const double*, Index, Buffer<Change>&) {
  refuse_cuda();
}
DeviceSweep cuda_grid_sweep(const GridMoves&) { refuse_cuda(); }
void cuda_sweep_batch(const Context&, const BatchItem*, StopTest*, Index, Index) { refuse_cuda(); }

}  // namespace reckon::bellman
