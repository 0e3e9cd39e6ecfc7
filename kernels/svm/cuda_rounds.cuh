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

struct Best {
  double score = -kInfinity;
  int at = kNone;

  __device__ void offer(double offered, int where) {
    if (offered > score) *this = {offered, where};
  }
  __device__ bool beats(const Best& other) const {
    return score > other.score || (score == other.score && at < other.at);
  }
};

/// Of some rows, for the side that may rise and, negated, for the side that may fall.
struct Violators {
  Best fresh[2];  // Among the rows that the next block does not keep anyway.
  double extremes[2] = {-kInfinity, -kInfinity};
};

/// The parts in which a dual's rows are searched for violators.
RECKON_HD inline int count_stretches(Index size) {
  constexpr Index kLeastRows = 8 * kBlockRows;
  constexpr Index kMostStretches = 32;
  return static_cast<int>(scalar::Min((size + kLeastRows - 1) / kLeastRows, kMostStretches));
}

template <class T>
struct DeviceDual {
  int size;
  int slot_count;  // With one for each row, the kernel matrix is resident.
  const Row* rows;
  const double* lower;
  const double* upper;
  double* beta;
  double* residual;
  int* chosen_in;  // The last round whose block held the row, or the next if that keeps it.
  Row* slot_of;
  Row* owners;           // Of the slots.
  T* cache;              // slot_count x size.
  T* block_values;       // kBlockRows x kBlockRows.
  Violators* violators;  // For each stretch and thread.
  RoundState* state;
  Standing* standing;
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
      thread < dual.slot_count && (owner == kNone || dual.chosen_in[owner] < round);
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

// Mapping: a block for each stretch of each dual. A thread keeps the best of every 256th row.
// Bound by: latency, for 36 bytes a row.
template <class T>
__global__ void __launch_bounds__(kBlockRows)
    find_violators(const DeviceDual<T>* duals, int stretches, double tolerance) {
  const DeviceDual<T> dual = duals[blockIdx.x / stretches];
  if (is_done(*dual.standing, tolerance)) return;
  const int round = dual.state->round + 1;
  const int first = static_cast<int>(blockIdx.x % stretches * kBlockRows + threadIdx.x);
  Violators found;
#pragma unroll 4
  for (Index i = first; i < dual.size; i += stretches * kBlockRows) {
    const double beta = dual.beta[i];
    const double residual = dual.residual[i];
    const double scores[2] = {beta < dual.upper[i] ? residual : -kInfinity,
                              beta > dual.lower[i] ? -residual : -kInfinity};
    const bool is_fresh = dual.chosen_in[i] < round;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      found.extremes[side] = scalar::Max(found.extremes[side], scores[side]);
      if (is_fresh) found.fresh[side].offer(scores[side], static_cast<int>(i));
    }
  }
  dual.violators[first] = found;
}

// Finds the gap, and makes the next block: the worst violators, and the newer half of the last one.
// Mapping: a block for each dual. A thread has the best of every 256th row on each side, and the
// best quarter of those are taken, so the worst pair is always in, and nothing is sorted.
// Bound by: latency.
template <class T>
__global__ void __launch_bounds__(kBlockRows, 1)
    choose_blocks(const DeviceDual<T>* duals, ValueJob<T>* jobs, int stretches, double tolerance) {
  constexpr int kQuarter = kBlockRows / 4;
  __shared__ double scores[kBlockRows];
  __shared__ Row chosen[kBlockRows];
  const DeviceDual<T> dual = duals[blockIdx.x];
  RoundState& state = *dual.state;
  const int thread = static_cast<int>(threadIdx.x);
  const int round = state.round + 1;
  if (thread == 0) jobs[blockIdx.x].source_count = state.moved = 0;
  if (is_done(*dual.standing, tolerance)) return;
  chosen[(thread + 2 * kQuarter) % kBlockRows] =
      thread < 2 * kQuarter ? state.block[thread] : kNone;

  Violators found;
#pragma unroll 4
  for (int stretch = 0; stretch < stretches; ++stretch) {
    const Violators part = dual.violators[stretch * kBlockRows + thread];
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      found.extremes[side] = scalar::Max(found.extremes[side], part.extremes[side]);
      if (part.fresh[side].beats(found.fresh[side])) found.fresh[side] = part.fresh[side];
    }
  }
  const double gap = cuda::block_reduce<kBlockRows>(found.extremes[0], Larger{}) +
                     cuda::block_reduce<kBlockRows>(found.extremes[1], Larger{});
  if (thread == 0) dual.standing->gap = gap;
  if (gap < tolerance) return;

  const bool takes_all = dual.size <= kBlockRows;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    if (takes_all) break;
    const Best own = found.fresh[side];
    scores[thread] = own.score;
    __syncthreads();
    int rank = 0;
#pragma unroll 16
    for (int other = 0; other < kBlockRows; ++other) {
      rank += Best{scores[other], other}.beats({own.score, thread});
    }
    if (rank < kQuarter && own.at != kNone && dual.chosen_in[own.at] < round) {
      dual.chosen_in[own.at] = round;
      chosen[side * kQuarter + rank] = own.at;
    }
    __syncthreads();
  }
  const Row row = !takes_all ? chosen[thread] : thread < dual.size ? thread : kNone;
  claim_slot(dual, row, round, jobs[blockIdx.x]);
  if (thread < 2 * kQuarter && row != kNone) dual.chosen_in[row] = round + 1;
  if (thread == 0) state.round = round;
}

