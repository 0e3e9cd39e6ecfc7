// The seeding's vector code: putting a block of rows on the byte grid, and trying seeds on it.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

constexpr int kGridVectors = 2;
constexpr int kGridStep = kGridVectors * kFloatLanes;
constexpr Index kSlabFeatures = 64;

// Codes one slab of features for the points of a transposed tile. Bytes are stored plus 128.
HWY_INLINE void code_tile(const float* tile, Index features, int count, Index words,
                          std::int32_t* HWY_RESTRICT groups, std::uint32_t* HWY_RESTRICT clipped) {
  const auto edge = Set(kFloats, kGridEdge);
  const auto rounder = Set(kFloats, 0x1.8p23F + 128);  // Leaves a whole number in the low bits.
  for (int p = 0; p < round_up(count, kGroupRows); p += kFloatLanes) {
    std::int32_t* to = groups + p / kGroupRows * words * kGroupRows + p % kGroupRows;
    auto largest = Zero(kFloats);
    const auto byte = [&](Index j) HWY_ATTR {
      const auto cell =
          j < features && p < count ? Load(kFloats, tile + j * kLaneStride + p) : Zero(kFloats);
      largest = Max(largest, Abs(cell));
      return And(BitCast(kInts, Min(Max(cell, Neg(edge)), edge) + rounder), Set(kInts, 0xff));
    };
    for (Index j = 0; j < features; j += 4, to += kGroupRows) {
      Store(Or(Or(byte(j), hn::ShiftLeft<8>(byte(j + 1))),
               Or(hn::ShiftLeft<16>(byte(j + 2)), hn::ShiftLeft<24>(byte(j + 3)))),
            kInts, to);
    }
    clipped[p / kGroupRows] |= mask_bits(kFloats, largest > edge) << p % kGroupRows;
  }
}

void code_block(const ByteGrid& grid, RowsView block, Index first_group) {
  block.visit([&]<class T>(const MatrixView<const T> rows) HWY_ATTR {
    HWY_ALIGN float tile[kSlabFeatures * kLaneStride];
    const T* center = nullptr;
    if constexpr (std::is_same_v<T, float>) {
      center = grid.float_center.data();
    } else {
      center = grid.double_center.data();
    }
    const auto inverse_step = static_cast<T>(grid.inverse_step);
    std::fill_n(&grid.clipped[first_group], divide_up(rows.rows, kGroupRows), 0);
    for (int first = 0; first < rows.rows; first += kLaneTileRows) {
      const int count = std::min(kLaneTileRows, static_cast<int>(rows.rows) - first);
      const Index group = first_group + first / kGroupRows;
      for (Index from = 0; from < rows.columns; from += kSlabFeatures) {
        MatrixView<const T> slab = rows;
        slab.data += from * rows.column_stride;
        slab.columns = std::min(kSlabFeatures, rows.columns - from);
        transpose(slab, all_offsets() + first, count, tile,
                  [=](auto tag, auto cells, Index j) HWY_ATTR {
                    return resize_lanes<float>(
                        tag, (cells - LoadU(tag, center + from + j)) * Set(tag, inverse_step));
                  });
        code_tile(tile, slab.columns, count, grid.words,
                  &grid.groups[(group * grid.words + from / 4) * kGroupRows], &grid.clipped[group]);
      }
    }
  });
}

using GridDistances = Vector<float>[kTrialsAtOnce][kGridVectors];

// Squared distances on the grid, by way of floats.
struct FloatGridKernel {
  HWY_INLINE void enter(const std::int32_t* /*points*/, Index /*words*/) {}

  HWY_INLINE void measure(const std::int32_t* points, const GridTrials& trials, Index words,
                          int first, GridDistances& to) const {
    RECKON_UNROLL for (auto& trial : to) {
      RECKON_UNROLL for (auto& sum : trial) sum = Zero(kFloats);
    }
    for (Index w = 0; w < words; ++w) {
      RECKON_UNROLL for (int b = 0; b < 4; ++b) {
        RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
          const auto word = Load(kInts, points + w * kGroupRows + v * kFloatLanes);
          const auto cell = ConvertTo(kFloats, And(ShiftRightSame(word, 8 * b), Set(kInts, 0xff)));
          RECKON_UNROLL for (int t = 0; t < kTrialsAtOnce; ++t) {
            const auto difference =
                cell - Set(kFloats, trials.floats[(w * kMostTrials + first + t) * 4 + b]);
            to[t][v] = MulAdd(difference, difference, to[t][v]);
          }
        }
      }
    }
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// The same with VNNI. For stored bytes u = x + 128, |x - c|^2 = |x|^2 - 2 u.c + (c + 256).c.
struct VnniGridKernel {
  Vector<std::int32_t> squared_norms[kGridVectors];

  // |x|^2 = u.x - 128 sum(x)
  HWY_INLINE void enter(const std::int32_t* points, Index words) {
    const auto bias = Set(kInts, static_cast<std::int32_t>(0x80808080));
    Vector<std::int32_t> biases[kGridVectors];
    RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) squared_norms[v] = biases[v] = Zero(kInts);
    for (Index w = 0; w < words; ++w) {
      RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
        const auto word = Load(kInts, points + w * kGroupRows + v * kFloatLanes);
        __builtin_prefetch(points + (words + w) * kGroupRows + v * kFloatLanes, 0, 2);
        squared_norms[v] = add_quads(squared_norms[v], word, Xor(word, bias));
        biases[v] = add_quads(biases[v], bias, Xor(word, bias));
      }
    }
    RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) squared_norms[v] =
        squared_norms[v] - biases[v];
  }

  HWY_INLINE void measure(const std::int32_t* points, const GridTrials& trials, Index words,
                          int first, GridDistances& to) const {
    Vector<std::int32_t> dots[kTrialsAtOnce][kGridVectors];
    RECKON_UNROLL for (auto& trial : dots) {
      RECKON_UNROLL for (auto& dot : trial) dot = Zero(kInts);
    }
    for (Index w = 0; w < words; ++w) {
      RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
        const auto word = Load(kInts, points + w * kGroupRows + v * kFloatLanes);
        RECKON_UNROLL for (int t = 0; t < kTrialsAtOnce; ++t) {
          dots[t][v] =
              add_quads(dots[t][v], word, Set(kInts, trials.words[w * kMostTrials + first + t]));
        }
      }
    }
    RECKON_UNROLL for (int t = 0; t < kTrialsAtOnce; ++t) {
      RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
        to[t][v] = ConvertTo(kFloats, squared_norms[v] - dots[t][v] - dots[t][v] +
                                          Set(kInts, trials.constants[first + t]));
      }
    }
  }
};
#else
using VnniGridKernel = FloatGridKernel;
#endif

