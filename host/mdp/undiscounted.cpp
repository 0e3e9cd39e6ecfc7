// A discount of 1. Sweeps find the answer only if every policy that never ends loses without bound,
// and some policy always ends. This reduces any model to such a one:
//   - A set of states that can circle on rewards of 0 becomes one state, which may leave or stop.
//   - States that can reach a cycle that gains, or cannot avoid one that loses, are infinite.
//   - States whose value the structure alone decides become terminal.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/message.hpp"
#include "host/mdp/build.hpp"
#include "host/mdp/graph.hpp"
#include "host/mdp/solver.hpp"

namespace reckon::bellman {
namespace {

constexpr std::int32_t kNone = ChoiceGraph::kNone;

bool any(const Flags& flags) { return std::ranges::find(flags, 1) != flags.end(); }

// A model with the same numbers for its states, and one more in which to stop. Action i of a leader
// is the i-th of its exits, and stopping comes last.
struct Quotient {
  Mdp model;
  std::vector<std::int32_t> first_exit;
  std::vector<std::int32_t> exits;
};

// Costs are negative rewards throughout.
class Reduction {
 public:
  Reduction(Run& run, const Mdp& mdp, Idling idling, const MdpSolveOptions& options)
      : run_(run),
        model_(mdp.packed().view()),
        graph_(run, model_),
        options_(options),
        sign_(options.minimize ? -1 : 1),
        terminal_(states_where([&](std::int32_t state) { return model_.is_terminal(state); })),
        usable_(choices_where([&](std::int32_t c) { return !terminal_[graph_.owner(c)]; })),
        known_(terminal_),
        values_(mdp.initial_values()),
        choices_(model_.states) {
    for (std::int32_t state = 0; state < model_.states; ++state) {
      values_[state] *= sign_;
      choices_[state] = graph_.first_choice(state);
    }
    if (idling == Idling::forbidden) graph_.surely_reach(terminal_, usable_);
    idle_ = choices_where([&](std::int32_t c) { return usable_[c] && reward(c) == 0; });
    circle_ = graph_.end_components(idle_);
    const Flags circles = states_where([&](std::int32_t state) { return circle_[state] != kNone; });
    may_stop_ = idling == Idling::free ? circles : Flags(model_.states);

    if (idling == Idling::unbounded) choose_first(idle_);
    Flags gaining = find_gaining_cycles();
    if (idling == Idling::unbounded) gaining = either(gaining, circles);
    mark_infinite(gaining);
    settle_by_structure();
  }

  bool changes_the_model() const { return known_ != terminal_ || any(idle_); }

  MdpSolution solve() {
    const Quotient quotient = make_quotient(open_choices(), true);
    MdpSolution solution = solve_quotient(quotient, 1, options_.tolerance, options_.max_iterations);
    const std::vector<std::int32_t> settled = choices_;
    adopt(quotient, solution);
    if (solution.stopped == StopReason::converged && any(idle_)) end_on_ties(settled, solution);
    for (std::int32_t state = 0; state < model_.states; ++state) {
      solution.policy[state] = graph_.action(choices_[state]);
    }
    for (double& value : values_) value = sign_ * value + 0.0;
    solution.values = std::move(values_);
    solution.policy.pop_back();
    return solution;
  }

 private:
  template <class Predicate>
  Flags states_where(const Predicate& predicate) const {
    return flags_where(model_.states, predicate);
  }
  template <class Predicate>
  Flags choices_where(const Predicate& predicate) const {
    return flags_where(graph_.choices(), predicate);
  }
  Flags either(const Flags& a, const Flags& b) const {
    return states_where([&](std::int32_t state) { return a[state] || b[state]; });
  }

  Flags open_choices() const {
    return choices_where([&](std::int32_t c) { return usable_[c] && !known_[graph_.owner(c)]; });
  }

  std::int32_t leader(std::int32_t state) const {
    return circle_[state] == kNone ? state : circle_[state];
  }

  // What is left of gains and losses that cancel within one action is only rounding.
  double reward(std::int32_t choice) const {
    const double stored = graph_.reward(choice);
    return std::abs(stored) <= 2 * kUnitRoundoff * model_.cancelled_reward ? 0 : sign_ * stored;
  }

  void choose_first(const Flags& allowed) {
    for (std::int32_t choice = graph_.choices() - 1; choice >= 0; --choice) {
      if (allowed[choice]) choices_[graph_.owner(choice)] = choice;
    }
  }

  void set_known(const Flags& states, double value) {
    for (std::int32_t state = 0; state < model_.states; ++state) {
      if (!states[state] || known_[state]) continue;
      known_[state] = 1;
      values_[state] = value;
    }
  }

