// All-different. The store takes each fixed value from the others, which alone makes it right.
// The propagators here only prune sooner.
#include <numeric>
#include <ranges>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

// Where there are as many values as variables, a value that only one can take is that one's.
class HiddenSingles final : public Propagator {
 public:
  HiddenSingles(std::span<const Var> variables, Value base) : variables_(variables), base_(base) {}

  Verdict propagate(Store& store) override {
    Bits once = 0;
    Bits twice = 0;
    Bits settled = 0;
    for (const Var x : variables_) {
      const Bits values = values_of(store, x);
      twice |= once & values;
      once |= values;
      settled |= store.is_fixed(x) ? values : 0;
    }
    if (once != ~Bits{0} >> (64 - variables_.size())) return Verdict::failed;
    const Bits singles = once & ~twice & ~settled;
    if (singles == 0) return Verdict::stable;
    for (const Var x : variables_) {
      const Bits own = values_of(store, x) & singles;
      if (own != 0 && ((own & (own - 1)) != 0 || !store.assign(x, base_ + std::countr_zero(own)))) {
        return Verdict::failed;
      }
    }
    return Verdict::unstable;
  }

 private:
  Bits values_of(const Store& store, Var x) const {
    return store.domain(x).bits << (store.domain(x).base + x.offset - base_);
  }

  std::span<const Var> variables_;
  Value base_;
};

// Bounds strength, after Lopez-Ortiz et al. (2003). In the order of their upper bounds, the variables
// each take the lowest value that is free. A run of taken values that reaches the latest upper bound
// is a Hall interval, which later variables must start above.
class HallIntervals final : public Propagator {
 public:
  explicit HallIntervals(std::span<const Var> variables) : ends_(2 * variables.size()) {
    for (const Var x : variables) spans_.push_back({x, {}});
    for (std::int32_t i = 0; i < std::ssize(ends_); ++i) ends_[i].number = i;
  }

  // It runs less often while it finds nothing.
  Verdict propagate(Store& store) override {
    if (rest_ > 0) {
      --rest_;
      return Verdict::stable;
    }
    has_pruned_ = false;
    find_segments(store);
    const bool is_alive = tighten<false>(store) && tighten<true>(store);
    misses_ = has_pruned_ || !is_alive ? misses_ / 2 : std::min(misses_ + 1, kMostMisses);
    rest_ = misses_ / kMissesForRest;
    return unless_failed(is_alive, Verdict::unstable);
  }

 private:
  static constexpr int kMissesForRest = 4;
  static constexpr int kMostMisses = 1024;

  struct End {
    Value at;
    std::int32_t number;  // Twice the variable's, and 1 more just above its upper bound.
  };
  struct Span {
    Var x;
    std::int32_t points[2];
  };
  // The values between two neighboring points.
  struct Segment {
    Value room;
    std::int32_t next_free;
    std::int32_t run_start;  // Of the full segments just before it.
    std::int32_t past_hall;
  };

  void find_segments(const Store& store) {
    for (End& end : ends_) {
      const Var x = spans_[end.number / 2].x;
      end.at = end.number % 2 == 0 ? store.least(x) : store.most(x) + 1;
    }
    // They are nearly in order from the last time, unless too many moves show otherwise.
    Index moves = 16 * std::ssize(ends_);
    for (Index i = 1; i < std::ssize(ends_) && moves > 0; ++i) {
      const End end = ends_[i];
      Index to = i;
      for (; to > 0 && ends_[to - 1].at > end.at; --to, --moves) ends_[to] = ends_[to - 1];
      ends_[to] = end;
    }
    if (moves <= 0) std::ranges::sort(ends_, {}, &End::at);
    points_.clear();
    for (const End& end : ends_) {
      if (points_.empty() || points_.back() != end.at) points_.push_back(end.at);
      spans_[end.number / 2].points[end.number % 2] = static_cast<std::int32_t>(points_.size() - 1);
    }
  }

  template <std::int32_t Segment::* Next>
  std::int32_t follow(std::int32_t at) {
    while (segments_[at].*Next != at) at = segments_[at].*Next = segments_[segments_[at].*Next].*Next;
    return at;
  }

  // Upper bounds are the lower bounds of the mirror image.
  template <bool Mirrored>
  bool tighten(Store& store) {
    const auto last = static_cast<std::int32_t>(points_.size() - 1);
    const auto seen = [last](std::int32_t point) { return Mirrored ? last - point : point; };
    segments_.resize(last + 1);
    for (std::int32_t i = 0; i <= last; ++i) {
      segments_[i] = {i < last ? std::abs(points_[seen(i + 1)] - points_[seen(i)]) : 1, i, i, i};
    }
    for (Index i = 0; i < std::ssize(ends_); ++i) {
      const std::int32_t number = ends_[Mirrored ? ends_.size() - 1 - i : i].number;
      if ((number % 2 == 1) == Mirrored) continue;
      const Span& span = spans_[number / 2];
      const std::int32_t low = seen(span.points[Mirrored ? 1 : 0]);
      const std::int32_t high = seen(span.points[Mirrored ? 0 : 1]);
      const std::int32_t taken = follow<&Segment::next_free>(low);
      if (taken >= high) return false;
      if (const std::int32_t start = follow<&Segment::past_hall>(low); start > low) {
        const Value point = points_[seen(start)];
        if (!(Mirrored ? store.at_most(span.x, point - 1) : store.at_least(span.x, point))) return false;
        has_pruned_ = true;
      }
      if (--segments_[taken].room > 0) continue;
      segments_[taken].next_free = taken + 1;
      const std::int32_t free = follow<&Segment::next_free>(taken);
      segments_[free].run_start = segments_[taken].run_start;
      for (std::int32_t at = segments_[free].run_start; free == high && at < high;) {
        at = std::max(at + 1, std::exchange(segments_[at].past_hall, high));
      }
    }
    return true;
  }

  std::vector<End> ends_;
  std::vector<Span> spans_;
  std::vector<Value> points_;
  std::vector<Segment> segments_;
  bool has_pruned_ = false;
  int misses_ = 0;
  int rest_ = 0;
};

bool has_repeats(std::span<const Var> variables) {
  std::vector<std::pair<std::int32_t, Value>> sorted;
  sorted.reserve(variables.size());
  for (const Var x : variables) sorted.emplace_back(x.index, x.offset);
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

}  // namespace

void post_all_different(Store& store, std::span<const Var> variables) {
  static const Constraint never = Linear(1) <= 0;
  if (has_repeats(variables)) return post_linear(store, never);
  store.keep_apart(variables);
  if (variables.size() < 3) return;
  const Value least = std::ranges::min(variables | std::views::transform([&](Var x) { return store.least(x); }));
  const Value most = std::ranges::max(variables | std::views::transform([&](Var x) { return store.most(x); }));
  if (most - least + 1 == std::ssize(variables) && variables.size() <= 64) {
    add_watching(store, std::make_unique<HiddenSingles>(variables, least), variables, on_any);
  }
  add_watching(store, std::make_unique<HallIntervals>(variables), variables, on_bounds, true);
}

}  // namespace reckon::csp
