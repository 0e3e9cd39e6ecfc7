#include "host/bayes/guide.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include "host/bayes/axes.hpp"
#include "kernels/sampling/steps.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

// Past this, min-fill has nothing to offer over the network's own order.
constexpr double kMostOrderedCells = 0x1p32;
// A guide's cell takes tens of times as long as one of exact inference, the unit of effort.
constexpr double kOrderingEffortPerCell = 8;
// The share of the uniform distribution in the beliefs that cuts average by.
constexpr double kSmoothing = 0.2;
constexpr Index kPilotSamples = 1024;
constexpr Index kPilotGroup = 32;

using Beliefs = std::vector<std::vector<double>>;

// The product of the beliefs about `averaged`, as a table over `scope`.
std::vector<double> belief_table(const Beliefs& beliefs, std::span<const int> scope,
                                 std::span<const int> averaged, std::span<const int> sizes) {
  std::vector<double> table(static_cast<std::size_t>(count_cells(scope, sizes)), 1.0);
  for (const int& variable : averaged) {
    for_each_cell(axes_between(scope, {&variable, 1}, sizes),
                  [&](Index cell, Index state) { table[cell] *= beliefs[variable][state]; });
  }
  return table;
}

// Rough priors, as if each variable's parents were independent.
Beliefs rough_beliefs(const Question& question, std::span<const int> variables) {
  const std::vector<int>& sizes = question.network.sizes;
  Beliefs beliefs(sizes.size());
  for (const int variable : variables) {
    const auto [scope, rows] = slice_table(question, variable);
    const std::vector<double> weights =
        belief_table(beliefs, scope, std::span(scope).first(scope.size() - 1), sizes);
    std::vector<double>& belief = beliefs[variable];
    belief.resize(sizes[variable]);
    for (std::size_t i = 0; i < rows.size(); ++i) belief[i % belief.size()] += weights[i] * rows[i];
    const double sum = std::accumulate(belief.begin(), belief.end(), 0.0);
    for (double& share : belief) share = sum > 0 ? share / sum : 0;
  }
  for (std::vector<double>& belief : beliefs) {
    for (double& share : belief) share += kSmoothing * (1.0 / belief.size() - share);
  }
  return beliefs;
}

// The largest cap under which the ordering's tables have `cells` cells in all.
double cap_for(std::vector<double> tables, double cells) {
  std::ranges::sort(tables);
  for (std::size_t i = 0; i < tables.size(); cells -= tables[i++]) {
    const double share = cells / static_cast<double>(tables.size() - i);
    if (tables[i] > share) return share;
  }
  return kInfinity;
}

class CappedElimination {
 public:
  CappedElimination(const Run& run, const Question& question, const std::vector<Role>& roles,
                    std::span<const int> order, const Beliefs& beliefs, double cap)
      : sizes_(question.network.sizes),
        beliefs_(beliefs),
        cap_(cap),
        rank_of_(roles.size()),
        buckets_(order.size()) {
    for (std::size_t rank = 0; rank < order.size(); ++rank) rank_of_[order[rank]] = rank;
    // A variable's own table comes first in its bucket, and so is never cut there.
    for (const int variable : question.network.order) {
      if (roles[variable] != Role::absent) file(log_table(question, variable));
    }
    for (const int variable : order) {
      if (!beliefs.empty() && run.interrupted()) cap_ = 0;
      eliminate(variable);
    }
  }

  Guide finish(ProgramBuilder builder) {
    for (const auto& each : std::views::reverse(draws_)) {
      builder.add_draw(builder.program.proposal, each.scope, each.rows);
    }
    const bool has_cuts = !errors_.empty();
    log_constant_ +=
        builder.add_product(builder.program.weight, absorb_subsets(std::move(errors_), sizes_));
    return {std::move(builder), log_constant_, has_cuts};
  }

 private:
  struct Conditional {
    std::vector<int> scope;
    std::vector<double> rows;
  };

  void file(LogTable table) {
    if (table.scope.empty()) {
      log_constant_ += table.logs.front();
      return;
    }
    const auto rank = [&](int variable) { return rank_of_[variable]; };
    buckets_[rank(std::ranges::min(table.scope, {}, rank))].push_back(std::move(table));
  }

  // The mean of a table over the variables that are not `kept`. Positive entries stay positive.
  LogTable mean_onto(const LogTable& table, std::vector<int> kept) const {
    std::vector<int> averaged = table.scope;
    for (const int variable : kept) std::erase(averaged, variable);
    const std::vector<double> weights = belief_table(beliefs_, table.scope, averaged, sizes_);
    const double top = std::ranges::max(table.logs);
    std::vector<double> means(static_cast<std::size_t>(count_cells(kept, sizes_)));
    for_each_cell(axes_between(table.scope, kept, sizes_), [&](Index cell, Index offset) {
      if (table.logs[cell] == -kInfinity) return;
      means[offset] += weights[cell] * std::exp(std::max(table.logs[cell] - top, -300.0));
    });
    for (double& mean : means) mean = std::log(mean);
    return {std::move(kept), std::move(means)};
  }