  // The states of those end components of `choices` that have a reward above 0 inside.
  Flags rewarding_components(Flags& choices, std::vector<std::int32_t>& component) const {
    component = graph_.end_components(choices);
    Flags rewarding(model_.states);
    for (std::int32_t choice = 0; choice < graph_.choices(); ++choice) {
      if (choices[choice] && reward(choice) > 0) rewarding[component[graph_.owner(choice)]] = 1;
    }
    return states_where(
        [&](std::int32_t s) { return component[s] != kNone && rewarding[component[s]]; });
  }

  // Also gives those states the choices that keep them gaining.
  Flags find_gaining_cycles() {
    if (!any(choices_where([&](std::int32_t c) { return usable_[c] && reward(c) > 0; }))) {
      return Flags(model_.states);
    }
    std::vector<std::int32_t> component;
    Flags inside = choices_where([&](std::int32_t c) { return usable_[c] && reward(c) >= 0; });
    Flags gaining = rewarding_components(inside, component);
    Flags earners(model_.states);
    for (std::int32_t choice = 0; choice < graph_.choices(); ++choice) {
      if (!inside[choice] || reward(choice) == 0) continue;
      choices_[graph_.owner(choice)] = choice;
      earners[graph_.owner(choice)] = 1;
    }
    graph_.route(earners, inside, choices_);
    inside = usable_;
    Flags mixed = rewarding_components(inside, component);
    const Flags decided = graph_.can_reach(gaining, inside);
    mixed = states_where([&](std::int32_t state) { return mixed[state] && !decided[state]; });
    weigh_cycles(inside, component, mixed, gaining);
    return gaining;
  }

  // A component's best mean reward lies between the least and the greatest of (1 - discount) V, at
  // any discount. So its sign is known once the values all have one.
  void weigh_cycles(const Flags& inside, const std::vector<std::int32_t>& component, Flags open,
                    Flags& gaining) {
    double scale = 0;
    for (const double horizon : {1e2, 1e4, 1e6, 1e8}) {
      if (!any(open)) break;
      const Quotient quotient = make_quotient(
          choices_where([&](std::int32_t c) { return inside[c] && open[graph_.owner(c)]; }), false);
      scale += quotient.model.packed().largest_reward;
      const double tolerance = std::max(1e-4, 2e-11 * horizon) * scale;
      const MdpSolution solution = solve_quotient(quotient, 1 - 1 / horizon, tolerance, INT64_MAX);
      if (solution.stopped != StopReason::converged) throw Interrupted{solution.stopped};
      follow(quotient, solution.policy);

      Flags may_gain(model_.states);
      Flags may_lose(model_.states);
      for (std::int32_t state = 0; state < model_.states; ++state) {
        if (!open[state]) continue;
        const double value = solution.values[leader(state)];
        if (value >= -solution.error_bound) may_gain[component[state]] = 1;
        if (value <= solution.error_bound) may_lose[component[state]] = 1;
      }
      for (std::int32_t state = 0; state < model_.states; ++state) {
        if (!open[state]) continue;
        gaining[state] = !may_lose[component[state]];
        open[state] = may_gain[component[state]] && may_lose[component[state]];
        if (open[state]) scale = std::max(scale, std::abs(solution.values[leader(state)]));
      }
    }
    const Flags may_win = graph_.can_reach(gaining, usable_);
    open = states_where([&](std::int32_t state) { return open[state] && !may_win[state]; });
    if (!any(open)) return;
    refuse(open, "undefined at a discount of 1: it is on a cycle whose gains and losses cancel");
  }

  void mark_infinite(const Flags& gaining) {
    const Flags may_win = graph_.can_reach(gaining, usable_);
    const Flags bounded_below =
        graph_.surely_reach(either(terminal_, either(may_stop_, gaining)), usable_);
    const Flags losing = states_where([&](std::int32_t state) { return !bounded_below[state]; });
    const Flags winning = graph_.can_reach(gaining, usable_);
    if (!options_.allow_infinite && any(gaining)) {
      refuse(gaining, "unbounded at a discount of 1: it is on a cycle that gains each time round");
    }
    if (!options_.allow_infinite && any(losing)) {
      refuse(losing, "unbounded at a discount of 1: every policy may go on losing for ever");
    }
    if (winning != may_win) {
      refuse(states_where([&](std::int32_t state) { return may_win[state] && !winning[state]; }),
             "undefined at a discount of 1: it can gain for ever, but only at the risk of losing "
             "for ever");
    }
    set_known(losing, -kInfinity);
    set_known(winning, kInfinity);
    if (any(gaining)) graph_.route(gaining, usable_, choices_);
  }

  [[noreturn]] void refuse(const Flags& states, std::string_view cause) const {
    const auto first = std::ranges::find(states, 1) - states.begin();
    throw NoAnswer(message("the value of state ",
                           name_of(options_.state_names, static_cast<std::int32_t>(first)), " is ",
                           cause));
  }

