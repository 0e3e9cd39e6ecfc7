#include "host/csp/store.hpp"

#include <ranges>

namespace reckon::csp {

using Form = Domain::Form;

Store::Store(const Model& model)
    : cells_(model.size() + 1), links_(cells_.size()), weights_(cells_.size(), 1) {
  for (auto&& [slot, cell] : std::views::enumerate(cells_)) {
    const Range range = model.range({static_cast<std::int32_t>(slot - 1)});
    cell.least = range.least;
    cell.most = range.most;
    choose_form(cell);
  }
  fixed_.resize(cells_.size());
  fixed_end_ = fixed_.data();
}

void Store::choose_form(Cell& cell) {
  cell.choose_form();
  links_[slot_of(cell)].bitset_words =
      (cell.most - cell.least) / 64 + 2;  // A window reads past the last.
}

inline void Store::schedule(Block& block, Bits propagators) {
  block.pending |= propagators;
  if (propagators == 0 || block.is_queued) return;
  block.is_queued = true;
  block.next = nullptr;
  *std::exchange(block.queue->end, &block.next) = &block;
}

[[gnu::always_inline]] inline void Store::change(const Domain& d, Value least, Value most,
                                                 Bits bits) {
  // Every domain is one of this store's cells.
  Cell& cell = const_cast<Cell&>(static_cast<const Cell&>(d));
  if (cell.stamp != depth_)
    *top_++ = {d.least, d.most, d.bits, &cell, std::exchange(cell.stamp, depth_)};
  unsigned event = (least != d.least ? 1 : 0) + (most != d.most ? 2 : 0);
  if (least == most) {
    event = Wake::kFixed;
    if (cell.is_kept_apart) *fixed_end_++ = &cell;
  }
  cell.least = least;
  cell.most = most;
  cell.bits = bits;
  for (const Wake& wake : cell.wakes)
    schedule(*wake.block, wake.propagators[event] & wake.block->awake);
}

bool Store::keep(const Domain& d, Bits bits) {
  if (bits == 0) return false;
  change(d, d.base + std::countr_zero(bits), d.base + 63 - std::countl_zero(bits), bits);
  return true;
}

bool Store::cut(const Domain& d, Value least, Value most) {
  if (least > most) return false;
  if (d.is_word())
    return keep(d, d.bits & ~Bits{0} << (least - d.base) & ~Bits{0} >> (63 - (most - d.base)));
  Bits holes = d.bits;
  if (d.bits != 0 && least != d.least) {
    least = d.round_up(least);
    if (least > most) return false;
    holes -= d.holes_in(d.least, least - 1);
  }
  if (d.bits != 0 && most != d.most) {
    most = d.round_down(most);
    holes -= d.holes_in(most + 1, d.most);
  }
  change(d, least, most, holes);
  return true;
}

void Store::make_bitset(const Domain& d) {
  Links& links = links_[slot_of(d)];
  links.bitset.assign(links.bitset_words, ~Bits{0});
  cells_[slot_of(d)].bitset = links.bitset.data();
}

bool Store::take(const Domain& d, Value value) {
  const Value place = value - d.base;
  if (d.is_word()) return keep(d, d.bits ^ Bits{1} << place);
  if (value == d.least) return cut(d, value + 1, d.most);
  if (value == d.most) return cut(d, d.least, value - 1);
  if (d.form == Form::bounds) return true;
  if (d.bitset == nullptr) make_bitset(d);
  set(d.bitset[place >> 6], d.bitset[place >> 6] ^ Bits{1} << (place & 63));
  change(d, d.least, d.most, d.bits + 1);
  return true;
}

bool Store::remove_range(Var x, Value low, Value high) {
  if (low > high) return true;
  if (low <= least(x)) return at_least(x, high + 1);
  if (high >= most(x)) return at_most(x, low - 1);
  const Domain& d = domain(x);
  if (d.form == Form::bounds) return true;
  const Value first = low - x.offset - d.base;
  const Value last = high - x.offset - d.base;
  const auto run_from = [last](Value place) {
    return ~Bits{0} << (place & 63) & ~Bits{0} >> std::max<Value>((place | 63) - last, 0);
  };
  if (d.is_word()) return keep_bits(x, ~run_from(first));
  if (d.bitset == nullptr) make_bitset(d);
  Bits holes = d.bits;
  for (Value place = first; place <= last; place = (place | 63) + 1) {
    Bits& word = d.bitset[place >> 6];
    const Bits lost = word & run_from(place);
    holes += count_ones(lost);
    // The root is never undone, and a sparse domain would fill the trail there.
    if (depth_ == 0) {
      word ^= lost;
    } else {
      set(word, word ^ lost);
    }
  }
  if (holes != d.bits) change(d, d.least, d.most, holes);
  return true;
}

bool Store::restrict(Var x, Var y) {
  constexpr Value kMostMatchedValues = 1 << 10;
  if (is_word(x)) return keep_bits(x, window(y, domain(x).base + x.offset));
  if (!within(x, least(y), most(y))) return false;
  if (size(y) == most(y) - least(y) + 1 || size(x) > kMostMatchedValues) return true;
  return retain(x, [&](Value value) { return contains(y, value); });
}

void Store::add(std::unique_ptr<Propagator> propagator, bool is_costly) {
  Queue& queue = queues_[is_costly ? 1 : 0];
  if (queue.unfilled == nullptr || queue.unfilled->propagators.size() == 64) {
    queue.unfilled = blocks_.emplace_back(std::make_unique<Block>(Block{.queue = &queue})).get();
  }
  latest_ = queue.unfilled;
  latest_->awake |= Bits{1} << latest_->propagators.size();
  latest_->propagators.push_back(std::move(propagator));
  latest_->watched_ends.push_back(latest_->watched.size());
}

void Store::watch(Var x, Event events) {
  if (is_fixed(x)) return;
  latest_->watched.push_back(x.index + 1);
  ++latest_->watched_ends.back();
  Links& links = links_[x.index + 1];
  ++links.degree;
  // Two blocks fill at a time.
  const std::span recent =
      std::span(links.wakes).last(std::min<std::size_t>(links.wakes.size(), 2));
  const auto found = std::ranges::find(recent, latest_, &Wake::block);
  Wake& wake = found != recent.end() ? *found : links.wakes.emplace_back(latest_);
  for (unsigned event = 0; event <= Wake::kFixed; ++event) {
    const bool wakes = events == on_any || event == Wake::kFixed || (event & events) != 0;
    wake.propagators[event] |= Bits{wakes} << (latest_->propagators.size() - 1);
  }
}

void Store::keep_apart(std::span<const Var> variables) {
  const auto member = [&](Var x) { return Member{&domain(x), x.offset}; };
  if (variables.size() > 2)
    groups_.emplace_back(std::from_range, variables | std::views::transform(member));
  for (const auto [i, x] : std::views::enumerate(variables)) {
    cells_[x.index + 1].is_kept_apart = true;
    Links& links = links_[x.index + 1];
    links.degree += std::ssize(variables) - 1;
    if (variables.size() == 2)
      links.apart.push_back({&domain(variables[1 - i]), variables[1 - i].offset - x.offset});
    if (variables.size() > 2) links.groups.emplace_back(groups_.back(), &groups_.back()[i]);
  }
}

bool Store::part_from(const Cell& fixed) {
  const auto take_from = [&](std::span<const Member> others, Value value) {
    for (const auto& [other, offset] : others) {
      if (!other->contains(value - offset) || take(*other, value - offset)) continue;
      ++weights_[slot_of(fixed)];
      ++weights_[slot_of(*other)];
      return false;
    }
    return true;
  };
  const Links& links = links_[slot_of(fixed)];
  if (!take_from(links.apart, fixed.least)) return false;
  for (const auto& [group, own] : links.groups) {
    const Value value = fixed.least + own->offset;
    work_ += std::ssize(group) / 64;
    if (!take_from({group.data(), own}, value) ||
        !take_from({own + 1, group.data() + group.size()}, value))
      return false;
  }
  return true;
}

bool Store::fail() {
  for (Queue& queue : queues_) {
    for (Block* block = std::exchange(queue.first, nullptr); block != nullptr;
         block = block->next) {
      block->pending = 0;
      block->is_queued = false;
    }
    queue.end = &queue.first;
  }
  fixed_end_ = fixed_.data();
  return false;
}

// Runs those that are pending now. A costly one gives way as soon as there is cheaper work.
inline bool Store::run_block(Block& block) {
  const bool is_costly = block.queue != queues_;
  for (Bits turn = block.pending; turn != 0; turn &= turn - 1) {
    const int place = std::countr_zero(turn);
    const Bits others = ~(Bits{1} << place);
    block.pending &= others;
    const Verdict verdict = block.propagators[place]->propagate(*this);
    if (verdict == Verdict::failed) {
      if (std::exchange(is_blamed_, false)) return false;
      for (auto i = block.watched_ends[place]; i < block.watched_ends[place + 1]; ++i)
        ++weights_[block.watched[i]];
      return false;
    }
    if (verdict != Verdict::unstable) block.pending &= others;
    if (verdict == Verdict::entailed) set(block.awake, block.awake & others);
    if (is_costly && (queues_[0].first != nullptr || fixed_end_ != fixed_.data())) break;
  }
  return true;
}

bool Store::propagate(const Run& run) {
  constexpr Index kWorkBetweenChecks = 512;
  while (true) {
    if (++work_ > kWorkBetweenChecks) {
      work_ = 0;
      was_interrupted_ = run.interrupted().has_value();
      if (was_interrupted_) return fail();
    }
    if (fixed_end_ != fixed_.data()) {
      if (!part_from(**--fixed_end_)) return fail();
      continue;
    }
    Queue& queue = queues_[queues_[0].first == nullptr ? 1 : 0];
    if (queue.first == nullptr) return true;
    Block& block = *queue.first;
    if (!run_block(block)) return fail();
    queue.first = block.next;
    if (queue.first == nullptr) queue.end = &queue.first;
    block.is_queued = false;
    schedule(block, block.pending);
  }
}

bool Store::start(const Run& run) {
  for (auto&& [cell, links, weight] : std::views::zip(cells_, links_, weights_)) {
    cell.wakes = links.wakes;
    weight += static_cast<float>(links.degree);
  }
  for (bool again = true; again;) {
    for (const auto& block : blocks_) schedule(*block, block->awake);
    for (const Cell& cell : cells_) {
      if (cell.is_fixed() && cell.is_kept_apart) *fixed_end_++ = &cell;
    }
    if (!propagate(run)) return false;
    again = false;
    for (Cell& cell : cells_) {
      if (cell.is_word() || cell.bitset != nullptr) continue;
      const Form before = cell.form;
      choose_form(cell);
      again = again || (before == Form::bounds && cell.form != before);  // It can have holes now.
    }
  }
  word_top_ = word_trail_.data();
  return true;
}

void Store::undo(const Mark& mark) {
  const Saved* saved = std::exchange(top_, trail_.data() + mark.domains);
  for (const Saved* const end = top_; saved != end;) {
    Cell& cell = *(--saved)->cell;
    std::tie(cell.least, cell.most, cell.bits, cell.stamp) =
        std::tie(saved->least, saved->most, saved->bits, saved->stamp);
  }
  for (const SavedWord* const end = word_trail_.data() + mark.words; word_top_ != end;) {
    --word_top_;
    *word_top_->place = word_top_->value;
  }
  depth_ = mark.depth;
  fail();  // Drops the events of a change that was never propagated.
}

double Store::values_lost(const Mark& mark) const {
  double lost = 0;
  for (const Saved& saved : std::span<const Saved>(trail_.data() + mark.domains, top_)) {
    const Domain before = {
        .least = saved.least, .most = saved.most, .bits = saved.bits, .form = saved.cell->form};
    lost += static_cast<double>(before.size() - saved.cell->size());
  }
  return lost;
}

}  // namespace reckon::csp
