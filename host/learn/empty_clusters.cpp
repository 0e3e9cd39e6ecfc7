#include <algorithm>
#include <map>
#include <utility>

#include "host/learn/lloyd.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::lloyd {
namespace {

// The mean of many copies of a point can be this far from it, relative to its squared norm.
constexpr double kSquaredMeanRounding = 1e-20;
constexpr Index kRowsPerChunk = 128 << 10;

// The farthest points, by (-distance, cluster), so that copies of a point share one entry.
class Farthest {
 public:
  explicit Farthest(std::size_t capacity) : capacity_(capacity) {}

  double cutoff() const { return cutoff_; }
  const auto& rows() const { return rows_; }

  void offer(double distance, std::int32_t cluster, Index row) {
    rows_.try_emplace({-distance, cluster}, row);
    if (rows_.size() > capacity_) rows_.erase(std::prev(rows_.end()));
    if (rows_.size() == capacity_) cutoff_ = -rows_.rbegin()->first.first;
  }

 private:
  std::size_t capacity_;
  double cutoff_ = 0;
  std::map<std::pair<double, std::int32_t>, Index> rows_;
};

struct Range {
  double least = kInfinity;
  double greatest = 0;
};

}  // namespace

bool fill_empty_clusters(Run& run, Workspace& workspace) {
  Steps& steps = workspace.steps();
  std::vector<double> distances_copy;
  std::vector<std::int32_t> labels_copy;
  const double* distances = on_host(run, steps.squared_distances(run), distances_copy).data;
  const std::int32_t* labels = on_host(run, steps.labels(), labels_copy).data;
  const double* weights = workspace.weights().data;
  const Index points = steps.labels().size;
  std::vector<Index> members(steps.members().size);
  run.transfer(steps.members(), VectorView<Index>(members));
  Matrix<double> centroids(steps.centroids().rows, steps.centroids().columns);
  run.transfer(steps.centroids(), centroids.view());

  std::vector<std::int32_t> empty;
  for (std::int32_t c = 0; c < centroids.rows(); ++c) {
    if (members[c] == 0) empty.push_back(c);
  }

  // A cluster whose points are all copies has none to give, though rounding may set them apart from
  // its centroid. Taking one would empty it again at the next pass, for ever.
  std::vector<Range> ranges(members.size());
  for (Index i = 0; i < points; ++i) {
    if (weights != nullptr && weights[i] == 0) continue;
    Range& range = ranges[labels[i]];
    if (distances[i] < range.least) range.least = distances[i];
    if (distances[i] > range.greatest) range.greatest = distances[i];
  }
  std::vector<char> can_give(members.size());
  for (Index c = 0; c < centroids.rows(); ++c) {
    double squared_norm = 0;
    for (Index j = 0; j < centroids.columns(); ++j)
      squared_norm += centroids(c, j) * centroids(c, j);
    const auto [least, greatest] = ranges[c];
    const bool spread = greatest > least || greatest > kSquaredMeanRounding * squared_norm;
    can_give[c] = members[c] > 1 && spread ? 1 : 0;
  }
  if (std::count(can_give.begin(), can_give.end(), 1) == 0) return false;

  // A point is passed over only as the last of a cluster that has given one, so twice the number of
  // empty clusters is enough.
  const Index grain = std::max(kRowsPerChunk, divide_up(points, run.context().threads()));
  std::vector<Farthest> parts(divide_up(points, grain), Farthest(2 * empty.size()));
  parallel_for(run.context(), points, grain, [&](const Chunk& chunk) {
    Farthest& farthest = parts[chunk.index];
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (distances[i] < farthest.cutoff() || distances[i] == 0) continue;
      if (can_give[labels[i]] == 0 || (weights != nullptr && weights[i] == 0)) continue;
      farthest.offer(distances[i], labels[i], i);
    }
  });
  Farthest farthest(2 * empty.size());
  for (const Farthest& part : parts) {
    for (const auto& [key, row] : part.rows()) farthest.offer(-key.first, key.second, row);
  }

  std::vector<Index> rows;
  for (const auto& [key, row] : farthest.rows()) {
    if (rows.size() < empty.size() && members[key.second]-- > 1) rows.push_back(row);
  }
  steps.reassign(run, rows, {empty.data(), rows.size()});
  return true;
}

}  // namespace reckon::lloyd
