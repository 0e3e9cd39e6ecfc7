// All-different. Taking each fixed value from the others makes it right, and the rest prunes
// sooner.
#include <numeric>
#include <ranges>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

// For values that all fit one word. Where as many are left as variables, a value that only one can
// take is that one's.
class DistinctBits final : public Propagator {
 public:
  DistinctBits(const Store& store, std::span<const Var> variables, Value least, bool is_shared)
      : open_count_(variables.size()), done_(is_shared ? Verdict::unstable : Verdict::stable) {
    members_.reserve(variables.size());
    for (const Var x : variables)
      members_.push_back({&store.domain(x), store.domain(x).base + x.offset - least});
  }

  Verdict propagate(Store& store) override {
    Member* end = members_.data() + open_count_;
    Bits taken = 0;
    Bits once = 0;
    Bits twice = 0;
    for (bool again = true; again;) {
      again = false;
      once = twice = 0;
      for (Member* member = end; member != members_.data();) {
        const auto [domain, shift] = *--member;
        const Bits had = domain->bits << shift;
        const Bits values = had & ~taken;
        if (values != had && !store.keep(*domain, values >> shift)) {
          store.blame(*domain);
          store.blame(*end->domain);
          return Verdict::failed;
        }
        if (domain->is_fixed()) {
          taken |= values;
          again = again || (once & values) != 0;
          std::swap(*member, *--end);
        } else {
          twice |= once & values;
          once |= values;
        }
      }
    }
    store.set(open_count_, end - members_.data());
    const Index spare = count_ones(once) - static_cast<Index>(open_count_);
    if (spare != 0 || once == twice) return unless_failed(spare >= 0, done_);
    for (const auto [domain, shift] : std::span(members_.data(), end)) {
      const Bits own = domain->bits & (once & ~twice) >> shift;
      if ((own & (own - 1)) != 0) return Verdict::failed;
      if (own != 0 && own != domain->bits) store.keep(*domain, own);
    }
    return Verdict::unstable;
  }

 private:
  struct Member {
    const Domain* domain;
    Value shift;
  };

  std::vector<Member> members_;  // The open ones first.
  Bits open_count_;
  Verdict done_;  // A variable that is here twice may have changed behind the last pass.
};

// Bounds strength, after Lopez-Ortiz et al. (2003). In the order of their upper bounds, the
// variables each take the lowest value that is free. A run of taken values that reaches the latest
// upper bound is a Hall interval, which later variables must start above.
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
    while (segments_[at].*Next != at)
      at = segments_[at].*Next = segments_[segments_[at].*Next].*Next;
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
        if (!(Mirrored ? store.at_most(span.x, point - 1) : store.at_least(span.x, point)))
          return false;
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

template <class Key>
bool has_repeats(std::span<const Var> variables, const Key& key) {
  std::vector sorted(std::from_range, variables | std::views::transform(key));
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

}  // namespace

bool shares_variables(const Store& store, std::span<const Var> variables) {
  const std::vector open(std::from_range,
                         variables | std::views::filter([&](Var x) { return !store.is_fixed(x); }));
  return has_repeats(open, &Var::index);
}

void post_all_different(Store& store, std::span<const Var> variables) {
  static const Constraint never = Linear(1) <= 0;
  const bool is_shared = shares_variables(store, variables);
  if (is_shared && has_repeats(variables, [](Var x) { return std::pair(x.index, x.offset); }))
    return post_linear(store, never);
  if (variables.size() < 3) return store.keep_apart(variables);
  const Value least =
      std::ranges::min(variables | std::views::transform([&](Var x) { return store.least(x); }));
  const Value most =
      std::ranges::max(variables | std::views::transform([&](Var x) { return store.most(x); }));
  if (most - least < 64) {
    const bool is_permutation = most - least + 1 == std::ssize(variables);
    add_watching(store, std::make_unique<DistinctBits>(store, variables, least, is_shared),
                 variables, is_permutation ? on_any : on_fixed);
  } else {
    store.keep_apart(variables);
  }
  add_watching(store, std::make_unique<HallIntervals>(variables), variables, on_bounds, true);
}

}  // namespace reckon::csp
