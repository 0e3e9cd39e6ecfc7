// Work on single rows, for each Highway target.
#if defined(RECKON_KMEANS_CPU_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_KMEANS_CPU_ROWS_INL_H
#undef RECKON_KMEANS_CPU_ROWS_INL_H
#else
#define RECKON_KMEANS_CPU_ROWS_INL_H
#endif

#include <algorithm>
#include <type_traits>

#include "kernels/kmeans/cpu_search.hpp"
#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;

inline constexpr Tag<float> kFloats;
inline constexpr Tag<double> kDoubles;
inline constexpr Tag<std::int32_t> kInts;
inline constexpr int kFloatLanes = kLanes<float>;
inline constexpr int kDoubleLanes = kLanes<double>;

/// Calls `function(features)`, with a compile-time constant for the widths whose loops are short
/// enough to be all overhead.
template <class Function>
HWY_INLINE void with_features(Index features, const Function& function) {
  if (features == 2) return function(std::integral_constant<Index, 2>());
  if (features == 3) return function(std::integral_constant<Index, 3>());
  if (features == 4) return function(std::integral_constant<Index, 4>());
  function(features);
}

/// A row's cells side by side: in place, or in `spare` if they are strided.
template <class T>
HWY_INLINE const T* packed_row(const MatrixView<const T>& rows, Index i, double* spare) {
  if (HWY_LIKELY(rows.column_stride == 1)) return rows.data + i * rows.row_stride;
  T* cells = reinterpret_cast<T*>(spare);
  for (Index j = 0; j < rows.columns; ++j) cells[j] = rows(i, j);
  return cells;
}

HWY_INLINE void prefetch_bytes(const void* data, Index count) {
  for (Index i = 0; i < count; i += 64)
    __builtin_prefetch(static_cast<const char*>(data) + i, 0, 2);
}

template <class T>
HWY_INLINE void prefetch_row(const MatrixView<const T>& rows, Index i) {
  if (rows.column_stride == 1) prefetch_bytes(&rows(i, 0), rows.columns * sizeof(T));
}

/// Asks for rows a few at a time, between pieces of arithmetic: a burst would stall the core until
/// most of it had arrived.
class RowPrefetcher {
 public:
  /// The rows at offsets[begin] to offsets[end - 1], which rise, over `steps` calls of step().
  template <class T>
  RowPrefetcher(const MatrixView<T>& rows, const std::int32_t* offsets, int begin, int end,
                Index steps)
      : data_(reinterpret_cast<const char*>(rows.data)),
        stride_(rows.row_stride * Index{sizeof(T)}),
        row_bytes_(rows.columns * Index{sizeof(T)}),
        next_(offsets + begin),
        left_(rows.column_stride == 1 ? end - begin : 0),
        each_(static_cast<int>(static_cast<float>(left_) / static_cast<float>(steps)) + 1) {}

  HWY_INLINE void step() {
    if (left_ <= 0) return;
    const int count = std::min(each_, left_);
    const Index span = (next_[count - 1] - next_[0]) * stride_ + row_bytes_;
    if (span <= count * (row_bytes_ + 64)) {
      prefetch_bytes(data_ + next_[0] * stride_, span);
    } else {
      for (int i = 0; i < count; ++i) prefetch_bytes(data_ + next_[i] * stride_, row_bytes_ + 48);
    }
    next_ += count;
    left_ -= count;
  }

 private:
  const char* data_;
  Index stride_;
  Index row_bytes_;
  const std::int32_t* next_;
  int left_;
  int each_;
};

// `convert(tag, cells, feature)` turns a piece of a row into floats.
template <int Width, class T, class Convert>
HWY_INLINE void transpose_in_pieces(const MatrixView<const T>& rows, const std::int32_t* offsets,
                                    int count, float* HWY_RESTRICT tile, const Convert& convert) {
  const hn::CappedTag<T, Width> piece_tag;
  const T* const data = rows.data;
  const Index row_stride = rows.row_stride;
  const Index features = rows.columns;
  for (int p = 0; p < count; p += kFloatLanes) {
    for (Index j = 0; j < features; j += Width) {
      const auto piece = [&](int lane) HWY_ATTR {
        return convert(piece_tag, LoadU(piece_tag, data + offsets[p + lane] * row_stride + j), j);
      };
      Vector<float> columns[Width];
      transpose_pieces(kFloats, piece, columns);
      RECKON_UNROLL for (int c = 0; c < Width; ++c) {
        Store(columns[c], kFloats, tile + (j + c) * kLaneStride + p);
      }
    }
  }
}

