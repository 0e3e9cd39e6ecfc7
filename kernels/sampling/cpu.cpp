// Hands blocks of samples and packs of chains to OpenMP threads.
#include <algorithm>
#include <atomic>

#include "kernels/sampling/cpu_packs.hpp"

namespace reckon::sampling {
namespace {

constexpr Index kCacheLineBytes = 64;

// Equal pieces of zeroed memory, each on cache lines of its own.
template <class T>
class Pieces {
 public:
  Pieces(const Context& context, Index count, Index size)
      : stride_(round_up(size, kCacheLineBytes / sizeof(T))) {
    context.require_memory(Memory::host, static_cast<double>(count) * stride_ * sizeof(T),
                           "sampling");
    memory_ = Buffer<T>(count * stride_);
    parallel_for(context, memory_.size(), 1 << 17, [&](const Chunk& chunk) {
      std::fill(memory_.data() + chunk.begin, memory_.data() + chunk.end, 0);
    });
  }

  T* operator[](Index piece) const { return memory_.data() + piece * stride_; }
  Index stride() const { return stride_; }

 private:
  Index stride_;
  Buffer<T> memory_;
};

// What the steps on whole words hold: the program, its kernels, and scratch memory for each thread.
struct Sampler {
  Sampler(const Context& context, const Program& source, std::uint64_t key)
      : program(view_of(source)),
        seed(key),
        kernels(pack_kernels(context.simd())),
        scratch(context, context.threads(), source.words * kernels.lanes) {}

  ProgramView program;
  std::uint64_t seed;
  PackKernels kernels;
  Pieces<std::uint32_t> scratch;
};

// Block b always adds to row b % rows_, which fixes the order of every sum.
class CpuWeighting final : public Weighting {
 public:
  CpuWeighting(const Context& context, const Program& source, std::uint64_t seed, Index samples)
      : kernels_(pack_kernels(context.simd())),
        program_(source, kernels_.permutes),
        seed_(seed),
        scratch_(context, context.threads(),
                 kernels_.weighting_scratch(program_.halves[0]) * kernels_.lanes),
        threads_(context.threads()),
        rows_(std::min(divide_up(samples, kBlockSamples),
                       std::clamp<Index>((1 << 16) / source.cells, 16, 128))),
        tallies_(context, rows_, TallyRow::size(source.cells)) {}

  Index step_unit() const override { return threads_ * kBlockSamples; }

  void weigh(Run& run, Index first, Index count) override {
    const Index blocks = divide_up(count, kBlockSamples);
    parallel_for(run.context(), std::min(blocks, rows_), 1, [&](const Chunk& chunk) {
      for (Index i = chunk.index; i < blocks; i += rows_) {
        const Index block = first / kBlockSamples + i;
        kernels_.weigh(program_, seed_, block, std::min(kBlockSamples, count - i * kBlockSamples),
                       scratch_[chunk.worker], tallies_[block % rows_]);
      }
    });
  }

  std::vector<double> total(Run& /*run*/) override {
    std::vector<double> row(TallyRow::size(program_.halves[0].cells));
    const MergeRows merge = {{tallies_[0], rows_, std::ssize(row), tallies_.stride(), 1},
                             row.data()};
    for (Index entry = 0; entry < std::ssize(row); ++entry) merge(entry);
    return row;
  }

 private:
  PackKernels kernels_;
  PairedProgram program_;
  std::uint64_t seed_;
  Pieces<std::uint32_t> scratch_;
  Index threads_;
  Index rows_;
  Pieces<double> tallies_;
};

class CpuChains final : public Chains, Sampler {
 public:
  CpuChains(const Context& context, const Program& source, std::uint64_t key, Index chains)
      : Sampler(context, source, key),
        packs_(chains / kernels.lanes),
        memory_(context, packs_,
                (PackKernels::counts_start(source) + source.cells) * kernels.lanes) {}

  void advance(Run& run, const ChainJob& job) override {
    impossible_ = 0;
    parallel_for(run.context(), packs_, 1, [&](const Chunk& chunk) {
      impossible_ += kernels.advance(program, seed, job, {memory_[chunk.index], chunk.index},
                                     scratch[chunk.worker]);
    });
  }

  Index impossible(Run& /*run*/) override { return impossible_; }

  std::vector<Moments> moments(Run& run) override {
    std::vector<Moments> cells(program.cells);
    parallel_for(run.context(), program.cells, 256, [&](const Chunk& chunk) {
      for (Index pack = 0; pack < packs_; ++pack) {
        for (Index cell = chunk.begin; cell < chunk.end; ++cell) {
          for (const double count : std::span(counts(pack) + cell * kernels.lanes, kernels.lanes)) {
            cells[cell] = {cells[cell].sum + count, cells[cell].squares + count * count};
          }
        }
      }
    });
    return cells;
  }

  void clear_counts(Run& /*run*/) override {
    for (Index pack = 0; pack < packs_; ++pack) {
      std::fill_n(counts(pack), program.cells * kernels.lanes, 0);
    }
  }

 private:
  std::uint32_t* counts(Index pack) const {
    return memory_[pack] + PackKernels::counts_start(program) * kernels.lanes;
  }

  Index packs_;
  Pieces<std::uint32_t> memory_;
  std::atomic<Index> impossible_ = 0;
};

class CpuForward final : public Forward, Sampler {
 public:
  CpuForward(const Context& context, const Program& source, std::uint64_t key)
      : Sampler(context, source, key) {}

  void draw(Run& run, Index first, MatrixView<std::int32_t> states) override {
    const Index lanes = kernels.lanes;
    const Index end = first + states.rows;
    const Index grain = divide_up(1 << 16, lanes * states.columns);
    parallel_for(
        run.context(), divide_up(end, lanes) - first / lanes, grain, [&](const Chunk& chunk) {
          for (Index pack = first / lanes + chunk.begin; pack < first / lanes + chunk.end; ++pack) {
            const Index from = std::max(first, pack * lanes);
            kernels.draw(program, seed, pack, from % lanes, scratch[chunk.worker],
                         states.slice(from - first, std::min(end, (pack + 1) * lanes) - from));
          }
        });
  }
};

}  // namespace

std::unique_ptr<Weighting> make_cpu_weighting(Run& run, const Program& program, std::uint64_t seed,
                                              Index samples) {
  return std::make_unique<CpuWeighting>(run.context(), program, seed, samples);
}

std::unique_ptr<Chains> make_cpu_chains(Run& run, const Program& program, std::uint64_t seed,
                                        Index chains) {
  return std::make_unique<CpuChains>(run.context(), program, seed, chains);
}

std::unique_ptr<Forward> make_cpu_forward(Run& run, const Program& program, std::uint64_t seed) {
  return std::make_unique<CpuForward>(run.context(), program, seed);
}

std::vector<Audited> audit(const Context& context, const Program& program, std::uint64_t seed,
                           Index samples) {
  const Sampler sampler(context, program, seed);
  const Index lanes = sampler.kernels.lanes;
  std::vector<Audited> results(round_up(samples, lanes));
  parallel_for(context, divide_up(samples, lanes), 8, [&](const Chunk& chunk) {
    for (Index pack = chunk.begin; pack < chunk.end; ++pack) {
      sampler.kernels.audit(sampler.program, seed, pack, sampler.scratch[chunk.worker],
                            results.data() + pack * lanes);
    }
  });
  return results;
}

}  // namespace reckon::sampling
