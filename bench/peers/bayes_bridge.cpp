// The C interface for bayes.py.
#include "bench/peers/bridge.hpp"
#include "datasets/networks.hpp"
#include "reckon/io.hpp"
#include "reckon/reckon.hpp"

using namespace reckon;

extern "C" {

const char* reckon_read_network(const Context* context, const char* path, BayesNet** net) {
  return guarded([&] { *net = new BayesNet(io::read_network(*context, path)); });
}

const char* reckon_random_network(const Context* context, int variables, int states, int parents,
                                  int window, int seed, BayesNet** net) {
  return guarded([&] {
    const datasets::RandomNetwork shape = {variables, states, parents, window};
    *net = new BayesNet(generate(*context, shape, seed));
  });
}

const char* reckon_write_network(const BayesNet* net, const char* path) {
  return guarded([&] { io::write_network(path, *net); });
}

// `evidence` holds pairs. `figures` gets the samples, the Gibbs updates and the effective samples.
const char* reckon_infer(const Context* context, const BayesNet* net, InferenceMethod method,
                         Index samples, const Observation* evidence, int observed,
                         const int* targets, int target_count, double* posteriors,
                         double* figures) {
  return guarded([&] {
    const InferenceResult result =
        infer(*context, *net, {{targets, targets + target_count}, {evidence, evidence + observed}},
              {.method = method, .samples = samples});
    for (const Posterior& each : result.posteriors) {
      posteriors = std::ranges::copy(each.probabilities, posteriors).out;
    }
    figures[0] = static_cast<double>(result.samples);
    figures[1] = static_cast<double>(result.updates);
    figures[2] = result.effective_samples;
  });
}

void reckon_free_network(BayesNet* net) { delete net; }
}
