// The domains of one search, the trail that takes changes back, and the loop of propagation.
// Propagators are scheduled 64 to a word, so that a change wakes most of its watchers at once.
#pragma once

#include <memory>
#include <utility>

#include "host/csp/domain.hpp"
#include "reckon/core/run.hpp"
#include "reckon/csp/model.hpp"

namespace reckon::csp {

class Store;

/// A domain that is fixed wakes all its watchers.
enum Event : unsigned { on_fixed = 0, on_least = 1, on_most = 2, on_bounds = 3, on_any = 7 };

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

/// Each change returns false if it would empty the domain. A domain stays at one address.
class Store {
 public:
  struct Mark {
    std::size_t domains;
    std::size_t words;
    std::uint32_t depth;
  };

  /// No variable of the model may be empty.
  explicit Store(const Model& model);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  const Domain& domain(Var x) const { return cells_[x.index + 1]; }
  Value least(Var x) const { return domain(x).least + x.offset; }
  Value most(Var x) const { return domain(x).most + x.offset; }
  Value size(Var x) const { return domain(x).size(); }
  bool is_fixed(Var x) const { return domain(x).is_fixed(); }
  bool is_word(Var x) const { return domain(x).is_word(); }
  bool contains(Var x, Value value) const { return domain(x).contains(value - x.offset); }
  Bits window(Var x, Value first) const { return domain(x).window(first - x.offset); }
  /// The least value above `value`, or kBeyond.
  Value next(Var x, Value value) const {
    if (value >= most(x)) return kBeyond;
    return value < least(x) ? least(x) : domain(x).round_up(value + 1 - x.offset) + x.offset;
  }

  bool at_least(Var x, Value value) {
    return value <= least(x) || cut(domain(x), value - x.offset, domain(x).most);
  }
  bool at_most(Var x, Value value) {
    return value >= most(x) || cut(domain(x), domain(x).least, value - x.offset);
  }
  bool within(Var x, Value low, Value high) {
    return (low <= least(x) && high >= most(x)) ||
           cut(domain(x), std::max(low, least(x)) - x.offset, std::min(high, most(x)) - x.offset);
  }
  bool assign(Var x, Value value) { return within(x, value, value); }
  bool remove(Var x, Value value) {
    return !contains(x, value) || take(domain(x), value - x.offset);
  }
  bool remove_range(Var x, Value low, Value high);
  /// Removes from x what y lacks; of many values, only those outside y's bounds.
  bool restrict(Var x, Var y);
  /// For a domain that is a word.
  bool keep_bits(Var x, Bits bits) {
    bits &= domain(x).bits;
    return bits == domain(x).bits || keep(domain(x), bits);
  }
  /// Removes each value that `is_allowed` is false of.
  template <class Test>
  bool retain(Var x, const Test& is_allowed) {
    // With no holes, a pass upward would take only one value off the top.
    while (domain(x).form == Domain::Form::bounds && !is_allowed(most(x))) {
      if (!remove(x, most(x))) return false;
    }
    for (Value value = least(x); value < kBeyond; value = next(x, value)) {
      if (!is_allowed(value) && !remove(x, value)) return false;
    }
    return true;
  }

  // These must make the domain smaller.
  bool cut(const Domain& d, Value least, Value most);
  bool keep(const Domain& d, Bits bits);

  /// Sets a word of a propagator's own, until the search comes back above this node.
  void set(Bits& word, Bits value) {
    if (word_top_ == word_trail_.data() + word_trail_.size()) grow(word_trail_, word_top_, 1);
    *word_top_ = {&word, word};
    word_top_ += word != value ? 1 : 0;
    word = value;
  }

  /// Lays the failure that is coming on this variable, instead of all of the propagator's.
  void blame(const Domain& d) {
    ++weights_[slot_of(d)];
    is_blamed_ = true;
  }

  // Building. Costly propagators wait until the others are done.
  void add(std::unique_ptr<Propagator> propagator, bool is_costly = false);
  /// For the propagator that was added last.
  void watch(Var x, Event events);
  /// When one of them is fixed, its value is taken from the others, with no propagator.
  void keep_apart(std::span<const Var> variables);

