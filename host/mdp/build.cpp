#include "host/mdp/build.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::bellman {
namespace {

constexpr Index kCellsPerChunk = 64 << 10;

// One state at a time, in its final form: sorted, merged and rescaled.
class StateReader {
 public:
  struct Choice {
    std::int32_t action;
    double reward;
    Index entries_end;
  };
  struct Entry {
    std::int32_t target;
    double probability;
  };

  StateReader(const TransitionSource& source, const MdpOptions& options,
              const std::unordered_map<std::int32_t, double>& terminals, ModelFacts& facts)
      : source_(source), options_(options), terminals_(terminals), facts_(facts) {}

  void read(std::int32_t state) {
    transitions_.clear();
    choices.clear();
    entries.clear();
    const auto terminal = terminals_.empty() ? terminals_.end() : terminals_.find(state);
    if (terminal == terminals_.end()) source_.append(state, transitions_);
    if (transitions_.empty()) {
      choices.push_back(
          {kNoAction, terminal == terminals_.end() ? own_value(state) : terminal->second, 0});
      facts_.has_terminals = true;
      return;
    }

    for (const Transition& transition : transitions_) check(transition);
    // Sorting by every field makes the sums independent of the order of the input.
    const auto before = [](const Transition& a, const Transition& b) {
      return std::tie(a.action, a.next_state, a.probability, a.reward) <
             std::tie(b.action, b.next_state, b.probability, b.reward);
    };
    if (!std::ranges::is_sorted(transitions_, before)) {
      std::ranges::sort(transitions_, before);
    }
    for (auto begin = transitions_.begin(); begin != transitions_.end();) {
      const auto end = std::find_if(begin, transitions_.end(),
                                    [&](const Transition& t) { return t.action != begin->action; });
      add_choice({begin, end});
      begin = end;
    }
  }

  std::vector<Choice> choices;
  std::vector<Entry> entries;

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Transition& at, const Parts&... parts) const {
    throw InvalidInput(message("state ", name_of(options_.state_names, at.state), ", action ",
                               name_of(options_.action_names, at.action), ": ", parts...));
  }

  double own_value(std::int32_t state) const {
    const double value = source_.terminal_value ? source_.terminal_value(state) : 0;
    if (std::isfinite(value)) return value;
    throw InvalidInput(message("terminal state ", state, " has the value ", value));
  }

  void check(const Transition& t) const {
    if (t.action < 0 || t.action == INT32_MAX) refuse(t, "the action's number is out of range");
    if (t.next_state < 0 || t.next_state >= source_.states) {
      refuse(t, "next state ", t.next_state, " is not one of the ", source_.states, " states");
    }
    if (!(t.probability >= 0 && t.probability < kInfinity)) {
      refuse(t, "the probability ", t.probability, " is not between 0 and 1");
    }
    if (!std::isfinite(t.reward)) refuse(t, "the reward ", t.reward, " is not finite");
  }

  void add_choice(std::span<const Transition> row) {
    CompensatedSum sum;
    for (const Transition& t : row) sum.add(t.probability);
    const double total = sum.value();
    if (!(std::abs(total - 1) <= options_.sum_tolerance + 8 * kUnitRoundoff)) {
      refuse(row.front(), "the probabilities sum to ", total, ", not 1");
    }

    const Index first = std::ssize(entries);
    for (auto t = row.begin(); t != row.end();) {
      const std::int32_t target = t->next_state;
      CompensatedSum merged = {(t++)->probability};
      for (; t != row.end() && t->next_state == target; ++t) merged.add(t->probability);
      if (merged.sum > 0) entries.push_back({target, merged.value() / total});
    }
    const double reward = expected_reward(row, total);
    choices.push_back({row.front().action, reward, std::ssize(entries)});
    facts_.action_count = std::max(facts_.action_count, row.front().action + 1);
    facts_.longest_row = std::max(facts_.longest_row, std::ssize(entries) - first);
    facts_.longest_listing = std::max(facts_.longest_listing, std::ssize(row));
    facts_.sum_error = std::max(facts_.sum_error, std::abs(total - 1));
    facts_.largest_reward = std::max(facts_.largest_reward, std::abs(reward));
  }

