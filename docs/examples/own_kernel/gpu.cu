#include <reckon/cuda/launch.cuh>
#include <reckon/kernel/scalar.hpp>

#include "kernels.hpp"

namespace {

using namespace reckon::scalar;
#include "square_root-inl.h"

struct InPlace {
  SquareRoot function;
  double* values;

  __device__ void operator()(reckon::Index i) const { values[i] = function(values[i]); }
};

}  // namespace

void roots_on_gpu(const reckon::Context& context, reckon::VectorView<double> values, int steps) {
  reckon::cuda::for_each(context, values.size, InPlace{{steps}, values.data});
}