  /// False on a failure, and also if the run is stopped during a long fixed point.
  bool propagate(const Run& run);
  bool was_interrupted() const { return was_interrupted_; }
  /// The first propagation, which also gives the narrowed domains their quickest form.
  bool start(const Run& run);

  Mark descend() {
    make_room();
    return {static_cast<std::size_t>(top_ - trail_.data()),
            static_cast<std::size_t>(word_top_ - word_trail_.data()), depth_++};
  }
  void undo(const Mark& mark);
  /// How many values have gone since the latest mark, as far as a double can tell.
  double values_lost(const Mark& mark) const;

  Index degree(Var x) const { return links_[x.index + 1].degree; }
  /// Its degree, and the failures of its constraints.
  float weight(Var x) const { return weights_[x.index + 1]; }

 private:
  struct Queue;
  struct Block {
    Bits pending = 0;
    Bits awake = 0;  // Not entailed.
    Block* next = nullptr;
    Queue* queue;
    bool is_queued = false;
    std::vector<std::unique_ptr<Propagator>> propagators = {};
    std::vector<std::int32_t> watched = {};  // The slots of each in turn.
    std::vector<std::size_t> watched_ends = {0};
  };
  struct Queue {
    Block* first = nullptr;
    Block** end = &first;
    Block* unfilled = nullptr;
  };
  // Whom a variable wakes in one block: for a hole, for the bounds that move, and once it is fixed.
  struct Wake {
    static constexpr unsigned kFixed = 4;
    Block* block;
    Bits propagators[kFixed + 1];
  };
  struct alignas(64) Cell : Domain {
    bool is_kept_apart = false;
    std::uint32_t stamp = 0;  // The depth that last saved it.
    std::span<const Wake> wakes;
  };
  struct Member {
    const Domain* domain;
    Value offset;
  };
  struct Links {
    std::vector<Wake> wakes;
    std::vector<Member> apart;  // Each must differ from the variable itself.
    std::vector<std::pair<std::span<const Member>, const Member*>>
        groups;  // And its own place there.
    Index degree = 0;
    std::size_t bitset_words = 0;
    std::vector<Bits> bitset;
  };
  struct Saved {
    Value least;
    Value most;
    Bits bits;
    Cell* cell;
    std::uint32_t stamp;
  };
  struct SavedWord {
    Bits* place;
    Bits value;
  };

  template <class T>
  [[gnu::noinline]] static void grow(std::vector<T>& trail, T*& top, std::size_t room) {
    const std::size_t used = top - trail.data();
    trail.resize(2 * used + room);
    top = trail.data() + used;
  }

  // Each domain is saved at most once at one depth.
  void make_room() {
    if (top_ - trail_.data() + cells_.size() > trail_.size()) grow(trail_, top_, cells_.size());
  }

  Index slot_of(const Domain& d) const { return &static_cast<const Cell&>(d) - cells_.data(); }
  void choose_form(Cell& cell);
  void make_bitset(const Domain& d);
  void change(const Domain& d, Value least, Value most, Bits bits);
  static void schedule(Block& block, Bits propagators);
  bool take(const Domain& d, Value value);
  bool part_from(const Cell& fixed);
  bool run_block(Block& block);
  bool fail();

  // Slot 0 is the constant 0, and variable i is slot i + 1.
  std::vector<Cell> cells_;
  std::vector<Links> links_;
  std::vector<float> weights_;
  std::vector<std::vector<Member>> groups_;
  std::vector<std::unique_ptr<Block>> blocks_;
  Block* latest_ = nullptr;

  std::vector<const Cell*> fixed_;  // Whose values others may still have.
  const Cell** fixed_end_;
  Queue queues_[2];
  Index work_ = 0;
  bool is_blamed_ = false;
  bool was_interrupted_ = false;

  std::vector<Saved> trail_;
  Saved* top_ = nullptr;
  std::vector<SavedWord> word_trail_;
  SavedWord* word_top_ = nullptr;
  std::uint32_t depth_ = 0;
};

}  // namespace reckon::csp
