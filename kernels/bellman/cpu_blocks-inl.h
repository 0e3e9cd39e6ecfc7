// The part of a sweep that one thread does for a block of states, for each Highway target.
#ifndef RECKON_BELLMAN_SWEEP_DEFINED
#define RECKON_BELLMAN_SWEEP_DEFINED
namespace reckon::bellman {

// Bounds on each choice's expected next value, by which a sweep passes over rows that cannot win.
// It is at most min(known[choice] + drift, highest) + slack.
struct Ceilings {
  double* known = nullptr;
  double drift = 0;    // The sum, over the sweeps so far, of the most that any value rose.
  double highest = 0;  // Of the values.
  double slack = 0;    // For rounding.
};

struct Sweep {
  const ModelView& model;
  const double* values;
  double* next;
  std::int32_t* policy;
  double* expected;  // For each shared row.
  Operator backup;
  bool compensated;
  Ceilings ceilings = {};
};

}  // namespace reckon::bellman
#endif

#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::bellman::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;

constexpr Tag<double> kTag;
constexpr int kWidth = kLanes<double>;

// The value's cache line is asked for this many transitions before it is needed.
constexpr Index kPrefetchDistance = 64;
// Fewer values than this stay in the level-2 cache by themselves.
constexpr Index kCachedStates = 64 << 10;

HWY_INLINE double dot(const double* a, const double* b, Index count) {
  if (count < kWidth) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
    return sum;
  }
  Vector<double> sums[4] = {Zero(kTag), Zero(kTag), Zero(kTag), Zero(kTag)};
  Index i = 0;
  for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
    for (int v = 0; v < 4; ++v) {
      sums[v] = MulAdd(LoadU(kTag, a + i + v * kWidth), LoadU(kTag, b + i + v * kWidth), sums[v]);
    }
  }
  for (; i + kWidth <= count; i += kWidth) {
    sums[0] = MulAdd(LoadU(kTag, a + i), LoadU(kTag, b + i), sums[0]);
  }
  // The last vector overlaps the one before, so nothing is read past either array.
  const Index last = count - kWidth;
  sums[1] = MulAdd(IfThenZeroElse(FirstN(kTag, i - last), LoadU(kTag, a + last)),
                   LoadU(kTag, b + last), sums[1]);
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// Scalar loads are as quick as a vector gather, and need no reduction across lanes.
template <bool Prefetch, class Target>
HWY_INLINE double gathered_dot(const double* probabilities, const Target* targets, Span entries,
                               const double* values) {
  const auto term = [&](Index e) HWY_ATTR {
    if constexpr (Prefetch) __builtin_prefetch(values + targets[e + kPrefetchDistance]);
    return probabilities[e] * values[targets[e]];
  };
  double even = 0;
  double odd = 0;
  Index e = entries.begin;
  for (; e + 2 <= entries.end; e += 2) {
    even += term(e);
    odd += term(e + 1);
  }
  if (e < entries.end) even += term(e);
  return even + odd;
}

// Calls `function(expect)`, where `expect(row)` is the quickest form for rows up to `last_row`.
template <class Function>
HWY_INLINE void with_row_product(const Sweep& sweep, Index last_row, const Function& function) {
  const ModelView model = sweep.model;
  const double* values = sweep.values;
  if (sweep.compensated) {
    function([&](Index row) { return model.expectation<CompensatedSum>(0, row, values).value(); });
  } else if (model.encoding == Encoding::runs) {
    function([&](Index row) HWY_ATTR {
      const Span run = model.entries_of(row);
      return dot(model.probabilities + run.begin, values + model.row_bases[row],
                 run.end - run.begin);
    });
  } else if (model.encoding == Encoding::narrow) {
    function([&](Index row) HWY_ATTR {
      return gathered_dot<false>(model.probabilities, model.narrow_targets, model.entries_of(row),
                                 values + model.row_bases[row]);
    });
  } else if (model.states > kCachedStates && sweep.ceilings.known == nullptr &&
             model.first_entry[last_row + 1] + kPrefetchDistance <= model.entries) {
    function([&](Index row) HWY_ATTR {
      return gathered_dot<true>(model.probabilities, model.wide_targets, model.entries_of(row),
                                values);
    });
  } else {
    function([&](Index row) HWY_ATTR {
      return gathered_dot<false>(model.probabilities, model.wide_targets, model.entries_of(row),
                                 values);
    });
  }
}

