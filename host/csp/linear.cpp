// Sums, at bounds strength. They are taken in 128 bits wherever 64 might not do.
#include <cmath>
#include <ranges>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

// An equation of two variables matches their values one by one, up to this many.
constexpr Value kMostMatchedValues = 1 << 10;

struct Term {
  Value factor;
  Var x;
};

template <class Sum>
class LinearPropagator final : public Propagator {
 public:
  LinearPropagator(const Constraint& constraint, std::vector<Term> terms, Wide bound)
      : terms_(std::move(terms)), bound_(static_cast<Sum>(bound)), kind_(constraint.kind), truth_(truth_of(constraint)) {}

  Verdict propagate(Store& store) override {
    if (!store.within(truth_, 0, 1)) return Verdict::failed;
    if (!store.is_fixed(truth_)) return decide(store);
    const bool is_true = store.least(truth_) == 1;
    if (kind_ == Kind::at_most) return is_true ? at_most<1>(store, bound_) : at_most<-1>(store, -bound_ - 1);
    return is_true == (kind_ == Kind::equal) ? equal(store) : not_equal(store);
  }

 private:
  static Sum magnitude(const Term& term) { return term.factor < 0 ? -term.factor : term.factor; }
  static Value steps_in(Sum room, Sum factor) { return static_cast<Value>(factor == 1 ? room : room / factor); }

  std::pair<Sum, Sum> extremes(const Store& store) const {
    Sum least = 0;
    Sum most = 0;
    for (const auto& [factor, x] : terms_) {
      const Sum one_end = Sum{factor} * store.domain(x).least;
      const Sum other_end = Sum{factor} * store.domain(x).most;
      least += std::min(one_end, other_end);
      most += std::max(one_end, other_end);
    }
    return {least, most};
  }

  template <int Sign>
  Verdict at_most(Store& store, Sum bound) const {
    const auto [least, most] = extremes(store);
    const Sum room = bound - (Sign > 0 ? least : -most);
    if (room < 0) return Verdict::failed;
    if (room >= most - least) return Verdict::entailed;
    for (const Term& term : terms_) {
      const Domain& d = store.domain(term.x);
      if (magnitude(term) * (d.most - d.least) <= room) continue;
      const Value steps = steps_in(room, magnitude(term));
      Sign * term.factor > 0 ? store.at_most(term.x, d.least + steps) : store.at_least(term.x, d.most - steps);
    }
    return Verdict::stable;
  }

  Verdict equal(Store& store) const {
    constexpr int kMostRounds = 8;
    const auto [least, most] = extremes(store);
    Sum room[2] = {bound_ - least, most - bound_};  // For the sum to rise, and to fall.
    if (room[0] < 0 || room[1] < 0) return Verdict::failed;
    for (int round = 0; round < kMostRounds; ++round) {
      bool has_changed = false;
      for (const Term& term : terms_) {
        const Domain& d = store.domain(term.x);
        const Sum factor = magnitude(term);
        const Sum span = factor * (d.most - d.least);
        if (span <= std::min(room[0], room[1])) continue;
        Sum& up = room[term.factor > 0 ? 0 : 1];
        Sum& down = room[term.factor > 0 ? 1 : 0];
        const Range before = {d.least, d.most};
        if (!store.within(term.x, d.most - steps_in(std::min(down, span), factor),
                          d.least + steps_in(std::min(up, span), factor))) {
          return Verdict::failed;
        }
        up -= factor * (d.least - before.least);
        down -= factor * (before.most - d.most);
        has_changed = true;
      }
      if (has_changed) continue;
      if (room[0] == 0) return Verdict::entailed;
      if (terms_.size() != 2) return Verdict::stable;
      return unless_failed(match(store, terms_[0], terms_[1]) && match(store, terms_[1], terms_[0]), Verdict::unstable);
    }
    return Verdict::unstable;
  }

  // The value of the term's variable that makes the term equal `wanted`, or one that none has.
  static Value solution_of(const Term& term, Sum wanted) {
    if (magnitude(term) == 1) return narrow(wanted * term.factor);
    return wanted % term.factor == 0 ? narrow(wanted / term.factor) : kBeyond;
  }

