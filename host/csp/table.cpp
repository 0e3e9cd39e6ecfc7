// Compact-Table (Demeulenaere et al., 2016): a bit for each tuple that is still possible, and for
// each value the bits of the tuples that have it.
#include <ranges>

#include "host/csp/live_tuples.hpp"
#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

class CompactTable final : public Propagator {
 public:
  CompactTable(std::span<const Var> variables, const std::vector<const Value*>& tuples)
      : alive_(std::ssize(tuples)), mask_(alive_.size()) {
    columns_.reserve(variables.size());
    std::vector<std::pair<Value, Index>> cells(tuples.size());
    for (const auto [place, x] : std::views::enumerate(variables)) {
      for (const auto [i, tuple] : std::views::enumerate(tuples)) cells[i] = {tuple[place], i};
      std::ranges::sort(cells);
      Column& column = columns_.emplace_back(x);
      for (const auto same :
           cells | std::views::chunk_by([](auto a, auto b) { return a.first == b.first; })) {
        column.entries.push_back(make_entry(same));
      }
      column.live = column.entries.size();
    }
  }

  Verdict propagate(Store& store) override {
    if (alive_.words().empty()) return Verdict::failed;
    const Column* only_changed = nullptr;
    int changed = 0;
    for (Column& column : columns_) {
      if (!drop_lost_values(store, column)) continue;
      if (alive_.words().empty()) return Verdict::failed;
      only_changed = &column;
      ++changed;
    }
    int open = 0;
    for (Column& column : columns_) {
      const bool may_lose = changed > 1 || (changed == 1 && &column != only_changed);
      if (may_lose && column.live > 1 && !drop_unsupported(store, column)) return Verdict::failed;
      if (!is_exact(store, column) && !fit_domain(store, column)) return Verdict::failed;
      column.is_fitted = store.domain(column.x).form != Domain::Form::bounds && !shares_variables;
      open += !column.is_fitted ? 2 : column.live > 1 ? 1 : 0;
    }
    if (shares_variables) return Verdict::unstable;
    return open <= 1 ? Verdict::entailed : Verdict::stable;
  }

  bool shares_variables = false;

 private:
  // A value's bits. A value of few tuples lists its words, so that many values take little memory.
  struct Entry {
    Value value;
    std::size_t first;
    std::int32_t listed;  // 0 if it has every word.
    std::int32_t hint;    // The word where it last had support.
    Bits hinted;          // Its bits there.
  };
  struct Column {
    Var x;
    std::vector<Entry> entries = {};  // The live ones first.
    Bits live = 0;
    bool is_fitted = false;  // Its domain has only live values. This is settled at the root.
  };

  template <class Cells>
  Entry make_entry(const Cells& cells) {
    const bool is_sparse = 8 * cells.size() < alive_.size();
    Entry entry = {cells.front().first, bits_.size(), 0, 0, 0};
    if (!is_sparse) bits_.resize(bits_.size() + alive_.size());
    for (const auto& [value, tuple] : cells) {
      if (is_sparse) {
        bits_.push_back(tuple);
        ++entry.listed;
      } else {
        bits_[entry.first + tuple / 64] |= Bits{1} << tuple % 64;
      }
    }
    return entry;
  }

  // Whether `function(word, bits)` is true for a word of the entry that may have live tuples.
  template <class Function>
  bool any_word(const Entry& entry, const Function& function) const {
    const Bits* bits = &bits_[entry.first];
    if (entry.listed > 0) {
      return std::ranges::any_of(std::span(bits, entry.listed), [&](Bits tuple) {
        return function(static_cast<std::int32_t>(tuple / 64), Bits{1} << tuple % 64);
      });
    }
    for (const std::int32_t word : alive_.words()) {
      if (function(word, bits[word])) return true;
    }
    return false;
  }

  static bool is_exact(const Store& store, const Column& column) {
    return column.is_fitted && store.size(column.x) == static_cast<Value>(column.live);
  }

  bool drop_lost_values(Store& store, Column& column) {
    if (is_exact(store, column)) return false;
    const Bits before = column.live;
    Bits live = before;
    for (Bits i = before; i-- > 0;) {
      if (!store.contains(column.x, column.entries[i].value))
        std::swap(column.entries[i], column.entries[--live]);
    }
    if (live == before) return false;
    store.set(column.live, live);

    const bool by_lost = before - live < live;
    for (const std::int32_t word : alive_.words()) mask_[word] = 0;
    for (Bits i = by_lost ? live : 0; i < (by_lost ? before : live); ++i) {
      any_word(column.entries[i], [&](std::int32_t word, Bits bits) {
        mask_[word] |= bits;
        return false;
      });
    }
    alive_.keep(store, [&](std::int32_t word) { return by_lost ? ~mask_[word] : mask_[word]; });
    return true;
  }

  bool drop_unsupported(Store& store, Column& column) {
    Bits live = column.live;
    for (Bits i = live; i-- > 0;) {
      Entry& entry = column.entries[i];
      const auto supports = [&](std::int32_t word, Bits bits) {
        if ((alive_[word] & bits) == 0) return false;
        entry.hint = word;
        entry.hinted = bits;
        return true;
      };
      if ((alive_[entry.hint] & entry.hinted) != 0 || any_word(entry, supports)) continue;
      if (!store.remove(column.x, entry.value)) return false;
      std::swap(entry, column.entries[--live]);
    }
    if (live != column.live) store.set(column.live, live);
    return true;
  }

  // Removes the values that no live entry has, as far as the domain can have holes.
  static bool fit_domain(Store& store, const Column& column) {
    std::vector values(std::from_range, std::span(column.entries).first(column.live) |
                                            std::views::transform(&Entry::value));
    std::ranges::sort(values);
    return store.within(column.x, values.front(), values.back()) &&
           std::ranges::all_of(values | std::views::pairwise, [&](auto pair) {
             return store.remove_range(column.x, std::get<0>(pair) + 1, std::get<1>(pair) - 1);
           });
  }

  std::vector<Column> columns_;
  std::vector<Bits> bits_;
  LiveTuples alive_;
  std::vector<Bits> mask_;
};

}  // namespace

void post_table(Store& store, std::span<const Var> variables, std::span<const Value> tuples) {
  const bool is_shared = shares_variables(store, variables);
  if (!is_shared && variables.size() == 2 && post_pairs(store, variables[0], variables[1], tuples))
    return;
  if (!is_shared && std::ranges::all_of(variables, [&](Var x) { return store.is_word(x); })) {
    return post_word_table(store, variables, tuples);
  }
  const std::vector<const Value*> possible = possible_tuples(store, variables, tuples);
  auto propagator = std::make_unique<CompactTable>(variables, possible);
  propagator->shares_variables = is_shared;
  add_watching(store, std::move(propagator), variables, on_any, possible.size() > 512);
}

}  // namespace reckon::csp
