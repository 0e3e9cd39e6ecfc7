// Each family's workloads, and what their definitions share.
#pragma once

#include "bench/workloads.hpp"

namespace reckon::bench {

std::vector<Workload> bellman_workloads();
std::vector<Workload> kmeans_workloads();
std::vector<Workload> rollout_workloads();
std::vector<Workload> sampling_workloads();
std::vector<Workload> svm_workloads();

/// Throws InvalidInput unless the setting is a count.
int whole(const Settings& settings, const char* name);

/// The same at every size.
inline Parameter fixed(std::string_view name, double value) {
  return {name, {value, value, value}};
}

inline datasets::Blobs blob_shape(const Settings& s) {
  return {whole(s, "points"), whole(s, "features"), whole(s, "centers"), s.at("spread")};
}

}  // namespace reckon::bench
