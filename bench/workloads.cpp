#include "bench/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/families/families.hpp"
#include "host/core/message.hpp"

namespace reckon::bench {
namespace {

template <class Names>
std::string join(const Names& names) {
  std::string text;
  for (const auto& name : names) text += message(text.empty() ? "" : ", ", name);
  return text;
}

}  // namespace

int whole(const Settings& settings, const char* name) {
  const double value = settings.at(name);
  if (value == std::floor(value) && value >= 0 && value <= INT32_MAX)
    return static_cast<int>(value);
  throw InvalidInput(
      message(name, " must be a whole number from 0 to ", INT32_MAX, ", not ", value));
}

std::span<const Workload> workloads() {
  static const std::vector<Workload> all = [] {
    std::vector<Workload> joined;
    for (const auto& family : {
             bellman_workloads(),
             kmeans_workloads(),
             sampling_workloads(),
             svm_workloads(),
             rollout_workloads(),
         }) {
      joined.insert(joined.end(), family.begin(), family.end());
    }
    return joined;
  }();
  return all;
}

Settings Workload::settings(Size size, const Settings& overrides) const {
  Settings result;
  for (const Parameter& parameter : parameters) {
    const auto given = overrides.find(parameter.name);
    result.emplace(parameter.name, given != overrides.end()
                                       ? given->second
                                       : parameter.by_size.at(std::to_underlying(size)));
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
    if (!names.empty() && std::ranges::none_of(names, matches)) continue;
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
  if (!a.errors.empty()) {
    if (b.errors.size() != a.errors.size()) return false;
    for (std::size_t i = 0; i < a.errors.size(); ++i) {
      if (std::abs(a.answer[i] - b.answer[i]) > 6 * std::hypot(a.errors[i], b.errors[i]))
        return false;
    }
    return true;
  }
  double scale = 0;
  for (const double value : a.answer) scale = std::max(scale, std::abs(value));
  return a.work == b.work && std::ranges::equal(a.answer, b.answer, [&](double x, double y) {
           return std::abs(x - y) <= a.tolerance * scale;
         });
}

}  // namespace reckon::bench
