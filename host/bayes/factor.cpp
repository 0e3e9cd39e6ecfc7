#include "reckon/bayes/factor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/bayes/axes.hpp"
#include "host/bayes/network.hpp"
#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/memory.hpp"

namespace reckon {
namespace {

using bayes::axes_between;
using bayes::for_each_cell;
using Scope = std::vector<Variable>;

// Within one operation, a variable's number is its position in the widest scope.
std::vector<int> sizes_of(const Scope& scope) {
  std::vector<int> sizes;
  for (const Variable& variable : scope) sizes.push_back(variable.size());
  return sizes;
}

std::vector<int> first_numbers(std::size_t count) {
  std::vector<int> numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

int position_or_end(const Scope& scope, std::string_view name) {
  const auto named = [&](const Variable& variable) { return variable.name == name; };
  return static_cast<int>(std::ranges::find_if(scope, named) - scope.begin());
}

int position(const Scope& scope, std::string_view name) {
  const int found = position_or_end(scope, name);
  if (found < std::ssize(scope)) return found;
  throw InvalidInput(message("the factor has no variable '", name, "'"));
}

std::vector<int> positions(const Scope& scope, const Names& names) {
  std::vector<int> found;
  for (const std::string& name : names) {
    found.push_back(position(scope, name));
    if (std::count(found.begin(), found.end(), found.back()) > 1) {
      throw InvalidInput(message("the variable '", name, "' is named twice"));
    }
  }
  return found;
}

std::vector<int> all_but(const Scope& scope, const Names& names) {
  std::vector<int> rest = first_numbers(scope.size());
  for (const int dropped : positions(scope, names)) std::erase(rest, dropped);
  return rest;
}

Scope select(const Scope& scope, const std::vector<int>& numbers) {
  Scope selected;
  for (const int number : numbers) selected.push_back(scope[number]);
  return selected;
}

double cells_of(const Scope& scope) {
  return bayes::count_cells(first_numbers(scope.size()), sizes_of(scope));
}

std::vector<double> zeros(const Scope& scope) {
  const double cells = cells_of(scope);
  if (cells <= 0x1p32) return make_vector<double>(static_cast<Index>(cells));
  throw OutOfMemory(
      message("a factor of ", cells, " cells would take ", describe_bytes(8 * cells)));
}

Factor sum_onto(const Factor& factor, const std::vector<int>& kept) {
  Scope scope = select(factor.scope(), kept);
  std::vector<double> sums = zeros(scope);
  for_each_cell(axes_between(first_numbers(factor.scope().size()), kept, sizes_of(factor.scope())),
                [&](Index cell, Index offset) { sums[offset] += factor.values()[cell]; });
  return {std::move(scope), std::move(sums)};
}

double positive_total(const Factor& factor) {
  const double total = factor.total();
  if (total == 0) throw NoAnswer("every value is 0, so there is no distribution");
  if (std::isinf(total)) throw NoAnswer("the sum of the values is too large for a double");
  return total;
}

}  // namespace

bool Factor::Cell::is(std::string_view variable, std::string_view state) const {
  const Scope& scope = factor_.scope();
  const int found = position(scope, variable);
  std::size_t index = index_;
  for (int later = found + 1; later < std::ssize(scope); ++later) index /= scope[later].size();
  return static_cast<int>(index % scope[found].size()) == scope[found].state(state);
}

Factor::Factor(Scope scope, std::vector<double> values)
    : scope_(std::move(scope)), values_(std::move(values)) {
  Names names;
  for (const Variable& variable : scope_) {
    bayes::check_variable(variable);
    names.push_back(variable.name);
  }
  positions(scope_, names);
  if (cells_of(scope_) != static_cast<double>(values_.size())) {
    throw InvalidInput(message("a factor over ", bayes::list_names(names), " needs ",
                               cells_of(scope_), " values, not ", values_.size()));
  }
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (values_[i] >= 0 && std::isfinite(values_[i])) continue;
    throw InvalidInput(message("value ", i, " of the factor is ", values_[i],
                               "; each must be finite and not negative"));
  }
}

double Factor::total() const { return std::accumulate(values_.begin(), values_.end(), 0.0); }

double Factor::at(const NamedStates& assignment) const {
  const Factor rest = slice(assignment);
  if (rest.scope_.empty()) return rest.values_.front();
  throw InvalidInput(message("no state is given for '", rest.scope_.front().name, "'"));
}

Factor Factor::operator*(const Factor& other) const {
  Scope scope = scope_;
  std::vector<int> theirs;
  for (const Variable& variable : other.scope_) {
    theirs.push_back(position_or_end(scope, variable.name));
    if (theirs.back() == std::ssize(scope)) scope.push_back(variable);
    if (scope[theirs.back()] != variable) {
      throw InvalidInput(message("the two factors give '", variable.name, "' different states"));
    }
  }
  std::vector<double> product = zeros(scope);
  const auto repeats = static_cast<Index>(product.size() / values_.size());
  for_each_cell(axes_between(first_numbers(scope.size()), theirs, sizes_of(scope)),
                [&](Index cell, Index offset) {
                  product[cell] = values_[cell / repeats] * other.values_[offset];
                });
  return {std::move(scope), std::move(product)};
}

Factor Factor::marginal(const Names& kept) const {
  return sum_onto(*this, positions(scope_, kept));
}

Factor Factor::sum_out(const Names& dropped) const {
  return sum_onto(*this, all_but(scope_, dropped));
}

Factor Factor::slice(const NamedStates& assignment) const {
  const std::vector<int> all = first_numbers(scope_.size());
  const std::vector<int> sizes = sizes_of(scope_);
  Names fixed;
  Index start = 0;
  for (const auto& [name, state] : assignment) {
    const int found = position(scope_, name);
    start += scope_[found].state(state) * bayes::stride_in(all, found, sizes);
    fixed.emplace_back(name);
  }
  const std::vector<int> kept = all_but(scope_, fixed);
  Scope scope = select(scope_, kept);
  std::vector<double> values = zeros(scope);
  for_each_cell(axes_between(kept, all, sizes),
                [&](Index cell, Index offset) { values[cell] = values_[start + offset]; });
  return {std::move(scope), std::move(values)};
}

Factor Factor::normalized() const {
  const double sum = positive_total(*this);
  Factor result = *this;
  for (double& value : result.values_) value /= sum;
  return result;
}

double Factor::probability(const std::function<bool(const Cell&)>& event) const {
  double sum = 0;
  for (Cell cell(*this); cell.index_ < values_.size(); ++cell.index_) {
    if (event(cell)) sum += values_[cell.index_];
  }
  return sum / positive_total(*this);
}

bool Factor::independent(const Names& x, const Names& y, const Names& given,
                         double tolerance) const {
  positive_total(*this);
  Names all = given;
  all.insert(all.end(), x.begin(), x.end());
  all.insert(all.end(), y.begin(), y.end());
  const std::vector<double> joint = marginal(all).values_;
  const auto rows = static_cast<Index>(cells_of(select(scope_, positions(scope_, x))));
  const auto columns = static_cast<Index>(cells_of(select(scope_, positions(scope_, y))));

  for (Index first = 0; first < std::ssize(joint); first += rows * columns) {
    const double* cells = joint.data() + first;
    const double sum = std::accumulate(cells, cells + rows * columns, 0.0);
    if (sum == 0) continue;
    std::vector<double> of_x(rows);
    std::vector<double> of_y(columns);
    for (Index i = 0; i < rows * columns; ++i) {
      of_x[i / columns] += cells[i] / sum;
      of_y[i % columns] += cells[i] / sum;
    }
    for (Index i = 0; i < rows * columns; ++i) {
      if (std::abs(cells[i] / sum - of_x[i / columns] * of_y[i % columns]) > tolerance)
        return false;
    }
  }
  return true;
}

}  // namespace reckon
