// Sums, at bounds strength. They are taken in 128 bits wherever 64 might not do.
#include <cmath>
#include <ranges>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

// An equation of two variables matches their values one by one, up to this many.
constexpr Value kMostMatchedValues = 1 << 10;
constexpr Bits kLongSum = 12;

struct Term {
  Term(const Store& store, Value given_factor, Var given)
      : factor(given_factor),
        domain(&store.domain(given)),
        low(factor > 0 ? &domain->least : &domain->most),
        high(factor > 0 ? &domain->most : &domain->least),
        x(given) {}

  Value factor;
  const Domain* domain;
  const Value* low;  // The bound at which the term is least.
  const Value* high;
  Var x;
};

template <class Sum, bool IsLong = false>
class LinearPropagator final : public Propagator {
 public:
  LinearPropagator(const Constraint& constraint, std::vector<Term> terms, Wide bound)
      : terms_(std::move(terms)), bound_(static_cast<Sum>(bound)), kind_(constraint.kind) {
    if (constraint.is_reified) truth_ = truth_of(constraint);
  }

  Verdict propagate(Store& store) override {
    bool is_true = true;
    if (truth_) {
      if (!store.within(*truth_, 0, 1)) return Verdict::failed;
      if (!store.is_fixed(*truth_)) return decide(store, *truth_);
      is_true = store.least(*truth_) == 1;
    }
    if (kind_ == Kind::at_most) return is_true ? at_most<1>(store) : at_most<-1>(store);
    return is_true == (kind_ == Kind::equal) ? equal(store) : not_equal(store);
  }

 private:
  // Of the sum less the bound.
  struct Extremes {
    Sum least;
    Sum most;
    Sum widest;  // The most that one term can move it.
  };

  static Sum magnitude(const Term& term) { return term.factor < 0 ? -term.factor : term.factor; }
  static Sum span_of(const Term& term) { return Sum{term.factor} * (*term.high - *term.low); }
  static Value steps_in(Sum room, Sum factor) {
    return static_cast<Value>(factor == 1 ? room : room / factor);
  }

  std::span<const Term> open_terms() const { return std::span(terms_).first(open_count_); }
  Sum bound() const { return bound_ - static_cast<Value>(settled_); }

  // A long sum also moves its fixed terms into the bound, until the search comes back.
  Extremes extremes(Store& store) {
    Extremes all = {-bound(), -bound(), 0};
    Term* end = terms_.data() + open_count_;
    Value settled = 0;
    for (Term* term = end; term != terms_.data();) {
      --term;
      const Sum low = Sum{term->factor} * *term->low;
      const Sum high = Sum{term->factor} * *term->high;
      all = {all.least + low, all.most + high, std::max(all.widest, high - low)};
      if (IsLong && low == high) {
        settled += static_cast<Value>(low);
        std::swap(*term, *--end);
      }
    }
    if constexpr (IsLong) {
      store.set(open_count_, end - terms_.data());
      store.set(settled_, settled_ + settled);
    }
    return all;
  }

  // Lets the term rise from its least, and fall from its most, by no more than these.
  static bool confine(Store& store, const Term& term, Sum rise, Sum fall) {
    const Domain& d = *term.domain;
    if (term.factor < 0) std::swap(rise, fall);
    return store.cut(d, d.most - steps_in(fall, magnitude(term)),
                     d.least + steps_in(rise, magnitude(term)));
  }

  // For a Sign of -1, the sum must pass the bound.
  template <int Sign>
  Verdict at_most(Store& store) {
    const auto [least, most, widest] = extremes(store);
    const Sum room = Sign > 0 ? -least : most - 1;
    if (room < 0) return Verdict::failed;
    if (room >= widest) return room >= most - least ? Verdict::entailed : Verdict::stable;
    for (const Term& term : open_terms()) {
      const Sum span = span_of(term);
      if (span > room) confine(store, term, Sign > 0 ? room : span, Sign > 0 ? span : room);
    }
    return Verdict::stable;
  }

