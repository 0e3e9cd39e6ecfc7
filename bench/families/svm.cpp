#include <algorithm>
#include <memory>

#include "bench/families/families.hpp"

namespace reckon::bench {
namespace {

Input labeled_blobs(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context, datasets::LabeledBlobs{blob_shape(s), whole(s, "classes")}, seed);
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

Workload classifying(std::string_view name, std::vector<Parameter> parameters, double features,
                     double classes, double spread, decltype(Workload::prepare) prepare) {
  parameters.insert(parameters.end(),
                    {fixed("features", features), fixed("classes", classes),
                     fixed("centers", 8 * classes), fixed("spread", spread), fixed("c", 1)});
  return {"svm", name, "rows", std::move(parameters), labeled_blobs, prepare};
}

}  // namespace

std::vector<Workload> svm_workloads() {
  return {classifying("svm-wide", {{"points", {1e3, 1e4, 6e4}}}, 784, 2, 15, train),
          classifying("svm-narrow", {{"points", {2e3, 3e4, 2e5}}}, 8, 2, 6, train),
          classifying("svm-classes", {{"points", {2e3, 2e4, 1e5}}}, 16, 26, 4, train),
          classifying("svm-predict", {{"points", {2e3, 5e4, 5e5}}, {"training", {1e3, 5e3, 1e4}}},
                      64, 10, 12, predict)};
}

}  // namespace reckon::bench
