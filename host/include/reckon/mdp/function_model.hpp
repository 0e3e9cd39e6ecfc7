// An MDP that is given as a function, so that a solver holds only the values: 20 bytes a state.
//
//   struct Walk {
//     RECKON_HD std::int32_t states() const { return 1000; }
//     RECKON_HD std::int32_t actions() const { return 1; }
//     template <class Emit>
//     RECKON_HD void transitions(std::int32_t state, std::int32_t action, Emit emit) const {
//       if (state > 0) emit(state - 1, /*probability=*/1.0, /*reward=*/-1.0);
//     }
//     RECKON_HD double terminal_value(std::int32_t state) const { return 0; }  // Optional.
//   };
//
// The rules are those of Mdp: an action that emits nothing is unavailable, and a state with no
// action is terminal. The function is called from several threads, and must repeat itself. For the
// GPU, see <reckon/cuda/function_mdp.cuh>.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <utility>

#include "reckon/core/run.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon {

template <class Function>
concept TransitionFunction =
    std::copy_constructible<Function> &&
    requires(const Function function, void (*emit)(Index, double, double)) {
      { function.states() } -> std::integral;
      { function.actions() } -> std::integral;
      function.transitions(std::int32_t{}, std::int32_t{}, emit);
    };

namespace bellman {

struct Change;
struct ModelFacts;

/// V' = max over a of (sign * R + discount * P V) + bonus. Costs are maximized with a sign of -1.
struct Operator {
  double discount = 0;
  double sign = 1;
  double bonus = 0;
};

template <class Function>
concept HasTerminalValues =
    requires(const Function function) { function.terminal_value(std::int32_t{}); };

template <class Function>
RECKON_HD double terminal_value(const Function& function, [[maybe_unused]] std::int32_t state) {
  if constexpr (HasTerminalValues<Function>) return function.terminal_value(state);
  return 0;
}

struct FunctionSweep {
  const double* values;
  double* next;
  std::int32_t* policy;
  Operator backup;
  bool rescale;  // Some action's probabilities do not quite sum to 1.

  /// Writes the state's next value and best action, and returns the value.
  template <class Function>
  RECKON_HD double back_up(const Function& function, std::int32_t state) const {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    double best = kLowest;
    std::int32_t chosen = kNoAction;
    bool terminal = true;
    for (std::int32_t action = 0; action < function.actions(); ++action) {
      double mass = 0;
      double q = 0;
      function.transitions(state, action, [&](Index to, double probability, double reward) {
        mass += probability;
        q += probability * (backup.sign * reward + backup.discount * values[to]);
      });
      if (mass == 0) continue;
      if (rescale) q /= mass;
      terminal = false;
      chosen = q > best ? action : chosen;
      best = q > best ? q : best;
    }
    if (terminal) best = backup.sign * terminal_value(function, state);
    policy[state] = chosen;
    return next[state] = best + backup.bonus;
  }
};

/// Lets many sweeps wait on a stream, and those after the stop test's verdict do nothing.
struct DeviceQueue {
  Index blocks;
  Change* changes;  // One for each block.
  const int* halted;
};

using HostSweep = std::function<void(const FunctionSweep&, std::int32_t begin, std::int32_t end)>;
using DeviceSweep = std::function<void(const Context&, const FunctionSweep&, const DeviceQueue&)>;
/// Uploads what the function reads. The result owns that memory.
using PrepareDevice = std::function<DeviceSweep(Run&)>;

/// A function without its type. The calls are for whole states or blocks of them.
struct ErasedFunction {
  Index states;
  Index actions;
  AppendTransitions append;
  std::function<double(std::int32_t)> terminal_value;
  HostSweep sweep;
  PrepareDevice prepare_device;  // Empty if the function was compiled for the CPU alone.
};

template <class Function>
ErasedFunction erase(const Function& function, PrepareDevice prepare_device) {
  const auto append = [function](std::int32_t state, std::vector<Transition>& to) {
    for (std::int32_t action = 0; action < function.actions(); ++action) {
      function.transitions(state, action, [&](Index next, double probability, double reward) {
        const auto target = static_cast<std::int32_t>(next);
        to.push_back({state, action, target == next ? target : -1, probability, reward});
      });
    }
  };
  // The copies are local, so that the stores cannot alias them.
  const auto sweep = [function](FunctionSweep job, std::int32_t begin, std::int32_t end) {
    const std::conditional_t<std::is_trivially_copyable_v<Function>, Function, const Function&>
        local = function;
    for (std::int32_t state = begin; state < end; ++state) job.back_up(local, state);
  };
  return {static_cast<Index>(function.states()),
          static_cast<Index>(function.actions()),
          append,
          [function](std::int32_t state) { return terminal_value(function, state); },
          sweep,
          std::move(prepare_device)};
}

}  // namespace bellman

/// Holds copies of the function. What the function points to must outlive it.
class FunctionMdp {
 public:
  /// Reads every transition once, and throws InvalidInput naming the first bad state and action.
  template <TransitionFunction Function>
  FunctionMdp(const Context& context, const Function& function,
              bellman::PrepareDevice prepare_device = {})
      : FunctionMdp(context, bellman::erase(function, std::move(prepare_device))) {}

  std::int32_t states() const;
  std::int32_t actions() const;
  Index transitions() const;

  /// The same model as a table, for the algorithms that need one.
  [[nodiscard]] Mdp tabulate(const Context& context, const MdpOptions& options = {}) const;

  /// For the library's solvers.
  const bellman::ErasedFunction& function() const { return function_; }
  const bellman::ModelFacts& facts() const { return *facts_; }

 private:
  FunctionMdp(const Context& context, bellman::ErasedFunction function);

  bellman::ErasedFunction function_;
  std::shared_ptr<const bellman::ModelFacts> facts_;
};

}  // namespace reckon
