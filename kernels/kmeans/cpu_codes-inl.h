// Rows in the frame, as floats and as bytes, each with a bound on what the rounding lost.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

// Takes lanes of a row, from some feature on, into the frame.
template <class T>
class Framer {
 public:
  explicit Framer(const SearchState& state) : scale_(static_cast<T>(state.frame->scale)) {
    if constexpr (std::is_same_v<T, float>) {
      center_ = state.float_center.data();
    } else {
      center_ = state.double_center.data();
    }
  }

  template <class D>
  HWY_INLINE auto operator()(D tag, hn::Vec<D> cells, Index feature) const {
    return resize_lanes<float>(tag, (cells - LoadU(tag, center_ + feature)) * Set(tag, scale_));
  }

 private:
  const T* center_;
  T scale_;
};

template <class T>
float center_error(const SearchState& state) {
  return std::is_same_v<T, float> ? state.float_center_error : 0;
}

// Writes the framed row, and zeros up to a whole vector.
template <class T>
HWY_INLINE void frame_row(const Framer<T>& framer, const T* row, Index features,
                          float* HWY_RESTRICT to) {
  const auto convert = [&](auto tag, Index j) HWY_ATTR {
    StoreU(framer(tag, LoadU(tag, row + j), j), hn::Rebind<float, decltype(tag)>(), to + j);
  };
  if (features % kFloatLanes != 0) {
    Store(Zero(kFloats), kFloats, to + features / kFloatLanes * kFloatLanes);
  }
  if (features >= kLanes<T>) {
    for (Index j = 0; j + kLanes<T> <= features; j += kLanes<T>) convert(Tag<T>(), j);
    if (features % kLanes<T> != 0) convert(Tag<T>(), features - kLanes<T>);
  } else {
    for (Index j = 0; j < features; ++j) convert(hn::CappedTag<T, 1>(), j);
  }
}

// Up to a vector's worth of framed rows. They are coded together, so that the sums over each row
// end in the lanes of one vector.
struct FramedRows {
  const float* cells;
  Index stride;
  Index features;
  int count;
  float extra_error;
};

// Each lane's sum of squares of `term(j)`, over the vectors of a row.
template <class Term>
HWY_INLINE Vector<float> sum_squares(Index features, const Term& term) {
  auto even = Zero(kFloats);
  auto odd = Zero(kFloats);
  Index j = 0;
  for (; j + kFloatLanes < features; j += 2 * kFloatLanes) {
    const auto first = term(j);
    const auto second = term(j + kFloatLanes);
    even = MulAdd(first, first, even);
    odd = MulAdd(second, second, odd);
  }
  if (j < features) {
    const auto last = term(j);
    even = MulAdd(last, last, even);
  }
  return even + odd;
}

// Fills a vector's worth of `codes`.
HWY_NOINLINE void code_as_floats(const FramedRows& rows, ByteCode* codes) {
  Vector<float> squares[kFloatLanes];
  for (int r = rows.count; r < kFloatLanes; ++r) squares[r] = Zero(kFloats);
  for (int r = 0; r < rows.count; ++r) {
    const float* row = rows.cells + r * rows.stride;
    squares[r] =
        sum_squares(rows.features, [&](Index j) HWY_ATTR { return Load(kFloats, row + j); });
  }
  HWY_ALIGN float squared_norms[kFloatLanes];
  Store(sum_of_each(squares), kFloats, squared_norms);
  for (int r = 0; r < kFloatLanes; ++r) {
    codes[r] = {RowCode::of_floats(squared_norms[r], rows.extra_error), 1};
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// Rounds each row to multiples of its largest cell / 127, and writes them plus `bias` as bytes, in
// whole vectors. Fills a vector's worth of `codes`.
HWY_NOINLINE void code_as_bytes(const FramedRows rows, int bias, std::uint8_t* HWY_RESTRICT bytes,
                                Index byte_stride, ByteCode* HWY_RESTRICT codes) {
  Vector<float> partial[kFloatLanes];
  Vector<std::int32_t> whole_squares[kFloatLanes];
  for (int r = 0; r < kFloatLanes; ++r) {
    auto largest = Set(kFloats, kLeastError);
    for (Index j = 0; r < rows.count && j < rows.features; j += kFloatLanes) {
      largest = Max(Abs(Load(kFloats, rows.cells + r * rows.stride + j)), largest);
    }
    partial[r] = largest;
    whole_squares[r] = Zero(kInts);
  }
  HWY_ALIGN float steps[kFloatLanes];
  HWY_ALIGN float inverses[kFloatLanes];
  const auto step = max_of_each(partial) * Set(kFloats, 1.0F / 127);
  Store(step, kFloats, steps);
  Store(Set(kFloats, 1) / step, kFloats, inverses);

  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
  const auto rounder = Set(kFloats, 0x1.8p23F + static_cast<float>(bias));
  const hn::Rebind<std::uint8_t, Tag<float>> narrow;
  for (int r = 0; r < rows.count; ++r) {
    auto squares = Zero(kInts);
    partial[r] = sum_squares(rows.features, [&](Index j) HWY_ATTR {
      const auto cells = Load(kFloats, rows.cells + r * rows.stride + j);
      const auto shifted = MulAdd(cells, Set(kFloats, inverses[r]), rounder);
      StoreU(TruncateTo(narrow, BitCast(Tag<std::uint32_t>(), shifted)), narrow,
             bytes + r * byte_stride + j);
      const auto whole = shifted - rounder;
      squares = squares + BitCast(kInts, MulAdd(whole, whole, rounder)) - BitCast(kInts, rounder);
      return NegMulAdd(whole, Set(kFloats, steps[r]), cells);
    });
    whole_squares[r] = squares;
  }

  HWY_ALIGN float squared_norms[kFloatLanes];
  HWY_ALIGN float lost[kFloatLanes];
  Store(ConvertTo(kFloats, sum_of_each(whole_squares)) * step * step, kFloats, squared_norms);
  Store(sum_of_each(partial), kFloats, lost);
  const auto terms = static_cast<float>(rows.features);
  for (int r = 0; r < kFloatLanes; ++r) {
    codes[r] = {RowCode::of_rounded(squared_norms[r], lost[r], terms, rows.extra_error), steps[r]};
  }
}

#endif

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
