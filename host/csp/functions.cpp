// Constraints that have a result: element, maximum, minimum and arithmetic. They work on bounds,
// and small arithmetic ones also try their values.
#include <ranges>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

constexpr Value kMostArithmeticPairs = 256;

// The least and the most of some numbers.
struct Hull {
  Value least = kBeyond;
  Value most = -kBeyond;

  void add(Wide number) {
    least = std::min(least, narrow(number));
    most = std::max(most, narrow(number));
  }
  bool confine(Store& store, Var x) const { return store.within(x, least, most); }
};

std::array<Value, 2> ends(const Store& store, Var x) { return {store.least(x), store.most(x)}; }
Value magnitude(const Store& store, Var x) { return std::max(-store.least(x), store.most(x)); }

class Element final : public Propagator {
 public:
  explicit Element(std::span<const Var> scope)
      : result_(scope[0]), index_(scope[1]), array_(scope.subspan(2)) {}

  Verdict propagate(Store& store) override {
    Hull hull;
    const auto may_match = [&](Value i) {
      const Var x = array_[i];
      if (store.most(x) < store.least(result_) || store.least(x) > store.most(result_) ||
          (store.is_fixed(x) && !store.contains(result_, store.least(x))) ||
          (store.is_fixed(result_) && !store.contains(x, store.least(result_)))) {
        return false;
      }
      for (const Value end : ends(store, x)) hull.add(end);
      return true;
    };
    if (!store.within(index_, 0, std::ssize(array_) - 1) || !store.retain(index_, may_match) ||
        !hull.confine(store, result_)) {
      return Verdict::failed;
    }
    if (!store.is_fixed(index_)) return Verdict::unstable;
    const Var chosen = array_[store.least(index_)];
    return unless_failed(store.restrict(chosen, result_) && store.restrict(result_, chosen),
                         Verdict::unstable);
  }

 private:
  Var result_;
  Var index_;
  std::span<const Var> array_;
};

// A minimum is a maximum with the signs turned.
template <int Sign>
class Extreme final : public Propagator {
 public:
  explicit Extreme(std::span<const Var> scope) : result_(scope[0]), variables_(scope.subspan(1)) {}

  Verdict propagate(Store& store) override {
    const auto low = [&](Var x) { return Sign > 0 ? store.least(x) : -store.most(x); };
    const auto high = [&](Var x) { return Sign > 0 ? store.most(x) : -store.least(x); };
    const auto confine = [&](Var x, Value least, Value most) {
      return Sign > 0 ? store.within(x, least, most) : store.within(x, -most, -least);
    };
    if (!confine(result_, std::ranges::max(variables_ | std::views::transform(low)),
                 std::ranges::max(variables_ | std::views::transform(high)))) {
      return Verdict::failed;
    }
    Var reaching;
    int count = 0;
    for (const Var x : variables_) {
      if (!confine(x, -kBeyond, high(result_))) return Verdict::failed;
      if (high(x) < low(result_)) continue;
      reaching = x;
      ++count;
    }
    return unless_failed(count != 1 || confine(reaching, low(result_), kBeyond), Verdict::unstable);
  }

 private:
  Var result_;
  std::span<const Var> variables_;
};

class Arithmetic final : public Propagator {
 public:
  explicit Arithmetic(const Constraint& constraint)
      : kind_(constraint.kind),
        result_(constraint.scope[0]),
        x_(constraint.scope[1]),
        y_(constraint.scope.back()) {}

  Verdict propagate(Store& store) override {
    if (kind_ == Kind::absolute) return unless_failed(absolute(store), Verdict::unstable);
    if (store.is_fixed(x_) && store.is_fixed(y_)) {
      const std::optional<Wide> value = evaluate(kind_, store.least(x_), store.least(y_));
      return unless_failed(value && store.assign(result_, narrow(*value)), Verdict::entailed);
    }
    if (kind_ == Kind::power) return unless_failed(power(store), Verdict::unstable);
    if (kind_ == Kind::product) return unless_failed(product(store), Verdict::unstable);
    return unless_failed(
        store.remove(y_, 0) && (kind_ == Kind::quotient ? quotient(store) : remainder(store)),
        Verdict::unstable);
  }

 private:
  bool absolute(Store& store) const {
    const auto nearest = std::max<Value>({0, store.least(x_), -store.most(x_)});
    return store.within(result_, nearest, magnitude(store, x_)) &&
           store.within(x_, -store.most(result_), store.most(result_)) &&
           store.remove_range(x_, 1 - store.least(result_), store.least(result_) - 1);
  }

