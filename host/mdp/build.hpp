#pragma once

#include "kernels/bellman/model.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon::bellman {

/// Where a model's transitions come from.
struct TransitionSource {
  std::int32_t states = 0;
  std::int32_t least_actions = 0;
  Index cells = 0;  ///< How much the source reads in all, which sizes the threads' shares.
  AppendTransitions append;
  std::function<double(std::int32_t)> terminal_value = {};  ///< Of a state with no transitions.
};

/// Checks the transitions, and stores nothing.
ModelFacts survey(const Context& context, const TransitionSource& source);

/// Checks, merges and rescales the transitions, into Layout::direct with Encoding::wide.
PackedModel build_direct(const Context& context, const TransitionSource& source,
                         const MdpOptions& options);

/// Turns the result of build_direct into the form that moves the fewest bytes.
PackedModel compress(const Context& context, PackedModel direct);

/// Both of those.
PackedModel pack(const Context& context, const TransitionSource& source, const MdpOptions& options);

/// A model that is made from the numbers of `origin`, and so inherits their rounding.
Mdp derive(const Context& context, const ModelFacts& origin, std::int32_t states,
           const AppendTransitions& append,
           const std::function<double(std::int32_t)>& terminal_value);

void append_transitions(const ModelView& model, std::int32_t state, std::vector<Transition>& to);

/// For messages: the name if there is one, and else the number.
std::string name_of(std::span<const std::string> names, std::int32_t number);

}  // namespace reckon::bellman
