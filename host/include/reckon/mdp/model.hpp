// A finite Markov decision process, stored as sparse tables.
//
// States and actions are numbered from 0. An action with no transitions in a state is unavailable
// there. A state with no actions is terminal, and is worth 0 unless it is given a value. The
// probabilities of an action must sum to 1 within `sum_tolerance`, and are rescaled to sum to 1.
// Transitions that repeat a next state add up. R(s, a, s') is folded into R(s, a).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reckon/core/context.hpp"
#include "reckon/core/view.hpp"

namespace reckon {

namespace bellman {
struct PackedModel;
}

/// A policy's entry at a terminal state.
inline constexpr std::int32_t kNoAction = -1;

struct Transition {
  std::int32_t state = 0;
  std::int32_t action = 0;
  std::int32_t next_state = 0;
  double probability = 0;
  double reward = 0;  ///< R(s, a, s'). For R(s, a), repeat it on each transition of the action.

  bool operator==(const Transition&) const = default;
};

using AppendTransitions = std::function<void(std::int32_t state, std::vector<Transition>& to)>;

struct TerminalState {
  std::int32_t state = 0;
  double value = 0;
};

struct MdpOptions {
  /// For triplets, the number of states; 0 means one more than the highest that is mentioned.
  std::int32_t states = 0;
  /// These states end the process at a fixed value. Their own transitions are ignored.
  std::span<const TerminalState> terminals = {};
  double sum_tolerance = 1e-5;
  /// For error messages only, which otherwise give numbers.
  std::span<const std::string> state_names = {};
  std::span<const std::string> action_names = {};
};

/// Compressed sparse rows, where row `state * actions + action` holds that action's transitions.
struct CsrMdp {
  std::int32_t states = 0;
  std::int32_t actions = 0;
  std::span<const Index> row_offsets;  ///< states * actions + 1 of them.
  std::span<const std::int32_t> next_states;
  std::span<const double> probabilities;
  std::span<const double> rewards = {};  ///< R(s, a), one a row; -infinity marks it unavailable.
  std::span<const double> transition_rewards = {};  ///< R(s, a, s'), added to `rewards`.
};

/// Dense host arrays. A row of zeros, or a reward of -infinity, marks an unavailable action.
struct DenseMdp {
  std::int32_t actions = 0;
  MatrixView<const double> probabilities;  ///< Row `state * actions + action`, a column a state.
  MatrixView<const double> rewards = {};   ///< R(s, a): states x actions.
  MatrixView<const double> transition_rewards = {};  ///< R(s, a, s'), shaped as `probabilities`.
};

/// Immutable; copies share their storage. The builders throw InvalidInput naming the first bad
/// state and action, and OutOfMemory past the context's budget.
class Mdp {
 public:
  /// The triplets may come in any order.
  [[nodiscard]] static Mdp from_transitions(const Context& context,
                                            std::span<const Transition> transitions,
                                            const MdpOptions& options = {});
  [[nodiscard]] static Mdp from_csr(const Context& context, const CsrMdp& csr,
                                    const MdpOptions& options = {});
  [[nodiscard]] static Mdp from_dense(const Context& context, const DenseMdp& dense,
                                      const MdpOptions& options = {});
  /// `append(state, to)` adds that state's transitions to `to`, so that a large model never exists
  /// as triplets. It is called twice for each state, from several threads, and must repeat itself.
  [[nodiscard]] static Mdp from_function(const Context& context, std::int32_t states,
                                         const AppendTransitions& append,
                                         const MdpOptions& options = {});

  std::int32_t states() const;
  std::int32_t actions() const;  ///< One more than the highest action.
  Index transitions() const;     ///< With a probability above 0, repeats merged.
  bool is_terminal(std::int32_t state) const;
  std::vector<std::int32_t> terminal_states() const;

  /// The available actions' transitions, in order, each with R(s, a) as its reward.
  std::vector<Transition> transitions_from(std::int32_t state) const;
  /// The fixed value at terminal states, and 0 elsewhere.
  std::vector<double> initial_values() const;

  /// How the model is stored, such as "stencils" or "shared rows, runs", and in how many bytes.
  std::string layout() const;
  std::size_t bytes() const;

  /// For the library's solvers.
  explicit Mdp(bellman::PackedModel&& packed);
  const bellman::PackedModel& packed() const { return *packed_; }

 private:
  std::shared_ptr<const bellman::PackedModel> packed_;
};

}  // namespace reckon
