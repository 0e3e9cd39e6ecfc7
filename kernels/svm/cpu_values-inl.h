// Kernel values in register tiles: the product of two rows, and then the kernel function, with no
// trip through memory between them.
// Bound by arithmetic: for each vector of values, one multiply-add for each word of a dense row
// (two operations for differences) or each entry of a sparse one, and about 16 more for RBF.
#if defined(RECKON_SVM_CPU_VALUES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_SVM_CPU_VALUES_INL_H
#undef RECKON_SVM_CPU_VALUES_INL_H
#else
#define RECKON_SVM_CPU_VALUES_INL_H
#endif

#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::svm::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;

// Six sources by this many vectors fill the registers.
constexpr int kVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int kTileSources = 6;
template <class T>
constexpr int kWidth = kVectors * kLanes<T>;

// The Taylor series of 2^x, long enough for |x| <= 1/2.
template <class T>
constexpr auto kExp2Series = [] {
  std::array<T, sizeof(T) == sizeof(float) ? 7 : 14> series = {};
  double term = 1;
  for (std::size_t n = 0; n < series.size(); term *= std::numbers::ln2 / static_cast<double>(++n)) {
    series[n] = static_cast<T>(term);
  }
  return series;
}();

// Results stay far above the subnormal numbers, which are slow to multiply.
template <class V>
HWY_INLINE V Exp2(V power) {
  using T = hn::TFromV<V>;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr int kTerms = kExp2Series<T>.size();
  const hn::DFromV<V> tag;
  const hn::RebindToSigned<decltype(tag)> integers;
  const V rounder = Set(tag, static_cast<T>(std::int64_t{3} << (kFractionBits - 1)));
  power = Max(power, Set(tag, sizeof(T) == sizeof(float) ? -80 : -900));
  const V whole = power + rounder;  // Its low bits hold the nearest integer.
  const V rest = power - (whole - rounder);
  V sum = Set(tag, kExp2Series<T>[kTerms - 1]);
  RECKON_UNROLL for (int n = kTerms - 2; n >= 0; --n) {
    sum = MulAdd(sum, rest, Set(tag, kExp2Series<T>[n]));
  }
  return BitCast(tag,
                 BitCast(integers, sum) + hn::ShiftLeft<kFractionBits>(BitCast(integers, whole)));
}

#include "kernels/svm/formula-inl.h"

template <class T>
struct Dot {
  using Word = T;
  static HWY_INLINE Vector<T> start(const Points&, Row) { return Zero(Tag<T>()); }
  static HWY_INLINE Vector<T> add(Vector<T> sum, Vector<T> source, Vector<T> lanes) {
    return MulAdd(source, lanes, sum);
  }
  static HWY_INLINE Vector<T> finish(Vector<T> sum) { return sum; }
};

struct Distance : Dot<double> {
  static HWY_INLINE Vector<double> add(Vector<double> sum, Vector<double> source,
                                       Vector<double> lanes) {
    return MulAdd(source - lanes, source - lanes, sum);
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// The panel's bytes are signed, and 128 too low.
struct ByteDot {
  using Word = std::int32_t;
  static HWY_INLINE Vector<Word> start(const Points& points, Row source) {
    return Set(Tag<Word>(), 128 * points.byte_sums[source]);
  }
  static HWY_INLINE Vector<Word> add(Vector<Word> sum, Vector<Word> source, Vector<Word> lanes) {
    return add_quads(sum, source, lanes);
  }
  static HWY_INLINE Vector<float> finish(Vector<Word> sum) { return ConvertTo(Tag<float>(), sum); }
};
#endif

// With `Rbf`, the commonest kernel is compiled in; the others branch for each vector.
template <bool Rbf, class T>
HWY_INLINE Vector<T> finish_value(const Formula& formula, Vector<T> product, Vector<T> shifts) {
  const Vector<T> argument = MulAdd(product, Set(Tag<T>(), static_cast<T>(formula.scale)), shifts);
  return apply_kernel(Rbf ? KernelType::rbf : formula.type, formula.degree, argument);
}

template <class Product, bool Rbf, class T>
HWY_NOINLINE void dense_tiles(const Points& points, const Row* sources, int count, Panel<T> panel,
                              T* const* out) {
  using Word = typename Product::Word;
  const Tag<Word> tag;
  const Formula formula = points.formula;
  const Index words = points.words;
  for (int first = 0; first < count; first += kTileSources) {
    const Word* rows[kTileSources];
    Vector<Word> sums[kTileSources][kVectors];
    RECKON_UNROLL for (int s = 0; s < kTileSources; ++s) {
      const Row source = sources[std::min(first + s, count - 1)];
      rows[s] = points.cells_as<Word>() + source * words;
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v) sums[s][v] = Product::start(points, source);
    }
    const Word* cells = reinterpret_cast<const Word*>(panel.cells);
    for (Index word = 0; word < words; ++word, cells += kWidth<T>) {
      Vector<Word> lanes[kVectors];
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v) lanes[v] = Load(tag, cells + v * kLanes<T>);
      RECKON_UNROLL for (int s = 0; s < kTileSources; ++s) {
        const Vector<Word> source = Set(tag, rows[s][word]);
        RECKON_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[s][v] = Product::add(sums[s][v], source, lanes[v]);
        }
      }
    }
    // The kernel function needs registers of its own, so the products wait in the nearest cache.
    Vector<T> products[kTileSources][kVectors];
    RECKON_UNROLL for (int s = 0; s < kTileSources; ++s) {
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v) products[s][v] = Product::finish(sums[s][v]);
    }
    for (int s = 0; s < std::min(kTileSources, count - first); ++s) {
      const auto shift =
          Set(Tag<T>(), static_cast<T>(points.shifts[sources[first + s]] + formula.shift));
      T* to = out[first + s];
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vector<T> shifts = shift + LoadU(Tag<T>(), panel.shifts + v * kLanes<T>);
        StoreU(finish_value<Rbf, T>(formula, products[s][v], shifts), Tag<T>(), to + v * kLanes<T>);
      }
    }
  }
}

