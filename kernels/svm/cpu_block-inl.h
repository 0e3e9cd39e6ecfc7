// Choosing a block of rows, and solving the dual on it with its kernel matrix in cache.
// A step makes two passes over the block: one picks the falling row by its second-order gain, and
// the other updates the residuals and picks the next rising row.
#if defined(RECKON_SVM_CPU_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_SVM_CPU_BLOCK_INL_H
#undef RECKON_SVM_CPU_BLOCK_INL_H
#else
#define RECKON_SVM_CPU_BLOCK_INL_H
#endif

#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::svm::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;

// The highest score that each lane has seen, and where its vector starts.
template <class T>
struct Leader {
  HWY_INLINE Leader()
      : score(Set(Tag<T>(), -std::numeric_limits<T>::infinity())), start(Zero(Tag<T>())) {}

  HWY_INLINE void offer(Vector<T> scores, Vector<T> at) {
    start = IfThenElse(scores > score, at, start);
    score = Max(score, scores);
  }
  HWY_INLINE int position() const {
    const Tag<T> tag;
    const auto leads = score == MaxOfLanes(tag, score);
    return static_cast<int>(max_of_lanes(IfThenElseZero(leads, start + Iota(tag, 0))));
  }

  Vector<T> score;
  Vector<T> start;
};

template <class T>
BlockOutcome solve_block(const Block<T>& given, double tolerance) {
  constexpr T kBarred = std::numeric_limits<T>::infinity();
  const Block<T> block = given;
  const Tag<T> tag;
  const Vector<T> stride = Set(tag, kLanes<T>);
  const auto set_bars = [&](int i) {
    block.rise_bar[i] = i < block.size && block.beta[i] < block.upper[i] ? 0 : kBarred;
    block.fall_bar[i] = i < block.size && block.beta[i] > block.lower[i] ? 0 : kBarred;
  };
  T largest = 0;
  for (int i = 0; i < block.padded; ++i) {
    set_bars(i);
    block.diagonal[i] = i < block.size ? block.kernel[i * block.padded + i] : 0;
    largest = std::max(largest, std::abs(block.diagonal[i]));
  }
  const T floor = least_curvature(largest);

  BlockOutcome outcome;
  const T* rising_row = block.kernel;
  const T* falling_row = block.kernel;
  double step = 0;
  double target = 0;
  for (; outcome.steps < kMostStepsPerRow * block.size; ++outcome.steps) {
    Leader<T> riser;
    Vector<T> lowest = Set(tag, kBarred);
    Vector<T> at = Zero(tag);
    const Vector<T> moved = Set(tag, static_cast<T>(step));
    for (int i = 0; i < block.padded; i += kLanes<T>, at += stride) {
      const Vector<T> residual =
          MulAdd(moved, Load(tag, falling_row + i) - Load(tag, rising_row + i),
                 Load(tag, block.residual + i));
      Store(residual, tag, block.residual + i);
      riser.offer(residual - Load(tag, block.rise_bar + i), at);
      lowest = Min(lowest, residual + Load(tag, block.fall_bar + i));
    }
    const T highest = max_of_lanes(riser.score);
    const double gap = highest - min_of_lanes(lowest);
    if (outcome.steps == 0) target = block_target(gap, tolerance);
    if (!(gap > target)) break;

    const int rising = riser.position();
    rising_row = block.kernel + rising * block.padded;
    const Vector<T> own = Set(tag, block.diagonal[rising]);
    Leader<T> faller;
    at = Zero(tag);
    for (int i = 0; i < block.padded; i += kLanes<T>, at += stride) {
      const Vector<T> drop =
          Max(Set(tag, highest) - (Load(tag, block.residual + i) + Load(tag, block.fall_bar + i)),
              Zero(tag));
      const Vector<T> curvature =
          MulAdd(Set(tag, -2), Load(tag, rising_row + i), own + Load(tag, block.diagonal + i));
      faller.offer(drop * drop / Max(curvature, Set(tag, floor)), at);
    }
    const int falling = faller.position();
    if (falling >= block.size) break;  // Every gain has underflowed.
    falling_row = block.kernel + falling * block.padded;
    const T curvature = block.diagonal[rising] + block.diagonal[falling] - 2 * rising_row[falling];
    outcome.widest = std::max<double>(outcome.widest, curvature);
    step = take_step((highest - block.residual[falling]) / std::max(curvature, floor),
                     block.beta[rising], block.upper[rising], block.beta[falling],
                     block.lower[falling]);
    set_bars(rising);
    set_bars(falling);
  }
  return outcome;
}

inline void find_best(const double* residuals, const float* bars, double sign, Index padded,
                      int wanted, std::vector<Candidate>& best) {
  const Tag<double> tag;
  const auto better = [](const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score > b.score : a.position < b.position;
  };
  const auto scores_at = [&](Index i) HWY_ATTR {
    return Set(tag, sign) * LoadU(tag, residuals + i) - load_as_double(tag, bars + i);
  };
  // The best scores of separate groups of rows give a bar that enough rows pass, and few more.
  constexpr int kMostGroups = 1024;
  const Index groups = std::min<Index>(round_up(2 * wanted, kWidestPanel), kMostGroups);
  HWY_ALIGN double leaders[kMostGroups];
  std::fill_n(leaders, groups, -kInfinity);
  for (Index first = 0; first < padded; first += groups) {
    for (Index i = 0; i < std::min(groups, padded - first); i += kLanes<double>) {
      Store(Max(Load(tag, leaders + i), scores_at(first + i)), tag, leaders + i);
    }
  }
  std::nth_element(leaders, leaders + wanted - 1, leaders + groups, std::greater());
  double bar = std::nextafter(leaders[wanted - 1], -kInfinity);

  const auto trim = [&] {
    std::nth_element(best.begin(), best.begin() + wanted - 1, best.end(), better);
    best.resize(wanted);
    bar = best.back().score;
  };
  best.clear();
  for (Index i = 0; i < padded; i += kLanes<double>) {
    for (auto bits = mask_bits(tag, scores_at(i) > Set(tag, bar)); bits != 0; bits &= bits - 1) {
      const Index position = i + std::countr_zero(bits);
      best.push_back({sign * residuals[position], static_cast<Row>(position)});
    }
    if (std::ssize(best) > 4 * wanted) trim();
  }
  if (std::ssize(best) > wanted) trim();
  if (!best.empty()) std::iter_swap(best.begin(), std::ranges::min_element(best, better));
}

}  // namespace reckon::svm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
