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

/// a * b + c with one rounding, on any processor.
template <class V>
HWY_INLINE V FusedMulAdd(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return MulAdd(a, b, c);
#else
  for (std::size_t i = 0; i < Lanes(hn::DFromV<V>()); ++i) {
    c = InsertLane(c, i, std::fma(ExtractLane(a, i), ExtractLane(b, i), ExtractLane(c, i)));
  }
  return c;
#endif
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

/// Lane i of the result combines all the lanes of `vector_of(i)`, for each i below `Count`, which
/// is the number of lanes. Three operations a vector, where reducing each alone takes eight.
template <int Count, class VectorOf, class Combine>
HWY_INLINE auto reduce_each(const VectorOf& vector_of, const Combine& combine, int first = 0) {
  if constexpr (Count == 1) {
    return vector_of(first);
  } else {
    const auto low = reduce_each<Count / 2>(vector_of, combine, first);
    const auto high = reduce_each<Count / 2>(vector_of, combine, first + Count / 2);
    const hn::DFromV<std::remove_const_t<decltype(low)>> tag;
    return combine(ConcatEven(tag, high, low), ConcatOdd(tag, high, low));
  }
}

template <class V>
HWY_INLINE V sum_of_each(const V* vectors) {
  return reduce_each<MaxLanes(hn::DFromV<V>())>([&](int i) HWY_ATTR { return vectors[i]; },
                                                [](V a, V b) HWY_ATTR { return a + b; });
}
template <class V>
HWY_INLINE V min_of_each(const V* vectors) {
  return reduce_each<MaxLanes(hn::DFromV<V>())>([&](int i) HWY_ATTR { return vectors[i]; },
                                                [](V a, V b) HWY_ATTR { return Min(a, b); });
}
template <class V>
HWY_INLINE V max_of_each(const V* vectors) {
  return reduce_each<MaxLanes(hn::DFromV<V>())>([&](int i) HWY_ATTR { return vectors[i]; },
                                                [](V a, V b) HWY_ATTR { return Max(a, b); });
}

/// A vector of the `Width`-lane pieces `piece(first)`, `piece(first + 1)`, ...
template <int Width, class D, class Piece>
HWY_INLINE hn::Vec<D> join_pieces(D tag, const Piece& piece, int first) {
  if constexpr (MaxLanes(D()) == Width) {
    return piece(first);
  } else {
    const hn::Half<D> half;
    return Combine(tag, join_pieces<Width>(half, piece, first + MaxLanes(half) / Width),
                   join_pieces<Width>(half, piece, first));
  }
}

/// Transposes one piece of `Width` lanes for each lane: lane i of columns[j] is lane j of piece(i).
template <int Width, class D, class Piece>
HWY_INLINE void transpose_pieces(D tag, const Piece& piece, hn::Vec<D> (&columns)[Width]) {
  RECKON_UNROLL for (int v = 0; v < Width; ++v) {
    columns[v] = join_pieces<Width>(tag, piece, v * (MaxLanes(tag) / Width));
  }
  if constexpr (Width > 1) {
    RECKON_UNROLL for (int round = 1; round < Width; round *= 2) {
      hn::Vec<D> next[Width];
      RECKON_UNROLL for (int v = 0; v < Width / 2; ++v) {
        next[v] = ConcatEven(tag, columns[2 * v + 1], columns[2 * v]);
        next[v + Width / 2] = ConcatOdd(tag, columns[2 * v + 1], columns[2 * v]);
      }
      RECKON_UNROLL for (int v = 0; v < Width; ++v) columns[v] = next[v];
    }
  }
}

/// Bit i is lane i of the mask.
template <class D>
HWY_INLINE std::uint64_t mask_bits(D tag, hn::Mask<D> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

/// The same lanes, as float or as double.
template <class To, class D>
HWY_INLINE auto resize_lanes(D /*tag*/, hn::Vec<D> vector) {
  if constexpr (sizeof(To) == sizeof(hn::TFromD<D>)) {
    return vector;
  } else if constexpr (sizeof(To) > sizeof(hn::TFromD<D>)) {
    return PromoteTo(hn::Rebind<To, D>(), vector);
  } else {
    return DemoteTo(hn::Rebind<To, D>(), vector);
  }
}

/// Loads floats or doubles into lanes of double.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_double(D /*tag*/, const T* from) {
  const hn::Rebind<T, D> stored;
  return resize_lanes<double>(stored, LoadU(stored, from));
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// VNNI is written as assembly, which needs no target attribute. Call it only where the context's
// instruction set has it.

/// In each lane: sum + the four products of the bytes of `a`, without a sign, and `b`, with one.
HWY_INLINE Vector<std::int32_t> add_quads(Vector<std::int32_t> sum, Vector<std::int32_t> a,
                                          Vector<std::int32_t> b) {
#if HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
  return sum;
}

/// In each lane: sum + the two products of the 16-bit halves of `a` and `b`.
template <bool Vnni>
HWY_INLINE Vector<std::int32_t> add_pairs(Vector<std::int32_t> sum, Vector<std::int32_t> a,
                                          Vector<std::int32_t> b) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (!Vnni) return sum + Vector<std::int32_t>{_mm256_madd_epi16(a.raw, b.raw)};
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  if constexpr (!Vnni) return sum + Vector<std::int32_t>{_mm512_madd_epi16(a.raw, b.raw)};
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
  return sum;
}

#endif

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
