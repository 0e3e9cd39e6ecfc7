// What a backend does for the MDP solvers. Every pointer is in that backend's memory.
#pragma once

#include <memory>

#include "kernels/bellman/elementwise.hpp"
#include "kernels/bellman/grid_moves.hpp"
#include "kernels/bellman/stop_test.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bellman {

struct SweepJob {
  const double* start;  // Read by the first sweep only.
  // The first sweep writes `first`, the next `second`, and so on in turn. `second` may be `start`.
  double* first;
  double* second;
  std::int32_t* policy;  // May be null for a table.
  Operator backup;
  Index sweeps;
  Index policy_stride = 0;  // Each sweep writes its policy this much further on.

  RECKON_HD double* output(Index sweep) const { return sweep % 2 == 0 ? first : second; }
  RECKON_HD const double* input(Index sweep) const {
    return sweep == 0 ? start : output(sweep - 1);
  }
  RECKON_HD std::int32_t* policy_of(Index sweep) const { return policy + sweep * policy_stride; }
  FunctionSweep function_sweep(Index sweep, bool rescale) const {
    return {input(sweep), output(sweep), policy_of(sweep), backup, rescale};
  }
};

/// A step shows each Change to `test`, until its job is done or the test has a verdict.
class Sweeper {
 public:
  virtual ~Sweeper() = default;
  virtual void sweep(const Context& context, const SweepJob& job, StopTest& test) = 0;
};

class Relaxer {
 public:
  virtual ~Relaxer() = default;
  virtual void relax(const Context& context, const RelaxJob& job, StopTest& test) = 0;
};

/// Whether a function's probabilities need dividing by their sums.
inline bool needs_rescaling(const ModelFacts& facts) { return facts.sum_error > 2 * kUnitRoundoff; }

/// Whether the CPU's sweeps pass over the rows that cannot win, which pays if those are long.
inline bool skips_rows(const ModelFacts& model) {
  constexpr Index kLongRow = 16;
  return model.layout == Layout::direct && model.entries >= kLongRow * model.rows &&
         model.choices >= 2 * Index{model.states};
}

std::unique_ptr<Sweeper> make_cpu_sweeper(const ModelView& model);
std::unique_ptr<Sweeper> make_cpu_sweeper(const ModelFacts& facts, HostSweep sweep);
std::unique_ptr<Relaxer> make_cpu_relaxer(const ModelView& model);
/// `work` is about the multiply-adds of all the items.
void cpu_for_each(const Context& context, Index count, Index work, const Elementwise& function);
Change cpu_measure(const Context& context, const double* before, const double* after, Index count);

std::unique_ptr<Sweeper> make_cuda_sweeper(const Context& context, const ModelView& model);
std::unique_ptr<Sweeper> make_cuda_sweeper(const Context& context, const ModelFacts& facts,
                                           const DeviceSweep& sweep);
std::unique_ptr<Relaxer> make_cuda_relaxer(const Context& context, const ModelView& model);
void cuda_for_each(const Context& context, Index count, const Elementwise& function);
Change cuda_measure(const Context& context, const double* before, const double* after, Index count,
                    Buffer<Change>& scratch);
DeviceSweep cuda_grid_sweep(const GridMoves& moves);

/// One of a batch of small problems. The first sweep starts from zeros.
struct BatchItem {
  ModelView model;
  Operator backup;
  Index max_sweeps;
  double* values;  // Ends each step with the middle of the band.
  double* swept;   // 2 x states; sweep i writes half i % 2.
  std::int32_t* policy;
};

/// Up to `sweeps` more for each item whose test has no verdict.
void cuda_sweep_batch(const Context& context, const BatchItem* items, StopTest* tests, Index count,
                      Index sweeps);

}  // namespace reckon::bellman