HWY_INLINE void store(const Sweep& sweep, Index state, const Best& best) {
  sweep.next[state] = best.value + sweep.backup.bonus;
  if (sweep.policy != nullptr) sweep.policy[state] = sweep.model.actions[best.choice];
}

// `expect(choice)` gives the expected next value.
template <class Expect>
HWY_NOINLINE void maximize(const Sweep& shared, Span states, const Expect& expect) {
  const Sweep sweep = shared;  // A local copy, which the stores cannot alias.
  const Index* first_choice = sweep.model.first_choice;
  const double* rewards = sweep.model.rewards;
  for (Index state = states.begin; state < states.end; ++state) {
    Best best;
    for (Index choice = first_choice[state]; choice < first_choice[state + 1]; ++choice) {
      best.offer(q_value(sweep.backup, rewards[choice], expect(choice)), choice);
    }
    store(sweep, state, best);
  }
}

HWY_INLINE void prefetch_row(const ModelView& model, Index row) {
  constexpr Index kMostEntries = 64;  // The hardware follows a longer row by itself.
  const Span entries = model.entries_of(row);
  for (Index e = entries.begin; e < std::min(entries.end, entries.begin + kMostEntries); e += 8) {
    __builtin_prefetch(model.probabilities + e);
    if (model.encoding == Encoding::wide) __builtin_prefetch(model.wide_targets + e);
    if (model.encoding == Encoding::narrow) __builtin_prefetch(model.narrow_targets + e);
  }
}

// The same bits as maximize. The choice with the highest ceiling goes first, to set the bar high.
template <class Expect>
HWY_NOINLINE void maximize_lazily(const Sweep& shared, Span states, const Expect& expect) {
  const Sweep sweep = shared;
  const Ceilings ceilings = sweep.ceilings;
  const double* rewards = sweep.model.rewards;
  const auto ceiling = [&](Index choice) {
    const double expected = std::min(ceilings.known[choice] + ceilings.drift, ceilings.highest);
    return q_value(sweep.backup, rewards[choice], expected + ceilings.slack);
  };
  const auto evaluate = [&](Index choice) HWY_ATTR {
    const double expected = expect(choice);
    ceilings.known[choice] = expected - ceilings.drift;
    return q_value(sweep.backup, rewards[choice], expected);
  };
  const auto choices_of = [first = sweep.model.first_choice](Index state) {
    return Span{first[state], first[state + 1]};
  };
  // The rows that are read lie apart, so each is asked for some states ahead.
  constexpr Index kAhead = 8;
  Index favorites[kAhead];
  const auto look_ahead = [&](Index state) {
    const Span choices = choices_of(state);
    Best likely = {.choice = choices.begin};
    for (Index choice = choices.begin; choice < choices.end; ++choice) {
      likely.offer(ceiling(choice), choice);
    }
    prefetch_row(sweep.model, favorites[state % kAhead] = likely.choice);
  };
  for (Index state = states.begin; state < std::min(states.begin + kAhead, states.end); ++state) {
    look_ahead(state);
  }
  for (Index state = states.begin; state < states.end; ++state) {
    const Span choices = choices_of(state);
    const Best likely = {evaluate(favorites[state % kAhead]), favorites[state % kAhead]};
    if (state + kAhead < states.end) look_ahead(state + kAhead);
    Best best;
    for (Index choice = choices.begin; choice < choices.end; ++choice) {
      if (choice == likely.choice) {
        best.offer(likely.value, choice);
      } else if (ceiling(choice) >= std::max(likely.value, best.value)) {
        best.offer(evaluate(choice), choice);
      }
    }
    store(sweep, state, best);
  }
}