  static Hull products(const Store& store, Var a, Var b, Value margin) {
    Hull hull;
    for (const auto [p, q] : std::views::cartesian_product(ends(store, a), ends(store, b))) {
      hull.add(Wide{p} * q - margin);
      hull.add(Wide{p} * q + margin);
    }
    return hull;
  }

  // Calls `function(p, q)` with the ends of a, and the ends of b's parts on either side of 0.
  template <class Function>
  static void for_each_division(const Store& store, Var a, Var b, const Function& function) {
    for (const Value q : {store.least(b), Value{-1}, Value{1}, store.most(b)}) {
      if (q == 0 || q < store.least(b) || q > store.most(b)) continue;
      for (const Value p : ends(store, a)) function(p, q);
    }
  }

  bool factor(Store& store, Var x, Var other) const {
    if (store.contains(result_, 0) && store.contains(other, 0)) return true;
    Hull hull;
    for_each_division(store, result_, other, [&](Value p, Value q) {
      hull.least = std::min(hull.least, -floor_divide(-p, q));
      hull.most = std::max(hull.most, floor_divide(p, q));
    });
    return hull.confine(store, x);
  }

  bool product(Store& store) const {
    const bool is_square = x_.index == y_.index && x_.offset == y_.offset;
    return products(store, x_, y_, 0).confine(store, result_) &&
           (!is_square || store.at_least(result_, 0)) && factor(store, x_, y_) &&
           factor(store, y_, x_);
  }

  bool quotient(Store& store) const {
    Hull hull;
    for_each_division(store, x_, y_, [&](Value p, Value q) { hull.add(p / q); });
    return hull.confine(store, result_) &&
           products(store, result_, y_, magnitude(store, y_) - 1).confine(store, x_);
  }

  bool remainder(Store& store) const {
    const Value largest = magnitude(store, y_) - 1;
    return store.within(result_, std::clamp<Value>(store.least(x_), -largest, 0),
                        std::clamp<Value>(store.most(x_), 0, largest)) &&
           (store.least(result_) <= 0 || store.at_least(x_, store.least(result_))) &&
           (store.most(result_) >= 0 || store.at_most(x_, store.most(result_))) &&
           (!store.is_fixed(y_) || store.least(x_) < 0 || round_dividend(store, largest + 1));
  }

  // Moves x's bounds, which are not negative, to the nearest values whose remainders fit.
  bool round_dividend(Store& store, Value modulus) const {
    const auto [low, high] = ends(store, result_);
    const auto [least, most] = ends(store, x_);
    const Value first = least - least % modulus + (least % modulus > high ? modulus : 0);
    const Value last = most - most % modulus - (most % modulus < low ? modulus : 0);
    return store.within(x_, first + low, last + high);
  }

  // The extremes are at the ends or near 0, and the exponent's parity sets their sign.
  bool power(Store& store) const {
    const auto [least, most] = ends(store, y_);
    Hull hull;
    for (const Value p : {store.least(x_), Value{-1}, Value{0}, Value{1}, store.most(x_)}) {
      if (p < store.least(x_) || p > store.most(x_)) continue;
      for (const Value q : {least, Value{0}, most - 1, most}) {
        if (q < least || q > most) continue;
        if (const std::optional<Wide> value = evaluate(kind_, p, q)) hull.add(*value);
      }
    }
    return hull.confine(store, result_);
  }

  Kind kind_;
  Var result_;
  Var x_;
  Var y_;
};

void post_element(Store& store, std::span<const Var> scope) {
  const std::span array = scope.subspan(2);
  if (!std::ranges::all_of(array, [&](Var x) { return store.is_fixed(x); })) {
    return add_watching(store, std::make_unique<Element>(scope), scope, on_any);
  }
  std::vector<Value> tuples;
  for (const auto [i, x] : std::views::enumerate(array))
    tuples.insert(tuples.end(), {store.least(x), i});
  post_table(store, scope.first(2), tuples);
}

}  // namespace

void post_function(Store& store, const Constraint& constraint) {
  const std::span<const Var> scope = constraint.scope;
  switch (constraint.kind) {
    case Kind::element:
      return post_element(store, scope);
    case Kind::maximum:
      return add_watching(store, std::make_unique<Extreme<1>>(scope), scope, on_bounds);
    case Kind::minimum:
      return add_watching(store, std::make_unique<Extreme<-1>>(scope), scope, on_bounds);
    default:
      add_watching(store, std::make_unique<Arithmetic>(constraint), scope, on_bounds);
      // A product's bounds say all that matters once a factor is fixed.
      if (constraint.kind != Kind::product) post_filter(store, constraint, 2, kMostArithmeticPairs);
  }
}

}  // namespace reckon::csp
