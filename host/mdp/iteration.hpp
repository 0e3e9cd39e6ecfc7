// The loop of all the methods. Only a full sweep gives a bound, and its bound holds whatever values
// it started from. So anything that comes between sweeps can cost time, but never the answer:
//   relaxing     adds terms of the chosen policy's series
//   eliminating  evaluates that policy exactly
//   leaping      sums a slow geometric tail at once
//   plunging     runs ahead of values that sink at a steady rate
#pragma once

#include <functional>

#include "host/mdp/workspace.hpp"
#include "reckon/mdp/solve.hpp"

namespace reckon::bellman {

class Iteration {
 public:
  /// `room` and `policy` are arrays on the backend, which it writes.
  Iteration(Run& run, Workspace& workspace, const MdpSolveOptions& options, double* room,
            std::int32_t* policy);

  /// Ends on a full sweep, once `test` has a final verdict, the run has stopped, or `give_up()`.
  /// The run must not have stopped before.
  void converge(StopTest& test, double bonus = 0, const std::function<bool()>& give_up = {});

  /// The last sweep's result, with costs as negative rewards.
  double* values() const { return current_; }
  double sign() const { return backup_.sign; }
  Index sweeps() const { return sweeps_; }
  /// Counts those of another model against the same limit.
  void add_sweeps(Index sweeps) { sweeps_ += sweeps; }
  std::optional<StopReason> stopped() const;

  void write_policy_to(std::int32_t* policy) { policy_ = policy; }

 private:
  bool goes_on(StopTest& test);
  void sweep(StopTest& test, Index count);
  void damp(StopTest& test);
  bool advance(StopTest& test);
  bool relax(StopTest& test);
  template <class Real>
  StopTest add_series(SeriesBuffers<Real>& buffers, Series<Real>& series, RelaxJob& job,
                      const StopTest& test, double goal);
  PackedRows pack_rows();
  bool try_to_eliminate(StopTest& test);
  bool drop_anchor();
  bool leap(StopTest& test, double ratio);
  bool is_sinking(const StopTest& test, double ratio);
  void plunge(StopTest& test);

  Run& run_;
  Workspace& workspace_;
  const ModelFacts& model_;
  const MdpMethod method_;
  const Index max_sweeps_;
  Operator backup_;
  const bool relaxes_;
  const bool packs_;

  double* current_;
  double* previous_;          // What the last sweep read.
  double* anchor_ = nullptr;  // The values a round ago.
  std::int32_t* policy_;

  Index sweeps_ = 0;
  std::optional<StopReason> interruption_;
  bool is_cold_;
  bool has_packed_ = false;
  double plunged_rounds_ = 1;
  Index round_length_;
  double forcing_;              // The part of the width that a relaxation should leave.
  double credit_ = 0;           // Work that elimination may still spend.
  std::optional<double> cost_;  // Of the last elimination, or the first estimate.
};

}  // namespace reckon::bellman