// Backs up `Vectors` vectors of consecutive states by the stencil of the first.
template <int Vectors, class D>
HWY_INLINE void apply_stencil(D tag, const Sweep& sweep, const ModelView& model, Index state) {
  constexpr int kStep = MaxLanes(D());
  hn::Vec<D> best[Vectors];
  hn::Vec<D> action[Vectors];
  for (int v = 0; v < Vectors; ++v) best[v] = action[v] = Set(tag, -kInfinity);

  const auto sign = Set(tag, sweep.backup.sign);
  const Span choices = model.choices_of(state);
  for (Index choice = choices.begin; choice < choices.end; ++choice) {
    hn::Vec<D> expected[Vectors];
    for (int v = 0; v < Vectors; ++v) expected[v] = Zero(tag);
    for (Index e = model.first_entry[choice]; e < model.first_entry[choice + 1]; ++e) {
      const auto probability = Set(tag, model.probabilities[e]);
      const double* from = sweep.values + state + model.wide_targets[e];
      for (int v = 0; v < Vectors; ++v) {
        expected[v] = MulAdd(probability, LoadU(tag, from + v * kStep), expected[v]);
      }
    }
    const auto label = Set(tag, model.actions[choice]);
    const Index slot = (choice - choices.begin) * model.states + state;
    for (int v = 0; v < Vectors; ++v) {
      const auto reward = model.state_rewards != nullptr
                              ? sign * LoadU(tag, model.state_rewards + slot + v * kStep)
                              : sign * Set(tag, model.rewards[choice]);
      const auto q = MulAdd(Set(tag, sweep.backup.discount), expected[v], reward);
      action[v] = IfThenElse(q > best[v], label, action[v]);
      best[v] = Max(q, best[v]);
    }
  }

  const hn::Rebind<std::int32_t, D> labels;
  for (int v = 0; v < Vectors; ++v) {
    StoreU(best[v] + Set(tag, sweep.backup.bonus), tag, sweep.next + state + v * kStep);
    if (sweep.policy != nullptr) {
      StoreU(DemoteTo(labels, action[v]), labels, sweep.policy + state + v * kStep);
    }
  }
}

// States go across the lanes. A vector costs no more than one lane, so a short run of equal
// stencils also takes a whole one, and the runs that follow overwrite its surplus.
HWY_NOINLINE void sweep_stencils(const Sweep& shared, Span states) {
  constexpr int kUnroll = 4;
  const Sweep sweep = shared;
  const ModelView model = sweep.model;
  const hn::CappedTag<std::uint16_t, kWidth> ids;
  const auto run_at = [&](Index state, std::uint16_t stencil) HWY_ATTR {
    const auto same = LoadU(ids, model.stencil_of_state + state) == Set(ids, stencil);
    return std::countr_one(mask_bits(ids, same));
  };

  for (Index state = states.begin; state < states.end;) {
    const std::uint16_t stencil = model.stencil_of_state[state];
    const Index room =
        std::min<Index>(states.end, model.states - model.stencil_reach[stencil]) - state;
    if (room < kWidth) {
      apply_stencil<1>(hn::CappedTag<double, 1>(), sweep, model, state++);
      continue;
    }
    const int run = run_at(state, stencil);
    bool long_run = run == kWidth && room >= kUnroll * kWidth;
    for (int v = 1; v < kUnroll && long_run; ++v) {
      long_run = run_at(state + v * kWidth, stencil) == kWidth;
    }
    if (long_run) {
      apply_stencil<kUnroll>(kTag, sweep, model, state);
      state += kUnroll * kWidth;
    } else {
      apply_stencil<1>(kTag, sweep, model, state);
      state += run;
    }
  }
}

// After a sweep the block is still in cache, so this second look moves no memory.
Change measure_block(const double* before, const double* after, Span states) {
  auto least_step = Set(kTag, kInfinity);
  auto greatest_step = Set(kTag, -kInfinity);
  auto least_value = least_step;
  auto greatest_value = greatest_step;
  auto poison = Zero(kTag);
  Index state = states.begin;
  for (; state + kWidth <= states.end; state += kWidth) {
    const auto value = LoadU(kTag, after + state);
    const auto step = value - LoadU(kTag, before + state);
    least_step = Min(least_step, step);
    greatest_step = Max(greatest_step, step);
    least_value = Min(least_value, value);
    greatest_value = Max(greatest_value, value);
    poison = poison + step * Zero(kTag);
  }
  Change change = {min_of_lanes(least_step), max_of_lanes(greatest_step), min_of_lanes(least_value),
                   max_of_lanes(greatest_value), sum_of_lanes(poison)};
  for (; state < states.end; ++state) {
    change = change + Change::of(before[state], after[state]);
  }
  return change;
}

