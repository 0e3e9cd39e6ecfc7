#include "kernels/sampling/cpu_pairs.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "reckon/core/parallel.hpp"

namespace reckon::sampling {
namespace {

using Entries = std::vector<std::uint16_t>;

// More buckets leave so few bits of a threshold that ties take longer than whole words do.
constexpr int kMostBucketBits = 8;

// The state of each row, or nothing if a row leaves it to chance.
Entries certain_states(const ProgramView& program, const Draw& draw) {
  const std::uint32_t buckets = 1U << draw.bits;
  Entries states;
  for (std::int32_t first = 0; first < draw.lookup.size; first += buckets) {
    const std::uint32_t* row = program.tables.data + draw.lookup.table + first;
    const std::uint32_t* fine = program.fine.data + draw.fine + first;
    for (std::uint32_t bucket = 0; bucket < buckets; ++bucket) {
      if (row[bucket] != row[0] % buckets || fine[bucket] != 0) return {};
    }
    states.push_back(row[0]);
  }
  return states;
}

Entries short_entries(const ProgramView& program, const Draw& draw) {
  const std::uint32_t aliases = (1U << draw.bits) - 1;
  Entries entries(draw.lookup.size);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::uint32_t entry = program.tables[draw.lookup.table + i];
    entries[i] = (entry >> kHalfBits & ~aliases) | (entry & aliases);
  }
  return entries;
}

struct SharedRows {
  Entries starts;
  Entries distinct;
};

SharedRows share_rows(const Entries& entries, std::size_t width) {
  SharedRows shared;
  std::unordered_map<std::string_view, std::uint16_t> start_of;
  for (const auto* row = entries.data(); row != entries.data() + entries.size(); row += width) {
    const std::string_view bytes(reinterpret_cast<const char*>(row), width * sizeof(*row));
    const auto [found, is_new] = start_of.try_emplace(bytes, shared.distinct.size());
    if (is_new) shared.distinct.insert(shared.distinct.end(), row, row + width);
    shared.starts.push_back(found->second);
  }
  return shared;
}

}  // namespace

PairedProgram::PairedProgram(const Program& source, Permutes permutes) : permutes_(permutes) {
  split_fields(source);
  if (permutes.most == 0) return;
  for (std::int32_t i = source.proposal.begin; i < source.proposal.end; ++i) {
    add_draw(halves[0].draws[i]);
  }
}

void PairedProgram::split_fields(const Program& source) {
  constexpr int kWordBits = 32;
  const auto place = [](const Field& field) { return Index{field.word} * kWordBits + field.shift; };
  // A variable with too many states for half a word takes two words.
  const auto is_wide = [](const Field& field) { return field.mask >> kHalfBits != 0; };
  std::vector<std::int32_t> word_at(Index{source.words} * kWordBits);
  std::int32_t words = 0;
  for (const Draw& draw : source.draws) {
    word_at[place(draw.field)] = words;
    words += is_wide(draw.field) ? 2 : 1;
  }

  for (const int half : {0, 1}) {
    const auto with_moved_fields = [&](auto array) {
      for (auto& each : array) {
        const std::int32_t word = word_at[place(each.field)];
        each.field = is_wide(each.field) ? Field{word + half, 0, each.field.mask}
                                         : Field{word, half * kHalfBits, each.field.mask};
      }
      return array;
    };
    ProgramView& view = halves[half] = view_of(source);
    view.words = std::max(words, 1);
    view.terms = moved_[half].terms = with_moved_fields(source.terms);
    view.draws = moved_[half].draws = with_moved_fields(source.draws);
    view.tallied = moved_[half].tallied = with_moved_fields(source.tallied);
  }
}

void PairedProgram::add_draw(const Draw& draw) {
  const ProgramView& program = halves[0];
  // In permutes. Reading by lanes costs the same for any size.
  const auto cost = [&](Index entries) {
    return permutes_.reach(entries) ? divide_up(entries, permutes_.entries) : 2 * permutes_.most;
  };
  PairedDraw& paired = draws.emplace_back(PairedDraw{draw.field.word, draw.bits});
  if (draw.bits > kMostBucketBits || draw.lookup.size > 1 << kHalfBits) return;

  if (const Entries states = certain_states(program, draw); !states.empty()) {
    paired.rows = add_table(states);
  } else {
    const Entries entries = short_entries(program, draw);
    const Index row_cost = cost(draw.lookup.size >> draw.bits);
    const Index plain_cost = cost(std::ssize(entries));
    const SharedRows shared =
        plain_cost > row_cost + 1 ? share_rows(entries, 1U << draw.bits) : SharedRows{{}, entries};
    const Index shared_cost = row_cost + cost(std::ssize(shared.distinct));
    if (shared_cost < plain_cost) paired.rows = add_table(shared.starts);
    paired.buckets = add_table(shared_cost < plain_cost ? shared.distinct : entries);
  }

  paired.terms.begin = static_cast<std::int32_t>(terms.size());
  for (std::int32_t i = draw.lookup.terms.begin; i < draw.lookup.terms.end; ++i) {
    const Term& term = program.terms[i];
    const std::uint32_t stride = paired.rows.size() > 0 ? term.stride >> draw.bits : term.stride;
    terms.push_back({term.field.word, stride << kHalfBits | stride});
  }
  paired.terms.end = static_cast<std::int32_t>(terms.size());
}

Range PairedProgram::add_table(std::span<const std::uint16_t> entries) {
  const auto begin = static_cast<std::int32_t>(tables.size());
  tables.insert(tables.end(), entries.begin(), entries.end());
  tables.resize(round_up(std::ssize(tables), permutes_.entries));
  if (permutes_.byte_planes && permutes_.reach(std::ssize(entries))) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(&tables[begin]);
    for (Index i = 0; i < std::ssize(entries); ++i) {
      const Index low = 2 * i - i % permutes_.entries;
      bytes[low] = entries[i] & 0xFF;
      bytes[low + permutes_.entries] = entries[i] >> 8;
    }
  }
  return {begin, begin + static_cast<std::int32_t>(entries.size())};
}

}  // namespace reckon::sampling
