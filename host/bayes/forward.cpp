#include "host/bayes/guide.hpp"
#include "host/bayes/sampler.hpp"
#include "host/core/staging.hpp"
#include "kernels/sampling/steps.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {

ForwardSummary forward_sample_into(const Context& context, const BayesNet& net,
                                   MatrixView<std::int32_t> states, const ForwardOptions& options) {
  using namespace bayes;
  constexpr Index kStepCells = 1 << 20;
  constexpr Index kStagedCells = 1 << 24;
  Run run(context);
  require_shape(states, states.rows, net.size(), "the samples");
  if (options.first < 0) throw InvalidInput("the number of the first sample must not be negative");
  require_normalized(net.network(), "forward sampling");

  const Question question(net, {});
  const std::vector<int> variables =
      free_variables(question, relevant_roles(net.network(), {}, question.targets));
  ProgramBuilder builder(context, net.network(), variables);
  const sampling::Program& program = builder.program;
  add_own_draws(builder, builder.program.proposal, question, variables);
  for (const int variable : question.targets) builder.add_tally(variable);

  // Copying rows to the host takes longer than drawing them there, so only device output counts.
  const double passes = states.memory == Memory::device ? static_cast<double>(states.rows) : 0;
  const auto sampler = place_sampler(run, program, passes, passes, states.memory)
                           ? make_cuda_forward(run, program, options.seed)
                           : make_cpu_forward(run, program, options.seed);
  const Memory memory = run.placement().memory();
  const Index staged_rows = divide_up(kStagedCells, net.size());
  Buffer<std::int32_t> spare;
  const auto step = [&](Index first, Index count) {
    if (states.memory == memory) {
      return sampler->draw(run, options.first + first, states.slice(first, count));
    }
    for (Index row = first; row < first + count; row += staged_rows) {
      const Index rows = std::min(staged_rows, first + count - row);
      const MatrixView<std::int32_t> staged(borrow(run, spare, rows * net.size()).data, rows,
                                            net.size(), memory);
      sampler->draw(run, options.first + row, staged);
      run.transfer(staged, states.slice(row, rows));
    }
  };
  const Index done = run_in_steps(run, {"samples", 0, states.rows}, states.rows,
                                  divide_up(kStepCells, net.size()), step);
  return {done, done < states.rows ? *run.interrupted() : StopReason::converged, run.report()};
}

ForwardResult forward_sample(const Context& context, const BayesNet& net, Index samples,
                             const ForwardOptions& options) {
  if (samples < 0) throw InvalidInput(message("samples must not be negative, not ", samples));
  context.require_memory(Memory::host, 4.0 * samples * net.size(), "the samples");
  ForwardResult result = {{}, {samples, net.size()}};
  static_cast<ForwardSummary&>(result) =
      forward_sample_into(context, net, result.states.view(), options);
  return result;
}

}  // namespace reckon
