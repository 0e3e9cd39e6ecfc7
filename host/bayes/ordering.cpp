#include "host/bayes/ordering.hpp"

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <queue>

#include "host/bayes/axes.hpp"
#include "reckon/core/random.hpp"

namespace reckon::bayes {
namespace {

constexpr double kCellsPerProbe = 8;
constexpr double kCellsPerVariable = 250;
constexpr double kPlanningShare = 0.25;
constexpr int kMostAttempts = 64;

// Open addressing. Edges are never removed, as nobody asks about an eliminated variable.
class EdgeSet {
 public:
  explicit EdgeSet(std::size_t expected) : slots_(std::bit_ceil(4 * expected + 4)) {}

  bool contains(int a, int b) const { return slots_[slot_of(key_of(a, b))] != 0; }

  void insert(int a, int b) {
    if (3 * ++count_ > slots_.size()) {
      for (const std::uint64_t key : std::exchange(slots_, Slots(4 * slots_.size()))) {
        if (key != 0) slots_[slot_of(key)] = key;
      }
    }
    slots_[slot_of(key_of(a, b))] = key_of(a, b);
  }

 private:
  using Slots = std::vector<std::uint64_t>;

  static std::uint64_t key_of(int a, int b) {
    return static_cast<std::uint64_t>(std::max(a, b)) << 32 | std::min(a, b);
  }

  std::size_t slot_of(std::uint64_t key) const {
    std::size_t slot = key * 0x9E3779B97F4A7C15 >> (std::countl_zero(slots_.size()) + 1);
    while (slots_[slot] != 0 && slots_[slot] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  Slots slots_;
  std::size_t count_ = 0;
};

// The graph of which variables share a table. Each variable's fill, the weight of the edges that
// its elimination would add, is kept up to date, so a variable with many neighbors costs no more.
class Elimination {
 public:
  // Attempt 0 is weighted min-fill. The others weigh differently, and later ones add noise.
  Elimination(const Network& network, const std::vector<Role>& roles, int attempt)
      : network_(network),
        roles_(roles),
        attempt_(attempt),
        edges_(2 * std::count_if(roles.begin(), roles.end(), is_axis)),
        vertex_of_(roles.size(), -1) {
    RandomStream random(0, attempt);
    for (int variable = 0; variable < network.size(); ++variable) {
      if (!is_axis(roles[variable])) continue;
      vertex_of_[variable] = static_cast<int>(vertices_.size());
      const double size = network.sizes[variable];
      vertices_.push_back({.neighbors = std::pmr::vector<int>(&pool_),
                           .variable = variable,
                           .weight = attempt % 3 == 2 ? 1 : size,
                           .log_size = std::log2(static_cast<float>(size)),
                           .noise = attempt < 3 ? 1 : 1 + random.uniform() / 2});
      vertices_.back().neighbors.reserve(8);
    }
    std::vector<int> scope;
    for (int variable = 0; variable < network.size(); ++variable) {
      if (roles[variable] == Role::absent) continue;
      scope.clear();
      for (const int member : network.nodes[variable].family) {
        if (vertex_of_[member] >= 0) scope.push_back(vertex_of_[member]);
      }
      connect(scope);
    }
  }

  Ordering run(const OrderingOptions& options) {
    for (int vertex = 0; vertex < std::ssize(vertices_); ++vertex) touch(vertex);
    for (const int variable : options.first) {
      if (!ordering_.complete || roles_[variable] != Role::summed) continue;
      if (!vertices_[vertex_of_[variable]].gone)
        eliminate(vertex_of_[variable], options.most_cells);
    }
    while (ordering_.complete) {
      const int next = cheapest();
      if (next < 0) break;
      eliminate(next, options.most_cells);
    }
    ordering_.effort =
        kCellsPerProbe * probes_ + kCellsPerVariable * vertices_.size() + 4.0 * network_.size();
    return std::move(ordering_);
  }

 private:
  struct Vertex {
    std::pmr::vector<int> neighbors;  // Eliminated ones are dropped when the list is next read.
    int variable = 0;
    double weight = 1;
    double log_size = 0;
    double noise = 1;
    double fill = 0;
    double neighbor_weight = 0;
    double neighbor_log_size = 0;
    int degree = 0;
    int version = 0;
    bool touched = false;
    bool gone = false;
  };

  struct Candidate {
    float score;
    float log_cells;
    int vertex;
    int version;

    bool operator<(const Candidate& other) const {
      return std::tie(score, log_cells, vertex) >
             std::tie(other.score, other.log_cells, other.vertex);
    }
  };

  std::span<const int> neighbors(int vertex) {
    Vertex& of = vertices_[vertex];
    if (std::ssize(of.neighbors) > of.degree) {
      std::erase_if(of.neighbors, [&](int each) { return vertices_[each].gone; });
    }
    return of.neighbors;
  }

  void touch(int vertex) {
    if (!std::exchange(vertices_[vertex].touched, true)) touched_.push_back(vertex);
  }

  void connect(std::span<const int> clique) {
    for (std::size_t i = 0; i < clique.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (!edges_.contains(clique[i], clique[j])) add_edge(clique[i], clique[j]);
      }
      probes_ += static_cast<double>(i);
    }
  }

  void add_edge(int a, int b) {
    if (vertices_[a].degree > vertices_[b].degree) std::swap(a, b);
    double shared_weight = 0;
    for (const int each : neighbors(a)) {
      if (!edges_.contains(each, b)) continue;
      shared_weight += vertices_[each].weight;
      vertices_[each].fill -= vertices_[a].weight * vertices_[b].weight;
      touch(each);
    }
    probes_ += vertices_[a].degree + 4;
    edges_.insert(a, b);
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      Vertex& end = vertices_[from];
      end.fill += vertices_[to].weight * (end.neighbor_weight - shared_weight);
      end.neighbor_weight += vertices_[to].weight;
      end.neighbor_log_size += vertices_[to].log_size;
      end.neighbors.push_back(to);
      ++end.degree;
    }
  }

