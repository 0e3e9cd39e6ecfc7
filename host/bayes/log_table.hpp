// The tables from which samplers are built. They hold logarithms, so no product underflows.
#pragma once

#include <vector>

#include "host/bayes/question.hpp"

namespace reckon::bayes {

struct LogTable {
  std::vector<int> scope;  // Free variables only. The last changes fastest.
  std::vector<double> logs;

  bool holds(int variable) const;
  /// Multiplies by a table whose variables are all among this one's.
  void multiply(const LogTable& other, std::span<const int> sizes);
};

/// A variable's table where it agrees with the evidence: the free variables, and the entries.
std::pair<std::vector<int>, std::vector<double>> slice_table(const Question& question,
                                                             int variable);
LogTable log_table(const Question& question, int variable);

/// The same product in fewer tables: each goes into one that has all its variables, if there is
/// one.
std::vector<LogTable> absorb_subsets(std::vector<LogTable> tables, std::span<const int> sizes);

}  // namespace reckon::bayes
