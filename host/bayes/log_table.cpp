#include "host/bayes/log_table.hpp"

#include <algorithm>
#include <cmath>

#include "host/bayes/axes.hpp"

namespace reckon::bayes {

bool LogTable::holds(int variable) const {
  return std::ranges::find(scope, variable) != scope.end();
}

void LogTable::multiply(const LogTable& other, std::span<const int> sizes) {
  for_each_cell(axes_between(scope, other.scope, sizes),
                [&](Index cell, Index offset) { logs[cell] += other.logs[offset]; });
}

std::pair<std::vector<int>, std::vector<double>> slice_table(const Question& question,
                                                             int variable) {
  const std::vector<int>& sizes = question.network.sizes;
  const Node& node = question.network.nodes[variable];
  std::vector<int> scope;
  const double* start = node.table.data();
  for (const int member : node.family) {
    if (question.is_free(member)) {
      scope.push_back(member);
    } else {
      start += question.fixed_state(member) * stride_in(node.family, member, sizes);
    }
  }
  std::vector<double> entries(static_cast<std::size_t>(count_cells(scope, sizes)));
  for_each_cell(axes_between(scope, node.family, sizes),
                [&](Index cell, Index offset) { entries[cell] = start[offset]; });
  return {std::move(scope), std::move(entries)};
}

LogTable log_table(const Question& question, int variable) {
  auto [scope, entries] = slice_table(question, variable);
  for (double& entry : entries) entry = entry > 0 ? std::log(entry) : -HUGE_VAL;
  return {std::move(scope), std::move(entries)};
}

std::vector<LogTable> absorb_subsets(std::vector<LogTable> tables, std::span<const int> sizes) {
  constexpr std::size_t kMostTried = 32;  // Keeps the time linear around a hub.
  std::ranges::stable_sort(
      tables, [](const LogTable& a, const LogTable& b) { return a.logs.size() > b.logs.size(); });
  std::vector<LogTable> kept;
  std::vector<std::vector<std::size_t>> holders(sizes.size());
  const std::vector<std::size_t> first_table = {0};
  for (LogTable& table : tables) {
    std::span<const std::size_t> hosts(first_table.data(), kept.empty() ? 0 : 1);
    for (const int variable : table.scope) {
      const bool fewer = variable == table.scope.front() || holders[variable].size() < hosts.size();
      if (fewer) hosts = holders[variable];
    }
    hosts = hosts.first(std::min(hosts.size(), kMostTried));
    const auto host = std::ranges::find_if(hosts, [&](std::size_t each) {
      return std::ranges::all_of(table.scope,
                                 [&](int variable) { return kept[each].holds(variable); });
    });
    if (host != hosts.end()) {
      kept[*host].multiply(table, sizes);
      continue;
    }
    for (const int variable : table.scope) holders[variable].push_back(kept.size());
    kept.push_back(std::move(table));
  }
  return kept;
}

}  // namespace reckon::bayes
