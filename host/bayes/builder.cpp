#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "host/bayes/axes.hpp"
#include "host/bayes/network.hpp"
#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon {
namespace {

using bayes::Network;
using bayes::Node;

// Enough for probabilities that were rounded to three places.
constexpr double kSumTolerance = 0.005;
constexpr double kRoundingOnly = 1e-14;

void check_rows(const Network& network, Node& node, RowSums sums) {
  const Index width = node.variable.size();
  double least = std::numeric_limits<double>::max();
  double greatest = std::numeric_limits<double>::min();
  for (Index first = 0; first < std::ssize(node.table); first += width) {
    const auto refuse = [&](const auto&... cause) {
      throw InvalidInput(message(network.describe_row(node.family, first / width), " ", cause...));
    };
    const std::span<double> row(node.table.data() + first, width);
    for (const double value : row) {
      if (!(value >= 0) || std::isinf(value)) refuse("holds ", value, ", which is no probability");
    }
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    if (std::isinf(sum)) refuse("has too large a sum");
    // A row that is right to the last digits stays as it is, so saved networks read back the same.
    if (std::abs(sum - 1) > kRoundingOnly) {
      if (sums == RowSums::as_written) {
        node.normalized = false;
      } else {
        if (sum == 0 || (sums == RowSums::near_one && std::abs(sum - 1) > kSumTolerance)) {
          refuse("sums to ", sum, ", not 1");
        }
        for (double& value : row) value /= sum;
      }
    }
    for (const double value : row) {
      if (value > 0) least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
  }
  node.low = std::ilogb(std::min(least, greatest));
  node.high = std::ilogb(greatest) + 1;
}

[[noreturn]] void refuse_cycle(const Network& network, const std::vector<int>& waiting) {
  const auto waits = [&](int variable) { return waiting[variable] > 0; };
  const auto waiting_parent = [&](int variable) {
    const std::span<const int> parents = network.nodes[variable].parents();
    return *std::ranges::find_if(parents, waits);
  };
  int start = 0;
  while (!waits(start)) ++start;
  for (int step = 0; step < network.size(); ++step) start = waiting_parent(start);
  Names cycle;
  for (int each = start; cycle.empty() || each != start; each = waiting_parent(each)) {
    cycle.push_back(network.nodes[each].variable.name);
  }
  std::ranges::reverse(cycle);
  throw InvalidInput("the arcs form a cycle through " + bayes::list_names(cycle));
}

}  // namespace

std::string bayes::Network::describe_row(std::span<const int> family, Index row) const {
  Names states(family.size() - 1);
  for (Index i = std::ssize(states) - 1; i >= 0; row /= sizes[family[i--]]) {
    const Variable& parent = nodes[family[i]].variable;
    states[i] = message(parent.name, "=", parent.states[row % parent.size()]);
  }
  const std::string& child = nodes[family.back()].variable.name;
  if (states.empty()) return message("the table of '", child, "'");
  return message("the row (", list_names(states), ") of '", child, "'");
}

BayesNetBuilder::BayesNetBuilder(std::string name, RowSums sums)
    : network_(std::make_unique<Network>(Network{std::move(name)})), sums_(sums) {}
BayesNetBuilder::BayesNetBuilder(BayesNetBuilder&&) noexcept = default;
BayesNetBuilder& BayesNetBuilder::operator=(BayesNetBuilder&&) noexcept = default;
BayesNetBuilder::~BayesNetBuilder() = default;

int BayesNetBuilder::find(std::string_view variable_name) const {
  return network_->find(variable_name);
}

const Variable& BayesNetBuilder::variable(int variable) const {
  return network_->at(variable).variable;
}

int BayesNetBuilder::add_variable(Variable variable) {
  bayes::check_variable(variable);
  const int number = network_->size();
  if (!network_->numbers.emplace(variable.name, number).second) {
    throw InvalidInput(message("the variable '", variable.name, "' is declared twice"));
  }
  network_->sizes.push_back(variable.size());
  network_->nodes.push_back({std::move(variable)});
  return number;
}

Index BayesNetBuilder::table_cells(int variable, const std::vector<int>& parents) const {
  const Variable& child = network_->at(variable).variable;
  for (const int parent : parents) network_->at(parent);
  const double cells = bayes::count_cells(parents, network_->sizes) * child.size();
  if (cells <= kMostTableCells && parents.size() <= kMostParents) return static_cast<Index>(cells);
  throw InvalidInput(message("the table of '", child.name, "' would have ", parents.size(),
                             " parents and ", cells, " numbers; the limits are ", kMostParents,
                             " and ", kMostTableCells));
}

std::string BayesNetBuilder::describe_row(int variable, std::vector<int> parents, Index row) const {
  table_cells(variable, parents);
  parents.push_back(variable);
  return network_->describe_row(parents, row);
}

void BayesNetBuilder::set_table(int variable, std::vector<int> parents, std::vector<double> rows) {
  const Index cells = table_cells(variable, parents);
  Node node = network_->nodes[variable];
  const auto refuse = [&](const auto&... cause) {
    throw InvalidInput(message("the table of '", node.variable.name, "' ", cause...));
  };
  if (!node.table.empty()) refuse("is given twice");
  if (std::ssize(rows) != cells) refuse("needs ", cells, " numbers, not ", rows.size());
  node.family = std::move(parents);
  node.family.push_back(variable);
  for (const int member : node.family) {
    if (std::count(node.family.begin(), node.family.end(), member) == 1) continue;
    refuse("names '", network_->nodes[member].variable.name, "' twice");
  }
  node.table = std::move(rows);
  check_rows(*network_, node, sums_);
  network_->nodes[variable] = std::move(node);
}

BayesNetBuilder& BayesNetBuilder::add(Variable variable, const Names& parents,
                                      std::vector<double> rows) {
  std::vector<int> numbers;
  for (const std::string& parent : parents) numbers.push_back(find(parent));
  const int number = add_variable(std::move(variable));
  try {
    set_table(number, std::move(numbers), std::move(rows));
  } catch (const InvalidInput&) {
    network_->numbers.erase(network_->nodes.back().variable.name);
    network_->nodes.pop_back();
    network_->sizes.pop_back();
    throw;
  }
  return *this;
}

BayesNet BayesNetBuilder::build() {
  const std::shared_ptr<Network> network =
      std::exchange(network_, std::make_unique<Network>(Network{network_->name}));
  if (network->nodes.empty()) throw InvalidInput("the network has no variables");
  std::vector<int> waiting(network->size());
  for (int variable = 0; variable < network->size(); ++variable) {
    const Node& node = network->nodes[variable];
    if (node.table.empty()) throw InvalidInput(message("'", node.variable.name, "' has no table"));
    for (const int parent : node.parents()) network->nodes[parent].children.push_back(variable);
    waiting[variable] = static_cast<int>(node.parents().size());
    if (waiting[variable] == 0) network->order.push_back(variable);
    if (!node.normalized) network->unnormalized.push_back(variable);
  }
  for (std::size_t next = 0; next < network->order.size(); ++next) {
    for (const int child : network->nodes[network->order[next]].children) {
      if (--waiting[child] == 0) network->order.push_back(child);
    }
  }
  if (std::ssize(network->order) < network->size()) refuse_cycle(*network, waiting);
  return BayesNet(network);
}

}  // namespace reckon
