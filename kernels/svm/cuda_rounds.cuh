// The kernels of one round of block SMO, each over a whole batch of duals. None needs the host: a
// dual that is solved makes the later kernels return at once.
#pragma once

#include "kernels/svm/cuda_values.cuh"
#include "kernels/svm/smo.hpp"
#include "reckon/cuda/warp.cuh"

namespace reckon::svm {

inline constexpr int kBlockRows = kDeviceBlockRows;
inline constexpr int kNone = -1;

/// What a dual carries from round to round. Rows are counted within the dual.
struct RoundState {
  Row block[kBlockRows];         // The newest rows first; kNone pads it.
  Row slots[kBlockRows];         // Their rows of the cache.
  Row missing_rows[kBlockRows];  // Of the Points: those that the cache lacks.
  Row missing_slots[kBlockRows];
  Row moved_slots[kBlockRows];
  double changes[kBlockRows];
  int moved;
  int round;
  int hand;  // The cache's slots are reused in a circle, from here.
};

template <class T>
struct DeviceDual {
  int size;
  int slot_count;  // With one for each row, the kernel matrix is resident.
  const Row* rows;
  const double* lower;
  const double* upper;
  double* beta;
  double* residual;
  int* chosen_in;  // The last round whose block held the row.
  Row* slot_of;
  Row* owners;  // Of the slots.
  T* cache;     // slot_count x size.
  RoundState* state;
  Standing* standing;
};

struct Best {
  double score = -kInfinity;
  int at = kNone;
  int unused = 0;

  __device__ void offer(double offered, int where) {
    if (offered > score) *this = {offered, where};
  }
  __device__ bool beats(const Best& other) const {
    return score > other.score || (score == other.score && at < other.at);
  }
};

struct Better {
  __device__ Best operator()(const Best& a, const Best& b) const { return a.beats(b) ? a : b; }
};

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return scalar::Max(a, b);
  }
};

RECKON_HD inline bool is_done(const Standing& standing, double tolerance) {
  return standing.retired || standing.stalled || standing.gap < tolerance;
}

/// How many earlier threads of the block have `flag` set. Holds two barriers.
__device__ inline int count_before(bool flag, int& total) {
  __shared__ int counts[kBlockRows / cuda::kWarpSize];
  const unsigned votes = __ballot_sync(cuda::kFullWarp, flag);
  if (cuda::lane_id() == 0) counts[cuda::warp_id()] = __popc(votes);
  __syncthreads();
  int before = __popc(votes & ((1U << cuda::lane_id()) - 1));
  total = 0;
  for (int warp = 0; warp < kBlockRows / cuda::kWarpSize; ++warp) {
    if (warp < cuda::warp_id()) before += counts[warp];
    total += counts[warp];
  }
  __syncthreads();
  return before;
}

// Gives this thread's row a slot of the cache. The block's rows hold at most as many slots as they
// do not lack, so a window of one slot for each thread always has enough to spare.
template <class T>
__device__ void claim_slot(const DeviceDual<T>& dual, Row row, int round, ValueJob<T>& job) {
  __shared__ Row spare[kBlockRows];
  RoundState& state = *dual.state;
  const int thread = static_cast<int>(threadIdx.x);
  const Row slot = (state.hand + thread) % dual.slot_count;
  const Row owner = dual.owners[slot];
  const bool is_spare =
      thread < dual.slot_count && (owner == kNone || dual.chosen_in[owner] != round);
  const bool is_missing = row != kNone && dual.slot_of[row] == kNone;
  int total = 0;
  const int spare_rank = count_before(is_spare, total);
  if (is_spare) spare[spare_rank] = slot;
  const int rank = count_before(is_missing, total);
  if (is_missing) {
    const Row taken = spare[rank];
    if (dual.owners[taken] != kNone) dual.slot_of[dual.owners[taken]] = kNone;
    dual.owners[taken] = row;
    dual.slot_of[row] = taken;
    state.missing_rows[rank] = dual.rows[row];
    state.missing_slots[rank] = taken;
    if (rank == total - 1) state.hand = (taken + 1) % dual.slot_count;
  }
  state.block[thread] = row;
  state.slots[thread] = row == kNone ? 0 : dual.slot_of[row];
  if (thread == 0) job.source_count = total;
}

