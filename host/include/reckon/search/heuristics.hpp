// Distances in the plane, and ways to put heuristics together. Landmarks are in graph.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reckon/search/options.hpp"

namespace reckon::search {

[[nodiscard]] inline double manhattan(double dx, double dy) { return std::abs(dx) + std::abs(dy); }

[[nodiscard]] inline double euclidean(double dx, double dy) { return std::sqrt(dx * dx + dy * dy); }

/// For eight moves that cost 1 or the square root of 2.
[[nodiscard]] inline double octile(double dx, double dy) {
  const double diagonal = std::min(std::abs(dx), std::abs(dy));
  return manhattan(dx, dy) + (std::numbers::sqrt2 - 2) * diagonal;
}

/// Admissible, or consistent, if each of them is.
template <class... Heuristics>
[[nodiscard]] auto max_of(Heuristics... heuristics) {
  return [=](const auto& state) { return std::max({static_cast<double>(heuristics(state))...}); };
}

/// A problem, with `Heuristic` in place of any of its own.
template <Problem P, class Heuristic>
class WithHeuristic : public P {
 public:
  static constexpr bool kConsistent = false;
  static constexpr bool kOwnMethods = false;

  WithHeuristic(P problem, Heuristic heuristic)
      : P(std::move(problem)), heuristic_(std::move(heuristic)) {}

  auto heuristic(const StateOf<P>& state) const { return heuristic_(state); }
  Method preferred_method() const { return Method::astar; }

 private:
  Heuristic heuristic_;
};

}  // namespace reckon::search
