// The steps of filtering, one at a time and on lists of values, to show what each leaves.
// They try combinations of values, so they are for small models. solve() does not use them.
#pragma once

#include "reckon/core/context.hpp"
#include "reckon/csp/model.hpp"

namespace reckon::csp {

/// For each variable, its values in rising order.
using Domains = std::vector<std::vector<Value>>;

/// With the unary constraints applied. Throws OutOfMemory for domains too wide to list.
[[nodiscard]] Domains initial_domains(const Context& context, const Model& model);

// These throw NoAnswer if the context stops them. An all-different counts as its pairs.

/// Takes from x each value that a constraint on both x and y leaves with no support. Returns
/// whether it took any.
bool revise(const Context& context, const Model& model, Domains& domains, Var x, Var y);

/// Assigns x, and revises each variable that is then the last open one of a constraint on x.
/// Returns false if that empties a domain.
bool forward_check(const Context& context, const Model& model, Domains& domains, Var x,
                   Value value);

/// Revises until nothing changes (Mackworth, 1977). Returns false as soon as a domain is empty.
bool ac3(const Context& context, const Model& model, Domains& domains);

/// Whether each consistent assignment of any k - 1 variables extends to any other variable.
[[nodiscard]] bool is_k_consistent(const Context& context, const Model& model,
                                   const Domains& domains, int k);

}  // namespace reckon::csp