// Fills tile[feature][point] for whole vectors of points; surplus lanes repeat a point.
template <class T, class Convert>
HWY_NOINLINE void transpose(const MatrixView<const T>& rows, const std::int32_t* offsets, int count,
                            float* HWY_RESTRICT tile, const Convert& convert) {
  // A piece may run on into the next row, so the last row goes cell by cell, as do strided rows.
  const bool packed = rows.column_stride == 1 && rows.row_stride >= rows.columns;
  const int whole = packed ? count - (offsets[count - 1] == rows.rows - 1 ? 1 : 0) : 0;
  if (whole > 0) {
    std::int32_t padded[kLaneTileRows + kMostLanes];
    std::copy_n(offsets, whole, padded);
    std::fill_n(padded + whole, kMostLanes, offsets[0]);
    if (rows.columns <= 2) {
      transpose_in_pieces<std::min(2, kDoubleLanes)>(rows, padded, count, tile, convert);
    } else if (rows.columns <= 4) {
      transpose_in_pieces<std::min(4, kDoubleLanes)>(rows, padded, count, tile, convert);
    } else {
      transpose_in_pieces<kDoubleLanes>(rows, padded, count, tile, convert);
    }
  }
  const hn::CappedTag<T, 1> one;
  for (int p = whole; p < (whole > 0 ? count : round_up(count, kFloatLanes)); ++p) {
    for (Index j = 0; j < rows.columns; ++j) {
      const T cell = rows(offsets[std::min(p, count - 1)], j);
      tile[j * kLaneStride + p] = GetLane(convert(one, Set(one, cell), j));
    }
  }
}

template <class T>
HWY_INLINE void require_usable(const T* row, Index features) {
  if (!std::all_of(row, row + features, is_usable)) throw BadCell{};
}

/// The distance that decides. Rows shorter than a vector add their terms in order.
template <class T, class Count>
HWY_INLINE double squared_distance(const T* row, const double* centroid, Count features) {
  if (features < std::max(kDoubleLanes, 5)) {
    double sum = 0;
    for (Index j = 0; j < features; ++j) sum += (row[j] - centroid[j]) * (row[j] - centroid[j]);
    return sum;
  }
  const auto difference = [&](Index j) HWY_ATTR {
    return load_as_double(kDoubles, row + j) - LoadU(kDoubles, centroid + j);
  };
  Vector<double> sums[4] = {Zero(kDoubles), Zero(kDoubles), Zero(kDoubles), Zero(kDoubles)};
  Index j = 0;
  for (; j + 4 * kDoubleLanes <= features; j += 4 * kDoubleLanes) {
    for (int v = 0; v < 4; ++v) {
      const auto d = difference(j + v * kDoubleLanes);
      sums[v] = MulAdd(d, d, sums[v]);
    }
  }
  for (; j + kDoubleLanes <= features; j += kDoubleLanes) {
    const auto d = difference(j);
    sums[0] = MulAdd(d, d, sums[0]);
  }
  if (j < features) {
    const Index last = features - kDoubleLanes;
    const auto d = IfThenZeroElse(FirstN(kDoubles, j - last), difference(last));
    sums[1] = MulAdd(d, d, sums[1]);
  }
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/// The nearest two of the centroids that are offered, in rising order of index.
struct NearestTwo {
  double best = kInfinity;
  double second = kInfinity;
  std::int32_t label = 0;

  HWY_INLINE void offer(double distance, Index centroid) {
    second = scalar::Min(scalar::Max(distance, best), second);
    label += (static_cast<std::int32_t>(centroid) - label) & -static_cast<int>(distance < best);
    best = scalar::Min(distance, best);
  }

  /// A lower bound on the runner-up's distance less the best one's, in the frame's units.
  /// `others` bounds the distance to the centroids that were not offered.
  HWY_INLINE float gap(double scale, float others) const {
    const auto next = scalar::Min<double>(std::sqrt(second) * scale, others);
    const double lead = next * (1 - kBoundRounding) - std::sqrt(best) * scale;
    return static_cast<float>(scalar::Max(scalar::Min(lead, 1e30), -1.0));
  }
};

#include "kernels/kmeans/filter-inl.h"

}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
