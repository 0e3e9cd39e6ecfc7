// Stands in for the library's header of this name: Thrust runs serially, with device memory open.
#pragma once

#include <thrust/sort.h>
#include <thrust/system/cpp/execution_policy.h>

#include "reckon/core/context.hpp"
#include "tests/simt/runtime/device.hpp"

// The serial radix sort in CUDA 13.0's Thrust puts negative ints last, so they take its merge sort.
template <class Compare>
struct thrust::system::detail::sequential::sort_detail::use_primitive_sort<int, Compare>
    : thrust::detail::false_type {};

namespace reckon::cuda {

template <class Allocator, class Function>
auto with_thrust(const Context& /*context*/, Allocator& allocator, const Function& function) {
  const simt::DeviceAccess access;
  return function(thrust::cpp::par(allocator));
}

}  // namespace reckon::cuda