  // Returns -1 when no variable is left.
  int cheapest() {
    for (const int vertex : touched_) {
      Vertex& each = vertices_[vertex];
      each.touched = false;
      if (each.gone || roles_[each.variable] == Role::kept) continue;
      const double score = each.fill * each.noise / (attempt_ % 3 == 1 ? each.weight : 1);
      queue_.push({static_cast<float>(score),
                   static_cast<float>(each.neighbor_log_size + each.log_size), vertex,
                   ++each.version});
    }
    touched_.clear();
    while (!queue_.empty()) {
      const Candidate best = queue_.top();
      queue_.pop();
      if (best.version == vertices_[best.vertex].version) return best.vertex;
    }
    return -1;
  }

  void eliminate(int vertex, double most_cells) {
    Vertex& leaving = vertices_[vertex];
    const std::span<const int> around = neighbors(vertex);
    double left_cells = 1;
    for (const int each : around) left_cells *= network_.sizes[vertices_[each].variable];
    ordering_.variables.push_back(leaving.variable);
    ordering_.cells.push_back(left_cells * network_.sizes[leaving.variable]);
    ordering_.total_cells += ordering_.cells.back();
    if (left_cells > most_cells) {
      ordering_.complete = false;
      return;
    }
    if (leaving.fill > 0) connect(around);
    leaving.gone = true;
    for (const int each : around) {
      Vertex& other = vertices_[each];
      other.neighbor_weight -= leaving.weight;
      other.neighbor_log_size -= leaving.log_size;
      other.fill -=
          leaving.weight * (other.neighbor_weight - (leaving.neighbor_weight - other.weight));
      --other.degree;
      touch(each);
    }
  }

  const Network& network_;
  const std::vector<Role>& roles_;
  int attempt_;
  std::pmr::monotonic_buffer_resource pool_{4096, std::pmr::new_delete_resource()};
  EdgeSet edges_;
  std::vector<int> vertex_of_;
  std::vector<Vertex> vertices_;
  std::vector<int> touched_;
  std::priority_queue<Candidate> queue_;
  Ordering ordering_;
  double probes_ = 0;
};

}  // namespace

Ordering find_ordering(const Network& network, const std::vector<Role>& roles,
                       const OrderingOptions& options) {
  return Elimination(network, roles, 0).run(options);
}

void improve_ordering(const Network& network, const std::vector<Role>& roles,
                      const OrderingOptions& options, Ordering& best, double most_effort) {
  const double each = best.effort;
  double effort = each;
  for (int attempt = 1; attempt < kMostAttempts && effort + each <= most_effort; ++attempt) {
    const bool hopeless = !best.complete && attempt >= 3;
    if (hopeless || (best.complete && effort + each > kPlanningShare * best.total_cells)) break;
    Ordering other = Elimination(network, roles, attempt).run(options);
    effort += other.effort;
    if (other.complete && (!best.complete || other.total_cells < best.total_cells)) {
      best = std::move(other);
    }
  }
}

}  // namespace reckon::bayes
