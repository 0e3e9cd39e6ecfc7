// Kernel-matrix blocks on the device: a kernel for each layout and precision.
#include "kernels/svm/cuda_values.cuh"

#include "reckon/cuda/tiles.cuh"

namespace reckon::svm {
namespace {

namespace tiles = cuda::tiles;
using tiles::kThreads;
using tiles::Products;

constexpr int kDoubleSide = 64;
constexpr int kDoubleDepth = 16;
constexpr int kSparseSide = 32;

__device__ Row pick(const Row* list, int i) { return list != nullptr ? list[i] : i; }

// The part of a job that falls to this block. Neighboring blocks share their targets.
template <class T>
struct Tile {
  __device__ Tile(const ValueJob<T>* jobs, const JobShape& shape, int side) {
    const auto across = static_cast<unsigned>((shape.sources + side - 1) / side);
    const auto down = static_cast<unsigned>((shape.targets + side - 1) / side);
    number = static_cast<int>(blockIdx.x / (across * down));
    job = jobs + number;
    first_source = static_cast<int>(blockIdx.x % across) * side;
    first_target = static_cast<int>(blockIdx.x / across % down) * side;
    sources = min(side, job->source_count - first_source);
    targets = min(side, job->target_count - first_target);
  }

  __device__ bool is_empty() const { return sources <= 0 || targets <= 0; }
  // Past the end of the tile, these repeat its last row.
  __device__ Row source(int s) const {
    return pick(job->sources, first_source + min(s, sources - 1));
  }
  __device__ Row target(int t) const {
    return pick(job->targets, first_target + min(t, targets - 1));
  }
  __device__ T* row(int s) const {
    return job->out + pick(job->slots, first_source + s) * job->pitch + first_target;
  }

  const ValueJob<T>* job;
  int number, first_source, first_target, sources, targets;
};

Index count_tiles(const JobShape& shape, int side) {
  return shape.jobs * divide_up(shape.targets, side) * divide_up(shape.sources, side);
}

struct SplitFloats {
  const float* cells;
  Index words;
  Index depth;
  __half* halves;

