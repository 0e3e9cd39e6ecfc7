#include "kernels/common/no_cuda.hpp"

#include "host/core/device.hpp"

namespace reckon {

DeviceList device::list() { return {{}, kNoCuda}; }
int device::enter(const Context&) { refuse_cuda(); }
void device::leave(int) noexcept {}
std::size_t device::free_bytes(const Context&) { refuse_cuda(); }
void* device::allocate(const Context&, std::size_t) { refuse_cuda(); }
void device::release(void*) noexcept {}
void device::copy_rows(const Context&, const void*, std::size_t, void*, std::size_t, std::size_t,
                       std::size_t) {
  refuse_cuda();
}
void device::synchronize(const Context&) { refuse_cuda(); }

}  // namespace reckon
