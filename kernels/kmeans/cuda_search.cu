// Wide rows take three kernels:
//   filter_tiles   scores every pair on tensor cores, keeping two scores a point in registers, and
//                  decides the points whose runner-up is provably further;
//   mark_tiles     scores the rest again, and marks their candidates;
//   settle         compares those candidates in double.
// Floor: 2 n k d tensor operations, and 2 n d bytes. Narrow rows take one kernel of 2 n k d float
// operations. Counts stay on the device, so the host never waits between the kernels.
#include "kernels/kmeans/cuda_search.cuh"

#include "kernels/kmeans/cuda_rows.cuh"
#include "reckon/cuda/tiles.cuh"

namespace reckon::lloyd {
namespace {

using namespace scalar;
#include "kernels/kmeans/filter-inl.h"

namespace tiles = cuda::tiles;
using tiles::Products;
static_assert(kThreads == tiles::kThreads);

constexpr Index kMostNarrowFeatures = 8;
constexpr int kNarrowTile = 512;
constexpr float kLargestHalf = 65504;
constexpr float kHalfRange = 60000;
constexpr int kWarpsInBlock = kThreads / cuda::kWarpSize;
constexpr double kMostScratchBytes = 256 << 20;

struct DeviceFrame {
  const double* center;
  double scale;

  __device__ float operator()(const DeviceRows& rows, Index row, Index j) const {
    return j < rows.features ? static_cast<float>((rows(row, j) - center[j]) * scale) : 0;
  }
};

struct Centroids {
  const double* exact;
  const __half* halves;
  const float* floats;
  const FilterLimits* limits;
  int count;

  __host__ __device__ int tile_count() const { return (count + tiles::kRows - 1) / tiles::kRows; }
};

struct Leaders {
  float best = kFloatInfinity;
  float second = kFloatInfinity;
  std::int32_t label = 0;

  __device__ void offer(float score, std::int32_t centroid) {
    second = fminf(second, fmaxf(best, score));
    label = score < best ? centroid : label;
    best = fminf(best, score);
  }
  // A tie leaves second == best, so it does not matter which label it keeps.
  __device__ Leaders operator+(Leaders other) const {
    other.offer(best, label);
    other.second = fminf(other.second, second);
    return other;
  }
};

// The exact search of a group of `Width` lanes. Offer centroids in rising order.
template <int Width>
struct ExactNearest {
  double best = kInfinity;
  std::int32_t label = 0;

  __device__ void offer(const DeviceRows& rows, Index row, const double* centroids, int centroid) {
    const double distance =
        squared_distance<Width>(rows, row, centroids + centroid * rows.features);
    label = distance < best ? centroid : label;
    best = Min(distance, best);
  }
  __device__ void finish(const DeviceRows& rows, Index row, std::int32_t* labels,
                         SearchStatus* status) const {
    for (Index j = threadIdx.x % Width; j < rows.features; j += Width) {
      if (!is_usable(rows(row, j))) atomicOr(&status->saw_bad_cell, 1U);
    }
    if (threadIdx.x % Width == 0) labels[row] = label;
  }
};

// A warp to a row. Rows from rows.count up to padded_rows become zeros.
__global__ void __launch_bounds__(kThreads)
    encode_halves(DeviceRows rows, Index padded_rows, DeviceFrame frame, int stride, __half* halves,
                  RowCode* codes) {
  const Index row = cuda::global_thread() / cuda::kWarpSize;
  if (row >= padded_rows) return;
  float squared_norm = 0;
  float lost = 0;
  for (int j = cuda::lane_id(); j < stride; j += cuda::kWarpSize) {
    const float cell = row < rows.count ? frame(rows, row, j) : 0;
    // Clamping keeps every product finite; what it loses puts the row out of range.
    const __half rounded = __float2half_rn(fminf(fmaxf(cell, -kLargestHalf), kLargestHalf));
    halves[row * stride + j] = rounded;
    const float kept = __half2float(rounded);
    squared_norm += kept * kept;
    lost += (cell - kept) * (cell - kept);
  }
  const RowCode code = RowCode::of_rounded(cuda::group_sum(squared_norm), cuda::group_sum(lost),
                                           static_cast<float>(stride));
  if (cuda::lane_id() == 0) codes[row] = code;
}

struct EncodeNarrowCentroid {
  DeviceRows centroids;
  DeviceFrame frame;
  FilterLimits limits;
  int stride;
  float* cells;
  RowCode* codes;

