#include "reckon/mdp/function_model.hpp"

#include "host/core/message.hpp"
#include "host/mdp/build.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {
namespace {

bellman::TransitionSource source_of(const bellman::ErasedFunction& function) {
  constexpr Index kAssumedCellsPerAction = 8;
  if (function.states > INT32_MAX || function.actions < 0 || function.actions > INT32_MAX) {
    throw InvalidInput(message("a model cannot have ", function.states, " states and ",
                               function.actions, " actions"));
  }
  return {static_cast<std::int32_t>(function.states), static_cast<std::int32_t>(function.actions),
          kAssumedCellsPerAction * function.states * std::min<Index>(function.actions, 1 << 20),
          function.append, function.terminal_value};
}

}  // namespace

FunctionMdp::FunctionMdp(const Context& context, bellman::ErasedFunction function)
    : function_(std::move(function)) {
  bellman::ModelFacts facts = bellman::survey(context, source_of(function_));
  // A sweep adds up the transitions and their probabilities as they come, with no compensation.
  facts.extra_roundings = 2 * static_cast<double>(facts.longest_listing);
  facts.longest_row = 0;
  facts_ = std::make_shared<bellman::ModelFacts>(facts);
}

std::int32_t FunctionMdp::states() const { return facts_->states; }
std::int32_t FunctionMdp::actions() const { return facts_->action_count; }
Index FunctionMdp::transitions() const { return facts_->transitions; }

Mdp FunctionMdp::tabulate(const Context& context, const MdpOptions& options) const {
  return Mdp(bellman::pack(context, source_of(function_), options));
}

}  // namespace reckon