void expect_rows(const Sweep& sweep, Span rows) {
  with_row_product(sweep, rows.end - 1, [&](const auto& expect) HWY_ATTR {
    for (Index row = rows.begin; row < rows.end; ++row) sweep.expected[row] = expect(row);
  });
}

Change sweep_states(const Sweep& sweep, Span states) {
  const ModelView& model = sweep.model;
  if (sweep.backup.discount == 0 && model.layout != Layout::stencils) {
    maximize(sweep, states, [](Index) { return 0.0; });
  } else if (model.layout == Layout::direct) {
    with_row_product(sweep, model.first_choice[states.end] - 1, [&](const auto& expect) HWY_ATTR {
      if (sweep.ceilings.known != nullptr) return maximize_lazily(sweep, states, expect);
      maximize(sweep, states, expect);
    });
  } else if (model.layout == Layout::shared_rows) {
    maximize(sweep, states, [expected = sweep.expected, rows = model.row_of_choice](Index choice) {
      return expected[rows[choice]];
    });
  } else if (sweep.compensated) {
    for (Index state = states.begin; state < states.end; ++state) {
      store(sweep, state, back_up<CompensatedSum>(model, state, sweep.values, sweep.backup));
    }
  } else {
    sweep_stencils(sweep, states);
  }
  return measure_block(sweep.values, sweep.next, states);
}

// The products come a tile at a time, so that the rest runs in vectors.
template <class Real, class Product>
HWY_INLINE Change add_terms(const Series<Real> series, Span states, const Product& product) {
  constexpr Index kTile = 512;
  const Tag<Real> tag;
  auto least = Set(tag, std::numeric_limits<Real>::infinity());
  auto greatest = Neg(least);
  Change change;
  for (Index first = states.begin; first < states.end; first += kTile) {
    const Index end = std::min(first + kTile, states.end);
    HWY_ALIGN Real products[kTile];
    for (Index state = first; state < end; ++state) products[state - first] = product(state);
    Index state = first;
    for (; state + kLanes<Real> <= end; state += kLanes<Real>) {
      auto term = Load(tag, products + (state - first));
      term = IfThenZeroElse(Abs(term) < Set(tag, Series<Real>::kNegligible), term);
      StoreU(term, tag, series.next + state);
      StoreU(LoadU(tag, series.total + state) + term, tag, series.total + state);
      least = Min(least, term);
      greatest = Max(greatest, term);
    }
    for (; state < end; ++state) {
      change = change + Change::of(0, series.add(state, products[state - first]));
    }
  }
  const double low = min_of_lanes(least);
  const double high = max_of_lanes(greatest);
  return change + Change{low, high, low, high};
}

// `Width` is 0 for any width. A row that is short and unrolled costs no branch.
template <int Width>
HWY_NOINLINE Change relax_packed(const PackedRows rows, const Series<float> series, Span states) {
  return add_terms(series, states,
                   [=](Index state) { return rows.product<1, Width>(state, series.last); });
}

Change relax_states(const ModelView& model, const RelaxJob& job, Index sweep, Span states) {
  if (job.packed.entries != nullptr) {
    constexpr std::array kByWidth = {relax_packed<0>, relax_packed<1>, relax_packed<2>,
                                     relax_packed<3>, relax_packed<4>, relax_packed<5>,
                                     relax_packed<6>, relax_packed<7>, relax_packed<8>};
    const int width = job.packed.width < std::ssize(kByWidth) ? job.packed.width : 0;
    return kByWidth[width](job.packed, job.narrow.at(sweep), states);
  }
  const Series<double> series = job.wide.at(sweep);
  const auto row_of = [&](Index state) {
    return model.row_of(model.choice_of(state, job.policy[state]));
  };
  if (model.layout == Layout::stencils) {
    return add_terms(series, states, [&](Index state) {
      return job.discount * model.expectation<PlainSum>(state, row_of(state), series.last).value();
    });
  }
  Change change;
  const Sweep product = {model, series.last, nullptr, nullptr, nullptr, {}, false};
  with_row_product(product, model.rows - 1, [&](const auto& expect) HWY_ATTR {
    change = add_terms(series, states,
                       [&](Index state) HWY_ATTR { return job.discount * expect(row_of(state)); });
  });
  return change;
}

}  // namespace
}  // namespace reckon::bellman::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