  // Replaces a table by one without `variable`, for a later bucket, times one within `scope`.
  void cut(LogTable& table, int variable, const std::vector<int>& scope) {
    const auto divide = [&](LogTable divisor) {
      for (double& value : divisor.logs) value = value > -kInfinity ? -value : 0;
      table.multiply(divisor, sizes_);
    };
    std::vector<int> others = table.scope;
    std::erase(others, variable);
    LogTable passed_on = mean_onto(table, std::move(others));
    divide(passed_on);
    std::vector<int> inside = table.scope;
    std::erase_if(inside, [&](int each) { return std::ranges::count(scope, each) == 0; });
    LogTable staying = mean_onto(table, std::move(inside));
    divide(staying);
    file(std::move(passed_on));
    errors_.push_back(std::exchange(table, std::move(staying)));
  }

  void eliminate(int variable) {
    std::vector<LogTable> tables = std::move(buckets_[rank_of_[variable]]);
    std::vector<int> scope = {variable};
    std::vector<LogTable*> misfits;
    for (LogTable& table : tables) {
      std::vector<int> wider = scope;
      for (const int each : table.scope) {
        if (std::ranges::count(scope, each) == 0) wider.insert(wider.begin(), each);
      }
      if (scope.size() == 1 ||
          count_cells(wider, sizes_) <= std::max(cap_, count_cells(scope, sizes_))) {
        scope = std::move(wider);
      } else {
        misfits.push_back(&table);
      }
    }
    for (LogTable* table : misfits) cut(*table, variable, scope);

    LogTable product = {scope,
                        std::vector<double>(static_cast<std::size_t>(count_cells(scope, sizes_)))};
    for (const LogTable& table : tables) product.multiply(table, sizes_);
    const int states = sizes_[variable];
    LogTable sums = {{scope.begin(), scope.end() - 1}, {}};
    sums.logs.reserve(product.logs.size() / states);
    for (std::size_t first = 0; first < product.logs.size(); first += states) {
      const std::span<double> row(product.logs.data() + first, states);
      const double top = std::ranges::max(row);
      for (double& value : row) value = value > -kInfinity ? std::exp(value - top) : 0;
      sums.logs.push_back(
          top > -kInfinity ? top + std::log(std::accumulate(row.begin(), row.end(), 0.0)) : top);
    }
    file(std::move(sums));
    draws_.push_back({std::move(scope), std::move(product.logs)});
  }

  std::span<const int> sizes_;
  const Beliefs& beliefs_;
  double cap_;
  std::vector<std::size_t> rank_of_;
  std::vector<std::vector<LogTable>> buckets_;
  std::vector<Conditional> draws_;
  std::vector<LogTable> errors_;
  double log_constant_ = 0;
};

// Estimates of ln P(evidence) from a few samples fall short, and less so for a better proposal. An
// effective sample size would instead reward one that misses most of the posterior.
double merit(const Context& context, const Guide& guide, std::uint64_t seed) {
  const auto pilot = sampling::audit(context, guide.builder.program, seed, kPilotSamples);
  std::vector<double> estimates;
  for (Index first = 0; first < kPilotSamples; first += kPilotGroup) {
    const auto group = std::span(pilot).subspan(first, kPilotGroup);
    const double top = std::ranges::max(group, {}, &sampling::Audited::weight).weight;
    double sum = 0;
    for (const sampling::Audited& each : group) sum += std::exp2(each.weight - top);
    estimates.push_back(top > -kInfinity ? top * std::numbers::ln2 + std::log(sum) : top);
  }
  std::ranges::sort(estimates);
  return guide.log_constant + estimates[estimates.size() / 2];
}

}  // namespace

std::vector<int> free_variables(const Question& question, const std::vector<Role>& roles) {
  std::vector<int> variables = question.network.order;
  std::erase_if(variables, [&](int variable) { return roles[variable] != Role::summed; });
  return variables;
}

Guide make_guide(const Run& run, const Question& question, double cells, std::uint64_t seed,
                 std::span<const int> others) {
  constexpr double kBytesPerCell = 48;
  const Context& context = run.context();
  while (cells > 1024 && !context.fits(Memory::host, kBytesPerCell * cells)) cells /= 2;
  const Network& network = question.network;
  const std::vector<Role> roles = relevant_roles(network, question.observed, {});
  const std::vector<int> variables = free_variables(question, roles);
  Ordering ordering = find_ordering(network, roles, {kMostOrderedCells});
  if (!ordering.complete || ordering.total_cells > cells) {
    improve_ordering(network, roles, {kMostOrderedCells}, ordering, kOrderingEffortPerCell * cells);
  }
  const bool needs_cuts = !ordering.complete || ordering.total_cells > cells;
  const Beliefs beliefs = needs_cuts ? rough_beliefs(question, variables) : Beliefs();

  const auto build = [&](std::span<const int> order, double cap) {
    Guide guide = CappedElimination(run, question, roles, order, beliefs, cap)
                      .finish(ProgramBuilder(context, network, variables, others));
    if (guide.log_constant == -kInfinity) question.refuse_as_impossible();
    guide.can_grow = guide.can_grow && context.fits(Memory::host, 2 * kBytesPerCell * cells);
    return guide;
  };
  if (!needs_cuts) return build(ordering.variables, kInfinity);
  const std::vector<int> children_first(variables.rbegin(), variables.rend());
  Guide natural = build(children_first, cells / static_cast<double>(variables.size()));
  if (!ordering.complete) return natural;
  Guide ordered = build(ordering.variables, cap_for(ordering.cells, cells));
  return std::move(merit(context, ordered, seed) >= merit(context, natural, seed) ? ordered
                                                                                  : natural);
}

}  // namespace reckon::bayes
