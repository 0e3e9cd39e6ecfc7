#include <algorithm>
#include <memory>

#include "bench/families/families.hpp"

namespace reckon::bench {
namespace {

Input grid(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context, datasets::GridWorld{whole(s, "side"), s.at("slip"), s.at("walls")},
                  seed);
}

Input random(const Context& context, const Settings& s, std::uint64_t seed) {
  const Index successors = whole(s, s.contains("successors") ? "successors" : "states");
  return generate(context, datasets::RandomMdp{whole(s, "states"), whole(s, "actions"), successors},
                  seed);
}

Input inventory(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context,
                  datasets::Inventory{whole(s, "capacity"), whole(s, "orders"), whole(s, "demand")},
                  seed);
}

// The values stay in the backend's memory, as they would inside a solver.
Trial sweeps(const Context& context, const Input& input, const Settings& settings) {
  const Mdp& mdp = std::get<Mdp>(input);
  const SweepOptions options = {.discount = 0.99, .sweeps = whole(settings, "sweeps")};
  const auto prepared = std::make_shared<PreparedMdp>(context, mdp);
  const Memory memory = prepared->report().backend == Backend::cuda ? Memory::device : Memory::host;
  const Index states = mdp.states();
  const auto values = std::make_shared<Buffer<double>>(context, memory, 2 * states);
  const auto policy = std::make_shared<Buffer<std::int32_t>>(context, memory, states);
  const std::vector<double> initial = mdp.initial_values();
  copy(context, initial, values->view().slice(0, states));

  return [=, &context, &mdp] {
    const VectorView<double> next = values->view().slice(states, states);
    const SweepSummary summary = bellman_sweeps_into(
        context, *prepared, values->view().slice(0, states), next, policy->view(), options);
    Outcome outcome = {summary.report, static_cast<double>(mdp.transitions()) * summary.sweeps,
                       std::vector<double>(states)};
    copy(context, next, VectorView<double>(outcome.answer));
    return outcome;
  };
}

Workload sweeping(std::string_view name, std::vector<Parameter> parameters,
                  decltype(Workload::generate) generate) {
  parameters.push_back(fixed("sweeps", 20));
  return {"bellman", name, "transitions", std::move(parameters), generate, sweeps};
}

}  // namespace

std::vector<Workload> bellman_workloads() {
  return {
      sweeping("grid", {{"side", {100, 1000, 4000}}, fixed("slip", 0.2), fixed("walls", 0)}, grid),
      sweeping("random", {{"states", {1e4, 3e5, 3e6}}, fixed("actions", 4), fixed("successors", 8)},
               random),
      sweeping("inventory",
               {{"capacity", {500, 1e4, 1e5}}, fixed("orders", 40), fixed("demand", 40)},
               inventory),
      sweeping("dense", {{"states", {100, 1000, 4000}}, fixed("actions", 10)}, random)};
}

}  // namespace reckon::bench
