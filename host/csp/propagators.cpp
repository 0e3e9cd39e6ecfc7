// Chooses a constraint's propagators, and holds the two that are simplest.
#include "host/csp/propagators.hpp"

#include <ranges>

namespace reckon::csp {
namespace {

constexpr Value kMostPredicatePairs = 1 << 20;

class Filter final : public Propagator {
 public:
  Filter(const Constraint& constraint, int most_open, Value most_pairs)
      : constraint_(constraint),
        values_(constraint.scope.size()),
        most_open_(most_open),
        most_pairs_(most_pairs) {}

  Verdict propagate(Store& store) override {
    Var open[2];
    int count = 0;
    for (auto&& [x, value] : std::views::zip(constraint_.scope, values_)) {
      value = store.least(x);
      if (store.is_fixed(x) || x.index == open[0].index || x.index == open[1].index) continue;
      if (count == most_open_) return Verdict::stable;
      open[count++].index = x.index;
    }
    if (count == 0) return unless_failed(constraint_.holds(values_), Verdict::entailed);
    if (count == 1) return filter_last(store, open[0]);
    if (Wide{store.size(open[0])} * store.size(open[1]) > most_pairs_) return Verdict::stable;
    return unless_failed(support(store, open[0], open[1]) && support(store, open[1], open[0]),
                         Verdict::unstable);
  }

 private:
  static constexpr Value kMostValues = 1 << 16;

  bool holds_with(Var x, Value value) {
    put(x, value);
    return constraint_.holds(values_);
  }

  void put(Var x, Value value) {
    for (auto&& [each, slot] : std::views::zip(constraint_.scope, values_)) {
      if (each.index == x.index) slot = value + each.offset;
    }
  }

  // Of a wide domain only the ends are tried.
  Verdict filter_last(Store& store, Var x) {
    if (store.size(x) <= kMostValues) {
      const bool is_alive = store.retain(x, [&](Value value) { return holds_with(x, value); });
      return unless_failed(is_alive, store.domain(x).form == Domain::Form::bounds
                                         ? Verdict::unstable
                                         : Verdict::entailed);
    }
    for (Value i = 0; i < kMostValues / 4 && !holds_with(x, store.least(x)); ++i)
      store.remove(x, store.least(x));
    for (Value i = 0; i < kMostValues / 4 && !holds_with(x, store.most(x)); ++i)
      store.remove(x, store.most(x));
    return Verdict::stable;
  }

  bool support(Store& store, Var x, Var y) {
    return store.retain(x, [&](Value value) {
      put(x, value);
      for (Value other = store.least(y); other < kBeyond; other = store.next(y, other)) {
        if (holds_with(y, other)) return true;
      }
      return false;
    });
  }

  const Constraint& constraint_;
  std::vector<Value> values_;
  int most_open_;
  Value most_pairs_;
};

class Member final : public Propagator {
 public:
  explicit Member(const Constraint& constraint)
      : x_(constraint.scope[0]), truth_(truth_of(constraint)), ends_(constraint.numbers) {}

  Verdict propagate(Store& store) override {
    if (!store.within(truth_, 0, 1)) return Verdict::failed;
    const auto misses = [&](Value low, Value high) {
      return low > high || store.next(x_, low - 1) > high;
    };
    if (!store.is_fixed(truth_)) {
      const bool is_never = for_each_run(store, true, misses);
      if (!is_never && !for_each_run(store, false, misses)) return Verdict::stable;
      return unless_failed(store.assign(truth_, is_never ? 0 : 1), Verdict::unstable);
    }
    const bool forbids_inside = store.least(truth_) == 0;
    const auto remove = [&](Value low, Value high) { return store.remove_range(x_, low, high); };
    if (!for_each_run(store, forbids_inside, remove)) return Verdict::failed;
    return store.domain(x_).form == Domain::Form::bounds ? Verdict::unstable : Verdict::entailed;
  }

 private:
  // Whether `function` is true of each range, or of each gap, as far as they meet x's bounds.
  template <class Function>
  bool for_each_run(const Store& store, bool inside, const Function& function) const {
    const Index count = std::ssize(ends_);
    const Value most = store.most(x_);
    const Value margin = inside ? 0 : 1;
    Index i = std::ranges::lower_bound(ends_, store.least(x_)) - ends_.begin();
    if ((i % 2 == 1) != inside) ++i;
    for (; i <= count; i += 2) {
      const Value low = i == 0 ? 1 - kBeyond : ends_[i - 1] + margin;
      if (low > most) break;
      if (!function(low, std::min(most, i == count ? most : ends_[i] - margin))) return false;
    }
    return true;
  }

  Var x_;
  Var truth_;
  std::span<const Value> ends_;
};

// All-different as its pairs, with no filtering.
class NoClash final : public Propagator {
 public:
  explicit NoClash(std::span<const Var> variables) : variables_(variables) {}

  Verdict propagate(Store& store) override {
    values_.clear();
    for (const Var x : variables_) {
      if (store.is_fixed(x)) values_.push_back(store.least(x));
    }
    return unless_failed(Constraint{Kind::all_different}.holds(values_), Verdict::stable);
  }

 private:
  std::span<const Var> variables_;
  std::vector<Value> values_;
};

std::vector<Value> allowed_pairs(const Store& store, const Constraint& constraint) {
  const auto values = [&](Var x) { return std::views::iota(store.least(x), store.most(x) + 1); };
  std::vector<Value> pairs;
  for (const auto [a, b] :
       std::views::cartesian_product(values(constraint.scope[0]), values(constraint.scope[1]))) {
    if (constraint.holds(std::array{a, b})) pairs.insert(pairs.end(), {a, b});
  }
  return pairs;
}

}  // namespace

void post_filter(Store& store, const Constraint& constraint, int most_open, Value most_pairs) {
  add_watching(store, std::make_unique<Filter>(constraint, most_open, most_pairs), constraint.scope,
               most_open == 2 ? on_any : on_fixed, most_open == 2);
}

void post(Store& store, const Constraint& constraint, Filtering filtering) {
  const Kind kind = constraint.kind;
  const bool is_plain = !constraint.is_reified;
  if (kind == Kind::member)
    return add_watching(store, std::make_unique<Member>(constraint), constraint.scope, on_any);
  if (kind == Kind::all_different && is_plain) {
    if (filtering == Filtering::arc) return post_all_different(store, constraint.scope);
    if (filtering == Filtering::forward) return store.keep_apart(constraint.scope);
    return add_watching(store, std::make_unique<NoClash>(constraint.scope), constraint.scope,
                        on_fixed);
  }
  if (filtering != Filtering::arc)
    return post_filter(store, constraint, filtering == Filtering::none ? 0 : 1, 0);
  if (is_linear(kind)) return post_linear(store, constraint);
  if (kind == Kind::table && is_plain)
    return post_table(store, constraint.scope, constraint.numbers);
  if (kind >= Kind::element && is_plain) return post_function(store, constraint);
  if (constraint.scope.size() == 2 && store.is_word(constraint.scope[0]) &&
      store.is_word(constraint.scope[1])) {
    return post_table(store, constraint.scope, allowed_pairs(store, constraint));
  }
  post_filter(store, constraint, kind == Kind::parity ? 1 : 2, kMostPredicatePairs);
}

}  // namespace reckon::csp