  double expected_reward(std::span<const Transition> row, double total) {
    const double first = row.front().reward;
    if (std::ranges::all_of(row, [&](const auto& t) { return t.reward == first; })) {
      return first;
    }
    CompensatedSum sum;
    double gains = 0;
    double losses = 0;
    for (const Transition& t : row) {
      sum.add_product(t.probability, t.reward);
      (t.reward > 0 ? gains : losses) += t.probability * std::abs(t.reward);
    }
    facts_.cancelled_reward = std::max(facts_.cancelled_reward, 2 * std::min(gains, losses));
    return sum.value() / total;
  }

  const TransitionSource& source_;
  const MdpOptions& options_;
  const std::unordered_map<std::int32_t, double>& terminals_;
  ModelFacts& facts_;
  std::vector<Transition> transitions_;
};

std::unordered_map<std::int32_t, double> index_terminals(const MdpOptions& options,
                                                         std::int32_t states) {
  std::unordered_map<std::int32_t, double> values;
  for (const auto& [state, value] : options.terminals) {
    const auto refuse = [&, at = state](const auto&... parts) {
      throw InvalidInput(message("terminal state ", name_of(options.state_names, at), parts...));
    };
    if (state < 0 || state >= states) refuse(" is not one of the ", states, " states");
    if (!std::isfinite(value)) refuse(" has the value ", value);
    if (values.emplace(state, value).first->second != value) refuse(" is given two values");
  }
  return values;
}

void include(ModelFacts& all, const ModelFacts& part) {
  all.choices += part.choices;
  all.transitions += part.transitions;
  all.action_count = std::max(all.action_count, part.action_count);
  all.longest_row = std::max(all.longest_row, part.longest_row);
  all.longest_listing = std::max(all.longest_listing, part.longest_listing);
  all.sum_error = std::max(all.sum_error, part.sum_error);
  all.has_terminals = all.has_terminals || part.has_terminals;
  all.largest_reward = std::max(all.largest_reward, part.largest_reward);
  all.cancelled_reward = std::max(all.cancelled_reward, part.cancelled_reward);
}

// Compressing makes a second, smaller copy before the first is freed.
void require_room(const Context& context, double states, double choices, double transitions) {
  context.require_memory(Memory::host, 18 * states + 32 * choices + 22 * transitions,
                         message("a model of ", static_cast<Index>(states), " states"));
}

Index states_per_chunk(const TransitionSource& source) {
  if (source.states < 1) throw InvalidInput("the model has no states");
  return divide_up(source.states, divide_up(source.cells + 1, kCellsPerChunk));
}

std::vector<ModelFacts> survey_chunks(const Context& context, const TransitionSource& source,
                                      const MdpOptions& options,
                                      const std::unordered_map<std::int32_t, double>& terminals) {
  const Index grain = states_per_chunk(source);
  std::vector<ModelFacts> parts(divide_up(source.states, grain));
  parallel_for(context, source.states, grain, [&](const Chunk& chunk) {
    ModelFacts facts;
    StateReader reader(source, options, terminals, facts);
    for (Index state = chunk.begin; state < chunk.end; ++state) {
      reader.read(static_cast<std::int32_t>(state));
      facts.choices += std::ssize(reader.choices);
      facts.transitions += std::ssize(reader.entries);
    }
    parts[chunk.index] = facts;
  });
  return parts;
}

}  // namespace

std::string name_of(std::span<const std::string> names, std::int32_t number) {
  return number >= 0 && number < std::ssize(names) ? names[number] : std::to_string(number);
}

ModelFacts survey(const Context& context, const TransitionSource& source) {
  ModelFacts facts = {.states = source.states, .action_count = source.least_actions};
  for (const ModelFacts& part : survey_chunks(context, source, {}, {})) include(facts, part);
  return facts;
}

