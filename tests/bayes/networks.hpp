// Small networks with known answers, and brute force to check the others by.
#pragma once

#include <cmath>
#include <functional>

#include "datasets/networks.hpp"
#include "reckon/reckon.hpp"

namespace reckon::test {

inline Variable boolean(std::string name) { return {std::move(name), {"t", "f"}}; }

/// Lauritzen and Spiegelhalter's chest clinic, in which `either` is an OR.
inline BayesNet asia() {
  return BayesNetBuilder("asia")
      .add(boolean("asia"), {}, {0.01, 0.99})
      .add(boolean("tub"), {"asia"}, {0.05, 0.95, 0.01, 0.99})
      .add(boolean("smoke"), {}, {0.5, 0.5})
      .add(boolean("lung"), {"smoke"}, {0.1, 0.9, 0.01, 0.99})
      .add(boolean("bronc"), {"smoke"}, {0.6, 0.4, 0.3, 0.7})
      .add(boolean("either"), {"lung", "tub"}, {1, 0, 1, 0, 1, 0, 0, 1})
      .add(boolean("xray"), {"either"}, {0.98, 0.02, 0.05, 0.95})
      .add(boolean("dysp"), {"bronc", "either"}, {0.9, 0.1, 0.8, 0.2, 0.7, 0.3, 0.1, 0.9})
      .build();
}

struct Problem {
  BayesNet net;
  Query query;
};

/// A root (0.3, 0.7) with observed children, the first half in one state and the rest in the other.
/// With `relays`, a copy of the root stands before each child, so that their tables do not merge.
inline Problem balanced_children(int children, bool relays = false) {
  BayesNetBuilder builder;
  builder.add(boolean("root"), {}, {0.3, 0.7});
  Evidence evidence;
  for (int i = 0; i < children; ++i) {
    const std::string child = std::to_string(i);
    const std::string parent = relays ? "relay" + child : "root";
    if (relays) builder.add(boolean(parent), {"root"}, {1, 0, 0, 1});
    builder.add(boolean(child), {parent}, {0.6, 0.4, 0.4, 0.6});
    evidence.push_back({builder.find(child), i < children / 2 ? 0 : 1});
  }
  return {builder.build(), {{0}, evidence}};
}

/// Calls `visit` with every state of the network that agrees with the evidence, and its
/// probability.
inline void for_each_state(const BayesNet& net, const Evidence& evidence,
                           const std::function<void(const std::vector<int>&, double)>& visit) {
  std::vector<int> states(net.size());
  for (int carried = 0; carried < net.size();) {
    double product = 1;
    for (const Observation& each : evidence) product *= states[each.variable] == each.state;
    for (int v = 0; v < net.size() && product > 0; ++v) {
      std::size_t row = 0;
      for (const int parent : net.parents(v))
        row = row * net.variable(parent).size() + states[parent];
      product *= net.table(v)[row * net.variable(v).size() + states[v]];
    }
    if (product > 0) visit(states, product);
    for (carried = 0; carried < net.size() && ++states[carried] == net.variable(carried).size();) {
      states[carried++] = 0;
    }
  }
}

struct Truth {
  std::vector<std::vector<double>> posteriors;  // Of every variable.
  double evidence = 0;
  double best = 0;
};

inline Truth brute_force(const BayesNet& net, const Evidence& evidence) {
  Truth truth;
  for (int v = 0; v < net.size(); ++v) truth.posteriors.emplace_back(net.variable(v).size());
  for_each_state(net, evidence, [&](const std::vector<int>& states, double probability) {
    truth.evidence += probability;
    truth.best = std::max(truth.best, probability);
    for (int v = 0; v < net.size(); ++v) truth.posteriors[v][states[v]] += probability;
  });
  for (auto& posterior : truth.posteriors) {
    for (double& probability : posterior) probability /= truth.evidence;
  }
  return truth;
}

inline Problem random_problem(const datasets::RandomNetwork& shape, int observed, int seed) {
  const BayesNet net = generate(Context(), shape, seed);
  return {net, {.evidence = datasets::random_evidence(net, observed, seed)}};
}

}  // namespace reckon::test
