#include "host/bayes/program_builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "host/bayes/axes.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

using sampling::kMantissaRange;
using sampling::kTablePadding;
using sampling::Range;

int bits_for(int states) { return std::bit_width(static_cast<unsigned>(states - 1)); }

template <class T>
std::int32_t end_of(const std::vector<T>& array) {
  return static_cast<std::int32_t>(array.size());
}

// Vose's construction. A state of probability 0 gets a threshold of 0 and is nobody's alias.
class AliasRows {
 public:
  explicit AliasRows(int bits) : bits_(bits), shares_(1 << bits), pending_(1 << bits) {}

  void fill(std::span<const double> row, std::uint32_t* entries, std::uint32_t* fine) {
    const int buckets = 1 << bits_;
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    int small = 0;  // Buckets under 1 are stacked from the front of pending_, others from its back.
    int large = buckets;
    for (int bucket = 0; bucket < buckets; ++bucket) {
      shares_[bucket] = bucket < std::ssize(row) && sum > 0 ? row[bucket] / sum * buckets : 0;
      pending_[shares_[bucket] < 1 ? small++ : --large] = bucket;
    }
    const auto likeliest = static_cast<int>(std::ranges::max_element(row) - row.begin());
    while (small > 0) {
      const int bucket = pending_[--small];
      int alias = likeliest;  // If only rounding has left the bucket short.
      if (large < buckets) {
        alias = pending_[large];
        shares_[alias] -= 1 - shares_[bucket];
        if (shares_[alias] < 1) pending_[small++] = pending_[large++];
      }
      const double scaled = shares_[bucket] * static_cast<double>(1U << (32 - bits_));
      const auto threshold = static_cast<std::uint32_t>(scaled);
      entries[bucket] = threshold << bits_ | alias;
      fine[bucket] = static_cast<std::uint32_t>((scaled - threshold) * 0x1p32);
    }
    for (; large < buckets; ++large) entries[pending_[large]] = pending_[large];
  }

 private:
  int bits_;
  std::vector<double> shares_;
  std::vector<int> pending_;
};

}  // namespace

ProgramBuilder::ProgramBuilder(const Context& context, const Network& network,
                               std::span<const int> proposed, std::span<const int> others)
    : context_(context), network_(network), fields_(network.size()) {
  program.tables.resize(kTablePadding);
  give_fields(proposed);
  program.proposed_words = program.words;
  give_fields(others);
}

void ProgramBuilder::give_fields(std::span<const int> variables) {
  for (const int variable : variables) {
    const int bits = bits_for(network_.sizes[variable]);
    if (used_bits_ + bits > 32) {
      ++program.words;
      used_bits_ = 0;
    }
    fields_[variable] = {program.words - 1, used_bits_, (1U << bits) - 1};
    used_bits_ += bits;
  }
}

Range ProgramBuilder::add_terms(std::span<const int> scope, Index last_stride) {
  const std::int32_t begin = end_of(program.terms);
  Index stride = last_stride;
  for (auto each = scope.rbegin(); each != scope.rend(); stride *= network_.sizes[*each++]) {
    program.terms.push_back({fields_[*each], static_cast<std::uint32_t>(stride)});
  }
  return {begin, end_of(program.terms)};
}

// Returns where the new entries start. They are zero.
std::int32_t ProgramBuilder::grow_tables(Index entries) {
  const Index size = std::ssize(program.tables) + entries;
  if (size > INT32_MAX) throw OutOfMemory("the sampler's tables would pass 2^31 entries");
  if (size > checked_) {
    checked_ = size + size / 4;
    context_.require_memory(Memory::host, 2.0 * sizeof(std::uint32_t) * checked_, "sampling");
  }
  program.tables.resize(size);
  return static_cast<std::int32_t>(size - entries - kTablePadding);
}

void ProgramBuilder::add_draw(Range& draws, std::span<const int> scope,
                              std::span<const double> rows) {
  const int states = network_.sizes[scope.back()];
  const int bits = bits_for(states);
  const Index count = std::ssize(rows) / states;
  const std::int32_t table = grow_tables(count << bits);
  const std::int32_t fine = end_of(program.fine);
  program.fine.resize(fine + (count << bits));
  AliasRows alias(bits);
  for (Index row = 0; row < count; ++row) {
    alias.fill(rows.subspan(row * states, states), &program.tables[table + (row << bits)],
               &program.fine[fine + (row << bits)]);
  }
  const Range terms = add_terms(scope.first(scope.size() - 1), Index{1} << bits);
  if (draws.size() == 0) draws.begin = end_of(program.draws);
  program.draws.push_back({{terms, table, static_cast<std::int32_t>(count << bits)},
                           fields_[scope.back()],
                           bits,
                           fine});
  draws.end = end_of(program.draws);
}