  __device__ void operator()(Index c) const {
    float squared_norm = 0;
    for (int j = 0; j < stride; ++j)
      squared_norm += frame(centroids, c, j) * frame(centroids, c, j);
    codes[c] = RowCode::of_floats(squared_norm);
    for (int j = 0; j < stride; ++j) {
      cells[c * stride + j] = limits.admits(codes[c]) ? frame(centroids, c, j) : kFloatInfinity;
    }
  }
};

// One block. `squared_norms` may be null.
__global__ void __launch_bounds__(kThreads)
    find_limits(const RowCode* codes, Index count, Index padded, FilterLimits limits,
                float* squared_norms, FilterLimits* result) {
  for (Index c = threadIdx.x; c < padded; c += kThreads) {
    const bool takes_part = c < count && limits.admits(codes[c]);
    if (takes_part) limits.include(codes[c]);
    if (squared_norms != nullptr) {
      squared_norms[c] = takes_part ? codes[c].squared_norm : kFloatInfinity;
    }
  }
  limits = cuda::block_reduce<kThreads>(limits, cuda::Plus{});
  if (threadIdx.x == 0) *result = limits;
}

// A thread to a point, which stays in registers. Centroids are broadcast from shared memory.
template <int Features>
__global__ void __launch_bounds__(kThreads)
    search_narrow(DeviceRows rows, DeviceFrame frame, Centroids centroids, std::int32_t* labels,
                  SearchStatus* status) {
  __shared__ __align__(16) float tile[kNarrowTile * Features];
  const Index row = Min(cuda::global_thread(), rows.count - 1);
  float point[Features];
  float squared_norm = 0;
#pragma unroll
  for (int j = 0; j < Features; ++j) {
    point[j] = frame(rows, row, j);
    squared_norm += point[j] * point[j];
  }

  Leaders leaders;
  for (int first = 0; first < centroids.count; first += kNarrowTile) {
    const int count = Min(kNarrowTile, centroids.count - first);
    __syncthreads();
    for (int i = threadIdx.x; i < count * Features; i += kThreads) {
      tile[i] = centroids.floats[Index{first} * Features + i];
    }
    __syncthreads();
    for (int c = 0; c < count; ++c) {
      float sum = 0;
#pragma unroll
      for (int j = 0; j < Features; ++j) {
        const float difference = point[j] - tile[c * Features + j];
        sum += difference * difference;
      }
      leaders.offer(sum, first + c);
    }
  }
  if (cuda::global_thread() >= rows.count) return;

  const PointFilter<float> filter(*centroids.limits, squared_norm,
                                  RowCode::of_floats(squared_norm).error);
  const float near = filter.at_most(leaders.best);
  if (filter.in_range(near) && filter.at_least(leaders.second) > near) {
    labels[row] = leaders.label;
    return;
  }
  ExactNearest<1> nearest;
  for (int c = 0; c < centroids.count; ++c) nearest.offer(rows, row, centroids.exact, c);
  nearest.finish(rows, row, labels, status);
}

// Calls `function(p, c, centroid, score)`, where score = |c|^2 - 2 x.c, for a thread's products.
template <class Function>
__device__ void for_each_score(const Centroids& centroids, int tile, const Products& products,
                               const Function& function) {
  const int first = tile * tiles::kRows + Products::warp_column() * tiles::kWarpColumns;
#pragma unroll
  for (int c = 0; c < Products::kCentroids; ++c) {
    const int centroid = first + Products::centroid(c);
    const float squared_norm = centroids.floats[centroid];
#pragma unroll
    for (int p = 0; p < Products::kPoints; ++p) {
      function(p, c, centroid, squared_norm - 2 * products.at(p, c));
    }
  }
}

// A block to 128 points.
__global__ void __launch_bounds__(kThreads, 2)
    filter_tiles(tiles::Operand points, const RowCode* codes, int count, Centroids centroids,
                 std::int32_t* labels, Undecided* undecided, SearchStatus* status) {
  const int first = blockIdx.x * tiles::kRows;
  Leaders leaders[Products::kPoints];
  tiles::multiply(
      points, [&](int r) { return Min(first + r, count - 1); }, centroids.halves, 0,
      centroids.tile_count(),
      [&](int tile, const Products& products) {
        for_each_score(centroids, tile, products, [&](int p, int, int centroid, float score) {
          leaders[p].offer(score, centroid);
        });
      });

  auto* merged = cuda::hardware::dynamic_shared<Leaders>();
#pragma unroll
  for (int p = 0; p < Products::kPoints; ++p) {
    const Leaders of_warp = cuda::group_sum<4>(leaders[p]);
    if (threadIdx.x % 4 == 0) {
      merged[Products::warp_column() * tiles::kRows + Products::point(p)] = of_warp;
    }
  }
  __syncthreads();
  const int row = first + threadIdx.x;
  if (threadIdx.x >= tiles::kRows || row >= count) return;

  const Leaders all = merged[threadIdx.x] + merged[tiles::kRows + threadIdx.x];
  const RowCode code = codes[row];
  const PointFilter<float> filter(*centroids.limits, code.squared_norm, code.error);
  const float best = all.best + code.squared_norm;
  const float limit = filter.in_range(filter.at_most(best))
                          ? filter.limit_to_beat(best) - code.squared_norm
                          : kFloatInfinity;
  if (all.second > limit) {
    labels[row] = all.label;
  } else {
    undecided[atomicAdd(&status->undecided, 1U)] = {row, limit};
  }
}

// A block to 128 undecided points and 128 centroids, so that a few points still fill the device.
__global__ void __launch_bounds__(kThreads, 2)
    mark_tiles(tiles::Operand points, Centroids centroids, const Undecided* undecided,
               const SearchStatus* status, std::uint64_t* candidates) {
  const int count = static_cast<int>(status->undecided);
  const int across = centroids.tile_count();
  const int jobs = (count + tiles::kRows - 1) / tiles::kRows * across;
  for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
    const int first = job / across * tiles::kRows;
    const auto item = [&](int r) { return undecided[Min(first + r, count - 1)]; };
    const auto mark = [&](int tile, const Products& products) {
      float limits[Products::kPoints];
      std::uint64_t bits[Products::kPoints] = {};
#pragma unroll
      for (int p = 0; p < Products::kPoints; ++p) limits[p] = item(Products::point(p)).limit;
      for_each_score(centroids, tile, products, [&](int p, int c, int centroid, float score) {
        const bool possible = centroid < centroids.count && !(score > limits[p]);
        bits[p] |= std::uint64_t{possible} << Products::centroid(c);
      });
#pragma unroll
      for (int p = 0; p < Products::kPoints; ++p) {
        const std::uint64_t word = cuda::group_sum<4>(bits[p]);  // The lanes' bits are disjoint.
        const Index at = first + Products::point(p);
        if (threadIdx.x % 4 == 0 && at < count) {
          candidates[(at * across + tile) * tiles::kWarpsAcross + Products::warp_column()] = word;
        }
      }
    };
    tiles::multiply(
        points, [&](int r) { return item(r).row; }, centroids.halves, job % across,
        job % across + 1, mark);
  }
}

// A warp to an undecided point.
__global__ void __launch_bounds__(kThreads)
    settle(DeviceRows rows, Centroids centroids, const Undecided* undecided,
           const std::uint64_t* candidates, std::int32_t* labels, SearchStatus* status) {
  const int words = centroids.tile_count() * tiles::kWarpsAcross;
  const Index count = status->undecided;
  for (Index item = cuda::global_thread() / cuda::kWarpSize; item < count;
       item += cuda::grid_threads() / cuda::kWarpSize) {
    const Index row = undecided[item].row;
    ExactNearest<cuda::kWarpSize> nearest;
    for (int word = 0; word < words; ++word) {
      for (std::uint64_t bits = candidates[item * words + word]; bits != 0; bits &= bits - 1) {
        nearest.offer(rows, row, centroids.exact,
                      64 * word + __ffsll(static_cast<long long>(bits)) - 1);
      }
    }
    nearest.finish(rows, row, labels, status);
  }
}

Index narrow_stride(Index features) {
  if (features <= 2) return 2;
  return features <= 4 ? 4 : kMostNarrowFeatures;
}

}  // namespace

