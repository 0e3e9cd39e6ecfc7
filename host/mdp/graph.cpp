#include "host/mdp/graph.hpp"

#include <algorithm>
#include <numeric>

#include "reckon/core/errors.hpp"

namespace reckon::bellman {

ChoiceGraph::ChoiceGraph(const Run& run, const ModelView& model) : run_(run), model_(model) {
  if (model.choices > INT32_MAX) {
    throw InvalidInput("a discount of 1 allows at most 2147483647 pairs of a state and an action");
  }
  run.context().require_memory(Memory::host,
                               80.0 * model.states + 16.0 * model.choices + 4.0 * model.transitions,
                               "analyzing the model for a discount of 1");
  first_choice_ = make_vector<std::int32_t>(Index{states()} + 1);
  owners_ = make_vector<std::int32_t>(model.choices);
  for (std::int32_t state = 0; state < states(); ++state) {
    const Span own = model.choices_of(state);
    first_choice_[state + 1] = first_choice_[state] + static_cast<int>(own.end - own.begin);
    std::fill_n(owners_.begin() + first_choice_[state], own.end - own.begin, state);
  }

  const auto for_each_move = [&](const auto& function) {
    for (std::int32_t choice = 0; choice < choices(); ++choice) {
      for_each_successor(choice, [&](double, std::int32_t next) {
        if (next != owner(choice)) function(choice, next);
      });
    }
  };
  moves_.resize(choices());
  first_source_ = make_vector<Index>(Index{states()} + 2);
  for_each_move([&](std::int32_t choice, Index next) {
    moves_[choice] = 1;
    ++first_source_[next + 2];
  });
  std::partial_sum(first_source_.begin(), first_source_.end(), first_source_.begin());
  sources_ = make_vector<std::int32_t>(first_source_.back());
  for_each_move(
      [&](std::int32_t choice, Index next) { sources_[first_source_[next + 1]++] = choice; });
}

std::vector<std::int32_t> ChoiceGraph::distances(const Flags& targets, const Flags& usable) const {
  std::vector<std::int32_t> distance(states(), kNone);
  std::vector<std::int32_t> queue;
  for (std::int32_t state = 0; state < states(); ++state) {
    if (!targets[state]) continue;
    distance[state] = 0;
    queue.push_back(state);
  }
  for (std::size_t head = 0; head < queue.size(); ++head) {
    for (const std::int32_t choice : choices_into(queue[head])) {
      if (!usable[choice] || distance[owner(choice)] != kNone) continue;
      distance[owner(choice)] = distance[queue[head]] + 1;
      queue.push_back(owner(choice));
    }
  }
  return distance;
}

Flags ChoiceGraph::can_reach(const Flags& targets, const Flags& usable) const {
  const std::vector<std::int32_t> distance = distances(targets, usable);
  return flags_where(states(), [&](std::int32_t state) { return distance[state] != kNone; });
}

// Any choice that may come nearer arrives in the end. The one that is nearest on average also
// tends to arrive soon.
void ChoiceGraph::route(const Flags& targets, const Flags& usable,
                        std::vector<std::int32_t>& choices) const {
  const std::vector<std::int32_t> distance = distances(targets, usable);
  for (std::int32_t state = 0; state < states(); ++state) {
    if (distance[state] <= 0) continue;
    double nearest = kInfinity;
    for (std::int32_t choice = first_choice_[state]; choice < first_choice_[state + 1]; ++choice) {
      if (!usable[choice]) continue;
      double mean = 0;
      bool nears = false;
      for_each_successor(choice, [&](double probability, std::int32_t next) {
        const std::int32_t steps = distance[next] == kNone ? states() : distance[next];
        mean += probability * steps;
        nears = nears || steps < distance[state];
      });
      if (!nears || mean >= nearest) continue;
      nearest = mean;
      choices[state] = choice;
    }
  }
}

// Drops the choices that lead into a lost state. A state that can then no longer move is lost too,
// unless it is safe: following that at once keeps long chains linear. Returns whether any went.
bool ChoiceGraph::cut_off(const Flags& lost, const Flags& safe, Flags& usable) const {
  if (const auto reason = run_.interrupted()) throw Interrupted{*reason};
  std::vector<std::int32_t> moves(states());
  for (std::int32_t choice = 0; choice < choices(); ++choice) {
    moves[owner(choice)] += usable[choice] && moves_[choice];
  }
  std::vector<std::int32_t> stack;
  for (std::int32_t state = 0; state < states(); ++state) {
    if (lost[state] || (moves[state] == 0 && !safe[state])) stack.push_back(state);
  }
  bool dropped = false;
  while (!stack.empty()) {
    const std::int32_t state = stack.back();
    stack.pop_back();
    for (const std::int32_t choice : choices_into(state)) {
      if (!usable[choice]) continue;
      usable[choice] = 0;
      dropped = true;
      const std::int32_t from = owner(choice);
      if (--moves[from] == 0 && !lost[from] && !safe[from]) stack.push_back(from);
    }
  }
  return dropped;
}

Flags ChoiceGraph::surely_reach(const Flags& targets, Flags& usable) const {
  Flags reached;
  Flags lost;
  do {
    reached = can_reach(targets, usable);
    lost = flags_where(states(), [&](std::int32_t state) { return !reached[state]; });
  } while (cut_off(lost, targets, usable));
  for (std::int32_t choice = 0; choice < choices(); ++choice) {
    if (lost[owner(choice)]) usable[choice] = 0;
  }
  return reached;
}

// Tarjan's algorithm on the reversed edges, which have the same components.
std::vector<std::int32_t> ChoiceGraph::strong_components(const Flags& usable) const {
  struct Visit {
    std::int32_t state;
    std::int32_t lowest;  // The earliest open state that it is known to reach.
    Index source;
  };
  std::vector<std::int32_t> component(states(), kNone);
  std::vector<std::int32_t> place(states(), kNone);  // In `open`.
  std::vector<std::int32_t> open;
  std::vector<Visit> path;
  const auto enter = [&](std::int32_t state) {
    place[state] = static_cast<std::int32_t>(open.size());
    open.push_back(state);
    path.push_back({state, place[state], first_source_[state]});
  };
  for (std::int32_t root = 0; root < states(); ++root) {
    if (place[root] == kNone) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.source < first_source_[visit.state + 1]) {
        const std::int32_t choice = sources_[visit.source++];
        const std::int32_t other = owner(choice);
        if (!usable[choice] || component[other] != kNone) continue;
        if (place[other] == kNone) {
          enter(other);
        } else {
          visit.lowest = std::min(visit.lowest, place[other]);
        }
        continue;
      }
      const Visit done = visit;
      path.pop_back();
      if (done.lowest < place[done.state]) {
        path.back().lowest = std::min(path.back().lowest, done.lowest);
        continue;
      }
      const auto first = open.begin() + done.lowest;
      const std::int32_t lowest_state = *std::min_element(first, open.end());
      std::for_each(first, open.end(),
                    [&](std::int32_t state) { component[state] = lowest_state; });
      open.erase(first, open.end());
    }
  }
  return component;
}

std::vector<std::int32_t> ChoiceGraph::end_components(Flags& usable) const {
  std::vector<std::int32_t> component(states(), kNone);
  const Flags none(states());
  for (bool changed = std::count(usable.begin(), usable.end(), 1) > 0; changed;) {
    cut_off(none, none, usable);
    component = strong_components(usable);
    changed = false;
    for (std::int32_t state = 0; state < states(); ++state) {
      for (const std::int32_t choice : choices_into(state)) {
        if (!usable[choice] || component[owner(choice)] == component[state]) continue;
        usable[choice] = 0;
        changed = true;
      }
    }
  }
  for (std::int32_t state = 0; state < states(); ++state) {
    const auto own = usable.begin() + first_choice_[state];
    const auto end = usable.begin() + first_choice_[state + 1];
    if (std::find(own, end, 1) == end) component[state] = kNone;
  }
  return component;
}

}  // namespace reckon::bellman
