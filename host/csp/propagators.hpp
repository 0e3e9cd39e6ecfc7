// Puts constraints into a store, before it starts. They must outlive it.
#pragma once

#include "host/csp/store.hpp"
#include "reckon/csp/solve.hpp"

namespace reckon::csp {

void post(Store& store, const Constraint& constraint, Filtering filtering);

void post_linear(Store& store, const Constraint& constraint);
/// For x = y, x != y or x <= y, with `kind` saying which, just when `truth` is 1.
void post_comparison(Store& store, Kind kind, Var x, Var y, Var truth);

/// A variable with two values, and the one of them that satisfies a clause.
struct Literal {
  Var x;
  Value wanted;
};
void post_clause(Store& store, const std::vector<Literal>& literals);

void post_all_different(Store& store, std::span<const Var> variables);
void post_table(Store& store, std::span<const Var> variables, std::span<const Value> tuples);
/// For distinct variables. Returns false if they have too many values.
bool post_pairs(Store& store, Var x, Var y, std::span<const Value> tuples);
/// For variables that are distinct, and whose domains are words.
void post_word_table(Store& store, std::span<const Var> variables, std::span<const Value> tuples);
/// For a kind that has a result.
void post_function(Store& store, const Constraint& constraint);
/// Tries values against holds(), when at most `most_open` variables are open and, for two, their
/// pairs number at most `most_pairs`.
void post_filter(Store& store, const Constraint& constraint, int most_open, Value most_pairs);

/// Whether an open variable is there twice, with any offsets.
bool shares_variables(const Store& store, std::span<const Var> variables);

inline Verdict unless_failed(bool is_alive, Verdict verdict) {
  return is_alive ? verdict : Verdict::failed;
}

inline void add_watching(Store& store, std::unique_ptr<Propagator> made,
                         std::span<const Var> variables, Event events, bool is_costly = false) {
  store.add(std::move(made), is_costly);
  for (const Var x : variables) store.watch(x, events);
}

/// A constraint that is not reified has the truth 1.
inline Var truth_of(const Constraint& constraint) {
  return constraint.is_reified ? constraint.scope.back() : Var{Var::kNone, 1};
}

}  // namespace reckon::csp
