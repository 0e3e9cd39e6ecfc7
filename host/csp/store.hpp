// The domains of one search, the trail that takes changes back, and the loop of propagation.
// Mispredicted branches cost more here than arithmetic, so most lists are written to always and
// grow by 0 or 1.
#pragma once

#include <bit>
#include <memory>
#include <utility>

#include "host/csp/numbers.hpp"
#include "reckon/core/run.hpp"
#include "reckon/csp/model.hpp"

namespace reckon::csp {

class Store;
using Bits = std::uint64_t;

enum Event : unsigned { on_least = 1, on_most = 2, on_fixed = 4, on_hole = 8, on_bounds = 3, on_any = 15 };

enum class Verdict {
  failed,
  stable,    // Running it again on its own changes would do nothing.
  unstable,  // Its own changes may wake it.
  entailed,  // It holds whatever happens below this node.
};

class Propagator {
 public:
  virtual ~Propagator() = default;
  virtual Verdict propagate(Store& store) = 0;
};

// The baseline instruction set has no population count, and a call to one costs more than this.
constexpr int count_ones(Bits bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return static_cast<int>(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

/// Up to 64 values are one word. More are bounds, with a bitset from their first hole on.
/// Past kWidestWithHoles they have no holes, so a propagator must still test a value once it is fixed.
struct Domain {
  static constexpr Value kWidestWithHoles = 1 << 20;
  enum class Form : std::uint32_t { word, bitset, bounds };

  Value least;
  Value most;
  Bits bits;  // A word's values from `base`; else the number of holes.
  Value base;
  std::uint32_t stamp;  // The depth that last saved it.
  std::uint32_t events;  // Since its watchers were last woken.
  Form form;
  std::uint32_t words;  // Of its bitset.
};

/// Each change returns false if it would empty the domain.
class Store {
 public:
  struct Mark {
    std::size_t domains;
    std::size_t words;
    std::size_t entailed;
    std::uint32_t depth;
  };
  using Id = std::int32_t;  // Of a propagator.

  /// No variable of the model may be empty.
  explicit Store(const Model& model);

  const Domain& domain(Var x) const { return domains_[x.index + 1]; }
  Value least(Var x) const { return domain(x).least + x.offset; }
  Value most(Var x) const { return domain(x).most + x.offset; }
  bool is_fixed(Var x) const { return domain(x).least == domain(x).most; }
  Value size(Var x) const {
    const Domain& d = domain(x);
    return d.form == Domain::Form::word ? count_ones(d.bits) : d.most - d.least + 1 - static_cast<Value>(d.bits);
  }
  bool contains(Var x, Value value) const {
    const Domain& d = domain(x);
    value -= x.offset;
    if (value < d.least || value > d.most) return false;
    if (d.form == Domain::Form::word) return (d.bits >> (value - d.base) & 1) != 0;
    return d.bits == 0 || is_set(x.index + 1, value);
  }
  /// The least value above `value`, which is in the bounds or just under them; kBeyond if none is.
  Value next(Var x, Value value) const {
    const Domain& d = domain(x);
    value += 1 - x.offset;
    if (value > d.most) return kBeyond;
    if (value <= d.least) return d.least + x.offset;
    if (d.form == Domain::Form::word) return value + std::countr_zero(d.bits >> (value - d.base)) + x.offset;
    while (d.bits != 0 && !is_set(x.index + 1, value)) ++value;
    return value + x.offset;
  }

  bool is_word(Var x) const { return domain(x).form == Domain::Form::word; }
  /// Which of the 64 values from `first` on it has.
  Bits window(Var x, Value first) const {
    const Domain& d = domain(x);
    if (d.form != Domain::Form::word) return wide_window(x.index + 1, first - x.offset);
    return shifted(d.bits, first - x.offset - d.base);
  }

  /// For a domain that is a word: keeps those of its bits.
  bool keep_bits(Var x, Bits bits) {
    bits &= domain(x).bits;
    return bits == domain(x).bits || keep(x.index + 1, bits);
  }
  /// Removes from x what y lacks; of many values, only those outside y's bounds.
  bool restrict(Var x, Var y);
  bool at_least(Var x, Value value) { return value <= least(x) || cut(x.index + 1, value - x.offset, domain(x).most); }
  bool at_most(Var x, Value value) { return value >= most(x) || cut(x.index + 1, domain(x).least, value - x.offset); }
  bool within(Var x, Value low, Value high) {
    return (low <= least(x) && high >= most(x)) ||
           cut(x.index + 1, std::max(low, least(x)) - x.offset, std::min(high, most(x)) - x.offset);
  }
  /// For bounds that are inside those of x.
  bool narrow_to(Var x, Value low, Value high) { return cut(x.index + 1, low - x.offset, high - x.offset); }
  bool assign(Var x, Value value) { return within(x, value, value); }
  bool remove(Var x, Value value) {
    const Domain& d = domain(x);
    if (d.form != Domain::Form::word) return !contains(x, value) || remove_from_wide(x.index + 1, value - x.offset);
    const auto place = static_cast<Bits>(value - x.offset - d.base);
    const Bits bit = d.bits & Bits{place < 64} << (place & 63);
    return bit == 0 || keep(x.index + 1, d.bits ^ bit);
  }
  bool remove_range(Var x, Value low, Value high);
  /// Removes each value that `is_allowed` is false of.
  template <class Test>
  bool retain(Var x, const Test& is_allowed) {
    for (Value value = least(x); value < kBeyond; value = next(x, value)) {
      if (!is_allowed(value) && !remove(x, value)) return false;
    }
    return true;
  }

  /// Sets a word of a propagator's own, until the search comes back above this node.
  void set(Bits& word, Bits value) {
    if (word_top_ == word_trail_.data() + word_trail_.size()) grow(word_trail_, word_top_, 1);
    *word_top_ = {&word, word};
    word_top_ += word != value ? 1 : 0;
    word = value;
  }

  // Building. A propagator starts in the queue.
  Id add(std::unique_ptr<Propagator> propagator, bool is_costly = false);
  /// All of a propagator's calls come before the next is added.
  void watch(Id propagator, Var x, unsigned events);
  /// When one of them is fixed, its value is taken from the others, with no propagator.
  void keep_apart(std::span<const Var> variables);

  /// False on a failure, and also if the run is stopped during a long fixed point.
  bool propagate(const Run& run);
  bool was_interrupted() const { return was_interrupted_; }
  /// The first propagation, which also gives the narrowed domains their quickest form.
  bool start(const Run& run);

  Mark descend() {
    make_room();
    return {static_cast<std::size_t>(top_ - trail_.data()), static_cast<std::size_t>(word_top_ - word_trail_.data()), entailed_.size(), depth_++};
  }
  void undo(const Mark& mark);
  /// How many values have gone since the latest mark, as far as a double can tell.
  double values_lost(const Mark& mark) const;

  Index degree(Var x) const { return links_[x.index + 1].degree; }
  /// Its degree, and the failures of its constraints.
  float weight(Var x) const { return weights_[x.index + 1]; }

 private:
  struct Watcher {
    Id propagator;
    unsigned events;
  };
  struct Group {
    const Var* begin;
    const Var* own;
    const Var* end;
  };
  struct Links {
    std::vector<Watcher> watchers[2];  // For each queue.
    std::vector<Var> apart;            // Each must differ from the variable itself.
    std::vector<Group> groups;
    Index degree = 0;
  };
  struct Saved {
    Value least;
    Value most;
    Bits bits;
    std::uint32_t stamp;
    std::int32_t slot;
  };
  struct SavedWord {
    Bits* place;
    Bits value;
  };
  struct Queue {
    std::vector<Id> ring;
    std::size_t first = 0;
    std::size_t end = 0;
  };
  struct Posted {
    std::unique_ptr<Propagator> propagator;
    std::uint32_t first_watched;
    bool is_costly;
  };

  static Bits shifted(Bits bits, Value down) {
    if (down >= 64 || down <= -64) return 0;
    return down >= 0 ? bits >> down : bits << -down;
  }

  template <class T>
  [[gnu::noinline]] static void grow(std::vector<T>& trail, T*& top, std::size_t room) {
    const std::size_t used = top - trail.data();
    trail.resize(2 * used + room);
    top = trail.data() + used;
  }

  // Each domain is saved at most once at one depth.
  void make_room() {
    const std::size_t room = domains_.size() + 1;
    if (top_ - trail_.data() + room > trail_.size()) grow(trail_, top_, room);
  }

  bool is_set(std::int32_t slot, Value value) const {
    const Value place = value - domains_[slot].base;
    return (bitsets_[slot][place >> 6] >> (place & 63) & 1) != 0;
  }

  void change(std::int32_t slot, Value least, Value most, Bits bits) {
    Domain& d = domains_[slot];
    *top_ = {d.least, d.most, d.bits, d.stamp, slot};
    top_ += d.stamp != depth_ ? 1 : 0;
    d.stamp = depth_;
    *changed_end_ = slot;
    changed_end_ += d.events == 0 ? 1 : 0;
    d.events |= on_hole | (least != d.least) * on_least | (most != d.most) * on_most | (least == most) * on_fixed;
    d.least = least;
    d.most = most;
    d.bits = bits;
  }

  bool keep(std::int32_t slot, Bits bits) {
    if (bits == 0) return false;
    const Value base = domains_[slot].base;
    change(slot, base + std::countr_zero(bits), base + 63 - std::countl_zero(bits), bits);
    return true;
  }

  bool cut(std::int32_t slot, Value least, Value most) {
    if (least > most) return false;
    const Domain& d = domains_[slot];
    if (d.form == Domain::Form::word) {
      return keep(slot, d.bits & ~Bits{0} << (least - d.base) & ~Bits{0} >> (63 - (most - d.base)));
    }
    if (d.bits != 0) return cut_with_holes(slot, least, most);
    change(slot, least, most, 0);
    return true;
  }

  Bits wide_window(std::int32_t slot, Value first) const;
  bool cut_with_holes(std::int32_t slot, Value least, Value most);
  bool remove_from_wide(std::int32_t slot, Value value);
  static void choose_form(Domain& domain);
  void wake_watchers();
  bool part_from_fixed(std::int32_t slot);
  bool take_from(std::int32_t slot, std::span<const Var> others, const Var* spared, Value value);
  bool fail();

  // Slot 0 is the constant 0, and variable i is slot i + 1.
  std::vector<Domain> domains_;
  std::vector<std::unique_ptr<Bits[]>> bitsets_;
  std::vector<Links> links_;
  std::vector<float> weights_;
  std::vector<Posted> posted_;
  std::vector<std::int32_t> watched_;  // The slots of each propagator in turn.
  std::vector<std::vector<Var>> groups_;

  // For each propagator, the events that may wake it: none while it is queued, runs or is entailed.
  std::vector<std::uint16_t> alert_;
  std::vector<std::int32_t> changed_;
  std::int32_t* changed_end_;
  std::vector<std::int32_t> fixed_;
  std::vector<const Var*> holders_;
  Queue queues_[2];  // The costly ones wait until the others are done.
  bool was_interrupted_ = false;

  std::vector<Saved> trail_;
  Saved* top_ = nullptr;
  std::vector<SavedWord> word_trail_;
  SavedWord* word_top_ = nullptr;
  std::vector<Id> entailed_;
  std::uint32_t depth_ = 0;
};

}  // namespace reckon::csp