// Copies the kernel values within each block side by side, where the steps find them in cache.
// Mapping: a block for each row of a dual's block. Bound by: memory, one sector for each value.
template <class T>
__global__ void __launch_bounds__(kBlockRows)
    gather_blocks(const DeviceDual<T>* duals, unsigned most_rows, double tolerance) {
  const DeviceDual<T>& dual = duals[blockIdx.x / most_rows];
  if (is_done(*dual.standing, tolerance)) return;
  const RoundState& state = *dual.state;
  const unsigned source = blockIdx.x % most_rows;
  const Row target = state.block[threadIdx.x];
  const bool real = state.block[source] != kNone && target != kNone;
  dual.block_values[source * kBlockRows + threadIdx.x] =
      real ? dual.cache[Index{state.slots[source]} * dual.size + target] : 0;
}

/// Finds a thread whose score is within 2^-12 of the highest. A bid is the score's leading bits
/// above the thread's number, so one instruction ranks a warp. A barrier goes between the calls.
struct __align__(16) Election {
  static constexpr unsigned kNumberMask = kBlockRows - 1;

  __device__ void stand(bool may, double score) {
    const auto bits = static_cast<unsigned>(__double_as_longlong(score) >> 32);
    const unsigned ordered = bits >> 31 != 0 ? ~bits : bits | 1U << 31;
    const unsigned bid = may ? (ordered & ~kNumberMask) | threadIdx.x : 0;
    const unsigned highest = __reduce_max_sync(cuda::kFullWarp, bid);
    if (cuda::lane_id() == 0) bids[cuda::warp_id()] = highest;
  }
  __device__ int winner() const {
    unsigned highest = 0;
#pragma unroll
    for (const unsigned bid : bids) highest = scalar::Max(highest, bid);
    return highest == 0 ? kNone : static_cast<int>(highest & kNumberMask);
  }

  unsigned bids[kBlockRows / cuda::kWarpSize];
};

// Solves the dual on its block, as solve_block does on the CPU.
// Mapping: a block for each dual, and a thread for each row, which stays in its registers.
// Bound by: latency. A step is two elections, each with a barrier, and two rows of kernel values.
// What is shared before one barrier is read before the next, so no third is needed.
template <class T>
__global__ void __launch_bounds__(kBlockRows)
    solve_blocks(const DeviceDual<T>* duals, double tolerance) {
  struct Riser {
    double residual, beta, upper, diagonal;
  };
  struct Faller {
    double wanted, beta, lower;
  };
  __shared__ Riser risers[kBlockRows];
  __shared__ Faller fallers[kBlockRows];
  __shared__ Election to_rise, to_fall;
  const DeviceDual<T> dual = duals[blockIdx.x];
  if (is_done(*dual.standing, tolerance)) return;
  RoundState& state = *dual.state;
  const int own = static_cast<int>(threadIdx.x);
  const T* __restrict__ values = dual.block_values + own;
  const Row row = state.block[own];
  const auto cell = [row](const double* array) { return row != kNone ? array[row] : 0; };
  const double lower = cell(dual.lower);
  const double upper = cell(dual.upper);
  const double first_beta = cell(dual.beta);
  const double diagonal = row != kNone ? values[own * kBlockRows] : 0;
  double beta = first_beta;
  double residual = cell(dual.residual);
  risers[own] = {residual, beta, upper, diagonal};

  const auto largest = [](double value) { return cuda::block_reduce<kBlockRows>(value, Larger{}); };
  const double floor = least_curvature(static_cast<T>(largest(scalar::Abs(diagonal))));
  const double highest = largest(beta < upper ? residual : -kInfinity);
  const double target =
      block_target(highest + largest(beta > lower ? -residual : -kInfinity), tolerance);
  double widest = 0;
  int steps = 0;
  for (; steps < kMostStepsPerRow * kBlockRows; ++steps) {
    risers[own].residual = residual;
    risers[own].beta = beta;
    to_rise.stand(beta < upper, residual - highest);  // So that a bid's few digits span the gap.
    __syncthreads();
    const int i = to_rise.winner();
    if (i == kNone) break;
    const double rising_value = values[i * kBlockRows];
    Riser riser = risers[i];
    const double drop = riser.residual - residual;
    const double curvature = riser.diagonal + diagonal - 2 * rising_value;
    const double wanted = drop / scalar::Max(curvature, floor);
    fallers[own] = {wanted, beta, lower};
    to_fall.stand(beta > lower && drop > 0, drop * wanted);
    if (__syncthreads_or(beta > lower && drop > target) == 0) break;

    const int j = to_fall.winner();
    const double falling_value = values[j * kBlockRows];
    Faller faller = fallers[j];
    const double step =
        take_step(faller.wanted, riser.beta, riser.upper, faller.beta, faller.lower);
    residual += step * (falling_value - rising_value);
    if (own == i) beta = riser.beta;
    if (own == j) {
      beta = faller.beta;
      widest = scalar::Max(widest, curvature);
    }
  }

  widest = largest(widest);
  int moved = 0;
  const int rank = count_before(beta != first_beta, moved);
  if (beta != first_beta) {
    dual.beta[row] = beta;
    state.moved_slots[rank] = state.slots[own];
    state.changes[rank] = beta - first_beta;
  }
  if (own != 0) return;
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
