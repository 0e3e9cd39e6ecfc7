#include <algorithm>
#include <array>
#include <cmath>
#include <queue>
#include <unordered_set>

#include "host/learn/lloyd.hpp"

namespace reckon::lloyd {
namespace {

// Gains this close are a tie, so that backends that add in other orders pick the same trial.
constexpr double kTie = 1e-10;

// Floyd's sampling.
std::vector<Index> draw_uniformly(Index points, Index count, RandomStream& random) {
  std::vector<Index> rows;
  std::unordered_set<Index> taken;
  for (Index top = points - count; top < points; ++top) {
    const Index row = random.below(top + 1);
    rows.push_back(taken.contains(row) ? top : row);
    taken.insert(rows.back());
  }
  return rows;
}

// The rows whose exponential clocks ring first. Those without weight come last.
std::vector<Index> draw_by_weight(VectorView<const double> weights, Index count,
                                  RandomStream& random) {
  std::priority_queue<std::pair<double, Index>> latest_first;
  for (Index row = 0; row < weights.size; ++row) {
    const double uniform = random.uniform();
    const bool full = std::ssize(latest_first) == count;
    if (full && uniform >= latest_first.top().first * weights[row]) continue;  // -log(1 - u) >= u
    latest_first.emplace(weights[row] > 0 ? -std::log1p(-uniform) / weights[row] : kInfinity, row);
    if (full) latest_first.pop();
  }
  std::vector<Index> rows;
  for (; !latest_first.empty(); latest_first.pop()) rows.push_back(latest_first.top().second);
  return rows;
}

void read_seed(Run& run, RowsView rows, Index row, VectorView<double> seed) {
  read_rows(run, rows, row, 1, seed.data);
  if (!std::all_of(seed.data, seed.data + seed.size, is_usable)) throw BadCell{};
}

void seed_at_random(Run& run, Workspace& workspace, RandomStream& random,
                    MatrixView<double> seeds) {
  const std::vector<Index> rows = workspace.weights().empty()
                                      ? draw_uniformly(workspace.rows().rows(), seeds.rows, random)
                                      : draw_by_weight(workspace.weights(), seeds.rows, random);
  for (Index i = 0; i < seeds.rows; ++i) read_seed(run, workspace.rows(), rows[i], seeds.row(i));
}

}  // namespace

Seeding choose_seeds(Run& run, Workspace& workspace, KMeansInit init, RandomStream random,
                     MatrixView<double> seeds) {
  const Index clusters = seeds.rows;
  seed_at_random(run, workspace, random, init == KMeansInit::random ? seeds : seeds.slice(0, 1));
  if (init == KMeansInit::random || clusters == 1) return {};

  Steps& steps = workspace.steps();
  const auto count = std::min<std::size_t>(kMostTrials, 2 + static_cast<int>(std::log(clusters)));
  Matrix<double> trials(static_cast<Index>(count), seeds.columns);
  std::array<double, kMostTrials> fractions{};
  std::array<Index, kMostTrials> rows{};
  std::array<double, kMostTrials> gains{};
  int winner = kFirstSeed;
  for (int chosen = 1; chosen < clusters; ++chosen) {
    const std::optional<StopReason> interruption = run.interrupted();
    if (!interruption) {
      steps.add_seed(run, chosen - 1, &seeds(chosen - 1, 0), winner);
      std::generate_n(fractions.begin(), count, [&] { return random.uniform(); });
      steps.draw(run, {fractions.data(), count}, {rows.data(), count});
    }
    if (interruption || rows[0] < 0) {
      seed_at_random(run, workspace, random, seeds.slice(chosen, clusters - chosen));
      return {interruption, std::nullopt};
    }

    for (Index t = 0; t < trials.rows(); ++t) {
      read_seed(run, workspace.rows(), rows[t], trials.view().row(t));
    }
    steps.try_seeds(run, trials, {gains.data(), count});
    winner = 0;
    for (int t = 1; t < trials.rows(); ++t) {
      if (gains[t] > gains[winner] * (1 + kTie)) winner = t;
    }
    std::copy_n(&trials(winner, 0), seeds.columns, &seeds(chosen, 0));
    run.progress({"seeding", chosen + 1, clusters});
  }
  return {std::nullopt, winner};
}

}  // namespace reckon::lloyd
