// A discrete Bayesian network. Variables are numbered from 0 in the order of their declaration, and
// so are the states of each.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reckon/bayes/factor.hpp"
#include "reckon/core/view.hpp"

namespace reckon {

inline constexpr std::int32_t kUnobserved = -1;
/// The limits of one variable's table.
inline constexpr std::size_t kMostParents = 255;
inline constexpr Index kMostTableCells = Index{1} << 28;

struct Observation {
  int variable = 0;
  int state = 0;
};
using Evidence = std::vector<Observation>;

namespace bayes {
struct Network;
}

/// Immutable, cheap to copy, and safe to share between threads. Calls throw InvalidInput for a name
/// or a number that the network does not have.
class BayesNet {
 public:
  const std::string& name() const;
  int size() const;
  const Variable& variable(int variable) const;
  /// The number of the variable with this name.
  int find(std::string_view variable_name) const;
  std::vector<int> find_all(const Names& variable_names) const;
  Evidence observe(const NamedStates& assignment) const;

  std::span<const int> parents(int variable) const;
  std::span<const int> children(int variable) const;
  /// Every variable, after its parents.
  std::span<const int> order() const;
  /// A row for each combination of the parents' states, in which the last parent changes fastest.
  std::span<const double> table(int variable) const;
  /// The same table, over the parents and then the variable.
  Factor factor(int variable) const;
  /// False if RowSums::as_written let in a row that does not sum to 1.
  bool normalized() const;

  /// Of a state for every variable.
  double joint_probability(const Evidence& states) const;
  double log_joint_probability(const Evidence& states) const;

  /// The parents, the children and the children's other parents, in ascending order.
  std::vector<int> markov_blanket(int variable) const;
  /// Whether `given` blocks every path between the sets `x` and `y`. Takes linear time.
  bool d_separated(const std::vector<int>& x, const std::vector<int>& y,
                   const std::vector<int>& given = {}) const;

  const bayes::Network& network() const { return *network_; }

 private:
  friend class BayesNetBuilder;
  explicit BayesNet(std::shared_ptr<const bayes::Network> network) : network_(std::move(network)) {}

  std::shared_ptr<const bayes::Network> network_;
};

enum class RowSums {
  near_one,    ///< Each row must sum to 1 within 0.005, and is rescaled.
  counts,      ///< Each row is divided by its sum.
  as_written,  ///< The model is the product of the tables, whatever their rows sum to.
};

/// Each call throws InvalidInput that names the variable and the row at fault.
class BayesNetBuilder {
 public:
  explicit BayesNetBuilder(std::string name = "network", RowSums sums = RowSums::near_one);
  BayesNetBuilder(BayesNetBuilder&&) noexcept;
  BayesNetBuilder& operator=(BayesNetBuilder&&) noexcept;
  ~BayesNetBuilder();

  /// Returns the variable's number.
  int add_variable(Variable variable);
  /// `rows` is laid out as BayesNet::table. The parents must have been added.
  void set_table(int variable, std::vector<int> parents, std::vector<double> rows);
  /// Both at once, by name. If the table is refused, the variable is not added.
  BayesNetBuilder& add(Variable variable, const Names& parents, std::vector<double> rows);

  int find(std::string_view variable_name) const;
  const Variable& variable(int variable) const;
  /// The size of a table over these variables, which may not pass kMostTableCells.
  Index table_cells(int variable, const std::vector<int>& parents) const;

  /// Such as "the row (A=t) of 'B'", for a reader's messages.
  std::string describe_row(int variable, std::vector<int> parents, Index row) const;

  /// Leaves the builder empty. Refuses a cycle, and a variable with no table.
  [[nodiscard]] BayesNet build();

 private:
  std::unique_ptr<bayes::Network> network_;
  RowSums sums_;
};

}  // namespace reckon
