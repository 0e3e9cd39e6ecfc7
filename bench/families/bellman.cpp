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

Trial solving(const Context& context, const Input& input, const Settings& settings) {
  const auto prepared = std::make_shared<PreparedMdp>(context, std::get<Mdp>(input));
  const MdpSolveOptions options = {.discount = settings.at("discount")};
  return [=, &context] {
    Outcome outcome = {{},
                       static_cast<double>(prepared->model().states()),
                       std::vector<double>(prepared->model().states()),
                       1e-6};
    outcome.report = solve_mdp_into(context, *prepared, outcome.answer, {}, options).report;
    return outcome;
  };
}

// The input is a table, so that `generate` can write it. The trial has the same grid as a function.
Trial function_sweeps(const Context& context, const Input& input, const Settings& settings) {
  const Index side = whole(settings, "side");
  Matrix<std::uint8_t> cells(side, side);
  for (const std::int32_t state : std::get<Mdp>(input).terminal_states()) {
    cells(state / side, state % side) = state + 1 == side * side ? 2 : 1;
  }
  const GridWorld world(context, cells,
                        {{CellRole::open, -1}, {CellRole::wall}, {CellRole::terminal}},
                        settings.at("slip"));
  const HorizonOptions options = {
      .horizon = whole(settings, "sweeps"), .discount = 0.99, .keep_policies = false};
  return [=, &context] {
    HorizonSolution solution = solve_horizon(context, world.model(), options);
    return Outcome{solution.report,
                   static_cast<double>(world.model().transitions()) * options.horizon,
                   std::move(solution.values)};
  };
}

// One small model at many discounts.
Trial batch(const Context& context, const Input& input, const Settings& settings) {
  std::vector<double> discounts(std::max<Index>(1, whole(settings, "problems")));
  for (std::size_t i = 0; i < discounts.size(); ++i)
    discounts[i] = 0.5 + 0.49 * i / discounts.size();
  return [=, &context, &input] {
    const MdpBatchResult result = solve_mdp_batch(context, std::get<Mdp>(input), discounts);
    return Outcome{result.report, static_cast<double>(discounts.size()),
                   result.solutions.back().values, 1e-6};
  };
}

Workload sweeping(std::string_view name, std::vector<Parameter> parameters,
                  decltype(Workload::generate) generate,
                  decltype(Workload::prepare) prepare = sweeps) {
  parameters.push_back(fixed("sweeps", 20));
  return {"bellman", name, "transitions", std::move(parameters), generate, prepare};
}

}  // namespace

std::vector<Workload> bellman_workloads() {
  const auto grid_of = [](double large) -> std::vector<Parameter> {
    return {{"side", {100, 1000, large}}, fixed("slip", 0.2), fixed("walls", 0)};
  };
  const std::vector<Parameter> sparse = {
      {"states", {1e4, 3e5, 3e6}}, fixed("actions", 4), fixed("successors", 8)};
  const std::vector<Parameter> stock = {
      {"capacity", {500, 1e4, 1e5}}, fixed("orders", 40), fixed("demand", 40)};
  const auto solve = [](std::string_view name, std::vector<Parameter> parameters,
                        decltype(Workload::generate) generate, double discount) {
    parameters.push_back(fixed("discount", discount));
    return Workload{"bellman", name, "states", std::move(parameters), generate, solving};
  };
  return {sweeping("grid", grid_of(4000), grid),
          sweeping("random", sparse, random),
          sweeping("inventory", stock, inventory),
          sweeping("dense", {{"states", {100, 1000, 4000}}, fixed("actions", 10)}, random),
          sweeping("grid-function", grid_of(3000), grid, function_sweeps),
          solve("solve-random", sparse, random, 0.99),
          solve("solve-inventory", stock, inventory, 0.999),
          {"bellman",
           "mdp-batch",
           "problems",
           {{"problems", {100, 2000, 2e4}},
            fixed("states", 100),
            fixed("actions", 4),
            fixed("successors", 4)},
           random,
           batch}};
}

}  // namespace reckon::bench