// `logs` are at most 0, and hold one table over `scope` or several. A table whose entries span more
// than a float can is stored as its n-th root, and read n times.
void ProgramBuilder::add_lookups(std::span<const int> scope, std::span<const double> logs,
                                 Index copies) {
  double least = 0;
  for (const double value : logs) least = std::min(least, value > -kInfinity ? value : 0);
  const double range = -least / std::numbers::ln2;
  const double reads = std::max(1.0, std::ceil(range / kMantissaRange));
  const auto size = static_cast<std::int32_t>(count_cells(scope, network_.sizes));
  const std::int32_t table = grow_tables(size * copies);
  for (Index i = 0; i < std::ssize(logs); ++i) {
    if (logs[i] == -kInfinity) continue;
    program.tables[table + i] =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::exp(logs[i] / reads)));
  }
  const Range terms = add_terms(scope, 1);
  for (Index read = 0; read < static_cast<Index>(reads); ++read) {
    const bool renormalize = range_ + range / reads > kMantissaRange;
    range_ = (renormalize ? 0 : range_) + range / reads;
    program.lookups.push_back({terms, table, size, renormalize});
  }
}

double ProgramBuilder::add_product(Range& lookups, const std::vector<LogTable>& tables) {
  lookups.begin = end_of(program.lookups);
  range_ = 0;
  double constant = 0;
  for (const LogTable& table : tables) {
    const auto [least, greatest] = std::ranges::minmax(table.logs);
    constant += greatest;
    if (least == greatest) continue;
    std::vector<double> logs = table.logs;
    for (double& value : logs) value -= greatest;
    add_lookups(table.scope, logs, 1);
  }
  lookups.end = end_of(program.lookups);
  return constant;
}

void ProgramBuilder::add_update(int variable, std::span<const LogTable* const> tables) {
  const int states = network_.sizes[variable];
  const std::int32_t begin = end_of(program.lookups);
  range_ = 0;
  for (const LogTable* table : tables) {
    std::vector<int> scope = table->scope;
    std::erase(scope, variable);
    scope.insert(scope.begin(), variable);
    std::vector<double> logs(table->logs.size());
    for_each_cell(axes_between(scope, table->scope, network_.sizes),
                  [&](Index cell, Index offset) { logs[cell] = table->logs[offset]; });
    // Only the ratios between the variable's states matter.
    const Index rows = std::ssize(logs) / states;
    for (Index row = 0; row < rows; ++row) {
      double top = -kInfinity;
      for (Index i = row; i < rows * states; i += rows) top = std::max(top, logs[i]);
      for (Index i = row; i < rows * states && top > -kInfinity; i += rows) logs[i] -= top;
    }
    const bool lone_last = states % sampling::kStatesAtOnce == 1;
    add_lookups(std::span(scope).subspan(1), logs, states + (lone_last ? 1 : 0));
  }
  const bool renormalizes = std::any_of(program.lookups.begin() + begin, program.lookups.end(),
                                        [](const auto& lookup) { return lookup.renormalize; });
  program.updates.push_back(
      {{begin, end_of(program.lookups)}, fields_[variable], states, renormalizes});
}

Index ProgramBuilder::add_tally(int variable) {
  program.tallied.push_back({fields_[variable], network_.sizes[variable], program.cells});
  return std::exchange(program.cells, program.cells + network_.sizes[variable]);
}

Index ProgramBuilder::add_total() {
  program.tallied.push_back({{}, 1, program.cells});
  return program.cells++;
}

double reads_of(const sampling::Program& program) {
  double reads = 1.0 + program.draws.size() + program.weight.size() + program.cells / 4.0;
  for (const sampling::Update& update : program.updates) {
    reads += static_cast<double>(update.states) * update.lookups.size();
  }
  return reads;
}

double bytes_of(const sampling::Program& program) {
  double bytes = 0;
  for_each_array([&](const auto& array) { bytes += std::span(array).size_bytes(); }, program);
  return bytes;
}

}  // namespace reckon::bayes