// Finds the gap, and makes the next block: the worst violators, and the newer half of the last one.
// Mapping: a block for each dual. A thread keeps the best of every 256th row on each side, and the
// best quarter of those are taken, so the worst pair is always in, and nothing is sorted.
// Bound by: the latency of one block reading 36 bytes a row.
template <class T>
__global__ void __launch_bounds__(kBlockRows)
    choose_blocks(const DeviceDual<T>* duals, ValueJob<T>* jobs, double tolerance) {
  constexpr int kQuarter = kBlockRows / 4;
  __shared__ double scores[kBlockRows];
  __shared__ Row chosen[kBlockRows];
  const DeviceDual<T> dual = duals[blockIdx.x];
  RoundState& state = *dual.state;
  const int thread = static_cast<int>(threadIdx.x);
  const int round = state.round + 1;
  const bool was_done = is_done(*dual.standing, tolerance);
  const Row kept = thread < 2 * kQuarter ? state.block[thread] : kNone;
  if (thread == 0) jobs[blockIdx.x].source_count = state.moved = 0;
  if (was_done) return;
  if (kept != kNone) dual.chosen_in[kept] = round;
  chosen[(thread + 2 * kQuarter) % kBlockRows] = kept;
  __syncthreads();

  Best sides[2];
  double highest = -kInfinity;
  double lowest = kInfinity;
#pragma unroll 4
  for (int i = thread; i < dual.size; i += kBlockRows) {
    const double beta = dual.beta[i];
    const double rising = beta < dual.upper[i] ? dual.residual[i] : -kInfinity;
    const double falling = beta > dual.lower[i] ? dual.residual[i] : kInfinity;
    highest = scalar::Max(highest, rising);
    lowest = scalar::Min(lowest, falling);
    if (dual.chosen_in[i] == round) continue;
    sides[0].offer(rising, i);
    sides[1].offer(-falling, i);
  }
  const double gap = cuda::block_reduce<kBlockRows>(highest, Larger{}) +
                     cuda::block_reduce<kBlockRows>(-lowest, Larger{});
  if (thread == 0) {
    dual.standing->gap = gap;
    state.round = round;
  }
  if (gap < tolerance) return;

  const bool takes_all = dual.size <= kBlockRows;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    if (takes_all) break;
    const Best own = sides[side];
    scores[thread] = own.score;
    __syncthreads();
    int rank = 0;
    for (int other = 0; other < kBlockRows; ++other) {
      rank += Best{scores[other], other}.beats({own.score, thread});
    }
    if (rank < kQuarter && own.at != kNone && dual.chosen_in[own.at] != round) {
      dual.chosen_in[own.at] = round;
      chosen[side * kQuarter + rank] = own.at;
    }
    __syncthreads();
  }
  const Row row = !takes_all ? chosen[thread] : thread < dual.size ? thread : kNone;
  claim_slot(dual, row, round, jobs[blockIdx.x]);
}

