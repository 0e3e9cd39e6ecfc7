#pragma once

#include "reckon/search/graph.hpp"

namespace reckon::search {

/// distances_from, or nothing if the run is stopped. Safe on any thread.
std::optional<std::vector<double>> find_distances(const Run& run, const Graph& graph,
                                                  Vertex source);

}  // namespace reckon::search
