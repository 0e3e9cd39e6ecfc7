// Rows in the frame, as floats and as bytes, each with a bound on what the rounding lost.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

template <class T>
const T* center_for(const SearchState& state) {
  if constexpr (std::is_same_v<T, float>) {
    return state.float_center.data();
  } else {
    return state.frame->center.data();
  }
}

template <class T>
float center_error(const SearchState& state) {
  return std::is_same_v<T, float> ? state.float_center_error : 0;
}

// Writes (row - center) * scale, followed by a vector of zeros.
template <class T>
HWY_INLINE void frame_row(const SearchState& state, const T* row, float* HWY_RESTRICT to) {
  const T* center = center_for<T>(state);
  const auto scale = static_cast<T>(state.frame->scale);
  const Index features = state.features;
  const auto convert = [&](auto tag, Index j) HWY_ATTR {
    const auto framed = (LoadU(tag, row + j) - LoadU(tag, center + j)) * Set(tag, scale);
    if constexpr (std::is_same_v<T, float>) {
      StoreU(framed, tag, to + j);
    } else {
      const hn::Rebind<float, decltype(tag)> narrow;
      StoreU(DemoteTo(narrow, framed), narrow, to + j);
    }
  };
  if (features >= kLanes<T>) {
    for (Index j = 0; j + kLanes<T> <= features; j += kLanes<T>) convert(Tag<T>(), j);
    if (features % kLanes<T> != 0) convert(Tag<T>(), features - kLanes<T>);
  } else {
    for (Index j = 0; j < features; ++j) convert(hn::CappedTag<T, 1>(), j);
  }
  StoreU(Zero(kFloats), kFloats, to + features);
}

// The sum of squares of a framed row, or of what `transform` makes of it.
template <class Transform>
HWY_INLINE float sum_squares(const float* framed, Index features, const Transform& transform) {
  auto even = Zero(kFloats);
  auto odd = Zero(kFloats);
  Index j = 0;
  for (; j + kFloatLanes < features; j += 2 * kFloatLanes) {
    const auto first = transform(LoadU(kFloats, framed + j), j);
    const auto second = transform(LoadU(kFloats, framed + j + kFloatLanes), j + kFloatLanes);
    even = MulAdd(first, first, even);
    odd = MulAdd(second, second, odd);
  }
  if (j < features) {
    const auto last = transform(LoadU(kFloats, framed + j), j);
    even = MulAdd(last, last, even);
  }
  return sum_of_lanes(even + odd);
}

HWY_INLINE RowCode float_code(const float* framed, Index features, float extra_error) {
  const float squared_norm =
      sum_squares(framed, features, [](Vector<float> cells, Index) HWY_ATTR { return cells; });
  return RowCode::of_floats(squared_norm, extra_error);
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// Rounds a framed row to multiples of (largest cell / 127), and writes them plus `bias` as bytes,
// in whole vectors.
HWY_INLINE ByteCode byte_code(const float* framed, Index features, float extra_error, int bias,
                              std::uint8_t* HWY_RESTRICT to) {
  auto largest = Set(kFloats, kLeastError);
  for (Index j = 0; j < features; j += kFloatLanes) {
    largest = Max(largest, Abs(LoadU(kFloats, framed + j)));
  }
  const auto step = MaxOfLanes(kFloats, largest) * Set(kFloats, 1.0F / 127);
  const auto inverse = Set(kFloats, 1) / step;

  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
  const auto rounder = Set(kFloats, 0x1.8p23F + static_cast<float>(bias));
  const hn::Rebind<std::uint8_t, Tag<float>> bytes;
  auto whole_squares = Zero(kInts);
  const float lost = sum_squares(framed, features, [&](Vector<float> cells, Index j) HWY_ATTR {
    const auto shifted = MulAdd(cells, inverse, rounder);
    StoreU(TruncateTo(bytes, BitCast(Tag<std::uint32_t>(), shifted)), bytes, to + j);
    const auto whole = shifted - rounder;
    whole_squares = whole_squares + ConvertTo(kInts, whole * whole);
    return NegMulAdd(whole, step, cells);
  });
  const float unit = GetLane(step);
  const float squared_norm = static_cast<float>(sum_of_lanes(whole_squares)) * unit * unit;
  return {RowCode::of_rounded(squared_norm, lost, static_cast<float>(features), extra_error), unit};
}

#endif

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
