// Which variable to split next, and where.
#pragma once

#include "host/csp/store.hpp"
#include "reckon/core/random.hpp"
#include "reckon/csp/solve.hpp"

namespace reckon::csp {

struct Decision {
  enum class Test { equal, not_equal, at_most, at_least };

  Var x;
  Test test;
  Value value;

  bool apply(Store& store) const;
  Decision negated() const;
  /// The same as a bound, where it can be one in the state in which it was made.
  Decision opposite(const Store& store) const;
};

class Brancher {
 public:
  /// `leanings` is empty, or for each variable above 0 if the objective gains from a high value.
  /// `options.auxiliary` counts back from `size`.
  Brancher(const Options& options, Index size, Index all, std::span<const double> leanings,
           std::uint64_t stream);

  /// Nothing once every variable is fixed.
  std::optional<Decision> choose(Store& store, const Run& run);
  /// Whether the last choice was among the auxiliary variables.
  bool is_past_the_main_variables() const { return phase_ + 1 == phases_.size(); }

  void break_ties_anew();
  /// A solution whose values are tried first.
  std::vector<Value> favorite;

 private:
  Var choose_variable(const Store& store, std::span<const Var> open, VariableOrder order) const;
  Decision choose_value(Store& store, const Run& run, Var x, ValueOrder order);
  Decision choose_automatically(const Store& store, Var x) const;

  std::vector<Phase> phases_;
  std::vector<Bits> first_open_;  // For each phase.
  std::size_t phase_ = 0;
  std::span<const double> leanings_;
  RandomStream random_;
};

}  // namespace reckon::csp
