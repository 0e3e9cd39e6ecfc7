// Turns tables into the flat program that the sampling kernels follow.
#pragma once

#include <vector>

#include "host/bayes/log_table.hpp"
#include "kernels/sampling/program.hpp"

namespace reckon::bayes {

class ProgramBuilder {
 public:
  /// The variables that a proposal draws get the first words.
  ProgramBuilder(const Context& context, const Network& network, std::span<const int> proposed,
                 std::span<const int> others = {});

  /// Draws the last variable of `scope` in proportion to its row. Extends `draws`, which must be
  /// empty or end at the latest draw.
  void add_draw(sampling::Range& draws, std::span<const int> scope, std::span<const double> rows);
  /// Sets `lookups`. Returns the logarithm of the constant that they leave out of the product.
  double add_product(sampling::Range& lookups, const std::vector<LogTable>& tables);
  /// `tables` are all that hold the variable.
  void add_update(int variable, std::span<const LogTable* const> tables);
  /// Returns the variable's first cell.
  Index add_tally(int variable);
  /// A cell that counts every sample.
  Index add_total();

  sampling::Program program;

 private:
  void give_fields(std::span<const int> variables);
  sampling::Range add_terms(std::span<const int> scope, Index last_stride);
  std::int32_t grow_tables(Index entries);
  void add_lookups(std::span<const int> scope, std::span<const double> logs, Index copies);

  const Context& context_;
  const Network& network_;
  std::vector<sampling::Field> fields_;
  int used_bits_ = 0;  // Of the last word.
  double range_ = 0;   // The powers of 2 that the current product may have lost.
  Index checked_ = 0;  // Table entries known to fit the budget.
};

/// Work in table reads for one sample or sweep, and the program's size.
double reads_of(const sampling::Program& program);
double bytes_of(const sampling::Program& program);

}  // namespace reckon::bayes
