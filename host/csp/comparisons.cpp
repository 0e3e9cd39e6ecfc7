// The sums that models have most of: two variables compared, and clauses.
#include <array>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

class AtMost final : public Propagator {
 public:
  AtMost(Var x, Var y, Var truth) : x_(x), y_(y), truth_(truth) {}

  Verdict propagate(Store& store) override {
    if (!store.within(truth_, 0, 1)) return Verdict::failed;
    if (store.least(truth_) == 1) return order(store, x_, y_);
    if (store.most(truth_) == 0) return order(store, {y_.index, y_.offset + 1}, x_);
    const bool is_true = store.most(x_) <= store.least(y_);
    if (!is_true && store.least(x_) <= store.most(y_)) return Verdict::stable;
    return unless_failed(store.assign(truth_, is_true ? 1 : 0), Verdict::entailed);
  }

 private:
  static Verdict order(Store& store, Var low, Var high) {
    if (!store.at_most(low, store.most(high)) || !store.at_least(high, store.least(low)))
      return Verdict::failed;
    return store.most(low) <= store.least(high) ? Verdict::entailed : Verdict::stable;
  }

  Var x_;
  Var y_;
  Var truth_;
};

class Equal final : public Propagator {
 public:
  /// They are equal just when `truth` has the value `when`.
  Equal(Var x, Var y, Var truth, Value when) : x_(x), y_(y), truth_(truth), when_(when) {}

  Verdict propagate(Store& store) override {
    if (!store.within(truth_, 0, 1)) return Verdict::failed;
    if (!store.is_fixed(truth_)) {
      const bool is_possible = may_meet(store);
      if (is_possible && !(store.is_fixed(x_) && store.is_fixed(y_))) return Verdict::stable;
      return unless_failed(store.assign(truth_, is_possible ? when_ : 1 - when_),
                           Verdict::entailed);
    }
    if (store.least(truth_) == when_) {
      if (!store.restrict(x_, y_) || !store.restrict(y_, x_)) return Verdict::failed;
      return store.is_word(x_) && store.is_word(y_) ? Verdict::stable : Verdict::unstable;
    }
    if (!store.is_fixed(x_) && !store.is_fixed(y_)) return Verdict::stable;
    const Value value = store.least(store.is_fixed(y_) ? y_ : x_);
    const Var other = store.is_fixed(y_) ? x_ : y_;
    if (!store.remove(other, value)) return Verdict::failed;
    return store.contains(other, value) ? Verdict::stable : Verdict::entailed;
  }

 private:
  bool may_meet(const Store& store) const {
    const Value least = std::max(store.least(x_), store.least(y_));
    const Value most = std::min(store.most(x_), store.most(y_));
    return most - least >= 64 ||
           (least <= most && (store.window(x_, least) & store.window(y_, least)) != 0);
  }

  Var x_;
  Var y_;
  Var truth_;
  Value when_;
};

// It keeps two literals that may yet hold in front, and so seldom reads further.
class Clause final : public Propagator {
 public:
  explicit Clause(std::vector<Literal> literals) : literals_(std::move(literals)) {}

  Verdict propagate(Store& store) override {
    int open = 0;
    for (Literal& literal : literals_) {
      if (!store.is_fixed(literal.x)) {
        std::swap(literal, literals_[open]);
        if (++open == 2) return Verdict::stable;
      } else if (store.least(literal.x) == literal.wanted) {
        return Verdict::entailed;
      }
    }
    return unless_failed(open == 1 && store.assign(literals_[0].x, literals_[0].wanted),
                         Verdict::entailed);
  }

 private:
  std::vector<Literal> literals_;
};

}  // namespace

void post_comparison(Store& store, Kind kind, Var x, Var y, Var truth) {
  const bool is_plain = store.is_fixed(truth) && store.least(truth) == 1;
  if (kind == Kind::not_equal && is_plain && x.index != Var::kNone && y.index != Var::kNone)
    return store.keep_apart(std::array{x, y});
  if (kind != Kind::at_most) {
    return add_watching(store, std::make_unique<Equal>(x, y, truth, kind == Kind::equal ? 1 : 0),
                        std::array{x, y, truth}, on_any);
  }
  store.add(std::make_unique<AtMost>(x, y, truth));
  store.watch(x, is_plain ? on_least : on_bounds);
  store.watch(y, is_plain ? on_most : on_bounds);
  store.watch(truth, on_fixed);
}

void post_clause(Store& store, const std::vector<Literal>& literals) {
  store.add(std::make_unique<Clause>(literals));
  for (const auto& [x, wanted] : literals)
    store.watch(x, wanted == store.least(x) ? on_least : on_most);
}

}  // namespace reckon::csp