CudaSearch::CudaSearch(Run& run, const Frame& frame, double room)
    : features_(std::ssize(frame.center)),
      stride_(is_narrow() ? narrow_stride(features_) : round_up(features_, tiles::kDepth)),
      scale_(frame.scale),
      room_(std::min(room, kMostScratchBytes)),
      status_(run.context(), Memory::device, 1),
      limits_(run.context(), Memory::device, 1) {
  upload(run, frame.center.data(), features_, center_);
  cuda::fill_bytes(run.context(), status_.data(), 1, 0);
}

bool CudaSearch::is_narrow() const { return features_ <= kMostNarrowFeatures; }

double CudaSearch::code_bytes(Index points) const {
  return is_narrow() ? 0 : static_cast<double>(points * (2 * stride_ + sizeof(RowCode)));
}

void CudaSearch::encode(const Context& context, const DeviceRows& rows, Index padded_rows,
                        HalfRows& to) {
  to.halves.ensure(context, Memory::device, padded_rows * stride_);
  to.codes.ensure(context, Memory::device, padded_rows);
  cuda::launch(context, encode_halves, {divide_up(padded_rows, kWarpsInBlock), kThreads}, rows,
               padded_rows, DeviceFrame{center_.data(), scale_}, static_cast<int>(stride_),
               to.halves.data(), to.codes.data());
}

