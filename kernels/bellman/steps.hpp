// What a backend does for the MDP solvers. Every pointer is in that backend's memory.
#pragma once

#include <memory>

#include "kernels/bellman/backup.hpp"
#include "kernels/bellman/stop_test.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bellman {

struct SweepJob {
  const double* start;  // Read by the first sweep only.
  // The first sweep writes `first`, the next `second`, and so on in turn. `second` may be `start`.
  double* first;
  double* second;
  std::int32_t* policy;  // May be null.
  double discount;
  Index sweeps;

  RECKON_HD double* output(Index sweep) const { return sweep % 2 == 0 ? first : second; }
  RECKON_HD const double* input(Index sweep) const {
    return sweep == 0 ? start : output(sweep - 1);
  }
};

class Steps {
 public:
  virtual ~Steps() = default;

  /// Sweeps, showing each Change to `test`, until the job is done or the test has a verdict.
  virtual void sweep(Run& run, const SweepJob& job, StopTest& test) = 0;

  virtual void for_each_state(Run& run, const WriteInitialValue& function) = 0;
  virtual void for_each_state(Run& run, const ShiftValue& function) = 0;
  virtual void for_each_state(Run& run, const AverageValues& function) = 0;
  virtual void for_each_state(Run& run, const WriteQValues& function) = 0;
};

/// Implements each for_each_state by the template `Backend::apply(run, function)`.
template <class Backend>
class StepsOf : public Steps {
 public:
  void for_each_state(Run& run, const WriteInitialValue& f) final { Backend::apply(run, f); }
  void for_each_state(Run& run, const ShiftValue& f) final { Backend::apply(run, f); }
  void for_each_state(Run& run, const AverageValues& f) final { Backend::apply(run, f); }
  void for_each_state(Run& run, const WriteQValues& f) final { Backend::apply(run, f); }
};

std::unique_ptr<Steps> make_cpu_steps(const ModelView& model);
std::unique_ptr<Steps> make_cuda_steps(const Context& context, const ModelView& model);

}  // namespace reckon::bellman
