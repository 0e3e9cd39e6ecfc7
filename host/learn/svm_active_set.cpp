#include "host/learn/svm_active_set.hpp"

#include <algorithm>
#include <numeric>

namespace reckon::svm {
namespace {

using Numbers = std::vector<Extended>;

// The caller has fresher violators by then.
constexpr Index kMostStepsPerMember = 4;

// L D L' of a matrix that gains and loses a row and its column at a time.
class Factors {
 public:
  explicit Factors(const ExtendedKernels& kernels) : kernels_(kernels) {}

  // Takes the new row up to its diagonal. False if the matrix would not be definite.
  bool append(Numbers row, double least_pivot) {
    const Extended diagonal = row.back();
    row.pop_back();
    forward(row);
    Numbers scaled = row;
    divide(scaled);
    const Extended pivot = diagonal - kernels_.dot(row.data(), scaled.data(), size());
    if (!(pivot.high > least_pivot)) return false;
    for (Index j = 0; j < size(); ++j) columns_[j].push_back(scaled[j]);
    ones_.push_back(extend(1) - kernels_.dot(scaled.data(), ones_.data(), size()));
    columns_.emplace_back();
    pivots_.push_back(pivot);
    inverses_.push_back(extend(1) / pivot);
    return true;
  }

  // The later columns take up the struck one, as an update of rank one.
  void strike(Index row) {
    Numbers rest = std::move(columns_[row]);
    Extended weight = pivots_[row];
    Extended one = ones_[row];
    for (Index j = 0; j < row; ++j) columns_[j].erase(columns_[j].begin() + (row - j - 1));
    columns_.erase(columns_.begin() + row);
    for (Numbers* each : {&pivots_, &inverses_, &ones_}) each->erase(each->begin() + row);
    for (Index j = row; j < size(); ++j) {
      const Extended lead = rest[j - row];
      const Extended pivot = pivots_[j] + weight * lead * lead;
      inverses_[j] = extend(1) / pivot;
      const Extended taken = weight * lead * inverses_[j];
      const Extended kept = pivots_[j] * inverses_[j];
      kernels_.shear(lead, taken, kept, rest.data() + (j - row + 1), columns_[j].data(),
                     size() - j - 1);
      const Extended old_one = ones_[j];
      ones_[j] = old_one + lead * one;
      one = kept * one - taken * old_one;
      weight = weight * kept;
      pivots_[j] = pivot;
    }
  }

  // Solves for `x` less the constant that makes the solution add up to 0.
  void solve_balanced(Numbers& x) const {
    forward(x);
    Numbers level = ones_;
    divide(level);
    const Extended bias = kernels_.dot(level.data(), x.data(), size()) /
                          kernels_.dot(level.data(), ones_.data(), size());
    kernels_.add_scaled(-bias, ones_.data(), x.data(), size());
    divide(x);
    for (Index j = size() - 2; j >= 0; --j) {
      x[j] = x[j] - kernels_.dot(columns_[j].data(), &x[j + 1], size() - j - 1);
    }
    x[0] = -std::accumulate(x.begin() + 1, x.end(), Extended{});
  }

 private:
  Index size() const { return std::ssize(pivots_); }

  void forward(Numbers& x) const {
    for (Index j = 0; j + 1 < size(); ++j) {
      kernels_.add_scaled(-x[j], columns_[j].data(), &x[j + 1], size() - j - 1);
    }
  }
  void divide(Numbers& x) const {
    for (Index j = 0; j < size(); ++j) x[j] = x[j] * inverses_[j];
  }

  const ExtendedKernels& kernels_;
  std::vector<Numbers> columns_;  // Of L, below its diagonal.
  Numbers pivots_;
  Numbers inverses_;
  Numbers ones_;  // L \ 1.
};

class ActiveSet {
 public:
  ActiveSet(const Context& context, const Problem& problem, ActiveBlock& block)
      : kernels_(extended_kernels(context.simd())),
        problem_(problem),
        block_(block),
        size_(std::ssize(block.members)),
        ridge_(std::max(block.ridge * block.largest_diagonal, 1e-100)),
        factors_(kernels_),
        rows_(size_),
        is_free_(size_) {}