  __device__ void operator()(Index at) const {
    const Index part = at % depth / words;
    const float cell = part < 3 ? cells[at / depth * words + at % depth % words] : 0;
    const __half high = __float2half(cell);
    halves[at] = part == 0 ? __float2half(cell - __half2float(high)) : high;
  }
};

// Copies a job's sources into whole tiles, with their first two parts swapped. A block a row.
__global__ void __launch_bounds__(kThreads)
    pack_sources(PointsView points, const ValueJob<float>* jobs, int padded, __half* packed) {
  const ValueJob<float>& job = jobs[blockIdx.x / padded];
  const int s = static_cast<int>(blockIdx.x % padded);
  if (s / tiles::kRows * tiles::kRows >= job.source_count) return;
  const __half* from =
      points.halves + pick(job.sources, min(s, job.source_count - 1)) * points.depth;
  const Index words = points.words;
  for (Index j = threadIdx.x; j < points.depth; j += blockDim.x) {
    packed[blockIdx.x * points.depth + j] = from[j < words       ? j + words
                                                 : j < 2 * words ? j - words
                                                                 : j];
  }
}

// Dense floats. Mapping: a block for 128 targets x 128 sources; see reckon/cuda/tiles.cuh. The
// products cross shared memory, so that the stores are whole lines of a source's row.
// Bound by: tensor cores, 3 half multiply-adds for each feature of a value; under about 50
// features, by the 4 bytes that each value writes.
__global__ void __launch_bounds__(kThreads)
    tensor_values(PointsView targets, PointsView sources, const __half* packed, Formula formula,
                  const ValueJob<float>* jobs, JobShape shape) {
  constexpr int kPitch = tiles::kRows + 4;  // The fragments' stores then meet every bank once.
  constexpr int kAtOnce = tiles::kWarpColumns;
  static_assert(kAtOnce * kPitch * sizeof(float) <= tiles::kSharedBytes);
  const Tile<float> tile(jobs, shape, tiles::kRows);
  if (tile.is_empty()) return;
  const int source_tile =
      static_cast<int>(tile.number * ((shape.sources + tiles::kRows - 1) / tiles::kRows)) +
      tile.first_source / tiles::kRows;
  const auto finish = [&](int, const Products& products) {
    auto* crossing = cuda::hardware::dynamic_shared<float>();
    const int t = threadIdx.x % tiles::kRows;
    const auto shift = static_cast<float>(targets.shifts[tile.target(t)]);
    for (int half = 0; half < tiles::kWarpsAcross; ++half) {
      __syncthreads();
      if (Products::warp_column() == half) {
#pragma unroll
        for (int c = 0; c < Products::kCentroids; ++c) {
#pragma unroll
          for (int p = 0; p < Products::kPoints; ++p) {
            crossing[Products::centroid(c) * kPitch + Products::point(p)] = products.at(p, c);
          }
        }
      }
      __syncthreads();
      const int end = t < tile.targets ? min(kAtOnce, tile.sources - half * kAtOnce) : 0;
      for (int c = threadIdx.x / tiles::kRows; c < end; c += kThreads / tiles::kRows) {
        const int s = half * kAtOnce + c;
        tile.row(s)[t] = kernel_value(formula, crossing[c * kPitch + t],
                                      shift + static_cast<float>(sources.shifts[tile.source(s)]));
      }
    }
  };
  tiles::multiply(
      {targets.halves, static_cast<int>(targets.depth)}, [&](int t) { return tile.target(t); },
      packed, source_tile, source_tile + 1, finish);
}

// Dense doubles. Mapping: a block for 64 x 64 values, 4 x 4 to a thread, with 16 features of each
// side at a time in shared memory. Bound by: double arithmetic, one or two operations a feature.
template <bool Differences>
__global__ void __launch_bounds__(kThreads)
    double_values(PointsView targets, PointsView sources, Formula formula,
                  const ValueJob<double>* jobs, JobShape shape) {
  constexpr int kAcross = 16;
  constexpr int kEach = kDoubleSide / kAcross;
  __shared__ double target_cells[kDoubleDepth][kDoubleSide + 1];
  __shared__ double source_cells[kDoubleDepth][kDoubleSide + 1];
  const Tile<double> tile(jobs, shape, kDoubleSide);
  if (tile.is_empty()) return;
  const int x = threadIdx.x % kAcross;
  const int y = threadIdx.x / kAcross;
  const Index words = targets.words;
  double sums[kEach][kEach] = {};
  for (Index first = 0; first < words; first += kDoubleDepth) {
    for (int r = y; r < kDoubleSide; r += kAcross) {
      const auto cell = [&](const PointsView& points, Row row) {
        return first + x < words
                   ? reinterpret_cast<const double*>(points.cells)[row * words + first + x]
                   : 0;
      };
      target_cells[x][r] = cell(targets, tile.target(r));
      source_cells[x][r] = cell(sources, tile.source(r));
    }
    __syncthreads();
    for (int j = 0; j < min(Index{kDoubleDepth}, words - first); ++j) {
#pragma unroll
      for (int s = 0; s < kEach; ++s) {
#pragma unroll
        for (int t = 0; t < kEach; ++t) {
          const double a = source_cells[j][y + s * kAcross];
          const double b = target_cells[j][x + t * kAcross];
          sums[s][t] += Differences ? (a - b) * (a - b) : a * b;
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach * kEach; ++i) {
    const int s = y + i / kEach * kAcross;
    const int t = x + i % kEach * kAcross;
    if (s >= tile.sources || t >= tile.targets) continue;
    tile.row(s)[t] = kernel_value(formula, sums[i / kEach][i % kEach],
                                  targets.shifts[tile.target(t)] + sources.shifts[tile.source(s)]);
  }
}

// The cells of a sparse row in a hash table in shared memory, which lanes probe side by side.
template <class T>
struct SourceTable {
  static constexpr int kBits = 9;
  static constexpr int kSlots = 1 << kBits;
  static constexpr int kMostEntries = kSlots / 2;

  __device__ static int home(Row column) {
    return static_cast<int>(column * 0x9E3779B1U >> (32 - kBits));
  }
  __device__ void insert(Row column, T value) {
    int slot = home(column);
    while (atomicCAS(&columns[slot], -1, column) != -1) slot = (slot + 1) % kSlots;
    values[slot] = value;
  }
  __device__ T find(Row column) const {
    for (int slot = home(column); columns[slot] != -1; slot = (slot + 1) % kSlots) {
      if (columns[slot] == column) return values[slot];
    }
    return 0;
  }

  Row columns[kSlots];
  T values[kSlots];
};

// Sparse rows. Mapping: a block for 32 x 32 values. A warp takes a source at a time into its table,
// in pieces if it is long, and each lane walks one target. The targets stay in the L1 cache.
// Bound by: shared memory, about two probes for each entry of a target.
// Barriers: within a warp only. A lane's sum is in column order, so runs repeat exactly.
template <class T>
__global__ void __launch_bounds__(kThreads / 2)
    sparse_values(PointsView targets, PointsView sources, Formula formula, const ValueJob<T>* jobs,
                  JobShape shape) {
  constexpr int kWarps = kThreads / 2 / cuda::kWarpSize;
  __shared__ SourceTable<T> tables[kWarps];
  const Tile<T> tile(jobs, shape, kSparseSide);
  if (tile.is_empty()) return;
  SourceTable<T>& table = tables[cuda::warp_id()];
  const int lane = cuda::lane_id();
  const Row target = tile.target(lane);
  const Index target_end = targets.offsets[target + 1];
  for (int s = cuda::warp_id(); s < tile.sources; s += kWarps) {
    const Row source = tile.source(s);
    const Index source_end = sources.offsets[source + 1];
    Index next = targets.offsets[target];
    T sum = 0;
    for (Index first = sources.offsets[source]; first < source_end; first += table.kMostEntries) {
      const Index end = min(source_end, first + table.kMostEntries);
      for (int slot = lane; slot < table.kSlots; slot += cuda::kWarpSize) table.columns[slot] = -1;
      __syncwarp();
      for (Index at = first + lane; at < end; at += cuda::kWarpSize) {
        table.insert(sources.indices[at], reinterpret_cast<const T*>(sources.cells)[at]);
      }
      __syncwarp();
      const Row last_column = sources.indices[end - 1];
      for (; next < target_end && targets.indices[next] <= last_column; ++next) {
        sum += table.find(targets.indices[next]) * reinterpret_cast<const T*>(targets.cells)[next];
      }
      __syncwarp();
    }
    if (lane >= tile.targets) continue;
    tile.row(s)[lane] =
        kernel_value(formula, sum, static_cast<T>(targets.shifts[target] + sources.shifts[source]));
  }
}

__global__ void __launch_bounds__(kThreads)
    precomputed_values(PointsView targets, PointsView sources, const ValueJob<double>* jobs,
                       JobShape shape) {
  const Tile<double> tile(jobs, shape, kDoubleSide);
  const int t = threadIdx.x % kDoubleSide;
  if (t >= tile.targets) return;
  const double* row =
      reinterpret_cast<const double*>(targets.cells) + tile.target(t) * targets.words;
  for (int s = threadIdx.x / kDoubleSide; s < tile.sources; s += kThreads / kDoubleSide) {
    tile.row(s)[t] = row[sources.numbers[tile.source(s)]];
  }
}

}  // namespace

void DevicePoints::assign(Run& run, const Points& points) {
  const bool floats = points.encoding == Encoding::floats;
  const bool sparse = points.layout == Layout::sparse;
  const Index cells = sparse ? points.offsets.back() : points.count * points.words;
  const Index depth = round_up(std::max<Index>(3 * points.words, 1), tiles::kDepth);
  const bool in_place = points.cells.memory() == Memory::device;
  if (!in_place) upload(run, points.cells.data(), cells * (floats ? 4 : 8), cells_);
  const std::byte* bytes = (in_place ? points.cells : cells_).data();
  upload(run, points.shifts, shifts_);
  if (points.layout == Layout::precomputed) upload(run, points.numbers, numbers_);
  if (sparse) {
    upload(run, points.offsets, offsets_);
    upload(run, points.indices.data(), cells, indices_);
  } else if (floats) {
    halves_.ensure(run.context(), Memory::device, points.count * depth);
    cuda::for_each(
        run.context(), points.count * depth,
        SplitFloats{reinterpret_cast<const float*>(bytes), points.words, depth, halves_.data()});
  }
  view_ = {bytes,          halves_.data(),  offsets_.data(), indices_.data(),
           shifts_.data(), numbers_.data(), points.words,    depth};
  layout_ = points.layout;
  formula_ = points.formula;
}

template <class T>
void ValueKernels<T>::launch(const Context& context, const DevicePoints& targets,
                             const DevicePoints& sources, const ValueJob<T>* jobs,
                             const JobShape& shape, bool same_sources) {
  const Formula& formula = targets.formula();
  if (targets.layout() == Layout::sparse) {
    cuda::launch(context, sparse_values<T>, {count_tiles(shape, kSparseSide), kThreads / 2},
                 targets.view(), sources.view(), formula, jobs, shape);
  } else if constexpr (sizeof(T) == sizeof(float)) {
    const Index padded = round_up(shape.sources, tiles::kRows);
    const Index depth = sources.view().depth;
    if (!same_sources) {
      packed_.ensure(context, Memory::device, shape.jobs * padded * depth);
      cuda::launch(context, pack_sources,
                   {shape.jobs * padded, static_cast<int>(std::min<Index>(depth, kThreads))},
                   sources.view(), jobs, static_cast<int>(padded), packed_.data());
    }
    cuda::launch(context, tensor_values,
                 {count_tiles(shape, tiles::kRows), kThreads, tiles::kSharedBytes}, targets.view(),
                 sources.view(), packed_.data(), formula, jobs, shape);
  } else if (targets.layout() == Layout::precomputed) {
    cuda::launch(context, precomputed_values, {count_tiles(shape, kDoubleSide), kThreads},
                 targets.view(), sources.view(), jobs, shape);
  } else {
    cuda::launch(context, formula.differences ? double_values<true> : double_values<false>,
                 {count_tiles(shape, kDoubleSide), kThreads}, targets.view(), sources.view(),
                 formula, jobs, shape);
  }
}

template class ValueKernels<float>;
template class ValueKernels<double>;

}  // namespace reckon::svm
