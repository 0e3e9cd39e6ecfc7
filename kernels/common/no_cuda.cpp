// Takes the place of every .cu file in a build without CUDA. Dispatch sees no device, so it never
// reaches the functions that throw; only a view that claims to be on a device does.
#include "host/core/device.hpp"
#include "kernels/bellman/steps.hpp"
#include "kernels/kmeans/steps.hpp"
#include "kernels/svm/steps.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {
namespace {

constexpr const char* kNoCuda = "this build of reckon has no CUDA";

[[noreturn]] void refuse() { throw BackendError(kNoCuda); }

}  // namespace

DeviceList device::list() { return {{}, kNoCuda}; }
int device::enter(const Context&) { refuse(); }
void device::leave(int) noexcept {}
std::size_t device::free_bytes(const Context&) { refuse(); }
void* device::allocate(const Context&, std::size_t) { refuse(); }
void device::release(void*) noexcept {}
void device::copy_rows(const Context&, const void*, std::size_t, void*, std::size_t, std::size_t,
                       std::size_t) {
  refuse();
}
void device::synchronize(const Context&) { refuse(); }

std::unique_ptr<bellman::Steps> bellman::make_cuda_steps(const Context&, const ModelView&) {
  refuse();
}
std::unique_ptr<lloyd::Steps> lloyd::make_cuda_steps(Run&, const Points&) { refuse(); }
std::unique_ptr<lloyd::AssignSteps> lloyd::make_cuda_assigner(Run&, const Frame&,
                                                              MatrixView<const double>) {
  refuse();
}
std::unique_ptr<svm::TrainSteps> svm::make_cuda_trainer(Run&, const Points&, double) { refuse(); }
std::unique_ptr<svm::Evaluator> svm::make_cuda_evaluator(Run&, const Points&, const Expansion&) {
  refuse();
}

}  // namespace reckon