  Index solve(double target) {
    for (Index i = 0; i < size_; ++i) {
      if (may_move(i, 1) && may_move(i, -1) && !release(i)) return 0;
    }
    Index steps = 0;
    while (steps < kMostStepsPerMember * size_) {
      for (bool blocked = true; blocked && free_.size() >= 2; ++steps) blocked = step();
      const Index violator = find_violator(target);
      if (violator < 0 || (!is_free_[violator] && !release(violator))) break;
    }
    return steps;
  }

 private:
  double bound(Index i, double side) const {
    return (side > 0 ? problem_.upper : problem_.lower)[block_.members[i]];
  }
  bool may_move(Index i, double side) const {
    return block_.beta[i].high != bound(i, side) || block_.beta[i].low != 0;
  }

  // A constant in every entry changes no dual, and makes the matrix of rank + 1 rows regular.
  bool release(Index i) {
    if (rows_[i].empty()) block_.kernel_row(i, rows_[i]);
    free_.push_back(i);
    is_free_[i] = true;
    Numbers row(free_.size());
    std::ranges::transform(free_, row.begin(),
                           [&](Index j) { return rows_[i][j] + extend(block_.largest_diagonal); });
    row.back() = row.back() + extend(ridge_);
    return factors_.append(std::move(row), ridge_ / 4);
  }

  // The row that is farthest on the wrong side of the free rows, or -1 if the gap is small.
  Index find_violator(double target) const {
    const Extended level = block_.residual[free_.empty() ? 0 : free_[0]];
    double worst[2] = {-kInfinity, -kInfinity};
    Index rows[2] = {-1, -1};
    for (Index i = 0; i < size_; ++i) {
      const double excess =
          (block_.residual[i].high - level.high) + (block_.residual[i].low - level.low);
      if (excess > worst[0] && may_move(i, 1)) std::tie(worst[0], rows[0]) = std::pair(excess, i);
      if (-excess > worst[1] && may_move(i, -1))
        std::tie(worst[1], rows[1]) = std::pair(-excess, i);
    }
    return worst[0] + worst[1] > target ? rows[worst[1] > worst[0] ? 1 : 0] : -1;
  }

  // Returns whether a bound cut the step short.
  bool step() {
    const Index count = std::ssize(free_);
    direction_.resize(count);
    for (Index k = 0; k < count; ++k) {
      direction_[k] = block_.residual[free_[k]] - block_.residual[free_[0]];
    }
    factors_.solve_balanced(direction_);
    Extended length = extend(1);
    Index blocker = -1;
    for (Index k = 0; k < count; ++k) {
      const double limit = bound(free_[k], direction_[k].high);
      if (direction_[k].high == 0 || std::isinf(limit)) continue;
      const Extended room = extend(limit) - block_.beta[free_[k]];
      if (room.high / direction_[k].high > 2 * length.high) continue;
      const Extended reach = room / direction_[k];
      if ((reach - length).high < 0) std::tie(length, blocker) = std::pair(reach, k);
    }
    for (Index k = 0; k < count; ++k) {
      const Extended change = length * direction_[k];
      const double limit = bound(free_[k], direction_[k].high);
      Extended& beta = block_.beta[free_[k]];
      beta = beta + change;
      // Rounding can leave a crumb of room, which would pass for a free support vector.
      const double room = (extend(limit) - beta).high * (direction_[k].high > 0 ? 1 : -1);
      if (k == blocker || room < 0x1p-100 * std::abs(change.high)) beta = extend(limit);
      kernels_.add_scaled(-change, rows_[free_[k]].data(), block_.residual.data(), size_);
    }
    if (blocker < 0) return false;
    factors_.strike(blocker);
    is_free_[free_[blocker]] = false;
    free_.erase(free_.begin() + blocker);
    return true;
  }

  ExtendedKernels kernels_;
  const Problem& problem_;
  ActiveBlock& block_;
  Index size_;
  double ridge_;
  Factors factors_;
  std::vector<Numbers> rows_;  // Of the kernel matrix; empty until they are needed.
  std::vector<char> is_free_;
  std::vector<Index> free_;  // In the order of the factors.
  Numbers direction_;
};

}  // namespace

Index solve_active_set(const Context& context, const Problem& problem, ActiveBlock& block,
                       double target) {
  return ActiveSet(context, problem, block).solve(target);
}

}  // namespace reckon::svm
