// Lane helpers, compiled once for each Highway target. Include it after hwy/foreach_target.h.
#if defined(RECKON_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_SIMD_LANES_INL_H
#undef RECKON_SIMD_LANES_INL_H
#else
#define RECKON_SIMD_LANES_INL_H
#endif

#include "reckon/simd/dispatch.hpp"

#include <hwy/highway.h>

#include "reckon/core/view.hpp"

HWY_BEFORE_NAMESPACE();
namespace reckon::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// NOLINTBEGIN(misc-unused-using-decls): they are for the files that include this one.
using hn::Abs;
using hn::IfThenElse;
using hn::Max;
using hn::Min;
using hn::MulAdd;
using hn::Sqrt;
// NOLINTEND(misc-unused-using-decls)

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag<T>()));

template <class V>
HWY_INLINE V Splat(hn::TFromV<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

template <class V>
HWY_INLINE auto sum_of_lanes(V vector) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), vector));
}
template <class V>
HWY_INLINE auto min_of_lanes(V vector) {
  return hn::GetLane(hn::MinOfLanes(hn::DFromV<V>(), vector));
}
template <class V>
HWY_INLINE auto max_of_lanes(V vector) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), vector));
}

/// Bit i is lane i of the mask.
template <class D>
HWY_INLINE std::uint64_t mask_bits(D tag, hn::Mask<D> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

/// Loads floats or doubles into lanes of double.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_double(D tag, const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, D>(), from));
  }
}

/// Calls `body(tag, i)` over [0, count): whole vectors first, then single lanes.
template <class T, class Body>
HWY_INLINE void for_lanes(Index count, const Body& body) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(Tag<T>(), i);
  for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
}

}  // namespace reckon::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
