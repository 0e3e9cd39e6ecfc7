// Sampling on the GPU.
// Mapping: a thread to a sample or chain. All threads follow one program, so a warp is always on
// one variable and reads its description as a broadcast.
// Memory: a thread's packed words are a column of shared memory, free of bank conflicts, and the
// tables follow them. Either stays in global memory, in the same layout, if it does not fit.
// Bound by: instructions, about 25 a draw and 4 more for each parent.
#include <algorithm>

#include "kernels/sampling/thread_lanes.hpp"
#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"

namespace reckon::sampling {
namespace {

using cuda::kWarpSize;
using thread::Generator;
using thread::Sample;
using thread::Weight;
using thread::Word;

constexpr int kThreads = kChainMultiple;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksAtOnce = 4;
// Every supported card gives a block this much. Tables join in only while kBlocksAtOnce still fit.
constexpr Index kMostSharedBytes = 96 << 10;
constexpr Index kMostBytesWithTables = 40 << 10;
constexpr Index kMostTallyBytes = 64 << 20;

struct Launch {
  ProgramView program;
  std::uint64_t seed;
  std::int32_t words;  // For each thread.
  bool tables_shared;
  Word* spilled;  // The words of every block, if they are not in shared memory.
};

// Returns the words of the block's first thread. Holds a barrier.
__device__ Word* stage(Launch& launch) {
  Word* shared = cuda::hardware::dynamic_shared<Word>();
  const Index block_words = Index{launch.words} * kThreads;
  Word* words = launch.spilled == nullptr ? shared : launch.spilled + blockIdx.x * block_words;
  for (Index i = threadIdx.x; i < block_words; i += kThreads) words[i] = 0;
  if (launch.tables_shared) {
    ConstView<Word>& tables = launch.program.tables;
    Word* copy = launch.spilled == nullptr ? shared + block_words : shared;
    for (Index i = threadIdx.x; i < tables.size; i += kThreads) copy[i] = tables.data[i];
    tables.data = copy;
  }
  __syncthreads();
  return words;
}

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

struct SumAndSquares {
  float sum;
  float squares;

  __device__ SumAndSquares operator+(SumAndSquares other) const {
    return {sum + other.sum, squares + other.squares};
  }
};

// A warp takes a variable at a time, over all the block's samples. Lane s % 32 keeps the sums of
// state s, so the row is updated by coalesced writes, with no atomics and in a fixed order.
__device__ void tally_block(const ProgramView& program, Word* words, const float* weights,
                            double* row) {
  const int lane = cuda::lane_id();
  for (Index i = cuda::warp_id(); i < program.tallied.size; i += kWarps) {
    const Tallied each = program.tallied.data[i];
    Word states[kWarps];
    RECKON_UNROLL for (int k = 0; k < kWarps; ++k) {
      states[k] = read(Sample{words + k * kWarpSize + lane, kThreads}, each.field);
    }
    for (int first = 0; first < each.states; first += kWarpSize) {
      const int count = scalar::Min(kWarpSize, each.states - first);
      SumAndSquares kept = {0, 0};
      for (int s = 0; s < count; ++s) {
        SumAndSquares sums = {0, 0};
        RECKON_UNROLL for (int k = 0; k < kWarps; ++k) {
          const float weight = states[k] == Word(first + s) ? weights[k * kWarpSize + lane] : 0;
          sums = sums + SumAndSquares{weight, weight * weight};
        }
        sums = cuda::group_sum(sums);
        if (lane == s) kept = sums;
      }
      if (kept.sum == 0) continue;
      row[TallyRow::sum(each.first_cell + first + lane)] += kept.sum;
      row[TallyRow::squares(each.first_cell + first + lane)] += kept.squares;
    }
  }
}

// Each block has a TallyRow of its own. Barriers: two to find the unit, and one on either side of
// the tally, which reads other threads' words.
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    weigh_kernel(Launch launch, Index first, Index count, double* rows) {
  __shared__ float weights[kThreads];
  Word* words = stage(launch);
  const ProgramView& program = launch.program;
  const Sample sample = {words + threadIdx.x, kThreads};
  const Index row_size = TallyRow::size(program.cells);
  double* row = rows + blockIdx.x * row_size;
  auto unit = static_cast<Word>(row[TallyRow::kExponent]);
  Weight largest = {0, 0};

  for (Index pass = Index{blockIdx.x} * kThreads; pass < count; pass += cuda::grid_threads()) {
    Generator generator = thread::seeded(launch.seed, first + pass + threadIdx.x);
    draw_all(program, program.proposal, sample, generator);
    Weight weight = product_of(program, program.weight, sample);
    if (pass + threadIdx.x >= count) weight = {0, 0};
    const Word top = cuda::block_reduce<kThreads>(weight.exponent, Larger{});
    if (top == 0) continue;
    if (top > unit) {
      const double shift = top + TallyRow::kHeadroom - unit;
      for (Index entry = TallyRow::kLargest + threadIdx.x; entry < row_size; entry += kThreads) {
        row[entry] = TallyRow::rescaled(row[entry], entry, shift);
      }
      unit = top + TallyRow::kHeadroom;
    }
    weights[threadIdx.x] = in_units_of(weight, unit);
    largest = {scalar::Max(in_units_of(largest, unit), weights[threadIdx.x]), unit};
    __syncthreads();
    tally_block(program, words, weights, row);
    __syncthreads();
  }
  const float block_largest = cuda::block_reduce<kThreads>(largest.mantissa, Larger{});
  if (threadIdx.x != 0) return;
  row[TallyRow::kExponent] = unit;
  row[TallyRow::kLargest] = fmax(row[TallyRow::kLargest], double{block_largest});
}

// Chain c is column c of `words` and `counts`.
struct ChainMemory {
  Generator* generators;
  Word* words;
  Word* counts;
  unsigned long long* impossible;
};

struct ChainObserver {
  const ProgramView& program;
  const ChainMemory& memory;

