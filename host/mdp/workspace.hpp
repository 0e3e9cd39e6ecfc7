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
  Index policy_stride = 0;
};

template <class Real>
struct SeriesBuffers {
  Buffer<Real> last;
  Buffer<Real> next;
  Buffer<Real> total;
};

/// A model on its backend, with the steps and the scratch arrays that all MDP solvers share.
class Workspace {
 public:
  /// These place `run` for that many sweeps, and upload the model if that is on the device.
  Workspace(Run& run, const Mdp& mdp, Index expected_sweeps, Memory input);
  Workspace(Run& run, const FunctionMdp& mdp, Index expected_sweeps, Memory input);
  /// Where `run` is already.
  Workspace(Run& run, const Mdp& mdp);

  const Placement& placement() const { return placement_; }
  const ModelFacts& facts() const { return model_; }
  bool is_table() const { return table_.has_value(); }
  /// A table, on the host and on the backend.
  const Mdp& mdp() const { return table_.value(); }
  const ModelView& model() const { return model_; }

  /// These go on until `test` has a verdict or has seen `count` more sweeps, in steps short enough
  /// to notice an interruption, which they return. They always sweep at least once.
  std::optional<StopReason> sweep(Run& run, Iterate& iterate, const Operator& backup, Index count,
                                  StopTest& test);
  std::optional<StopReason> relax(Run& run, RelaxJob job, Index count, StopTest& test);

  /// Writes the terminal states' values to `fixed`, and kNoAction to their policy. Clears `zeros`.
  void find_terminals(Run& run, double sign, double* fixed, std::int32_t* policy, double* zeros);

  void for_each(Run& run, Index count, Index work, const Elementwise& function) const;
  void for_each_state(Run& run, const Elementwise& function) const {
    for_each(run, model_.states, model_.states, function);
  }
  Change measure(Run& run, const double* before, const double* after);

  Buffer<double> spare_values[4];
  Buffer<std::int32_t> spare_policies[2];
  Buffer<double> spare_q;
  Buffer<PackedEntry> packed_entries;
  Buffer<std::int32_t> packed_actions;
  SeriesBuffers<float> narrow_series;
  SeriesBuffers<double> wide_series;

 private:
  void load_table(Run& run);
  [[noreturn]] void refuse_infinite_values(Run& run, const double* last_input, Index sweeps) const;

  std::optional<Mdp> table_;
  Placement placement_;
  PackedModel uploaded_;
  ModelView model_{};  // For a function, only the facts.
  std::unique_ptr<Sweeper> sweeper_;
  std::unique_ptr<Relaxer> relaxer_;
  Buffer<Change> changes_;
  Index sweeps_at_once_ = 1;
  Index terms_at_once_ = 1;
};

/// Steps grow fourfold while they take less than this, so they stay under 50 ms.
inline constexpr double kShortStepSeconds = 0.01;

/// What that many sweeps of a table cost.
WorkEstimate estimate_sweeps(const PackedModel& model, Index sweeps, Memory input = Memory::host);
Placement place(Run& run, const WorkEstimate& work);

/// Throws InvalidInput unless `discount` is in [0, 1].
void check_discount(double discount);

/// Runs each kind of kernel on small models, on both contexts.
bool backends_agree(const Context& cpu, const Context& cuda);

}  // namespace reckon::bellman
