// Bellman sweeps on the CPU: OpenMP over blocks of states, with Highway inside a block.
// Bound by memory, in bytes for each sweep:
//   direct        8, 10 or 12 a transition (runs, narrow, wide), up to 24 a choice, 28 a state
//   shared rows   the same for each distinct row, and 16 a choice
//   stencils      22 a state, and 8 a choice if the rewards do not repeat
// Long rows are read only if they can win. A term of a policy's series takes 8 bytes for each
// packed entry and 12 a state. A state's result does not depend on its block, so the thread count
// changes no bit.
#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "kernels/bellman/steps.hpp"
#include "reckon/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bellman/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/bellman/cpu_blocks-inl.h"

#if HWY_ONCE
namespace reckon::bellman {
namespace {

// Multiply-adds in a block: enough to hide the cost of handing it to a thread.
constexpr Index kLeastBlockWork = 16 << 10;
constexpr Index kMostBlockWork = 128 << 10;
constexpr Index kBlocksPerThread = 8;

Index block_size(const Context& context, Index items, Index work) {
  const Index block_work =
      std::clamp(work / (kBlocksPerThread * context.threads()), kLeastBlockWork, kMostBlockWork);
  return divide_up(items, divide_up(std::max<Index>(work, 1), block_work));
}

// Hands blocks of items to threads, and adds up the Changes that they return.
class Blocks {
 public:
  template <class Function>
  Change sum(const Context& context, Index items, Index work, const Function& function) {
    parts_.assign(context.threads(), {});
    parallel_for(context, items, block_size(context, items, work), [&](const Chunk& chunk) {
      const Span span =
          backward_ ? Span{items - chunk.end, items - chunk.begin} : Span{chunk.begin, chunk.end};
      parts_[chunk.worker].change = parts_[chunk.worker].change + function(span);
    });
    Change total;
    for (const Part& part : parts_) total = total + part.change;
    return total;
  }

  // Sweeps alternate direction, so each starts on the part of the model that is still in cache.
  void turn() { backward_ = !backward_; }

 private:
  struct alignas(64) Part {
    Change change;
  };

  std::vector<Part> parts_;
  bool backward_ = false;
};

class TableSweeper final : public Sweeper {
 public:
  explicit TableSweeper(const ModelView& model)
      : model_(model),
        expected_(model.layout == Layout::shared_rows ? model.rows : 0),
        known_(skips_rows(model) ? model.choices : 0),
        known_values_(skips_rows(model) ? model.states : 0) {}

  void sweep(const Context& context, const SweepJob& job, StopTest& test) override {
    for (Index i = 0; i < job.sweeps && test.verdict() == Verdict::go_on; ++i) {
      Sweep sweep = {model_,           job.input(i), job.output(i),     job.policy_of(i),
                     expected_.data(), job.backup,   test.compensated()};
      if (job.backup.discount == 0) {
        drift_ = kInfinity;  // A cold start owes nothing to the values before it.
      } else if (!known_.empty()) {
        sweep.ceilings = raise_ceilings(context, sweep.values);
      }
      test.observe(sweep_once(context, sweep));
    }
  }

 private:
  Change sweep_once(const Context& context, const Sweep& sweep) {
    Index work = model_.transitions + 2 * model_.choices;
    if (model_.layout == Layout::shared_rows) {
      const auto expect = RECKON_SIMD_DISPATCH(context.simd(), expect_rows);
      blocks_.sum(context, model_.rows, model_.entries, [&](Span rows) {
        expect(sweep, rows);
        return Change{};
      });
      work = 2 * model_.choices;
    } else if (model_.layout == Layout::stencils) {
      work /= 4;
    }
    const auto sweep_block = RECKON_SIMD_DISPATCH(context.simd(), sweep_states);
    const Change change = blocks_.sum(context, model_.states, work,
                                      [&](Span states) { return sweep_block(sweep, states); });
    blocks_.turn();
    return change;
  }

