// Each landmark is the vertex that is farthest from all earlier ones. Distances are rounded down to
// 30 bits of one unit, so that a bound is a few vector subtractions within a cache line or two.
#include <cmath>

#include "host/core/message.hpp"
#include "host/search/distances.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::search {
namespace {

constexpr int kMostLandmarks = 256;
constexpr int kBits = 30;
constexpr std::int32_t kNoPath = INT32_MAX;  // Less any distance, it is still above all distances.

struct Column {
  Column() = default;
  explicit Column(const std::vector<double>& distances) {
    double longest = 0x1p-900;
    for (const double each : distances)
      longest = each < kUnreachable ? std::max(longest, each) : longest;
    exponent = std::ilogb(longest) + 1 - kBits;
    const double scale = std::ldexp(1, -exponent);
    units.reserve(distances.size());
    for (const double each : distances) {
      units.push_back(each < kUnreachable ? static_cast<std::int32_t>(each * scale) : kNoPath);
      is_whole = is_whole && each == std::floor(each);
    }
  }

  std::vector<std::int32_t> units;  // Empty if the run was stopped.
  int exponent = INT32_MIN;
  bool is_whole = true;
};

// Distances from a vertex in the main part of the graph, if a few tries find one.
std::vector<double> survey(const Run& run, const Graph& graph) {
  constexpr Index kTries = 8;
  std::vector<double> best;
  Index fewest_missed = INT64_MAX;
  for (Index i = 0; i < kTries && fewest_missed > graph.size() / 2; ++i) {
    auto distances = find_distances(run, graph, static_cast<Vertex>(i * graph.size() / kTries));
    if (!distances) break;
    if (const Index missed = std::ranges::count(*distances, kUnreachable); missed < fewest_missed) {
      fewest_missed = missed;
      best = *std::move(distances);
    }
  }
  return best;
}

std::vector<Vertex> choose(const Run& run, const Graph& graph, int count,
                           std::vector<Column>& columns) {
  std::vector<double> nearest = survey(run, graph);
  std::ranges::replace(nearest, kUnreachable, -1);
  std::vector<Vertex> chosen;
  while (!nearest.empty() && std::ssize(chosen) < count) {
    run.progress({"landmarks", std::ssize(chosen), count});
    const auto farthest = static_cast<Vertex>(std::ranges::max_element(nearest) - nearest.begin());
    if (!chosen.empty() && nearest[farthest] <= 0) break;
    const auto distances = find_distances(run, graph, farthest);
    if (!distances) break;
    for (auto&& [known, distance] : std::views::zip(nearest, *distances)) {
      const bool replaces_survey = chosen.empty() && known >= 0 && distance < kUnreachable;
      known = replaces_survey ? distance : std::min(known, distance);
    }
    chosen.push_back(farthest);
    columns.emplace_back(*distances);
  }
  return chosen;
}

}  // namespace

Landmarks::Landmarks(const Context& context, const Graph& graph, int count)
    : graph_size_(graph.size()) {
  if (count < 1 || count > kMostLandmarks) {
    throw InvalidInput(message("there must be 1 to ", kMostLandmarks, " landmarks, not ", count));
  }
  if (graph_size_ == 0) return;
  const Run run(context);
  const Graph backward = graph.reversed(context);
  symmetric_ = backward.has_same_arcs(graph);
  context.require_memory(Memory::host, (symmetric_ ? 8.0 : 16.0) * count * graph_size_,
                         message(count, " landmarks"));
  std::vector<Column> columns;
  const std::vector<Vertex> chosen = choose(run, graph, count, columns);
  const Index outward = std::ssize(chosen);
  if (!symmetric_) {
    columns.resize(2 * outward);
    parallel_tasks(context, outward, [&](Index i) {
      if (auto to = find_distances(run, backward, chosen[i])) columns[outward + i] = Column(*to);
    });
  }
  std::erase_if(columns, [](const Column& column) { return column.units.empty(); });
  if (columns.empty()) return;

  const int exponent = std::ranges::max(columns | std::views::transform(&Column::exponent));
  unit_ = std::ldexp(1, exponent);
  slack_ = exponent <= 0 && std::ranges::all_of(columns, &Column::is_whole) ? 0 : 1;
  width_ = std::ssize(columns);
  table_ = make_vector<std::int32_t>(width_ * graph_size_);
  for (Index vertex = 0; vertex < graph_size_; ++vertex) {
    for (Index j = 0; j < width_; ++j) {
      std::int32_t units = columns[j].units[vertex];
      if (units != kNoPath) units >>= std::min(exponent - columns[j].exponent, kBits);
      table_[vertex * width_ + j] = j < outward ? -units : units;
    }
  }
}

double Landmarks::lower_bound(Vertex from, Vertex to) const {
  const std::int32_t* here = table_.data() + from * width_;
  const std::int32_t* there = table_.data() + to * width_;
  std::int32_t most = 0;
  std::int32_t least = 0;
  for (Index j = 0; j < width_; ++j) {
    most = std::max(most, here[j] - there[j]);
    least = std::min(least, here[j] - there[j]);
  }
  if (symmetric_) most = std::max(most, -least);
  return most >> kBits != 0 ? kUnreachable : std::max(most - slack_, 0) * unit_;
}

}  // namespace reckon::search