// Solves the dual on its block, as solve_block does on the CPU.
// Mapping: one warp for each dual, 8 rows to a lane, so a step needs shuffles but no block barrier.
// Bound by: latency, two dependent gathers from the cached kernel rows for each step.
template <class T>
__global__ void __launch_bounds__(cuda::kWarpSize)
    solve_blocks(const DeviceDual<T>* duals, double tolerance) {
  constexpr int kEach = kBlockRows / cuda::kWarpSize;
  __shared__ double beta[kBlockRows], lower[kBlockRows], upper[kBlockRows];
  __shared__ double residuals[kBlockRows], diagonals[kBlockRows];
  const __shared__ T* kernel_rows[kBlockRows];
  __shared__ Row block[kBlockRows];
  const DeviceDual<T> dual = duals[blockIdx.x];
  if (is_done(*dual.standing, tolerance)) return;
  RoundState& state = *dual.state;
  const int lane = cuda::lane_id();
  const auto for_own = [lane](const auto& function) {
#pragma unroll
    for (int k = 0; k < kEach; ++k) function(k, k * cuda::kWarpSize + lane);
  };

  double largest = 0;
  for_own([&](int, int i) {
    const Row row = state.block[i];
    const bool real = row != kNone;
    block[i] = real ? row : 0;
    kernel_rows[i] = dual.cache + Index{state.slots[i]} * dual.size;
    beta[i] = real ? dual.beta[row] : 0;
    lower[i] = real ? dual.lower[row] : 0;
    upper[i] = real ? dual.upper[row] : 0;
    residuals[i] = real ? dual.residual[row] : 0;
    diagonals[i] = real ? kernel_rows[i][row] : 0;
    largest = scalar::Max(largest, scalar::Abs(diagonals[i]));
  });
  const double floor = least_curvature(static_cast<T>(cuda::group_reduce(largest, Larger{})));

  double target = 0;
  double widest = 0;
  int steps = 0;
  for (; steps < kMostStepsPerRow * kBlockRows; ++steps) {
    __syncwarp();
    Best riser;
    double lowest = kInfinity;
    for_own([&](int, int i) {
      if (beta[i] < upper[i]) riser.offer(residuals[i], i);
      if (beta[i] > lower[i]) lowest = scalar::Min(lowest, residuals[i]);
    });
    riser = cuda::group_reduce(riser, Better{});
    if (steps == 0) {
      target = block_target(riser.score + cuda::group_reduce(-lowest, Larger{}), tolerance);
    }
    if (!__any_sync(cuda::kFullWarp, riser.score - lowest > target)) break;

    T rising_values[kEach];
    for_own([&](int k, int i) { rising_values[k] = kernel_rows[riser.at][block[i]]; });
    Best faller;
    for_own([&](int k, int i) {
      const double drop = riser.score - residuals[i];
      const double curvature = diagonals[riser.at] + diagonals[i] - 2.0 * rising_values[k];
      if (beta[i] > lower[i] && drop > 0)
        faller.offer(drop * drop / scalar::Max(curvature, floor), i);
    });
    faller = cuda::group_reduce(faller, Better{});
    if (faller.at == kNone) break;
    const double curvature =
        diagonals[riser.at] + diagonals[faller.at] - 2.0 * kernel_rows[riser.at][block[faller.at]];
    widest = scalar::Max(widest, curvature);
    double rising = beta[riser.at];
    double falling = beta[faller.at];
    const double step =
        take_step((riser.score - residuals[faller.at]) / scalar::Max(curvature, floor), rising,
                  upper[riser.at], falling, lower[faller.at]);
    __syncwarp();  // Every lane has read what the next lines change.
    for_own([&](int k, int i) {
      residuals[i] += step * (double{kernel_rows[faller.at][block[i]]} - rising_values[k]);
      if (i == riser.at) beta[i] = rising;
      if (i == faller.at) beta[i] = falling;
    });
  }

  int moved = 0;
  for_own([&](int, int i) {
    const double change = state.block[i] == kNone ? 0 : beta[i] - dual.beta[block[i]];
    const unsigned votes = __ballot_sync(cuda::kFullWarp, change != 0);
    if (change != 0) {
      const int rank = moved + __popc(votes & ((1U << lane) - 1));
      dual.beta[block[i]] = beta[i];
      state.moved_slots[rank] = state.slots[i];
      state.changes[rank] = change;
    }
    moved += __popc(votes);
  });
  if (lane != 0) return;
  state.moved = moved;
  dual.standing->iterations += steps;
  dual.standing->widest = scalar::Max(dual.standing->widest, widest);
  dual.standing->stalled = moved == 0;
}

// Mapping: a thread for each row of each dual, summing in a fixed order, so runs repeat exactly.
// Bound by: memory, one coalesced kernel value for each row and each beta that moved.
template <class T>
__global__ void __launch_bounds__(kBlockRows)
    update_residuals(const DeviceDual<T>* duals, int blocks_each) {
  const DeviceDual<T>& dual = duals[blockIdx.x / blocks_each];
  const RoundState& state = *dual.state;
  const Index size = dual.size;
  const Index row = Index{blockIdx.x % blocks_each} * kBlockRows + threadIdx.x;
  const int moved = state.moved;
  if (row >= size || moved == 0) return;
  const T* column = dual.cache + row;
  double sum = 0;
#pragma unroll 8
  for (int m = 0; m < moved; ++m) sum += state.changes[m] * column[state.moved_slots[m] * size];
  dual.residual[row] -= sum;
}

}  // namespace reckon::svm
