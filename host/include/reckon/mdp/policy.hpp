// What a given policy is worth: exactly, or by playing it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reckon/mdp/solve.hpp"

namespace reckon {

/// A deterministic or a stochastic policy, in host memory. Entries at terminal states are ignored.
struct PolicyView {
  PolicyView(VectorView<const std::int32_t> chosen) : actions(chosen) {}
  PolicyView(const std::vector<std::int32_t>& chosen) : actions(chosen) {}
  PolicyView(MatrixView<const double> chances) : probabilities(chances) {}
  PolicyView(const Matrix<double>& chances) : probabilities(chances.view()) {}

  VectorView<const std::int32_t> actions;  ///< One for each state; or else
  MatrixView<const double> probabilities;  ///< states x actions, each row summing to 1.
};

struct PolicyValues : MdpSummary {
  std::vector<double> values;
};

/// The policy's expected discounted return from each state, with solve_mdp's guarantee and errors.
/// Throws InvalidInput, naming the state, if the policy takes an action that is unavailable.
[[nodiscard]] PolicyValues evaluate_policy(const Context& context, const Mdp& mdp,
                                           const PolicyView& policy,
                                           const MdpSolveOptions& options);

/// rewards[0] + discount * rewards[1] + discount^2 * rewards[2] + ...
[[nodiscard]] double discounted_return(std::span<const double> rewards, double discount);
/// The same from each step on.
[[nodiscard]] std::vector<double> discounted_returns(std::span<const double> rewards,
                                                     double discount);

struct SimulationOptions {
  double discount = -1;  ///< In [0, 1]. Must be set.
  std::int32_t start = 0;
  Index episodes = 1000;
  /// An episode is cut off here, and also once discount^steps is below 2^-53.
  Index max_steps = 100'000;
  std::uint64_t seed = 0;  ///< Fixes each episode, whatever the backend or the thread count.
  std::span<const std::string> state_names = {};  ///< For error messages only.
};

struct SimulationResult {
  /// One for each episode that was played: R(s, a) for each step, and a terminal state's value.
  std::vector<double> returns;
  double mean = 0;
  double standard_error = 0;  ///< Infinite for a single episode.
  double mean_steps = 0;
  Index truncated = 0;  ///< Episodes that `max_steps` cut off, which bias the mean.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

[[nodiscard]] SimulationResult simulate_policy(const Context& context, const Mdp& mdp,
                                               const PolicyView& policy,
                                               const SimulationOptions& options);

/// The steps of one of simulate_policy's episodes, each with the probability of its next state.
[[nodiscard]] std::vector<Transition> sample_episode(const Context& context, const Mdp& mdp,
                                                     const PolicyView& policy,
                                                     const SimulationOptions& options,
                                                     Index episode = 0);

}  // namespace reckon