  bool match(Store& store, const Term& term, const Term& other) const {
    if (store.size(term.x) > kMostMatchedValues) return true;
    return store.retain(term.x, [&](Value value) {
      return store.contains(other.x, solution_of(other, bound_ - Sum{term.factor} * value));
    });
  }

  struct Last {
    int open_count = 0;  // Up to 2.
    const Term* open = nullptr;
    Sum wanted;  // Of the open term.
  };

  Last last_open(const Store& store) const {
    Last last = {.wanted = bound_};
    for (const Term& term : terms_) {
      if (store.is_fixed(term.x)) {
        last.wanted -= Sum{term.factor} * store.least(term.x);
      } else if (last.open = &term; ++last.open_count == 2) {
        break;
      }
    }
    return last;
  }

  Verdict not_equal(Store& store) const {
    const auto [count, open, wanted] = last_open(store);
    if (count == 2) return Verdict::stable;
    if (count == 0) return unless_failed(wanted != 0, Verdict::entailed);
    const Value value = solution_of(*open, wanted);
    if (!store.remove(open->x, value)) return Verdict::failed;
    return store.contains(open->x, value) ? Verdict::stable : Verdict::entailed;
  }

  Verdict decide(Store& store) const {
    const auto [least, most] = extremes(store);
    bool is_true = most <= bound_;
    if (kind_ == Kind::at_most) {
      if (!is_true && least <= bound_) return Verdict::stable;
    } else {
      if (least <= bound_ && bound_ <= most && least != most) {
        const auto [count, open, wanted] = last_open(store);
        if (count == 2 || store.contains(open->x, solution_of(*open, wanted))) return Verdict::stable;
      }
      is_true = (least == bound_ && most == bound_) == (kind_ == Kind::equal);
    }
    return unless_failed(store.assign(truth_, is_true ? 1 : 0), Verdict::entailed);
  }

  std::vector<Term> terms_;
  Sum bound_;
  Kind kind_;
  Var truth_;
};

unsigned events_for(const Constraint& constraint, const Term& term, std::size_t term_count) {
  if (constraint.kind == Kind::at_most) {
    if (constraint.is_reified) return on_bounds;
    return term.factor > 0 ? on_least : on_most;
  }
  if (constraint.kind == Kind::not_equal && !constraint.is_reified) return on_fixed;
  return term_count <= 2 ? on_any : on_bounds;
}

}  // namespace

void post_linear(Store& store, const Constraint& constraint) {
  std::vector<Term> terms;
  Wide bound = constraint.bound;
  double reach = 0;
  for (const auto [factor, x] : std::views::zip(constraint.numbers, constraint.scope)) {
    bound -= Wide{factor} * (store.is_fixed(x) ? store.least(x) : x.offset);
    if (store.is_fixed(x)) continue;
    terms.push_back({factor, {x.index}});
    const Domain& d = store.domain(x);
    reach += std::abs(static_cast<double>(factor)) * static_cast<double>(std::max(-d.least, d.most));
  }
  const bool is_narrow = reach + std::abs(static_cast<double>(bound)) < 0x1p60;
  if (constraint.kind == Kind::not_equal && !constraint.is_reified && is_narrow && terms.size() == 2 &&
      std::abs(terms[0].factor) == 1 && terms[0].factor == -terms[1].factor) {
    return store.keep_apart(std::array{terms[0].x, terms[1].x + static_cast<Value>(bound) * terms[0].factor});
  }
  Propagator& propagator = is_narrow ? store.add(std::make_unique<LinearPropagator<Value>>(constraint, terms, bound))
                                     : store.add(std::make_unique<LinearPropagator<Wide>>(constraint, terms, bound));
  for (const Term& term : terms) store.watch(propagator, term.x, events_for(constraint, term, terms.size()));
  store.watch(propagator, truth_of(constraint), on_fixed);
}

}  // namespace reckon::csp