template <class T>
void dense_values(const Points& points, const Row* sources, int count, Panel<T> panel,
                  T* const* out) {
  const bool rbf = points.formula.type == KernelType::rbf;
  auto* tiles = dense_tiles<Dot<T>, false, T>;
  if constexpr (sizeof(T) == sizeof(double)) {
    if (rbf) tiles = dense_tiles<Distance, true, T>;
  } else {
    if (rbf) tiles = dense_tiles<Dot<T>, true, T>;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    if (points.encoding == Encoding::bytes) {
      tiles = rbf ? dense_tiles<ByteDot, true, T> : dense_tiles<ByteDot, false, T>;
    }
#endif
  }
  tiles(points, sources, count, panel, out);
}

template <class T>
void sparse_values(const Points& points, const Row* targets, int count, Panel<T> panel,
                   const Row* slots, T* const* out) {
  constexpr int kSide = kLanes<T>;
  const Tag<T> tag;
  const Formula formula = points.formula;
  const T* values = points.cells_as<T>();
  const Row* indices = points.indices.data();
  Vector<T> tile[kWidth<T>][kVectors];
  for (int t = 0; t < kWidth<T>; ++t) {
    const Row target = targets[std::min(t, count - 1)];
    // Two sets of sums hide the latency of the multiply-add.
    Vector<T> sums[2][kVectors];
    RECKON_UNROLL for (int v = 0; v < kVectors; ++v) sums[0][v] = sums[1][v] = Zero(tag);
    const auto add = [&](Index at, Vector<T>* to) HWY_ATTR {
      const T* cells = panel.cells + Index{slots[indices[at]]} * kWidth<T>;
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v) {
        to[v] = MulAdd(Set(tag, values[at]), Load(tag, cells + v * kSide), to[v]);
      }
    };
    const Index end = points.offsets[target + 1];
    Index at = t < count ? points.offsets[target] : end;
    for (; at + 1 < end; at += 2) {
      add(at, sums[0]);
      add(at + 1, sums[1]);
    }
    if (at < end) add(at, sums[0]);
    const auto shift = Set(tag, static_cast<T>(points.shifts[target] + formula.shift));
    RECKON_UNROLL for (int v = 0; v < kVectors; ++v) {
      tile[t][v] = finish_value<false, T>(formula, sums[0][v] + sums[1][v],
                                          shift + LoadU(tag, panel.shifts + v * kSide));
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    for (int t = 0; t < kWidth<T>; t += kSide) {
      Vector<T> columns[kSide];
      transpose_pieces<kSide>(tag, [&](int i) HWY_ATTR { return tile[t + i][v]; }, columns);
      RECKON_UNROLL for (int i = 0; i < kSide; ++i) StoreU(columns[i], tag, out[v * kSide + i] + t);
    }
  }
}

template <class T>
void weigh(const T* const* rows, Index first, const double* weights, Index stride, int count,
           Index length, double* sums) {
  // So few terms lose little in float, and spare most of the conversions.
  constexpr int kTerms = 16;
  const Tag<T> tag;
  const Tag<double> wide;
  for (int base = 0; base < count; base += kTerms) {
    const int terms = std::min(kTerms, count - base);
    T narrow[kTerms];
    for (int s = 0; s < terms; ++s) narrow[s] = static_cast<T>(weights[(base + s) * stride]);
    for (Index i = 0; i < length; i += kWidth<T>) {
      Vector<T> partial[kVectors];
      RECKON_UNROLL for (Vector<T>& sum : partial) sum = Zero(tag);
      for (int s = 0; s < terms; ++s) {
        const T* row = rows[base + s] + first + i;
        RECKON_UNROLL for (int v = 0; v < kVectors; ++v) {
          partial[v] = MulAdd(Set(tag, narrow[s]), LoadU(tag, row + v * kLanes<T>), partial[v]);
        }
      }
      HWY_ALIGN T lanes[kWidth<T>];
      RECKON_UNROLL for (int v = 0; v < kVectors; ++v)
          Store(partial[v], tag, lanes + v * kLanes<T>);
      RECKON_UNROLL for (int j = 0; j < kWidth<T>; j += kLanes<double>) {
        StoreU(LoadU(wide, sums + i + j) + load_as_double(wide, lanes + j), wide, sums + i + j);
      }
    }
  }
}

}  // namespace reckon::svm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
