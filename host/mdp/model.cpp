#include "reckon/mdp/model.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "host/core/staging.hpp"
#include "host/mdp/build.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace {

using bellman::pack;

constexpr Index kTransitionsPerChunk = 64 << 10;

struct Census {
  std::int32_t states = 0;
  bool grouped = true;  // Whether the transitions come in the order of their states.
};

Census take_census(const Context& context, std::span<const Transition> transitions,
                   const MdpOptions& options) {
  if (options.states < 0) throw InvalidInput("the number of states is negative");
  const std::int32_t limit = options.states > 0 ? options.states : INT32_MAX;
  std::vector<Census> parts(divide_up(std::ssize(transitions), kTransitionsPerChunk));
  parallel_for(context, std::ssize(transitions), kTransitionsPerChunk, [&](const Chunk& chunk) {
    Census part;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      for (const std::int32_t state : {transitions[i].state, transitions[i].next_state}) {
        if (state < 0 || state >= limit) {
          throw InvalidInput(message("transition ", i, " has state ", state,
                                     ", which is not between 0 and ", limit - 1));
        }
        part.states = std::max(part.states, state + 1);
      }
      part.grouped = part.grouped && (i == 0 || transitions[i - 1].state <= transitions[i].state);
    }
    parts[chunk.index] = part;
  });
  Census all = {options.states};
  for (const Census& part : parts)
    all = {std::max(all.states, part.states), all.grouped && part.grouped};
  return all;
}

// Where each state's transitions end, if they are grouped.
void find_ends(const Context& context, std::span<const Transition> transitions,
               std::vector<Index>& ends) {
  const Index count = std::ssize(transitions);
  parallel_for(context, count, kTransitionsPerChunk, [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const Index next = i + 1 < count ? transitions[i + 1].state : std::ssize(ends);
      for (Index state = transitions[i].state; state < next; ++state) ends[state] = i + 1;
    }
  });
}

template <class T>
void require_entries(std::span<const T> array, Index size, std::string_view name) {
  require_size(VectorView<const T>(array), size, name);
}

void check_state(const bellman::PackedModel& model, std::int32_t state) {
  if (state >= 0 && state < model.states) return;
  throw InvalidInput(message("state ", state, " is not one of the ", model.states, " states"));
}

}  // namespace

Mdp::Mdp(bellman::PackedModel&& packed)
    : packed_(std::make_shared<bellman::PackedModel>(std::move(packed))) {}

Mdp Mdp::from_transitions(const Context& context, std::span<const Transition> transitions,
                          const MdpOptions& options) {
  const Census census = take_census(context, transitions, options);
  const std::int32_t states = census.states;
  const bool grouped = census.grouped;
  const Index count = std::ssize(transitions);
  context.require_memory(Memory::host, 40.0 * states + (grouped ? 0 : 8.0 * count),
                         message("a model of ", states, " states"));

  std::vector<Index> ends = make_vector<Index>(Index{states} + 1);
  const Buffer<Index> order(grouped ? 0 : count);
  if (grouped) {
    find_ends(context, transitions, ends);
  } else {
    // A counting sort by state, which leaves ends[s] at the end of that state's transitions.
    for (const Transition& t : transitions) ++ends[t.state + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (Index i = 0; i < count; ++i) order[ends[transitions[i].state]++] = i;
  }

  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    for (Index i = state == 0 ? 0 : ends[state - 1]; i < ends[state]; ++i) {
      to.push_back(transitions[grouped ? i : order[i]]);
    }
  };
  return Mdp(pack(context, {states, 0, count + states, append}, options));
}