  Verdict equal(Store& store) {
    constexpr int kMostRounds = 8;
    auto [least, most, widest] = extremes(store);
    Sum rise = -least;
    Sum fall = most;
    Sum room = std::min(rise, fall);
    if (room < 0) return Verdict::failed;
    for (int round = 0; widest > room; ++round) {
      if (round == kMostRounds) return Verdict::unstable;
      widest = 0;
      for (const Term& term : open_terms()) {
        Sum span = span_of(term);
        if (span > room) {
          const Value low = *term.low;
          const Value high = *term.high;
          if (!confine(store, term, std::min(rise, span), std::min(fall, span)))
            return Verdict::failed;
          rise -= Sum{term.factor} * (*term.low - low);
          fall -= Sum{term.factor} * (high - *term.high);
          room = std::min(rise, fall);
          span = span_of(term);
        }
        widest = std::max(widest, span);
      }
    }
    if (terms_.size() != 2) return Verdict::stable;
    return unless_failed(match(store, terms_[0], terms_[1]) && match(store, terms_[1], terms_[0]),
                         Verdict::unstable);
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
    Last last = {.wanted = bound()};
    for (const Term& term : open_terms()) {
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

  Verdict decide(Store& store, Var truth) {
    const auto [least, most, widest] = extremes(store);
    bool is_true = most <= 0;
    if (kind_ == Kind::at_most) {
      if (!is_true && least <= 0) return Verdict::stable;
    } else {
      if (least <= 0 && most >= 0 && least != most) {
        const auto [count, open, wanted] = last_open(store);
        if (count == 2 || store.contains(open->x, solution_of(*open, wanted)))
          return Verdict::stable;
      }
      is_true = (least == 0 && most == 0) == (kind_ == Kind::equal);
    }
    return unless_failed(store.assign(truth, is_true ? 1 : 0), Verdict::entailed);
  }

  std::vector<Term> terms_;
  Bits open_count_ = terms_.size();
  Bits settled_ = 0;
  Sum bound_;
  Kind kind_;
  std::optional<Var> truth_;
};

Event events_for(const Constraint& constraint, const Term& term, std::size_t term_count) {
  if (constraint.kind == Kind::at_most) {
    if (constraint.is_reified) return on_bounds;
    return term.factor > 0 ? on_least : on_most;
  }
  if (constraint.kind == Kind::not_equal && !constraint.is_reified) return on_fixed;
  return term_count <= 2 ? on_any : on_bounds;
}

// Whether a propagator of its own took the sum, which is of small numbers.
bool post_special(Store& store, const Constraint& constraint, std::span<const Term> terms,
                  Value bound) {
  const Var truth = truth_of(constraint);
  Var sides[2] = {{}, {Var::kNone, bound}};
  std::size_t placed = 0;
  for (const Term& term : terms) {
    Var& side = sides[term.factor > 0 ? 0 : 1];
    placed +=
        std::abs(term.factor) == 1 && std::exchange(side.index, term.x.index) == Var::kNone ? 1 : 0;
  }
  if (placed == terms.size()) {
    post_comparison(store, constraint.kind, sides[0], sides[1], truth);
    return true;
  }
  if (constraint.kind != Kind::at_most || constraint.is_reified) return false;
  std::vector<Literal> literals;
  for (const Term& term : terms) {
    if (std::abs(term.factor) != 1 || term.domain->most - term.domain->least != 1) return false;
    literals.push_back({term.x, *term.low});
    bound -= term.factor * *term.low;
  }
  if (bound != std::ssize(terms) - 1) return false;
  post_clause(store, literals);
  return true;
}

}  // namespace

void post_linear(Store& store, const Constraint& constraint) {
  std::vector<Term> terms;
  Wide bound = constraint.bound;
  double reach = 0;
  for (const auto [factor, x] : std::views::zip(constraint.numbers, constraint.scope)) {
    bound -= Wide{factor} * (store.is_fixed(x) ? store.least(x) : x.offset);
    if (store.is_fixed(x)) continue;
    terms.emplace_back(store, factor, Var{x.index});
    const Domain& d = store.domain(x);
    reach +=
        std::abs(static_cast<double>(factor)) * static_cast<double>(std::max(-d.least, d.most));
  }
  const bool is_narrow = reach + std::abs(static_cast<double>(bound)) < 0x1p60;
  if (is_narrow && post_special(store, constraint, terms, static_cast<Value>(bound))) return;
  if (!is_narrow) {
    store.add(std::make_unique<LinearPropagator<Wide>>(constraint, terms, bound));
  } else if (terms.size() > kLongSum) {
    store.add(std::make_unique<LinearPropagator<Value, true>>(constraint, terms, bound));
  } else {
    store.add(std::make_unique<LinearPropagator<Value>>(constraint, terms, bound));
  }
  for (const Term& term : terms) store.watch(term.x, events_for(constraint, term, terms.size()));
  store.watch(truth_of(constraint), on_fixed);
}

}  // namespace reckon::csp
