#include <algorithm>

#include "bench/families/families.hpp"
#include "datasets/networks.hpp"

namespace reckon::bench {
namespace {

Input network(const Context& context, const Settings& s, std::uint64_t seed) {
  const datasets::RandomNetwork shape = {whole(s, "variables"), whole(s, "states"),
                                         whole(s, "parents"), whole(s, "window"), s.at("zeros")};
  return generate(context, shape, seed);
}

// The time is the whole call: compiling, sampling, and the checks on the answer.
template <InferenceMethod Method>
Trial sample(const Context& context, const Input& input, const Settings& settings) {
  const auto& net = std::get<BayesNet>(input);
  const Query query = {.evidence = datasets::random_evidence(net, whole(settings, "observed"), 0)};
  const InferenceOptions options = {.method = Method, .samples = whole(settings, "samples")};
  return [=, &context, &net] {
    const InferenceResult result = infer(context, net, query, options);
    const Index work = Method == InferenceMethod::gibbs ? result.updates : result.samples;
    Outcome outcome = {result.report, static_cast<double>(work), {}};
    for (const Posterior& posterior : result.posteriors) {
      outcome.answer.push_back(posterior.probabilities.front());
      outcome.errors.push_back(posterior.standard_errors.front());
    }
    return outcome;
  };
}

std::vector<Parameter> shape(double variables, double states, double window, double zeros,
                             double observed, const std::array<double, 3>& samples) {
  return {fixed("variables", variables), fixed("states", states), fixed("parents", 3),
          fixed("window", window),       fixed("zeros", zeros),   fixed("observed", observed),
          {"samples", samples}};
}

}  // namespace

std::vector<Workload> sampling_workloads() {
  const auto weighting = sample<InferenceMethod::weighting>;
  const auto gibbs = sample<InferenceMethod::gibbs>;
  return {{"weighting", "weighting-small", "samples", shape(40, 3, 10, 0, 5, {2e5, 2e7, 1e9}),
           network, weighting},
          {"weighting", "weighting-large", "samples", shape(1000, 5, 1000, 0, 10, {2e4, 1e6, 5e7}),
           network, weighting},
          {"gibbs", "gibbs-loose", "updates", shape(500, 4, 500, 0, 100, {2e4, 2e5, 1e7}), network,
           gibbs},
          {"gibbs", "gibbs-tied", "updates", shape(100, 4, 8, 0.4, 20, {2e4, 1e6, 3e7}), network,
           gibbs}};
}

}  // namespace reckon::bench