  // Episodes can be astronomically long where it makes no difference to the value, as on the way to
  // a goal that is sure. These are also the places where a free cycle ties with an exit.
  void settle_by_structure() {
    const Flags open = open_choices();
    Flags free = choices_where([&](std::int32_t c) { return open[c] && reward(c) == 0; });
    if (!any(free)) return;
    const bool gains = any(choices_where([&](std::int32_t c) { return open[c] && reward(c) > 0; }));
    const bool loses = any(choices_where([&](std::int32_t c) { return open[c] && reward(c) < 0; }));
    double best = any(may_stop_) ? 0 : -kInfinity;
    double worst = -best;
    for (std::int32_t state = 0; state < model_.states; ++state) {
      if (!terminal_[state]) continue;
      best = std::max(best, values_[state]);
      worst = std::min(worst, values_[state]);
    }
    const auto ends_where = [&](const auto& holds) {
      return states_where([&](std::int32_t state) {
        return terminal_[state] ? holds(values_[state]) : may_stop_[state] && holds(0.0);
      });
    };

    choose_first(open);
    choose_first(choices_where([&](std::int32_t c) { return open[c] && idle_[c]; }));
    Flags ending = open;
    const Flags can_end = graph_.surely_reach(terminal_, ending);
    const Flags best_ends = ends_where([&](double value) { return value == best; });
    if (!gains && !loses) {
      const Flags hopeful = graph_.can_reach(ends_where([&](double v) { return v > worst; }), open);
      set_known(states_where([&](std::int32_t state) { return !hopeful[state]; }), worst);
      graph_.route(terminal_, choices_where([&](std::int32_t c) {
                     return ending[c] && !hopeful[graph_.owner(c)];
                   }),
                   choices_);
    }
    if (!gains) {
      // The second search overrides the first where the best can be had by ending.
      const Flags best_terminals =
          states_where([&](std::int32_t state) { return best_ends[state] && terminal_[state]; });
      for (const Flags* targets : {&best_ends, &best_terminals}) {
        set_known(graph_.surely_reach(*targets, free), best);
        graph_.route(*targets, free, choices_);
      }
    }
    if (!loses && worst >= 0) {
      may_stop_ = states_where([&](std::int32_t s) { return may_stop_[s] && !can_end[s]; });
    }
  }

  Quotient make_quotient(const Flags& kept, bool with_ends) const {
    const std::int32_t states = model_.states;
    std::vector<std::int32_t> first(Index{states} + 2);
    const auto for_each_exit = [&](const auto& function) {
      for (std::int32_t choice = 0; choice < graph_.choices(); ++choice) {
        if (kept[choice] && !idle_[choice]) function(choice, leader(graph_.owner(choice)));
      }
    };
    for_each_exit([&](std::int32_t, std::int32_t from) { ++first[from + 2]; });
    std::partial_sum(first.begin(), first.end(), first.begin());
    std::vector<std::int32_t> exits(first.back());
    for_each_exit(
        [&](std::int32_t choice, std::int32_t from) { exits[first[from + 1]++] = choice; });

    const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
      if (state == states) return;
      const std::int32_t count = first[state + 1] - first[state];
      for (std::int32_t action = 0; action < count; ++action) {
        const std::int32_t choice = exits[first[state] + action];
        const double earned = reward(choice);
        graph_.for_each_successor(choice, [&](double probability, std::int32_t next) {
          to.push_back({state, action, known_[next] ? next : leader(next), probability, earned});
        });
      }
      if (with_ends && count > 0 && may_stop_[state]) to.push_back({state, count, states, 1, 0});
    };
    const auto end_value = [&](std::int32_t state) {
      const bool counts = with_ends && state < states && std::isfinite(values_[state]);
      return counts ? values_[state] : 0;
    };
    Mdp model = derive(run_.context(), model_, states + 1, append, end_value);
    return {std::move(model), std::move(first), std::move(exits)};
  }

  MdpSolution solve_quotient(const Quotient& quotient, double discount, double tolerance,
                             Index max_iterations) {
    MdpSolution solution;
    solution.values = make_vector<double>(quotient.model.states());
    solution.policy = make_vector<std::int32_t>(quotient.model.states());
    Workspace workspace(run_, quotient.model);
    const MdpMethod method = discount == 1 ? options_.method : MdpMethod::automatic;
    static_cast<MdpSummary&>(solution) =
        solve_directly(run_, workspace, {solution.values, solution.policy},
                       {discount, tolerance, max_iterations, {}, method});
    return solution;
  }

  // Whether the values cannot tell this choice from the best.
  bool ties(std::int32_t choice, double error_bound) const {
    double worth = reward(choice);
    graph_.for_each_successor(choice, [&](double probability, std::int32_t next) {
      worth += probability * values_[next];
    });
    return worth >= values_[graph_.owner(choice)] - 2 * error_bound;
  }

