#include "bench/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "host/core/message.hpp"

namespace reckon::bench {
namespace {

int whole(const Settings& settings, const char* name) {
  const double value = settings.at(name);
  if (value == std::floor(value) && value >= 0 && value <= INT32_MAX)
    return static_cast<int>(value);
  throw InvalidInput(
      message(name, " must be a whole number from 0 to ", INT32_MAX, ", not ", value));
}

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

datasets::Blobs blob_shape(const Settings& s) {
  return {whole(s, "points"), whole(s, "features"), whole(s, "centers"), s.at("spread")};
}

Input blobs(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context, blob_shape(s), seed);
}

Input labeled_blobs(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context, datasets::LabeledBlobs{blob_shape(s), whole(s, "classes")}, seed);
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

// The work is the distances that plain Lloyd would take, whatever the kernels skip.
Trial lloyd(const Context& context, const Input& input, const Settings& settings) {
  const auto& points = std::get<Matrix<float>>(input);
  const KMeansOptions options = {.clusters = whole(settings, "clusters"),
                                 .init = KMeansInit::random,
                                 .max_iterations = whole(settings, "iterations")};
  const auto prepared = std::make_shared<PreparedPoints>(context, points, options.clusters);

  return [=, &context, &points] {
    Matrix<double> centroids(std::min<Index>(options.clusters, points.rows()), points.columns());
    const KMeansSummary summary = kmeans_into(context, *prepared, {centroids.view()}, options);
    const double passes = summary.iterations + 1;
    return Outcome{summary.report, passes * points.rows() * options.clusters, centroids.cells()};
  };
}

// The SVM reads its rows on the host, so its times include the transfer to a device.
Trial train(const Context& context, const Input& input, const Settings& settings) {
  const auto& data = std::get<datasets::LabeledRows>(input);
  return [&context, &data, c = settings.at("c")] {
    const SvmResult result = svm_train(context, {data.rows, data.labels}, {.c = c});
    return Outcome{result.report, static_cast<double>(data.rows.rows()), {result.objective}, 1e-5};
  };
}

// Every row is classified by a model of the first few, which the CPU fits for every backend.
Trial predict(const Context& context, const Input& input, const Settings& settings) {
  const auto& data = std::get<datasets::LabeledRows>(input);
  const Index count = std::min<Index>(whole(settings, "training"), data.rows.rows());
  ContextOptions fitting = context.options();
  fitting.backend = Backend::cpu;
  const auto model = std::make_shared<SvmModel>(
      svm_train(Context(fitting), {data.rows.view().slice(0, count), {data.labels.data(), count}},
                {.c = settings.at("c")})
          .model);
  const auto prepared = std::make_shared<PreparedSvm>(context, *model);

  return [model, prepared, &context, &data] {
    Outcome outcome = {{}, static_cast<double>(data.rows.rows()), data.labels};
    outcome.report = svm_predict_into(context, *prepared, data.rows, outcome.answer).report;
    return outcome;
  };
}

Parameter fixed(std::string_view name, double value) { return {name, {value, value, value}}; }

Workload clustering(std::string_view name, const std::array<double, 3>& points, double features,
                    double centers, double spread, double clusters) {
  return {"kmeans",
          name,
          "distances",
          {{"points", points},
           fixed("features", features),
           fixed("centers", centers),
           fixed("spread", spread),
           fixed("clusters", clusters),
           fixed("iterations", 10)},
          blobs,
          lloyd};
}

Workload classifying(std::string_view name, std::vector<Parameter> parameters, double features,
                     double classes, double spread, decltype(Workload::prepare) prepare) {
  parameters.insert(parameters.end(),
                    {fixed("features", features), fixed("classes", classes),
                     fixed("centers", 8 * classes), fixed("spread", spread), fixed("c", 1)});
  return {"svm", name, "rows", std::move(parameters), labeled_blobs, prepare};
}

Workload sweeping(std::string_view name, std::vector<Parameter> parameters,
                  decltype(Workload::generate) generate) {
  parameters.push_back(fixed("sweeps", 20));
  return {"bellman", name, "transitions", std::move(parameters), generate, sweeps};
}

template <class Names>
std::string join(const Names& names) {
  std::string text;
  for (const auto& name : names) text += message(text.empty() ? "" : ", ", name);
  return text;
}

}  // namespace

std::span<const Workload> workloads() {
  static const std::vector<Workload> all = {
      sweeping("grid", {{"side", {100, 1000, 4000}}, fixed("slip", 0.2), fixed("walls", 0)}, grid),
      sweeping("random", {{"states", {1e4, 3e5, 3e6}}, fixed("actions", 4), fixed("successors", 8)},
               random),
      sweeping("inventory",
               {{"capacity", {500, 1e4, 1e5}}, fixed("orders", 40), fixed("demand", 40)},
               inventory),
      sweeping("dense", {{"states", {100, 1000, 4000}}, fixed("actions", 10)}, random),
      clustering("narrow", {2e4, 2e6, 2e7}, 3, 100, 1, 64),
      clustering("wide", {2e3, 5e4, 5e5}, 512, 400, 8, 256),
      clustering("noise", {5e3, 1e5, 1e6}, 64, 1, 1, 1000),
      clustering("duplicates", {1e4, 1e6, 1e7}, 16, 500, 0, 50),
      classifying("svm-wide", {{"points", {1e3, 1e4, 6e4}}}, 784, 2, 15, train),
      classifying("svm-narrow", {{"points", {2e3, 3e4, 2e5}}}, 8, 2, 6, train),
      classifying("svm-classes", {{"points", {2e3, 2e4, 1e5}}}, 16, 26, 4, train),
      classifying("svm-predict", {{"points", {2e3, 5e4, 5e5}}, {"training", {1e3, 5e3, 1e4}}}, 64,
                  10, 12, predict)};
  return all;
}

Settings Workload::settings(Size size, const Settings& overrides) const {
  Settings result;
  for (const Parameter& parameter : parameters) {
    const auto given = overrides.find(parameter.name);
    result.emplace(parameter.name, given != overrides.end()
                                       ? given->second
                                       : parameter.by_size.at(static_cast<std::size_t>(size)));
  }
  return result;
}

std::vector<const Workload*> select_workloads(std::span<const std::string> names,
                                              const Settings& overrides) {
  std::vector<const Workload*> selected;
  std::set<std::string_view> known_names;
  std::set<std::string_view> known_parameters;
  for (const Workload& workload : workloads()) {
    known_names.insert({workload.family, workload.name});
    const auto matches = [&](const std::string& n) {
      return n == workload.family || n == workload.name;
    };
    if (!names.empty() && std::none_of(names.begin(), names.end(), matches)) continue;
    selected.push_back(&workload);
    for (const Parameter& parameter : workload.parameters) known_parameters.insert(parameter.name);
  }
  for (const std::string& name : names) {
    if (known_names.contains(name)) continue;
    throw InvalidInput(
        message("there is no workload or family '", name, "'; there are ", join(known_names)));
  }
  for (const auto& [name, value] : overrides) {
    if (known_parameters.contains(name)) continue;
    throw InvalidInput(
        message("there is no parameter '", name, "'; there are ", join(known_parameters)));
  }
  return selected;
}

bool same_answer(const Outcome& a, const Outcome& b) {
  double scale = 0;
  for (const double value : a.answer) scale = std::max(scale, std::abs(value));
  return a.work == b.work &&
         std::equal(a.answer.begin(), a.answer.end(), b.answer.begin(), b.answer.end(),
                    [&](double x, double y) { return std::abs(x - y) <= a.tolerance * scale; });
}

}  // namespace reckon::bench