// Loads a vector of floats from doubles, times `factor`.
HWY_INLINE Vector<float> load_narrowed(const double* from, double factor) {
  const auto half = [&](int i) HWY_ATTR {
    return resize_lanes<float>(kDoubles,
                               LoadU(kDoubles, from + i * kDoubleLanes) * Set(kDoubles, factor));
  };
  return join_pieces<kDoubleLanes>(kFloats, half, 0);
}

template <class Kernel>
HWY_NOINLINE void try_on_grid(const ByteGrid& grid, const GridTrials& trials,
                              const GridBlock block) {
  const Index words = grid.words;
  const int count = trials.count;
  const auto features = static_cast<float>(4 * words);
  const double squared_inverse = grid.inverse_step * grid.inverse_step;
  // Rounding moves a point and a trial half a step each in every feature, and clipping both to one
  // box only brings them closer.
  const auto reach = Set(kFloats, 1.01F * std::sqrt(features));
  const auto stretch = Set(kFloats, 1 + features * kFloatRoundoff + kBoundRounding);
  const auto lane_bits = Set(kInts, 1) << LoadU(kInts, all_offsets());
  Vector<float> gains[kMostTrials];
  Vector<float> doubts[kMostTrials];
  for (int t = 0; t < round_up(count, kTrialsAtOnce); ++t) gains[t] = doubts[t] = Zero(kFloats);

  Kernel kernel;
  for (int p = 0; p < block.rows; p += kGridStep) {
    const Index group = block.first_group + p / kGroupRows;
    const int lane = p % kGroupRows;
    Vector<float> closest[kGridVectors];
    Vector<float> limits[kGridVectors];
    Vector<float> weights[kGridVectors];
    Vector<float> noise[kGridVectors];
    RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
      const int at = p + v * kFloatLanes;
      closest[v] = load_narrowed(block.closest + at, squared_inverse);
      weights[v] =
          block.weights != nullptr ? load_narrowed(block.weights + at, 1) : Set(kFloats, 1);
      const auto distance = Sqrt(closest[v]);
      limits[v] = (distance + reach) * (distance + reach) * stretch;
      // Rounding errors add up like noise, to well under two steps of distance and a small bias.
      const auto clipped = TestBit(Set(kInts, grid.clipped[group] >> at % kGroupRows), lane_bits);
      noise[v] = weights[v] * IfThenElse(RebindMask(kFloats, clipped), closest[v],
                                         distance + distance + Set(kFloats, features / 6));
    }

    const std::int32_t* points = &grid.groups[group * words * kGroupRows + lane];
    kernel.enter(points, words);
    for (int first = 0; first < count; first += kTrialsAtOnce) {
      GridDistances distances;
      kernel.measure(points, trials, words, first, distances);
      RECKON_UNROLL for (int t = 0; t < kTrialsAtOnce; ++t) {
        if (first + t == count) break;
        std::uint32_t bits = 0;
        auto gain = gains[first + t];
        auto doubt = doubts[first + t];
        RECKON_UNROLL for (int v = 0; v < kGridVectors; ++v) {
          const auto possible = distances[t][v] <= limits[v];
          gain = MulAdd(Max(closest[v] - distances[t][v], Zero(kFloats)), weights[v], gain);
          doubt = IfThenElse(possible, doubt + noise[v], doubt);
          bits |= mask_bits(kFloats, possible) << (v * kFloatLanes);
        }
        gains[first + t] = gain;
        doubts[first + t] = doubt;
        std::uint32_t& marks = block.marks[(first + t) * block.marks_stride + group];
        marks = lane == 0 ? bits : marks | bits << lane;
      }
    }
  }
  for (int t = 0; t < count; ++t)
    block.estimates[t] = {sum_of_lanes(gains[t]), sum_of_lanes(doubts[t])};
}

void try_block(const ByteGrid& grid, const GridTrials& trials, const GridBlock& block) {
  if (trials.use_vnni) return try_on_grid<VnniGridKernel>(grid, trials, block);
  try_on_grid<FloatGridKernel>(grid, trials, block);
}

// Lists the set bits of the first `rows`, and returns how many.
int list_marks(const std::uint32_t* marks, int rows, std::int32_t* offsets) {
  const auto lanes = LoadU(kInts, all_offsets());
  const auto lane_bits = Set(kInts, 1) << lanes;
  int count = 0;
  for (int p = 0; p < rows; p += kFloatLanes) {
    const auto marked = TestBit(Set(kInts, marks[p / kGroupRows] >> p % kGroupRows), lane_bits);
    StoreU(Compress(lanes + Set(kInts, p), marked), kInts, offsets + count);
    count += static_cast<int>(CountTrue(kInts, marked));
  }
  while (count > 0 && offsets[count - 1] >= rows) --count;
  return count;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
