// Newton steps on the free rows of a dual. Pairs of rows zigzag down a narrow valley, as unscaled
// features or a large C make; these steps run along it, to its floor or to the next bound.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/learn/svm.hpp"
#include "host/learn/svm_exact_rows.hpp"

namespace reckon::svm {
namespace {

// The work grows with the cube of this.
constexpr Index kMostRows = 256;
// Of the largest diagonal entry. It makes a singular matrix definite, whose flat directions then
// get steps long enough to reach a bound.
constexpr double kRidge = 1e-12;
// In Newton steps. It keeps an unbounded dual finite, for the caller to recognize.
constexpr double kLongestStep = 1e3;

double dot(const double* a, const double* b, Index count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

// L L' of a matrix from which rows and their columns can be struck out.
class Cholesky {
 public:
  // False if the matrix is not positive semidefinite.
  bool factor(const Matrix<double>& matrix) {
    size_ = matrix.rows();
    lower_ = Matrix<double>(size_, size_);
    double ridge = std::numeric_limits<float>::min();
    for (Index i = 0; i < size_; ++i) ridge = std::max(ridge, kRidge * matrix(i, i));
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j < i; ++j) {
        lower_(i, j) = (matrix(i, j) - dot(&lower_(i, 0), &lower_(j, 0), j)) / lower_(j, j);
      }
      const double rest = matrix(i, i) + ridge - dot(&lower_(i, 0), &lower_(i, 0), i);
      if (!(rest > 0)) return false;
      lower_(i, i) = std::sqrt(rest);
    }
    return true;
  }

  std::vector<double> solve(std::vector<double> x) const {
    for (Index i = 0; i < size_; ++i)
      x[i] = (x[i] - dot(&lower_(i, 0), x.data(), i)) / lower_(i, i);
    for (Index i = size_ - 1; i >= 0; --i) {
      const double value = x[i] /= lower_(i, i);
      for (Index j = 0; j < i; ++j) x[j] -= lower_(i, j) * value;
    }
    return x;
  }

  // The later rows move up, and rotations clear what then stands above the diagonal.
  void strike(Index row) {
    std::vector<std::pair<double, double>> rotations;
    for (Index i = row; i + 1 < size_; ++i) {
      double* cells = &lower_(i, 0);
      std::copy_n(&lower_(i + 1, 0), i + 2, cells);
      for (Index j = row; j < i; ++j) {
        const auto [cosine, sine] = rotations[j - row];
        const double left = cells[j];
        cells[j] = cosine * left + sine * cells[j + 1];
        cells[j + 1] = cosine * cells[j + 1] - sine * left;
      }
      const double length = std::hypot(cells[i], cells[i + 1]);
      rotations.emplace_back(cells[i] / length, cells[i + 1] / length);
      cells[i] = length;
    }
    --size_;
  }

 private:
  Matrix<double> lower_;
  Index size_ = 0;
};

// The Newton direction among those that add up to 0.
std::vector<double> find_direction(const Cholesky& cholesky, const std::vector<double>& residuals) {
  const auto sum = [](const std::vector<double>& x) { return std::reduce(x.begin(), x.end()); };
  std::vector<double> direction = cholesky.solve(residuals);
  const std::vector<double> level = cholesky.solve(std::vector<double>(residuals.size(), 1));
  const double bias = sum(direction) / sum(level);
  for (std::size_t i = 0; i < direction.size(); ++i) direction[i] -= bias * level[i];
  const double drift = sum(direction) / static_cast<double>(direction.size());
  for (double& entry : direction) entry -= drift;
  return direction;
}

// Moves the betas of `members`, whose kernel matrix is given, but leaves the residuals.
void descend(const Matrix<double>& kernel, std::span<const Row> members, Problem& problem) {
  Cholesky cholesky;
  if (!cholesky.factor(kernel)) return;
  std::vector<Row> free = count_rows(std::ssize(members));
  std::vector<double> residuals;
  for (const Row member : members) residuals.push_back(problem.residual[member]);
  while (free.size() >= 2) {
    const Index count = std::ssize(free);
    const std::vector<double> direction = find_direction(cholesky, residuals);
    std::vector<double> effects(count);
    double length = kInfinity;
    Index blocker = -1;
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < count; ++j) effects[i] += kernel(free[i], free[j]) * direction[j];
      const Row member = members[free[i]];
      const double bound = direction[i] > 0 ? problem.upper[member] : problem.lower[member];
      const double room = (bound - problem.beta[member]) / direction[i];
      if (direction[i] != 0 && room < length) std::tie(length, blocker) = std::pair(room, i);
    }
    const double slope = dot(residuals.data(), direction.data(), count);
    const double best =
        slope / std::max(dot(effects.data(), direction.data(), count), slope / kLongestStep);
    if (!(slope > 0 && best > 0)) return;
    if (best < length) std::tie(length, blocker) = std::pair(best, -1);
    for (Index i = 0; i < count; ++i) {
      const Row member = members[free[i]];
      const double step = i == blocker ? direction[i] * kInfinity : direction[i] * length;
      problem.beta[member] =
          std::clamp(problem.beta[member] + step, problem.lower[member], problem.upper[member]);
      residuals[i] -= length * effects[i];
    }
    if (blocker < 0) return;
    cholesky.strike(blocker);
    free.erase(free.begin() + blocker);
    residuals.erase(residuals.begin() + blocker);
  }
}

}  // namespace

void take_newton_steps(const Context& context, const Frame& frame, SamplesView rows,
                       Problem& problem) {
  std::vector<Row> members = count_rows(problem.size());
  std::erase_if(members, [&](Row i) {
    return problem.beta[i] == problem.lower[i] || problem.beta[i] == problem.upper[i];
  });
  if (std::ssize(members) > kMostRows) {  // Those farthest from optimal.
    const double bias = summarize(problem).bias;
    std::ranges::stable_sort(members, std::greater(),
                             [&](Row i) { return std::abs(problem.residual[i] - bias); });
    members.resize(kMostRows);
  }
  const Index count = std::ssize(members);
  if (count < 2) return;

  ExactRows exact(context, frame, rows, problem, members);
  Matrix<double> kernel(count, count);
  exact.visit(members, [&](Index s, Index t, double value) { kernel(s, t) = value; });
  std::vector<double> changes(count);
  for (Index s = 0; s < count; ++s) changes[s] = -problem.beta[members[s]];
  descend(kernel, members, problem);
  for (Index s = 0; s < count; ++s) changes[s] += problem.beta[members[s]];
  exact.visit(count_rows(problem.size()),
              [&](Index s, Index t, double value) { problem.residual[t] -= changes[s] * value; });
}

}  // namespace reckon::svm
