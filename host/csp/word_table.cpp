// Tables whose domains are words, so that a set of values is a word too.
#include <ranges>

#include "host/csp/live_tuples.hpp"
#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

Value first_value(const Store& store, Var x) { return store.domain(x).base + x.offset; }
Index place_count(const Store& store, Var x) { return store.most(x) - first_value(store, x) + 1; }

// Compact-Table, as in table.cpp.
class WordTable final : public Propagator {
 public:
  WordTable(const Store& store, std::span<const Var> variables,
            std::span<const Value* const> tuples)
      : alive_(std::ssize(tuples)), dead_(alive_.size()), spared_(alive_.size()) {
    for (const auto [position, x] : std::views::enumerate(variables)) {
      const Index places = place_count(store, x);
      const Value first = first_value(store, x);
      Column& column = columns_.emplace_back(x, 0, std::vector<Bits>(places * alive_.size()),
                                             std::vector<Hint>(places));
      for (std::size_t i = 0; i < tuples.size(); ++i) {
        const Value place = tuples[i][position] - first;
        column.known |= Bits{1} << place;
        column.bits[place * alive_.size() + i / 64] |= Bits{1} << i % 64;
      }
    }
  }

  Verdict propagate(Store& store) override {
    const Column* only_changed = nullptr;
    int changed = 0;
    for (Column& column : columns_) {
      if (store.domain(column.x).bits == column.known) continue;
      if (!store.keep_bits(column.x, column.known)) return Verdict::failed;
      only_changed = ++changed == 1 ? &column : nullptr;
    }
    alive_.for_each_word([dead = dead_.data()](std::size_t word) { dead[word] = 0; });
    for (Column& column : columns_) mark_dead(store, column);
    alive_.keep(store, [&](std::int32_t word) { return ~dead_[word]; });
    if (alive_.words().empty()) return Verdict::failed;
    int open = 0;
    for (Column& column : columns_) {
      if (&column != only_changed && !store.is_fixed(column.x)) drop_unsupported(store, column);
      open += store.is_fixed(column.x) ? 0 : 1;
    }
    return open <= 1 ? Verdict::entailed : Verdict::stable;
  }

 private:
  // The word where a value last had support, and its bits there.
  struct Hint {
    Bits bits;
    std::int32_t word;
  };
  struct Column {
    Var x;
    Bits known;              // The values of the live tuples.
    std::vector<Bits> bits;  // For each value, the tuples that have it.
    std::vector<Hint> hints;
  };

  const Bits* tuples_of(const Column& column, int place) const {
    return &column.bits[place * alive_.size()];
  }

  // From the values that are lost, or from those that are left if they are fewer.
  void mark_dead(Store& store, Column& column) {
    const Bits left = store.domain(column.x).bits;
    const Bits lost = column.known & ~left;
    if (lost == 0) return;
    store.set(column.known, left);
    Bits* dead = dead_.data();
    Bits* spared = spared_.data();
    const auto add = [&](Bits places, Bits* to) {
      for (; places != 0; places &= places - 1) {
        const Bits* tuples = tuples_of(column, std::countr_zero(places));
        alive_.for_each_word([=](std::size_t word) { to[word] |= tuples[word]; });
      }
    };
    if (count_ones(lost) <= count_ones(left)) return add(lost, dead);
    add(left & (left - 1), spared);
    const Bits* first = tuples_of(column, std::countr_zero(left));
    alive_.for_each_word(
        [=](std::size_t word) { dead[word] |= ~(std::exchange(spared[word], 0) | first[word]); });
  }

  void drop_unsupported(Store& store, Column& column) const {
    Bits doubtful = 0;
    for (Bits rest = column.known; rest != 0; rest &= rest - 1) {
      const int place = std::countr_zero(rest);
      const Hint& hint = column.hints[place];
      doubtful |= Bits{(alive_[hint.word] & hint.bits) == 0} << place;
    }
    Bits left = column.known;
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int place = std::countr_zero(doubtful);
      const Bits* tuples = tuples_of(column, place);
      const std::span words = alive_.words();
      const auto found = std::ranges::find_if(
          words, [&](std::int32_t word) { return (alive_[word] & tuples[word]) != 0; });
      if (found != words.end()) {
        column.hints[place] = {tuples[*found], *found};
      } else {
        left ^= Bits{1} << place;
      }
    }
    store.set(column.known, left);
    store.keep_bits(column.x, left);  // A live tuple has one of them.
  }

  std::vector<Column> columns_;
  LiveTuples alive_;
  std::vector<Bits> dead_;
  std::vector<Bits> spared_;  // All 0 between uses.
};

}  // namespace

void post_word_table(Store& store, std::span<const Var> variables, std::span<const Value> tuples) {
  add_watching(
      store,
      std::make_unique<WordTable>(store, variables, possible_tuples(store, variables, tuples)),
      variables, on_any, true);
}

}  // namespace reckon::csp