void CudaSearch::keep_codes(const Context& context, const DeviceRows& rows) {
  if (is_narrow()) return;
  encode(context, rows, rows.count, point_rows_);
  codes_are_kept_ = true;
}

void CudaSearch::prepare(const Context& context, const double* centroids, Index clusters) {
  centroids_ = centroids;
  clusters_ = clusters;
  const DeviceRows rows = DeviceRows::of(device_view(centroids, clusters, features_));
  const Index padded = round_up(clusters, tiles::kRows);
  // Tensor cores truncate their sums, which counts as two roundings for each term of x.c; the
  // bound has room for that, as it allows 4 |x| |c| for each where 2 x.c needs 2.
  const auto roundings = static_cast<float>(stride_ + 16);
  const FilterLimits limits = is_narrow() ? FilterLimits::direct(kFloatRange, roundings)
                                          : FilterLimits::expanded(kHalfRange, roundings);
  centroid_floats_.ensure(context, Memory::device, is_narrow() ? clusters * stride_ : padded);
  if (is_narrow()) {
    centroid_rows_.codes.ensure(context, Memory::device, clusters);
    cuda::for_each(context, clusters,
                   EncodeNarrowCentroid{rows,
                                        {center_.data(), scale_},
                                        limits,
                                        static_cast<int>(stride_),
                                        centroid_floats_.data(),
                                        centroid_rows_.codes.data()});
  } else {
    encode(context, rows, padded, centroid_rows_);
  }
  cuda::launch(context, find_limits, {1, kThreads}, centroid_rows_.codes.data(), clusters, padded,
               limits, is_narrow() ? nullptr : centroid_floats_.data(), limits_.data());
}

void CudaSearch::nearest(const Context& context, const DeviceRows& rows, std::int32_t* labels) {
  const Centroids centroids = {centroids_, centroid_rows_.halves.data(), centroid_floats_.data(),
                               limits_.data(), static_cast<int>(clusters_)};
  if (is_narrow()) {
    auto kernel = search_narrow<kMostNarrowFeatures>;
    if (stride_ <= 4) kernel = stride_ == 2 ? search_narrow<2> : search_narrow<4>;
    cuda::launch(context, kernel, {divide_up(rows.count, kThreads), kThreads}, rows,
                 DeviceFrame{center_.data(), scale_}, centroids, labels, status_.data());
    return;
  }

  // Every point of a batch could be undecided, which bounds the batch by the room for its marks.
  const Index words = centroids.tile_count() * tiles::kWarpsAcross;
  const double point_bytes = 8.0 * (words + 1) + (codes_are_kept_ ? 0 : code_bytes(1));
  const Index batch =
      std::min(rows.count, round_up(static_cast<Index>(room_ / point_bytes) + 1, tiles::kRows));
  undecided_.ensure(context, Memory::device, batch);
  candidates_.ensure(context, Memory::device, batch * words);
  const Index markers = cuda::resident_blocks(context, mark_tiles, kThreads, tiles::kSharedBytes);

  for (Index first = 0; first < rows.count; first += batch) {
    const DeviceRows part = rows.slice(first, std::min(batch, rows.count - first));
    if (!codes_are_kept_) encode(context, part, part.count, point_rows_);
    const Index first_code = codes_are_kept_ ? first : 0;
    const tiles::Operand points = {point_rows_.halves.data() + first_code * stride_,
                                   static_cast<int>(stride_)};
    cuda::fill_bytes(context, &status_.data()->undecided, 1, 0);
    cuda::launch(context, filter_tiles,
                 {divide_up(part.count, tiles::kRows), kThreads, tiles::kSharedBytes}, points,
                 point_rows_.codes.data() + first_code, static_cast<int>(part.count), centroids,
                 labels + first, undecided_.data(), status_.data());
    cuda::launch(context, mark_tiles, {markers, kThreads, tiles::kSharedBytes}, points, centroids,
                 undecided_.data(), status_.data(), candidates_.data());
    cuda::launch(context, settle, {4 * markers, kThreads}, part, centroids, undecided_.data(),
                 candidates_.data(), labels + first, status_.data());
  }
}

void CudaSearch::check(Run& run) {
  SearchStatus status = {};
  copy(run.context(), status_.view(), VectorView<SearchStatus>(&status, 1));
  if (status.saw_bad_cell == 0) return;
  cuda::fill_bytes(run.context(), status_.data(), 1, 0);
  throw BadCell{};
}

}  // namespace reckon::lloyd
