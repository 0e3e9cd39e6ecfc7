// A greedy coloring and a large clique bound the number of colors. Then each smaller number is
// tried by min-conflicts, which is quick where it works, and else by the complete search.
#include <numeric>
#include <ranges>

#include "host/core/message.hpp"
#include "host/core/time_left.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/run.hpp"
#include "reckon/csp/problems.hpp"

namespace reckon::csp {
namespace {

using Vertices = std::vector<std::int32_t>;

void check(const ColoringGraph& graph) {
  if (graph.vertices < 0) throw InvalidInput("the number of vertices must be 0 or more");
  for (const auto& [a, b] : graph.edges) {
    if (std::min(a, b) >= 0 && std::max(a, b) < graph.vertices) continue;
    throw InvalidInput(
        message("the edge ", a, "-", b, " is not in a graph of ", graph.vertices, " vertices"));
  }
}

class Painter {
 public:
  Painter(const Run& run, const ColoringGraph& graph, std::uint64_t seed)
      : run_(run), seed_(seed), neighbors_(graph.vertices) {
    for (const auto& [a, b] : graph.edges) {
      neighbors_[a].push_back(b);
      neighbors_[b].push_back(a);
    }
    for (Vertices& list : neighbors_) {
      std::ranges::sort(list);
      list.erase(std::ranges::unique(list).begin(), list.end());
    }
    peel();
    find_clique();
  }

  Index clique_size() const { return std::ssize(clique_); }

  std::vector<Value> greedy() const { return complete(std::vector<Value>(neighbors_.size(), -1)); }

  // The vertices that a greedy pass could not be sure of get a model, with the clique's colors
  // fixed.
  Result paint(Index colors) const {
    ColoringGraph core;
    std::vector<std::int32_t> numbers(neighbors_.size(), -1);
    for (const std::int32_t v : order_) {
      if (cores_[v] >= colors) numbers[v] = core.vertices++;
    }
    for (const auto [v, list] : std::views::enumerate(neighbors_)) {
      for (const std::int32_t w : list) {
        if (numbers[v] >= 0 && numbers[w] > numbers[v])
          core.edges.emplace_back(numbers[v], numbers[w]);
      }
    }
    Model model = coloring(core, colors);
    Result result = min_conflicts(
        with_time_left(run_), model,
        {.max_steps = std::min<Index>(200 * Index{core.vertices}, 1'000'000), .seed = seed_});
    if (!result.solution) {
      for (Value color = 0; const std::int32_t v : clique_) {
        if (numbers[v] >= 0) model.add(Var{numbers[v]} == color++);
      }
      result = solve(with_time_left(run_), model, {.seed = seed_});
    }
    if (!result.solution) return result;
    std::vector<Value> all(neighbors_.size(), -1);
    for (const auto [v, number] : std::views::enumerate(numbers)) {
      if (number >= 0) all[v] = result.solution->values[number];
    }
    result.solution->values = complete(std::move(all));
    return result;
  }

 private:
  // Takes away a vertex of least degree again and again (Matula and Beck, 1983). Colored in the
  // reverse order, a vertex meets no more colored neighbors than its core number.
  void peel() {
    std::vector<Vertices> by_degree(neighbors_.size());
    Vertices degrees;
    for (const auto [v, list] : std::views::enumerate(neighbors_)) {
      degrees.push_back(static_cast<std::int32_t>(list.size()));
      by_degree[list.size()].push_back(static_cast<std::int32_t>(v));
    }
    cores_.assign(neighbors_.size(), -1);
    for (std::int32_t degree = 0, core = 0; order_.size() < neighbors_.size();) {
      if (by_degree[degree].empty()) {
        ++degree;
        continue;
      }
      const std::int32_t v = by_degree[degree].back();
      by_degree[degree].pop_back();
      if (cores_[v] >= 0) continue;
      cores_[v] = core = std::max(core, degree);
      order_.push_back(v);
      for (const std::int32_t w : neighbors_[v]) {
        if (cores_[w] < 0) by_degree[--degrees[w]].push_back(w);
      }
      degree = std::max(degree - 1, 0);
    }
    std::ranges::reverse(order_);
  }

