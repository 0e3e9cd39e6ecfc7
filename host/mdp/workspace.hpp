#pragma once

#include <memory>
#include <optional>

#include "kernels/bellman/steps.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon::bellman {

/// Values in the backend's memory, between sweeps.
struct Iterate {
  const double* current;
  double* next;   ///< The next sweep writes here,
  double* other;  ///< and the one after it here.
  std::int32_t* policy;
};

/// A model on its backend, and the loop that all MDP solvers share.
class Workspace {
 public:
  /// Places `run` for that many sweeps, and uploads the model if that is on the device.
  Workspace(Run& run, Mdp mdp, Index expected_sweeps, Memory input);

  const Mdp& mdp() const { return mdp_; }
  const Placement& placement() const { return placement_; }
  const ModelView& model() const { return model_; }
  Steps& steps() { return *steps_; }

  /// Sweeps until `test` has a verdict or has seen `total` sweeps, in steps short enough to notice
  /// an interruption, which it returns. Always sweeps at least once.
  std::optional<StopReason> sweep(Run& run, Iterate& iterate, double discount, Index total,
                                  bool certifying, StopTest& test);

  Buffer<double> spare_values[2];
  Buffer<std::int32_t> spare_policy;
  Buffer<double> spare_q;

 private:
  [[noreturn]] void refuse_infinite_values(Run& run, const double* last_input, Index sweeps) const;

  Mdp mdp_;
  Placement placement_;
  PackedModel uploaded_;
  ModelView model_;
  std::unique_ptr<Steps> steps_;
};

/// Throws InvalidInput unless `discount` is in [0, 1].
void check_discount(double discount);

/// Solves a small model of each layout on both contexts.
bool backends_agree(const Context& cpu, const Context& cuda);

}  // namespace reckon::bellman
