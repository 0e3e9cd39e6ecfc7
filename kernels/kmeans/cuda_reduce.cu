#include "kernels/kmeans/cuda_reduce.cuh"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>
#include <thrust/transform_reduce.h>

#include "reckon/cuda/thrust.cuh"

namespace reckon::lloyd {
namespace {

// A reduction asks for one piece of scratch memory at a time.
struct ScratchAllocator {
  using value_type = char;

  const Context& context;
  Buffer<char>& scratch;

  char* allocate(std::ptrdiff_t bytes) {
    scratch.ensure(context, Memory::device, bytes);
    return scratch.data();
  }
  void deallocate(char* /*data*/, std::size_t /*bytes*/) {}
};

template <class Term, class Result>
Result reduce(const Context& context, Buffer<char>& scratch, Index count, const Term& term,
              Result zero) {
  ScratchAllocator allocator = {context, scratch};
  try {
    return cuda::with_thrust(context, allocator, [&](const auto& policy) {
      const thrust::counting_iterator<Index> first(0);
      return thrust::transform_reduce(policy, first, first + count, term, zero, cuda::Plus{});
    });
  } catch (const thrust::system_error& error) {
    throw BackendError(std::string("CUDA failed in a reduction: ") + error.what());
  }
}

struct CellMagnitude {
  DeviceRows rows;

  RECKON_HD Magnitudes operator()(Index cell) const {
    return Magnitudes::of(rows(cell / rows.features, cell % rows.features));
  }
};

struct WeightedValue {
  const double* values;
  const double* weights;

  RECKON_HD double operator()(Index i) const {
    return weights != nullptr ? weights[i] * values[i] : values[i];
  }
};

}  // namespace

Magnitudes survey(const Context& context, const DeviceRows& rows, Buffer<char>& scratch) {
  return reduce(context, scratch, rows.count * rows.features, CellMagnitude{rows}, Magnitudes{});
}

double weighted_sum(const Context& context, const double* values, const double* weights,
                    Index count, Buffer<char>& scratch) {
  return reduce(context, scratch, count, WeightedValue{values, weights}, 0.0);
}

}  // namespace reckon::lloyd
