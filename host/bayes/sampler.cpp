#include "host/bayes/sampler.hpp"

#include <cmath>

#include "host/core/message.hpp"
#include "reckon/core/random.hpp"

namespace reckon::bayes {
namespace {

BayesNet check_network() {
  BayesNetBuilder builder("check", RowSums::counts);
  RandomStream random(0, 0);
  for (int variable = 0; variable < 12; ++variable) {
    Names states = {"a", "b", "c", "d", "e"};
    states.resize(2 + variable % 4);
    builder.add_variable({std::to_string(variable), std::move(states)});
    std::vector<int> parents;
    for (int back = 1; back <= std::min(variable, 2); ++back) parents.push_back(variable - back);
    std::vector<double> rows(builder.table_cells(variable, parents));
    for (double& entry : rows) entry = 0.1 + random.uniform();
    builder.set_table(variable, std::move(parents), std::move(rows));
  }
  return builder.build();
}

bool backends_agree(const Context& cpu, const Context& cuda) {
  const BayesNet net = check_network();
  const Query query = {.evidence = {{5, 1}, {10, 0}}};
  const InferenceResult exact = infer(cpu, net, query, {InferenceMethod::elimination});
  for (const InferenceMethod method : {InferenceMethod::weighting, InferenceMethod::gibbs}) {
    const InferenceResult sampled = infer(cuda, net, query, {method, {}, 32768, 0, 256});
    for (std::size_t i = 0; i < exact.posteriors.size(); ++i) {
      const bool close = std::ranges::equal(
          exact.posteriors[i].probabilities, sampled.posteriors.at(i).probabilities,
          [](double a, double b) { return std::abs(a - b) < 0.02; });
      if (!close) return false;
    }
  }
  return true;
}

constexpr KernelFamily kFamily = {"sampling", backends_agree};

}  // namespace

bool place_sampler(Run& run, const sampling::Program& program, double passes, double width,
                   Memory output) {
  constexpr double kCpuReadSeconds = 0.3e-9;
  constexpr double kDeviceThreadReadSeconds = 100e-9;
  constexpr double kDeviceThreads = 50'000;
  const double reads = passes * reads_of(program);
  const WorkEstimate work = {
      .cpu_seconds = reads * kCpuReadSeconds,
      .device_seconds = reads * kDeviceThreadReadSeconds / std::clamp(width, 1.0, kDeviceThreads),
      .transfer_bytes = bytes_of(program),
      .device_bytes = 2 * bytes_of(program) + 1024.0 * (program.cells + program.words),
      .input = output};
  return run.place(kFamily, work).backend == Backend::cuda;
}

Index run_in_steps(Run& run, const Progress& so_far, Index total, Index unit,
                   const std::function<void(Index, Index)>& step) {
  constexpr double kShortStepSeconds = 0.01;
  Index done = 0;
  for (Index size = unit; done < total && (done == 0 || !run.interrupted());) {
    const double start = run.seconds();
    const Index count = std::min(size, total - done);
    step(done, count);
    done += count;
    if (run.report().seconds - start < kShortStepSeconds) size = 4 * count;
    run.progress({so_far.stage, so_far.done + done, so_far.total});
  }
  return done;
}

void add_own_draws(ProgramBuilder& builder, sampling::Range& draws, const Question& question,
                   std::span<const int> variables) {
  for (const int variable : variables) {
    const auto [scope, rows] = slice_table(question, variable);
    builder.add_draw(draws, scope, rows);
  }
}

void require_normalized(const Network& network, std::string_view method) {
  if (network.unnormalized.empty()) return;
  throw NoAnswer(message(method, " needs rows that sum to 1, and those of '",
                         network.nodes[network.unnormalized.front()].variable.name,
                         "' do not; elimination, weighting and gibbs take tables as written"));
}

double small_count_error(double probability, double sample_share) {
  return 2 * sample_share * std::max(probability, 1 - probability);
}

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t use) {
  return RandomStream(seed, use).bits();
}

}  // namespace reckon::bayes
