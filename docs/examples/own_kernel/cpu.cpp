#include <reckon/simd/dispatch.hpp>

#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu.cpp"
#include <hwy/foreach_target.h>

#include <reckon/simd/lanes-inl.h>

HWY_BEFORE_NAMESPACE();
namespace example::HWY_NAMESPACE {

using namespace reckon::simd::HWY_NAMESPACE;
#include "square_root-inl.h"

void roots(double* values, reckon::Index count, int steps) {
  for_lanes<double>(count, [&](auto tag, reckon::Index i) HWY_ATTR {
    StoreU(SquareRoot{steps}(LoadU(tag, values + i)), tag, values + i);
  });
}

}  // namespace example::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void roots_on_cpu(const reckon::Context& context, reckon::VectorView<double> values, int steps) {
  using namespace example;
  const auto kernel = RECKON_SIMD_DISPATCH(context.simd(), roots);
  reckon::parallel_for(context, values.size, 4096, [&](const reckon::Chunk& chunk) {
    kernel(&values[chunk.begin], chunk.end - chunk.begin, steps);
  });
}
#endif