  // Where the policy may circle for ever, but tied choices are sure to end, solves again with only
  // those. That policy earns its own lower bound, and the first upper bound still holds. The first
  // solution stays unless the two are close enough.
  void end_on_ties(const std::vector<std::int32_t>& settled, MdpSolution& solution) {
    const auto is_chosen = [&](std::int32_t c) { return choices_[graph_.owner(c)] == c; };
    const Flags open = open_choices();
    Flags chosen = choices_where(is_chosen);
    const Flags ends = graph_.surely_reach(terminal_, chosen);
    Flags tied = choices_where([&](std::int32_t c) {
      return is_chosen(c) || (open[c] && (idle_[c] || ties(c, solution.error_bound)));
    });
    const Flags can_end = graph_.surely_reach(terminal_, tied);
    const Index sweeps =
        std::min(options_.max_iterations - solution.iterations, 4 * solution.iterations + 1000);
    if (can_end == ends || sweeps < 1) return;

    may_stop_ = states_where([&](std::int32_t s) { return may_stop_[s] && !can_end[s]; });
    const Flags kept = choices_where(
        [&](std::int32_t c) { return open[c] && (tied[c] || !can_end[graph_.owner(c)]); });
    const Quotient quotient = make_quotient(kept, true);
    MdpSolution ending;
    try {
      ending = solve_quotient(quotient, 1, options_.tolerance / 2, sweeps);
    } catch (const NoAnswer&) {
      return;  // The way out is too long for the tolerance.
    }
    ending.iterations = solution.iterations += ending.iterations;
    for (std::int32_t state = 0; state < model_.states; ++state) {
      const double above = solution.values[state] - ending.values[state] + solution.error_bound;
      ending.error_bound = std::max(ending.error_bound, above);
    }
    if (ending.stopped != StopReason::converged || ending.error_bound > options_.tolerance) return;
    solution = std::move(ending);
    choices_ = settled;
    adopt(quotient, solution);
  }

  void adopt(const Quotient& quotient, const MdpSolution& solution) {
    follow(quotient, solution.policy);
    for (std::int32_t state = 0; state < model_.states; ++state) {
      if (!known_[state]) values_[state] = solution.values[leader(state)];
    }
  }

  // The states of a circle head for the one that owns its exit.
  void follow(const Quotient& quotient, const std::vector<std::int32_t>& policy) {
    Flags leaves(model_.states);
    for (std::int32_t state = 0; state < model_.states; ++state) {
      const std::int32_t exit = quotient.first_exit[state] + policy[state];
      if (policy[state] == kNoAction || exit == quotient.first_exit[state + 1]) continue;
      const std::int32_t choice = quotient.exits[exit];
      choices_[graph_.owner(choice)] = choice;
      leaves[graph_.owner(choice)] = 1;
    }
    graph_.route(leaves, idle_, choices_);
  }

  Run& run_;
  const ModelView model_;
  const ChoiceGraph graph_;
  const MdpSolveOptions& options_;
  const double sign_;
  const Flags terminal_;
  Flags usable_;  // The choices that do not risk losing for ever.
  Flags known_;
  std::vector<double> values_;         // Of the known states, and 0 for the others.
  std::vector<std::int32_t> choices_;  // The policy.
  Flags idle_;                         // The free choices that stay within a circle.
  std::vector<std::int32_t> circle_;   // Its leader, or kNone.
  Flags may_stop_;
};

// Any available action, with no claim about its worth.
MdpSolution first_guess(const Mdp& mdp, StopReason stopped) {
  MdpSolution guess = {{kInfinity, 0, stopped, {}}, mdp.initial_values(), {}};
  const ModelView model = mdp.packed().view();
  for (Index state = 0; state < model.states; ++state) {
    guess.policy.push_back(model.actions[model.choices_of(state).begin]);
  }
  return guess;
}

}  // namespace

MdpSummary solve_undiscounted(Run& run, const Mdp& mdp, Workspace* prepared, Idling idling,
                              const Answer& answer, const MdpSolveOptions& options) {
  std::optional<MdpSolution> solution;
  try {
    Reduction reduction(run, mdp, idling, options);
    if (reduction.changes_the_model()) solution = reduction.solve();
  } catch (const Interrupted& interruption) {
    solution = first_guess(mdp, interruption.reason);
  }
  if (!solution) {
    std::optional<Workspace> own;
    return solve_directly(run, prepared != nullptr ? *prepared : own.emplace(run, mdp), answer,
                          options);
  }
  run.transfer(VectorView<const double>(solution->values), answer.values);
  if (!answer.policy.empty()) {
    run.transfer(VectorView<const std::int32_t>(solution->policy), answer.policy);
  }
  return {solution->error_bound, solution->iterations, solution->stopped, run.report()};
}

}  // namespace reckon::bellman
