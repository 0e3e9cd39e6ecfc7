// Playing a policy, for the CPU and the GPU. A thread plays a whole episode.
#pragma once

#include "kernels/bellman/model.hpp"
#include "reckon/core/random.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon::bellman {

struct Episode {
  double value;
  Index steps;
  bool truncated;
};

struct Player {
  ModelView model;
  const std::int32_t* actions;  // One for each state; or else
  const double* chances;        // states x actions.
  double discount;
  std::int32_t start;
  Index max_steps;
  std::uint64_t seed;

  /// Calls `visit(transition)` for each step.
  template <class Visit>
  RECKON_HD Episode play(Index number, const Visit& visit) const {
    RandomStream random(seed, number);
    Episode episode = {0, 0, false};
    std::int32_t state = start;
    double weight = 1;
    for (; !model.is_terminal(state) && weight >= kUnitRoundoff; ++episode.steps) {
      if (episode.steps == max_steps) return {episode.value, episode.steps, true};
      const Index choice = choose(state, random);
      Transition step = {state, model.actions[choice], state, 0,
                         model.reward(state, model.choices_of(state).begin, choice)};
      double left = random.uniform();
      model.for_each_entry(state, model.row_of(choice), 0, 1, [&](double probability, Index next) {
        if (left < 0 || probability == 0) return;
        step.next_state = static_cast<std::int32_t>(next);
        step.probability = probability;
        left -= probability;
      });
      visit(step);
      episode.value += weight * step.reward;
      weight *= discount;
      state = step.next_state;
    }
    episode.value += weight * model.fixed_value(state);
    return episode;
  }

  // What rounding leaves over goes to the last possible outcome, here and in play().
  RECKON_HD Index choose(Index state, RandomStream& random) const {
    if (actions != nullptr) return model.choice_of(state, actions[state]);
    const Span choices = model.choices_of(state);
    Index chosen = choices.begin;
    double left = random.uniform();
    for (Index choice = choices.begin; choice < choices.end && left >= 0; ++choice) {
      const double chance = chances[state * model.action_count + model.actions[choice]];
      if (chance > 0) chosen = choice;
      left -= chance;
    }
    return chosen;
  }
};

struct PlayEpisode {
  Player player;
  Index first;
  Episode* episodes;

  RECKON_HD void operator()(Index i) const {
    episodes[i] = player.play(first + i, [](const Transition&) {});
  }
};

}  // namespace reckon::bellman