PackedModel pack(const Context& context, const TransitionSource& source,
                 const MdpOptions& options) {
  return compress(context, build_direct(context, source, options));
}

Mdp derive(const Context& context, const ModelFacts& origin, std::int32_t states,
           const AppendTransitions& append,
           const std::function<double(std::int32_t)>& terminal_value) {
  constexpr double kRebuildRoundings = 8;  // Weighting, merging and rescaling a probability again.
  PackedModel model =
      pack(context, {states, 0, origin.transitions + states, append, terminal_value}, {});
  model.extra_roundings = origin.extra_roundings + kRebuildRoundings;
  model.cancelled_reward += origin.cancelled_reward;
  return Mdp(std::move(model));
}

void append_transitions(const ModelView& model, std::int32_t state, std::vector<Transition>& to) {
  const Span choices = model.choices_of(state);
  for (Index choice = choices.begin; choice < choices.end; ++choice) {
    model.for_each_entry(state, model.row_of(choice), 0, 1, [&](double probability, Index next) {
      if (probability == 0) return;
      to.push_back({state, model.actions[choice], static_cast<std::int32_t>(next), probability,
                    model.reward(state, choices.begin, choice)});
    });
  }
}

// Reads the source twice, to count and then to fill: fresh memory costs more than the second read.
PackedModel build_direct(const Context& context, const TransitionSource& source,
                         const MdpOptions& options) {
  const Index grain = states_per_chunk(source);
  if (!(options.sum_tolerance >= 0 && options.sum_tolerance < 1)) {
    throw InvalidInput(message("sum_tolerance must be in [0, 1), not ", options.sum_tolerance));
  }
  require_room(context, source.states, source.states, 0);
  const auto terminals = index_terminals(options, source.states);
  std::vector<ModelFacts> parts = survey_chunks(context, source, options, terminals);

  PackedModel model;
  model.states = source.states;
  model.action_count = source.least_actions;
  for (ModelFacts& part : parts) {
    const ModelFacts before = model;
    include(model, part);
    part = before;
  }
  model.rows = model.choices;
  model.entries = model.transitions;
  require_room(context, model.states, model.choices, model.transitions);
  model.first_choice = Buffer<Index>(Index{model.states} + 1);
  model.actions = Buffer<std::int32_t>(model.choices);
  model.rewards = Buffer<double>(model.choices);
  model.first_entry = Buffer<Index>(model.choices + 1);
  model.probabilities = Buffer<double>(model.entries);
  model.wide_targets = Buffer<std::int32_t>(model.entries);
  model.first_choice[0] = model.first_entry[0] = 0;

  parallel_for(context, source.states, grain, [&](const Chunk& chunk) {
    ModelFacts facts = parts[chunk.index];
    StateReader reader(source, options, terminals, facts);
    Index choice = facts.choices;
    Index entry = facts.transitions;
    const ModelFacts& end = chunk.end == source.states ? model : parts[chunk.index + 1];
    for (Index state = chunk.begin; state < chunk.end; ++state) {
      reader.read(static_cast<std::int32_t>(state));
      const Index choices_left = end.choices - choice - std::ssize(reader.choices);
      const Index entries_left = end.transitions - entry - std::ssize(reader.entries);
      if (std::min(choices_left, entries_left) < 0 ||
          (state + 1 == chunk.end && choices_left + entries_left > 0)) {
        throw InvalidInput(
            message("the transitions near state ", state, " changed between readings"));
      }
      for (const auto& [action, reward, entries_end] : reader.choices) {
        model.actions[choice] = action;
        model.rewards[choice] = reward;
        model.first_entry[++choice] = entry + entries_end;
      }
      for (const auto& [target, probability] : reader.entries) {
        model.wide_targets[entry] = target;
        model.probabilities[entry++] = probability;
      }
      model.first_choice[state + 1] = choice;
    }
  });
  return model;
}

}  // namespace reckon::bellman