  // From each of the densest vertices, it keeps adding the one that leaves the most candidates.
  void find_clique() {
    constexpr Index kMostWork = 100'000'000;
    Index work = 0;
    for (const std::int32_t start : order_) {
      if (cores_[start] < clique_size() ||
          (!clique_.empty() && (work > kMostWork || run_.interrupted())))
        break;
      Vertices clique = {start};
      for (Vertices candidates = neighbors_[start]; !candidates.empty();) {
        std::optional<Vertices> most;
        clique.push_back(0);
        for (const std::int32_t v : candidates) {
          Vertices common;
          std::ranges::set_intersection(candidates, neighbors_[v], std::back_inserter(common));
          work += std::ssize(candidates) + std::ssize(neighbors_[v]);
          if (!most || common.size() > most->size()) {
            most = std::move(common);
            clique.back() = v;
          }
          if (work > kMostWork || most->size() + 1 == candidates.size()) break;
        }
        candidates = *std::move(most);
      }
      if (clique.size() > clique_.size()) clique_ = std::move(clique);
    }
  }

  // Gives each vertex that has none the lowest color that its neighbors lack.
  std::vector<Value> complete(std::vector<Value> colors) const {
    Vertices seen_by(neighbors_.size() + 1, -1);
    for (const std::int32_t v : order_) {
      if (colors[v] >= 0) continue;
      for (const std::int32_t w : neighbors_[v]) {
        if (colors[w] >= 0) seen_by[colors[w]] = v;
      }
      colors[v] =
          std::ranges::find_if(seen_by, [&](std::int32_t by) { return by != v; }) - seen_by.begin();
    }
    return colors;
  }

  const Run& run_;
  std::uint64_t seed_;
  std::vector<Vertices> neighbors_;
  Vertices order_;
  Vertices cores_;
  Vertices clique_;
};

// Numbers the colors that are used from 0, and returns how many they are.
Index renumber(std::vector<Value>& colors) {
  std::vector<Value> numbers(colors.size(), -1);
  Index count = 0;
  for (Value& color : colors) {
    if (numbers[color] < 0) numbers[color] = count++;
    color = numbers[color];
  }
  return count;
}

}  // namespace

Model coloring(const ColoringGraph& graph, Index colors) {
  check(graph);
  Model model;
  const std::vector<Var> vertices = model.variables(graph.vertices, 0, colors - 1);
  for (const auto& [a, b] : graph.edges) model.add(all_different({vertices[a], vertices[b]}));
  return model;
}

ColoringResult color_graph(const Context& context, const ColoringGraph& graph,
                           std::optional<Index> colors, std::uint64_t seed) {
  Run run(context);
  check(graph);
  if (colors && *colors < 0)
    throw InvalidInput(message("the number of colors must be 0 or more, not ", *colors));
  context.require_memory(Memory::host, 100.0 * graph.vertices + 200.0 * graph.edges.size(),
                         "coloring the graph");
  ColoringResult result;
  if (std::ranges::any_of(graph.edges, [](auto edge) { return edge.first == edge.second; })) {
    return {.status = Status::unsatisfiable, .colors = {}, .report = run.report()};
  }
  const Painter painter(run, graph, seed);
  result.colors = painter.greedy();
  result.color_count = renumber(result.colors);
  result.lower_bound = painter.clique_size();
  while (result.color_count > std::max(result.lower_bound, colors.value_or(0)) &&
         result.lower_bound <= colors.value_or(INT64_MAX)) {
    const Index tried = colors.value_or(result.color_count - 1);
    Result attempt = painter.paint(tried);
    result.stopped = attempt.stopped;
    if (attempt.status == Status::unsatisfiable) result.lower_bound = tried + 1;
    if (!attempt.solution) break;
    result.colors = std::move(attempt.solution->values);
    result.color_count = renumber(result.colors);
  }
  result.status = result.color_count == result.lower_bound ? Status::optimal : Status::satisfied;
  if (result.color_count > colors.value_or(INT64_MAX)) {
    result.status = result.lower_bound > *colors ? Status::unsatisfiable : Status::unknown;
    result.colors.clear();
    result.color_count = 0;
  }
  result.report = run.report();
  return result;
}

}  // namespace reckon::csp
