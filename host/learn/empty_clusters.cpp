#include <algorithm>
#include <map>
#include <utility>

#include "host/learn/lloyd.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::lloyd {
namespace {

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

  std::vector<std::int32_t> empty;
  for (std::int32_t c = 0; c < std::ssize(members); ++c) {
    if (members[c] == 0) empty.push_back(c);
  }

  // A point is passed over only as the last of a cluster that has given one, so twice the number of
  // empty clusters is enough.
  const Index grain = std::max(kRowsPerChunk, divide_up(points, run.context().threads()));
  std::vector<Farthest> parts(divide_up(points, grain), Farthest(2 * empty.size()));
  parallel_for(run.context(), points, grain, [&](const Chunk& chunk) {
    Farthest& farthest = parts[chunk.index];
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (distances[i] < farthest.cutoff() || distances[i] == 0) continue;
      if (members[labels[i]] < 2 || (weights != nullptr && weights[i] == 0)) continue;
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
  if (rows.empty()) return false;
  steps.reassign(run, rows, {empty.data(), rows.size()});
  return true;
}

}  // namespace reckon::lloyd