  __device__ void impossible(bool flag) const {
    if (flag) atomicAdd(memory.impossible, 1ULL);
  }

  // No other thread has this count. The atomic only saves waiting for a load.
  __device__ void count(const Sample& sample) const {
    for (Index i = 0; i < program.tallied.size; ++i) {
      const Tallied& each = program.tallied.data[i];
      const Index cell = each.first_cell + Index{read(sample, each.field)};
      atomicAdd(memory.counts + cell * cuda::grid_threads() + cuda::global_thread(), 1U);
    }
  }
};

// Many sweeps of every chain. Threads share nothing after staging.
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    chain_kernel(Launch launch, ChainJob job, ChainMemory memory) {
  const Sample sample = {stage(launch) + threadIdx.x, kThreads};
  const ProgramView& program = launch.program;
  const Sample proposal = {&word_of(sample, program.words), kThreads};
  const Index chain = cuda::global_thread();
  const Sample stored = {memory.words + chain, static_cast<std::int32_t>(cuda::grid_threads())};

  Generator generator = job.restart ? thread::seeded(launch.seed, chain) : memory.generators[chain];
  for (int word = 0; word < program.words && !job.restart; ++word) {
    word_of(sample, word) = word_of(stored, word);
  }
  run_job(program, job, sample, proposal, generator, ChainObserver{program, memory});
  for (int word = 0; word < program.words; ++word) word_of(stored, word) = word_of(sample, word);
  memory.generators[chain] = generator;
}

// A block to a cell.
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    moments_kernel(const Word* counts, Index chains, Moments* cells) {
  double sum = 0;
  double squares = 0;
  for (Index chain = threadIdx.x; chain < chains; chain += kThreads) {
    const double count = counts[blockIdx.x * chains + chain];
    sum += count;
    squares += count * count;
  }
  sum = cuda::block_reduce<kThreads>(sum, cuda::Plus{});
  squares = cuda::block_reduce<kThreads>(squares, cuda::Plus{});
  if (threadIdx.x == 0) cells[blockIdx.x] = {sum, squares};
}

// Each warp writes out its own samples, with its lanes along a row.
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    forward_kernel(Launch launch, Index first, MatrixView<std::int32_t> states) {
  Word* words = stage(launch) + cuda::warp_id() * kWarpSize;
  const ProgramView& program = launch.program;
  const int lane = cuda::lane_id();
  for (Index row = cuda::global_thread() - lane; row < states.rows; row += cuda::grid_threads()) {
    Generator generator = thread::seeded(launch.seed, first + row + lane);
    draw_all(program, program.proposal, Sample{words + lane, kThreads}, generator);
    __syncwarp();
    for (Index column = lane; column < states.columns; column += kWarpSize) {
      const Field field = program.tallied.data[column].field;
      for (int i = 0; i < kWarpSize && row + i < states.rows; ++i) {
        states(row + i, column) =
            static_cast<std::int32_t>(read(Sample{words + i, kThreads}, field));
      }
    }
    __syncwarp();
  }
}

template <class T>
Buffer<T> device_zeros(const Context& context, Index size) {
  context.require_memory(Memory::device, static_cast<double>(size) * sizeof(T), "sampling");
  Buffer<T> buffer(context, Memory::device, size);
  cuda::fill_bytes(context, buffer.data(), size, 0);
  return buffer;
}

template <class T>
std::vector<T> download(Run& run, const Buffer<T>& buffer) {
  std::vector<T> values(buffer.size());
  run.transfer(buffer.view(), VectorView<T>(values));
  return values;
}

// A program on the device, and the shape of its launches.
class Sampler {
 protected:
  Sampler(Run& run, const Program& source, std::uint64_t seed, std::int32_t words)
      : launch{view_of(source), seed, words, false, nullptr} {
    const auto upload = [&](auto& view, auto& buffer) {
      buffer.ensure(run.context(), Memory::device, view.size);
      if (!view.empty()) run.transfer(view, buffer.view());
      view = buffer.view();
    };
    for_each_array(upload, launch.program, arrays_);
    const Index word_bytes = Index{words} * kThreads * sizeof(Word);
    const Index table_bytes = launch.program.tables.size * sizeof(Word);
    spills_ = word_bytes > kMostSharedBytes;
    shape.threads = kThreads;
    shape.shared_bytes = spills_ ? 0 : word_bytes;
    launch.tables_shared = Index(shape.shared_bytes) + table_bytes <= kMostBytesWithTables;
    if (launch.tables_shared) shape.shared_bytes += table_bytes;
  }

