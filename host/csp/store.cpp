#include "host/csp/store.hpp"

#include <ranges>
#include <utility>

namespace reckon::csp {

using Form = Domain::Form;

Store::Store(const Model& model)
    : domains_(model.size() + 1),
      bitsets_(domains_.size()),
      links_(domains_.size()),
      weights_(domains_.size(), 1),
      changed_(domains_.size() + 1),
      changed_end_(changed_.data()) {
  make_room();
  for (auto&& [slot, d] : std::views::enumerate(domains_)) {
    const Range range = model.range({static_cast<std::int32_t>(slot - 1)});
    d.least = range.least;
    d.most = range.most;
    choose_form(d);
    if (d.least == d.most) fixed_.push_back(static_cast<std::int32_t>(slot));
  }
}

// For a domain with no holes.
void Store::choose_form(Domain& domain) {
  const Value span = domain.most - domain.least;
  domain.base = domain.least;
  domain.form = span < 64 ? Form::word : span < Domain::kWidestWithHoles ? Form::bitset : Form::bounds;
  domain.bits = span < 64 ? ~Bits{0} >> (63 - span) : 0;
  domain.words = domain.form == Form::bitset ? static_cast<std::uint32_t>(span / 64 + 2) : 0;  // One spare, for windows.
}

Bits Store::wide_window(std::int32_t slot, Value first) const {
  const Domain& d = domains_[slot];
  if (first > d.most || first + 63 < d.least) return 0;
  const Bits inside = ~Bits{0} << std::max<Value>(d.least - first, 0) & ~Bits{0} >> std::max<Value>(first + 63 - d.most, 0);
  if (d.bits == 0) return inside;
  const Value place = first - d.base;
  const Value word = std::max<Value>(place, 0) >> 6;
  const Bits* words = bitsets_[slot].get() + word;
  return inside & (shifted(words[0], place - 64 * word) | shifted(words[1], place - 64 * word - 64));
}

bool Store::cut_with_holes(std::int32_t slot, Value least, Value most) {
  const Domain& d = domains_[slot];
  const Bits* words = bitsets_[slot].get();
  // Holes between a bound and the place that it moves to.
  const auto holes_in = [&](Value low, Value high) {
    Bits holes = 0;
    for (low -= d.base, high -= d.base; low <= high; low = (low | 63) + 1) {
      holes += count_ones(~words[low >> 6] >> (low & 63) & ~Bits{0} >> std::max<Value>(63 - high + low, 0));
    }
    return holes;
  };
  Bits holes = d.bits;
  if (least != d.least) {
    Value place = least - d.base;
    while (words[place >> 6] >> (place & 63) == 0) place = (place | 63) + 1;
    least = d.base + place + std::countr_zero(words[place >> 6] >> (place & 63));
    if (least > most) return false;
    holes -= holes_in(d.least, least - 1);
  }
  if (most != d.most) {
    Value place = most - d.base;
    while (words[place >> 6] << (~place & 63) == 0) place = (place & ~63) - 1;
    most = d.base + place - std::countl_zero(words[place >> 6] << (~place & 63));
    holes -= holes_in(most + 1, d.most);
  }
  change(slot, least, most, holes);
  return true;
}

bool Store::remove_from_wide(std::int32_t slot, Value value) {
  const Domain& d = domains_[slot];
  if (value == d.least) return cut(slot, value + 1, d.most);
  if (value == d.most) return cut(slot, d.least, value - 1);
  if (d.form == Form::bounds) return true;
  if (!bitsets_[slot]) {
    bitsets_[slot] = std::make_unique_for_overwrite<Bits[]>(d.words);
    std::fill_n(bitsets_[slot].get(), d.words, ~Bits{0});
  }
  Bits& word = bitsets_[slot][(value - d.base) >> 6];
  set(word, word ^ Bits{1} << ((value - d.base) & 63));
  change(slot, d.least, d.most, d.bits + 1);
  return true;
}

bool Store::remove_range(Var x, Value low, Value high) {
  if (low > high) return true;
  if (low <= least(x)) return at_least(x, high + 1);
  if (high >= most(x)) return at_most(x, low - 1);
  if (domain(x).form == Form::bounds) return true;
  for (Value value = low; value <= high; ++value) remove(x, value);
  return true;
}

bool Store::restrict(Var x, Var y) {
  constexpr Value kMostMatchedValues = 1 << 10;
  if (is_word(x)) return keep_bits(x, window(y, domain(x).base + x.offset));
  if (!within(x, least(y), most(y))) return false;
  if (size(y) == most(y) - least(y) + 1 || size(x) > kMostMatchedValues) return true;
  return retain(x, [&](Value value) { return contains(y, value); });
}

Store::Id Store::add(std::unique_ptr<Propagator> propagator, bool is_costly) {
  posted_.push_back({std::move(propagator), static_cast<std::uint32_t>(watched_.size()), is_costly});
  alert_.push_back(on_any);
  return static_cast<Id>(posted_.size() - 1);
}

void Store::watch(Id propagator, Var x, unsigned events) {
  if (is_fixed(x)) return;
  watched_.push_back(x.index + 1);
  links_[x.index + 1].watchers[posted_[propagator].is_costly ? 1 : 0].push_back({propagator, events});
  ++links_[x.index + 1].degree;
}

void Store::keep_apart(std::span<const Var> variables) {
  if (variables.size() > 2) variables = groups_.emplace_back(std::from_range, variables);
  for (const auto [i, x] : std::views::enumerate(variables)) {
    Links& links = links_[x.index + 1];
    links.degree += std::ssize(variables) - 1;
    if (variables.size() == 2) {
      links.apart.push_back({variables[1 - i].index, variables[1 - i].offset - x.offset});
    } else {
      links.groups.push_back({variables.data(), &variables[i], variables.data() + variables.size()});
    }
  }
}

inline void Store::wake_watchers() {
  std::uint16_t* alert = alert_.data();
  for (const std::int32_t slot : std::span(changed_.data(), std::exchange(changed_end_, changed_.data()))) {
    const unsigned events = std::exchange(domains_[slot].events, 0);
    for (auto&& [queue, watchers] : std::views::zip(queues_, links_[slot].watchers)) {
      const std::size_t last = queue.ring.size() - 1;
      std::size_t end = queue.end;
      for (const auto [propagator, wanted] : watchers) {
        const unsigned wakes = (wanted & events & alert[propagator]) != 0 ? 1 : 0;
        queue.ring[end & last] = propagator;
        end += wakes;
        alert[propagator] &= wakes - 1;
      }
      queue.end = end;
    }
    if ((events & on_fixed) != 0) fixed_.push_back(slot);
  }
}

inline bool Store::take_from(std::int32_t slot, std::span<const Var> others, const Var* spared, Value value) {
  const Var** end = holders_.data();
  for (const Var& other : others) {
    const Domain& d = domain(other);
    const auto place = static_cast<Bits>(value - other.offset - d.base);
    const Bits may_hold = d.form == Form::word ? d.bits >> (place & 63) & Bits{place < 64} : 1;
    *end = &other;
    end += may_hold & Bits{&other != spared};
  }
  for (const Var* holder : std::span(holders_.data(), end)) {
    if (remove(*holder, value)) continue;
    ++weights_[slot];
    ++weights_[holder->index + 1];
    return false;
  }
  return true;
}

bool Store::part_from_fixed(std::int32_t slot) {
  const Value value = domains_[slot].least;
  if (!take_from(slot, links_[slot].apart, nullptr, value)) return false;
  for (const auto& [begin, own, end] : links_[slot].groups) {
    if (!take_from(slot, {begin, end}, own, value + own->offset)) return false;
  }
  return true;
}

bool Store::fail() {
  for (Queue& queue : queues_) {
    for (; queue.first != queue.end; ++queue.first) alert_[queue.ring[queue.first & (queue.ring.size() - 1)]] = on_any;
  }
  while (changed_end_ != changed_.data()) domains_[*--changed_end_].events = 0;
  fixed_.clear();
  return false;
}

bool Store::propagate(const Run& run) {
  constexpr Index kRunsBetweenChecks = 1024;
  wake_watchers();
  for (Index runs = 1;; ++runs) {
    if (runs % kRunsBetweenChecks == 0 && run.interrupted()) {
      was_interrupted_ = true;
      return fail();
    }
    if (!fixed_.empty()) {
      const std::int32_t slot = fixed_.back();
      fixed_.pop_back();
      if (!part_from_fixed(slot)) return fail();
      if (fixed_.empty()) wake_watchers();
      continue;
    }
    Queue& queue = queues_[queues_[0].first == queues_[0].end ? 1 : 0];
    if (queue.first == queue.end) return true;
    const Id id = queue.ring[queue.first++ & (queue.ring.size() - 1)];
    const Verdict verdict = posted_[id].propagator->propagate(*this);
    if (verdict == Verdict::failed) {
      alert_[id] = on_any;
      for (auto i = posted_[id].first_watched; i < posted_[id + 1].first_watched; ++i) ++weights_[watched_[i]];
      return fail();
    }
    if (verdict == Verdict::entailed) entailed_.push_back(id);
    alert_[id] = verdict == Verdict::unstable ? unsigned{on_any} : 0;
    wake_watchers();
    alert_[id] |= verdict == Verdict::stable ? unsigned{on_any} : 0;
  }
}

bool Store::start(const Run& run) {
  const auto count = static_cast<Id>(posted_.size());
  add(nullptr);  // Marks the end of the last one's slots.
  for (Queue& queue : queues_) queue.ring.resize(std::bit_ceil(posted_.size()));
  std::size_t most_apart = 0;
  for (auto&& [weight, links] : std::views::zip(weights_, links_)) {
    weight += static_cast<float>(links.degree);
    most_apart = std::max(most_apart, links.apart.size());
  }
  for (const std::vector<Var>& group : groups_) most_apart = std::max(most_apart, group.size());
  holders_.resize(most_apart + 1);
  for (bool again = true; again;) {
    for (Id id = 0; id < count; ++id) {
      Queue& queue = queues_[posted_[id].is_costly ? 1 : 0];
      if (std::exchange(alert_[id], 0) != 0) queue.ring[queue.end++ & (queue.ring.size() - 1)] = id;
    }
    if (!propagate(run)) return false;
    again = false;
    for (auto&& [slot, d] : std::views::enumerate(domains_)) {
      if (d.form == Form::word || bitsets_[slot]) continue;
      const Form before = d.form;
      choose_form(d);
      again = again || (before == Form::bounds && d.form != before);  // It can have holes now.
    }
    for (std::int32_t slot = 0; again && slot < std::ssize(domains_); ++slot) {
      if (is_fixed({slot - 1})) fixed_.push_back(slot);
    }
  }
  word_top_ = word_trail_.data();
  return true;
}

void Store::undo(const Mark& mark) {
  for (const Saved* const end = trail_.data() + mark.domains; top_ != end;) {
    const Saved& saved = *--top_;
    Domain& d = domains_[saved.slot];
    std::tie(d.least, d.most, d.bits, d.stamp) = std::tie(saved.least, saved.most, saved.bits, saved.stamp);
  }
  for (const SavedWord* const end = word_trail_.data() + mark.words; word_top_ != end;) {
    --word_top_;
    *word_top_->place = word_top_->value;
  }
  for (const Id id : std::span(entailed_).subspan(mark.entailed)) alert_[id] = on_any;
  entailed_.resize(mark.entailed);
  depth_ = mark.depth;
  fail();  // Drops the events of a change that was never propagated.
}

double Store::values_lost(const Mark& mark) const {
  double lost = 0;
  for (const Saved& before : std::span<const Saved>(trail_.data() + mark.domains, top_)) {
    const Var x = {before.slot - 1};
    const Value had = is_word(x) ? count_ones(before.bits) : before.most - before.least + 1 - static_cast<Value>(before.bits);
    lost += static_cast<double>(had - size(x));
  }
  return lost;
}

}  // namespace reckon::csp
