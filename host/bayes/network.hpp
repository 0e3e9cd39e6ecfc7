// A network as the algorithms see it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reckon/bayes/network.hpp"

namespace reckon::bayes {

struct Node {
  Variable variable;
  std::vector<int> family = {};  // The parents, and then the variable: the table's scope.
  std::vector<int> children = {};
  std::vector<double> table = {};
  bool normalized = true;
  int low = 0;  // The positive entries lie between 2^low and 2^high.
  int high = 0;

  std::span<const int> parents() const { return {family.data(), family.size() - 1}; }
};

struct Network {
  std::string name;
  std::vector<Node> nodes = {};
  std::vector<int> sizes = {};
  std::vector<int> order = {};
  std::vector<int> unnormalized = {};  // They weigh on their ancestors, as evidence does.
  std::unordered_map<std::string, int> numbers = {};

  int size() const { return static_cast<int>(nodes.size()); }
  /// These throw InvalidInput.
  const Node& at(int variable) const;
  int find(std::string_view variable_name) const;
  void require_state(int variable, int state) const;
  /// The state of each variable, or kUnobserved.
  std::vector<std::int32_t> states_of(const Evidence& evidence) const;

  /// The entry of a variable's table for these states of all variables.
  double entry(int variable, std::span<const std::int32_t> states) const {
    Index cell = 0;
    for (const int member : nodes[variable].family) cell = cell * sizes[member] + states[member];
    return nodes[variable].table[cell];
  }
  /// Such as "the row (A=t) of 'B'".
  std::string describe_row(std::span<const int> family, Index row) const;
  /// Flags `variables` and all their ancestors.
  std::vector<char> with_ancestors(std::vector<int> variables) const;
};

/// Throws InvalidInput for a missing or repeated name.
void check_variable(const Variable& variable);

/// Names for a message, cut short if there are many.
std::string list_names(const Names& names);

}  // namespace reckon::bayes