  void set_blocks(const Context& context, Index blocks) {
    shape.blocks = blocks;
    if (!spills_) return;
    spilled_ = device_zeros<Word>(context, blocks * launch.words * kThreads);
    launch.spilled = spilled_.data();
  }

  Launch launch;
  cuda::LaunchShape shape;

 private:
  ProgramOf<Buffer> arrays_;
  Buffer<Word> spilled_;
  bool spills_ = false;
};

class CudaWeighting final : public Weighting, Sampler {
 public:
  CudaWeighting(Run& run, const Program& source, std::uint64_t seed, Index samples)
      : Sampler(run, source, seed, source.words), row_size_(TallyRow::size(source.cells)) {
    const Context& context = run.context();
    set_blocks(context,
               std::min({cuda::resident_blocks(context, weigh_kernel, kThreads, shape.shared_bytes),
                         divide_up(samples, kThreads),
                         divide_up(kMostTallyBytes, row_size_ * sizeof(double))}));
    rows_ = device_zeros<double>(context, shape.blocks * row_size_);
  }

  Index step_unit() const override { return shape.blocks * kThreads; }

  void weigh(Run& run, Index first, Index count) override {
    cuda::launch(run.context(), weigh_kernel, shape, launch, first, count, rows_.data());
  }

  std::vector<double> total(Run& run) override {
    const Buffer<double> row(run.context(), Memory::device, row_size_);
    cuda::for_each(run.context(), row_size_,
                   MergeRows{device_view(rows_.data(), shape.blocks, row_size_), row.data()});
    return download(run, row);
  }

 private:
  Index row_size_;
  Buffer<double> rows_;
};

class CudaChains final : public Chains, Sampler {
 public:
  CudaChains(Run& run, const Program& source, std::uint64_t seed, Index chains)
      : Sampler(run, source, seed, source.words + source.proposed_words),
        generators_(device_zeros<Generator>(run.context(), chains)),
        words_(device_zeros<Word>(run.context(), chains * source.words)),
        counts_(device_zeros<Word>(run.context(), chains * source.cells)),
        impossible_(run.context(), Memory::device, 1) {
    set_blocks(run.context(), chains / kThreads);
  }

  void advance(Run& run, const ChainJob& job) override {
    if (job.jumps > 0) cuda::fill_bytes(run.context(), impossible_.data(), 1, 0);
    cuda::launch(
        run.context(), chain_kernel, shape, launch, job,
        ChainMemory{generators_.data(), words_.data(), counts_.data(), impossible_.data()});
  }

  Index impossible(Run& run) override { return static_cast<Index>(download(run, impossible_)[0]); }

  std::vector<Moments> moments(Run& run) override {
    const Buffer<Moments> cells(run.context(), Memory::device, launch.program.cells);
    cuda::launch(run.context(), moments_kernel, {.blocks = cells.size(), .threads = kThreads},
                 counts_.data(), generators_.size(), cells.data());
    return download(run, cells);
  }

  void clear_counts(Run& run) override {
    cuda::fill_bytes(run.context(), counts_.data(), counts_.size(), 0);
  }

 private:
  Buffer<Generator> generators_;
  Buffer<Word> words_;
  Buffer<Word> counts_;
  Buffer<unsigned long long> impossible_;
};

class CudaForward final : public Forward, Sampler {
 public:
  CudaForward(Run& run, const Program& source, std::uint64_t seed)
      : Sampler(run, source, seed, source.words) {
    set_blocks(run.context(),
               cuda::resident_blocks(run.context(), forward_kernel, kThreads, shape.shared_bytes));
  }

  void draw(Run& run, Index first, MatrixView<std::int32_t> states) override {
    cuda::launch(run.context(), forward_kernel, shape, launch, first, states);
  }
};

}  // namespace

std::unique_ptr<Weighting> make_cuda_weighting(Run& run, const Program& program, std::uint64_t seed,
                                               Index samples) {
  return std::make_unique<CudaWeighting>(run, program, seed, samples);
}

std::unique_ptr<Chains> make_cuda_chains(Run& run, const Program& program, std::uint64_t seed,
                                         Index chains) {
  return std::make_unique<CudaChains>(run, program, seed, chains);
}

std::unique_ptr<Forward> make_cuda_forward(Run& run, const Program& program, std::uint64_t seed) {
  return std::make_unique<CudaForward>(run, program, seed);
}

}  // namespace reckon::sampling
