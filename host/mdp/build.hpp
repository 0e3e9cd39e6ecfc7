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
};

/// Checks, merges and rescales the transitions, into Layout::direct with Encoding::wide.
PackedModel build_direct(const Context& context, const TransitionSource& source,
                         const MdpOptions& options);

/// Turns the result of build_direct into the form that moves the fewest bytes.
PackedModel compress(const Context& context, PackedModel direct);

}  // namespace reckon::bellman