Mdp Mdp::from_csr(const Context& context, const CsrMdp& csr, const MdpOptions& options) {
  if (csr.states < 1 || csr.actions < 1) throw InvalidInput("the model has no states or actions");
  const Index rows = Index{csr.states} * csr.actions;
  require_entries(csr.row_offsets, rows + 1, "row_offsets");
  const auto fall = std::ranges::is_sorted_until(csr.row_offsets);
  if (csr.row_offsets.front() != 0) throw InvalidInput("row_offsets must start at 0");
  if (fall != csr.row_offsets.end()) {
    throw InvalidInput(message("row_offsets falls at entry ", fall - csr.row_offsets.begin()));
  }
  const Index entries = csr.row_offsets.back();
  require_entries(csr.next_states, entries, "next_states");
  require_entries(csr.probabilities, entries, "probabilities");
  if (!csr.rewards.empty()) require_entries(csr.rewards, rows, "rewards");
  if (!csr.transition_rewards.empty()) {
    require_entries(csr.transition_rewards, entries, "transition_rewards");
  }

  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    for (std::int32_t action = 0; action < csr.actions; ++action) {
      const Index row = Index{state} * csr.actions + action;
      const double reward = csr.rewards.empty() ? 0 : csr.rewards[row];
      if (reward == -kInfinity) continue;
      for (Index e = csr.row_offsets[row]; e < csr.row_offsets[row + 1]; ++e) {
        const double extra = csr.transition_rewards.empty() ? 0 : csr.transition_rewards[e];
        to.push_back({state, action, csr.next_states[e], csr.probabilities[e], reward + extra});
      }
    }
  };
  return Mdp(pack(context, {csr.states, csr.actions, entries + rows, append}, options));
}

Mdp Mdp::from_dense(const Context& context, const DenseMdp& dense, const MdpOptions& options) {
  const Index columns = dense.probabilities.columns;
  if (columns < 1 || dense.actions < 1) throw InvalidInput("the model has no states or actions");
  if (columns > INT32_MAX) throw InvalidInput("the model has more than 2147483647 states");
  const auto states = static_cast<std::int32_t>(columns);
  const Index rows = columns * dense.actions;
  require_shape(dense.probabilities, rows, states, "probabilities");
  if (!dense.rewards.empty()) require_shape(dense.rewards, states, dense.actions, "rewards");
  if (!dense.transition_rewards.empty()) {
    require_shape(dense.transition_rewards, rows, states, "transition_rewards");
  }
  for (const auto& array : {dense.probabilities, dense.rewards, dense.transition_rewards}) {
    if (array.memory != Memory::host) throw InvalidInput("a model is built from host memory");
  }

  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    for (std::int32_t action = 0; action < dense.actions; ++action) {
      const Index row = Index{state} * dense.actions + action;
      const double reward = dense.rewards.empty() ? 0 : dense.rewards(state, action);
      if (reward == -kInfinity) continue;
      for (std::int32_t next = 0; next < states; ++next) {
        const double probability = dense.probabilities(row, next);
        if (probability == 0) continue;
        const auto& extras = dense.transition_rewards;
        to.push_back({state, action, next, probability,
                      extras.empty() ? reward : reward + extras(row, next)});
      }
    }
  };
  return Mdp(pack(context, {states, dense.actions, rows * states, append}, options));
}

Mdp Mdp::from_function(const Context& context, std::int32_t states, const AppendTransitions& append,
                       const MdpOptions& options) {
  constexpr Index kAssumedCellsPerState = 256;
  return Mdp(pack(context, {states, 0, kAssumedCellsPerState * states, append}, options));
}

std::int32_t Mdp::states() const { return packed_->states; }
std::int32_t Mdp::actions() const { return packed_->action_count; }
Index Mdp::transitions() const { return packed_->transitions; }
std::size_t Mdp::bytes() const { return packed_->bytes(); }

bool Mdp::is_terminal(std::int32_t state) const {
  check_state(*packed_, state);
  return packed_->view().is_terminal(state);
}

std::vector<std::int32_t> Mdp::terminal_states() const {
  const bellman::ModelView model = packed_->view();
  std::vector<std::int32_t> terminals;
  for (std::int32_t state = 0; model.has_terminals && state < model.states; ++state) {
    if (model.is_terminal(state)) terminals.push_back(state);
  }
  return terminals;
}

std::vector<Transition> Mdp::transitions_from(std::int32_t state) const {
  check_state(*packed_, state);
  std::vector<Transition> result;
  bellman::append_transitions(packed_->view(), state, result);
  return result;
}

std::vector<double> Mdp::initial_values() const {
  std::vector<double> values = make_vector<double>(states());
  const bellman::ModelView model = packed_->view();
  for (Index state = 0; state < states(); ++state) values[state] = model.fixed_value(state);
  return values;
}

std::string Mdp::layout() const {
  if (packed_->layout == bellman::Layout::stencils) return "stencils";
  constexpr std::array kEncodings = {"32-bit targets", "16-bit targets", "runs"};
  return message(packed_->layout == bellman::Layout::direct ? "rows, " : "shared rows, ",
                 kEncodings.at(static_cast<std::size_t>(packed_->encoding)));
}

}  // namespace reckon
