// Seeded Bayesian networks, and evidence for them.
#pragma once

#include <cstdint>

#include "reckon/bayes/network.hpp"
#include "reckon/core/context.hpp"

namespace reckon::datasets {

/// Each variable has from 2 to `states` states, and from 1 to `parents` parents among the `window`
/// variables before it. A narrow window keeps exact inference cheap.
struct RandomNetwork {
  int variables = 100;
  int states = 4;
  int parents = 3;
  int window = 12;
  double zeros = 0;  ///< The chance of each entry to be 0, except one in each row.
};
BayesNet generate(const Context& context, const RandomNetwork& shape, std::uint64_t seed);

/// The states of `count` random variables in one sample, so it is possible.
Evidence random_evidence(const BayesNet& net, int count, std::uint64_t seed);

}  // namespace reckon::datasets