  // No expected value has risen by more than the value that rose the most.
  Ceilings raise_ceilings(const Context& context, const double* values) {
    constexpr double kMostDrift = 1e4;  // Times the values, beyond which it would blur them.
    const bool has_history = std::isfinite(drift_);
    const Change change =
        cpu_measure(context, has_history ? known_values_.data() : values, values, model_.states);
    std::copy_n(values, model_.states, known_values_.data());
    drift_ += change.greatest_step;
    if (!(std::abs(drift_) <= kMostDrift * change.magnitude())) {
      std::fill_n(known_.data(), known_.size(), kInfinity);
      drift_ = 0;
    }
    const double slack = 4 * kUnitRoundoff * static_cast<double>(model_.longest_row + 16) *
                         (change.magnitude() + change.residual() + std::abs(drift_));
    drift_ += change.finite() ? slack : kInfinity;
    if (!std::isfinite(drift_)) return {};
    return {known_.data(), drift_, change.greatest_value, slack};
  }

  ModelView model_;
  Buffer<double> expected_;
  Buffer<double> known_;
  Buffer<double> known_values_;  // What the last sweep read.
  double drift_ = kInfinity;
  Blocks blocks_;
};

class FunctionSweeper final : public Sweeper {
 public:
  FunctionSweeper(const ModelFacts& facts, HostSweep sweep)
      : facts_(facts), sweep_(std::move(sweep)) {}

  void sweep(const Context& context, const SweepJob& job, StopTest& test) override {
    const auto measure = RECKON_SIMD_DISPATCH(context.simd(), measure_block);
    for (Index i = 0; i < job.sweeps && test.verdict() == Verdict::go_on; ++i) {
      const FunctionSweep sweep = job.function_sweep(i, needs_rescaling(facts_));
      test.observe(
          blocks_.sum(context, facts_.states, facts_.transitions + facts_.states, [&](Span states) {
            sweep_(sweep, static_cast<std::int32_t>(states.begin),
                   static_cast<std::int32_t>(states.end));
            return measure(sweep.values, sweep.next, states);
          }));
      blocks_.turn();
    }
  }

 private:
  ModelFacts facts_;
  HostSweep sweep_;
  Blocks blocks_;
};

class CpuRelaxer final : public Relaxer {
 public:
  explicit CpuRelaxer(const ModelView& model) : model_(model) {}

  void relax(const Context& context, const RelaxJob& job, StopTest& test) override {
    const auto relax_block = RECKON_SIMD_DISPATCH(context.simd(), relax_states);
    const Index work = (model_.transitions / model_.choices + 2) * model_.states;
    for (Index i = 0; i < job.sweeps && test.verdict() == Verdict::go_on; ++i) {
      test.observe(blocks_.sum(context, model_.states, work,
                               [&](Span states) { return relax_block(model_, job, i, states); }));
      blocks_.turn();
    }
  }

 private:
  ModelView model_;
  Blocks blocks_;
};

}  // namespace

std::unique_ptr<Sweeper> make_cpu_sweeper(const ModelView& model) {
  return std::make_unique<TableSweeper>(model);
}

std::unique_ptr<Sweeper> make_cpu_sweeper(const ModelFacts& facts, HostSweep sweep) {
  return std::make_unique<FunctionSweeper>(facts, std::move(sweep));
}

std::unique_ptr<Relaxer> make_cpu_relaxer(const ModelView& model) {
  return std::make_unique<CpuRelaxer>(model);
}

void cpu_for_each(const Context& context, Index count, Index work, const Elementwise& function) {
  const auto run = [&](const auto& shared) {
    parallel_for(context, count, block_size(context, count, work), [&](const Chunk& chunk) {
      const auto each = shared;  // A local copy, which the stores cannot alias.
      for (Index i = chunk.begin; i < chunk.end; ++i) each(i);
    });
  };
  std::visit(run, function);
}

Change cpu_measure(const Context& context, const double* before, const double* after, Index count) {
  const auto measure = RECKON_SIMD_DISPATCH(context.simd(), measure_block);
  return Blocks().sum(context, count, count,
                      [&](Span states) { return measure(before, after, states); });
}

}  // namespace reckon::bellman
#endif
