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
      events_(domains_.size()),
      changed_(domains_.size() + 1) {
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
  domain.words = domain.form == Form::bitset ? static_cast<std::uint32_t>(span / 64 + 1) : 0;
}

bool Store::cut_with_holes(std::int32_t slot, Value least, Value most) {
  const Domain& d = domains_[slot];
  while (least <= most && !is_set(slot, least)) ++least;
  if (least > most) return false;
  while (!is_set(slot, most)) --most;
  const auto holes_in = [&](Value low, Value high) {
    Bits holes = 0;
    for (low -= d.base, high -= d.base; low <= high; low = (low | 63) + 1) {
      const Bits missing = ~bitsets_[slot][low >> 6] >> (low & 63);
      holes += count_ones(high - low < 63 ? missing & ~(~Bits{1} << (high - low)) : missing);
    }
    return holes;
  };
  change(slot, least, most,
         least == most ? 0 : d.bits - holes_in(d.least, least - 1) - holes_in(most + 1, d.most));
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

Propagator& Store::add(std::unique_ptr<Propagator> propagator, bool is_costly) {
  propagator->is_costly_ = is_costly;
  return *propagators_.emplace_back(std::move(propagator));
}

void Store::watch(Propagator& propagator, Var x, unsigned events) {
  if (is_fixed(x)) return;
  propagator.variables_.push_back(x.index + 1);
  links_[x.index + 1].watchers.push_back({&propagator, events});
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

inline void Store::enqueue(Propagator& propagator) {
  Queue& queue = queues_[propagator.is_costly_ ? 1 : 0];
  propagator.state_ = Propagator::busy;
  queue.ring[queue.end++ & (queue.ring.size() - 1)] = &propagator;
}

inline void Store::wake_watchers() {
  for (const std::int32_t slot : std::span(changed_).first(std::exchange(changed_count_, 0))) {
    const unsigned events = std::exchange(events_[slot], 0);
    for (const Watcher& watcher : links_[slot].watchers) {
      if ((watcher.events & events) != 0 && watcher.propagator->state_ == Propagator::idle) {
        enqueue(*watcher.propagator);
      }
    }
    if ((events & on_fixed) != 0) fixed_.push_back(slot);
  }
}

bool Store::part_from_fixed(std::int32_t slot) {
  const auto take = [&](Var other, Value value) {
    if (remove(other, value)) return true;
    ++weights_[slot];
    ++weights_[other.index + 1];
    return false;
  };
  const Value value = domains_[slot].least;
  for (const Var other : links_[slot].apart) {
    if (!take(other, value)) return false;
  }
  for (const Group& group : links_[slot].groups) {
    const Value taken = value + group.own->offset;
    for (const Var* other = group.begin; other != group.end; ++other) {
      if (other != group.own && !take(*other, taken)) return false;
    }
  }
  return true;
}

bool Store::fail() {
  for (Queue& queue : queues_) {
    for (; queue.first != queue.end; ++queue.first) {
      queue.ring[queue.first & (queue.ring.size() - 1)]->state_ = Propagator::idle;
    }
  }
  for (const std::int32_t slot : std::span(changed_).first(std::exchange(changed_count_, 0))) events_[slot] = 0;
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
      wake_watchers();
      continue;
    }
    Queue& queue = queues_[queues_[0].first == queues_[0].end ? 1 : 0];
    if (queue.first == queue.end) return true;
    Propagator& propagator = *queue.ring[queue.first++ & (queue.ring.size() - 1)];
    const Verdict verdict = propagator.propagate(*this);
    if (verdict == Verdict::stable) wake_watchers();
    propagator.state_ = Propagator::idle;
    if (verdict == Verdict::failed) {
      for (const std::int32_t slot : propagator.variables_) ++weights_[slot];
      return fail();
    }
    if (verdict == Verdict::entailed) set(propagator.state_, Propagator::busy);
    wake_watchers();
  }
}

bool Store::start(const Run& run) {
  for (Queue& queue : queues_) queue.ring.resize(std::bit_ceil(propagators_.size() + 1));
  for (auto&& [weight, links] : std::views::zip(weights_, links_)) weight += static_cast<float>(links.degree);
  for (bool again = true; again;) {
    for (const auto& propagator : propagators_) {
      if (propagator->state_ == Propagator::idle) enqueue(*propagator);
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
  word_trail_.clear();
  return true;
}

void Store::undo(const Mark& mark) {
  for (; trail_.size() > mark.domains; trail_.pop_back()) domains_[trail_.back().slot] = trail_.back().domain;
  for (; word_trail_.size() > mark.words; word_trail_.pop_back()) *word_trail_.back().first = word_trail_.back().second;
  level_ = mark.level;
  fail();  // Drops the events of a change that was never propagated.
}

double Store::values_lost(const Mark& mark) const {
  double lost = 0;
  for (const auto& [before, slot] : std::span(trail_).subspan(mark.domains)) {
    const Value had = before.form == Form::word ? count_ones(before.bits)
                                                : before.most - before.least + 1 - static_cast<Value>(before.bits);
    lost += static_cast<double>(had - size({slot - 1}));
  }
  return lost;
}

}  // namespace reckon::csp
