#include "reckon/simd/dispatch.hpp"

#include "kernels/svm/cpu_lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "kernels/svm/smo.hpp"
#include "reckon/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/cpu_lanes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/svm/cpu_block-inl.h"
#include "kernels/svm/cpu_values-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::svm::HWY_NAMESPACE {

template <class T>
LaneKernels<T> kernels_for() {
  return {kWidth<T>, dense_values<T>, sparse_values<T>, weigh<T>, solve_block<T>, find_best};
}
LaneKernels<float> float_kernels() { return kernels_for<float>(); }
LaneKernels<double> double_kernels() { return kernels_for<double>(); }

}  // namespace reckon::svm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::svm {

template <>
LaneKernels<float> lane_kernels(Simd simd) {
  return RECKON_SIMD_DISPATCH(simd, float_kernels)();
}

template <>
LaneKernels<double> lane_kernels(Simd simd) {
  return RECKON_SIMD_DISPATCH(simd, double_kernels)();
}

}  // namespace reckon::svm
#endif
