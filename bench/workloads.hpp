// The workloads that `reckon bench`, `reckon generate` and the Google Benchmark suite share.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "datasets/generators.hpp"
#include "reckon/reckon.hpp"

namespace reckon::bench {

enum class Size { small, medium, large };
inline constexpr std::array<std::string_view, 3> kSizeNames = {"small", "medium", "large"};

using Settings = std::map<std::string, double, std::less<>>;
/// Positions of a game, each as the names of the moves that lead to it.
using Openings = std::vector<std::string>;
using Input = std::variant<Mdp, Matrix<float>, datasets::LabeledRows, BayesNet, Openings>;

struct Outcome {
  RunReport report;
  double work = 0;             ///< In the workload's unit.
  std::vector<double> answer;  ///< Every backend must give the same, up to `tolerance`.
  double tolerance = 1e-9;     ///< As a part of the largest entry.
  /// The standard errors of a sampled answer, whose work may differ between backends too.
  std::vector<double> errors = {};
};

/// One timed call, on an input that is already on its backend.
using Trial = std::function<Outcome()>;

struct Parameter {
  std::string_view name;
  std::array<double, 3> by_size;
};

struct Workload {
  std::string_view family;
  std::string_view name;
  std::string_view unit;  ///< What the throughput counts each second.
  std::vector<Parameter> parameters;
  Input (*generate)(const Context& context, const Settings& settings, std::uint64_t seed);
  /// The trial refers to `context` and `input`.
  Trial (*prepare)(const Context& context, const Input& input, const Settings& settings);

  /// The parameters at `size`, with those of `overrides` that this workload has.
  Settings settings(Size size, const Settings& overrides = {}) const;
};

std::span<const Workload> workloads();

/// The workloads with any of these names or families; all of them for none. Throws InvalidInput for
/// an unknown name, and for an override that none of them has.
std::vector<const Workload*> select_workloads(std::span<const std::string> names,
                                              const Settings& overrides);

bool same_answer(const Outcome& a, const Outcome& b);

}  // namespace reckon::bench
