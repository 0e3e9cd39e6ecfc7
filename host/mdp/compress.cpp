// Finds what repeats in a model. Every form keeps the exact probabilities and rewards.
#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "host/mdp/build.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::bellman {
namespace {

constexpr Index kMostStencils = 1 << 16;
constexpr Index kMostNarrowSpan = 1 << 16;
// A stencil or a shared row must serve this many users on average to be worth its indirection.
constexpr Index kLeastStatesPerStencil = 4;
constexpr Index kLeastChoicesPerRow = 2;
constexpr Index kHashGrain = 16 << 10;

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  return std::rotl((hash ^ word) * 0x9E3779B97F4A7C15, 29);
}

Index length(Span span) { return span.end - span.begin; }

// Targets count from `origin`, which is the state for a stencil and 0 for a plain row.
std::uint64_t hash_row(const ModelView& model, Index row, Index origin) {
  std::uint64_t hash = 0;
  const Span span = model.entries_of(row);
  for (Index e = span.begin; e < span.end; ++e) {
    const auto target = static_cast<std::uint64_t>(model.wide_targets[e] - origin);
    hash = mix(hash, std::bit_cast<std::uint64_t>(model.probabilities[e]) + mix(0, target));
  }
  return hash;
}

bool same_row(const ModelView& model, Index row, Index other, Index shift) {
  const Span a = model.entries_of(row);
  const Span b = model.entries_of(other);
  return length(a) == length(b) &&
         std::equal(model.probabilities + a.begin, model.probabilities + a.end,
                    model.probabilities + b.begin) &&
         std::equal(model.wide_targets + a.begin, model.wide_targets + a.end,
                    model.wide_targets + b.begin,
                    [&](Index mine, Index theirs) { return mine + shift == theirs; });
}

struct Classes {
  Buffer<std::int32_t> of_item;
  std::vector<Index> examples;  // The first item of each class.
};

// Groups equal items, or gives up when there are more than `most` classes.
template <class Hash, class Equal>
std::optional<Classes> classify(const Context& context, Index items, Index most, const Hash& hash,
                                const Equal& equal) {
  const Buffer<std::uint64_t> hashes(items);
  parallel_for(context, items, kHashGrain, [&](const Chunk& chunk) {
    for (Index item = chunk.begin; item < chunk.end; ++item) hashes[item] = mix(hash(item), 1);
  });

  // One hash value in 64 tells whether the whole table is worth making.
  constexpr Index kSampling = 64;
  std::unordered_set<std::uint64_t> sample;
  for (Index item = 0; item < items; ++item) {
    if (hashes[item] % kSampling != 0) continue;
    sample.insert(hashes[item]);
    if (std::ssize(sample) > most / kSampling * 5 / 4 + 32) return std::nullopt;
  }

  Classes classes = {Buffer<std::int32_t>(items), {}};
  std::unordered_map<std::uint64_t, std::int32_t> class_of_hash;
  for (Index item = 0; item < items; ++item) {
    if (item > 0 && hashes[item] == hashes[item - 1]) {
      classes.of_item[item] = classes.of_item[item - 1];
      continue;
    }
    const auto [found, is_new] = class_of_hash.try_emplace(hashes[item], classes.examples.size());
    if (is_new) classes.examples.push_back(item);
    if (std::ssize(classes.examples) > most) return std::nullopt;
    classes.of_item[item] = found->second;
  }

  // Two items that only share a hash cost the compression, and never the answer.
  std::atomic<bool> collided = false;
  parallel_for(context, items, kHashGrain, [&](const Chunk& chunk) {
    for (Index item = chunk.begin; item < chunk.end; ++item) {
      if (!equal(item, classes.examples[classes.of_item[item]])) collided = true;
    }
  });
  if (collided) return std::nullopt;
  return classes;
}

template <class T>
Buffer<T> to_buffer(const std::vector<T>& values) {
  Buffer<T> buffer(std::ssize(values));
  std::copy(values.begin(), values.end(), buffer.data());
  return buffer;
}

struct KeptRow {
  Index row;
  Index origin;
};

void keep_rows(PackedModel& model, const std::vector<KeptRow>& kept) {
  const ModelView old = model.view();
  model.rows = std::ssize(kept);
  Buffer<Index> first_entry(model.rows + 1);
  first_entry[0] = 0;
  for (Index row = 0; row < model.rows; ++row) {
    first_entry[row + 1] = first_entry[row] + length(old.entries_of(kept[row].row));
  }
  model.entries = first_entry[model.rows];
  Buffer<double> probabilities(model.entries);
  Buffer<std::int32_t> targets(model.entries);
  Index entry = 0;
  for (const KeptRow& source : kept) {
    old.for_each_entry(0, source.row, 0, 1, [&](double probability, Index target) {
      probabilities[entry] = probability;
      targets[entry++] = static_cast<std::int32_t>(target - source.origin);
    });
  }
  model.first_entry = std::move(first_entry);
  model.probabilities = std::move(probabilities);
  model.wide_targets = std::move(targets);
}

std::optional<Classes> find_stencils(const Context& context, const ModelView& model,
                                     bool with_rewards) {
  const auto hash = [&](Index state) {
    std::uint64_t result = 0;
    const Span choices = model.choices_of(state);
    for (Index c = choices.begin; c < choices.end; ++c) {
      result = mix(mix(result, hash_row(model, c, state)), model.actions[c] + 2);
      if (with_rewards) result = mix(result, std::bit_cast<std::uint64_t>(model.rewards[c]));
    }
    return result;
  };
  const auto equal = [&](Index state, Index other) {
    const Span mine = model.choices_of(state);
    const Span theirs = model.choices_of(other);
    if (length(mine) != length(theirs)) return false;
    for (Index a = mine.begin, b = theirs.begin; a < mine.end; ++a, ++b) {
      if (model.actions[a] != model.actions[b] || !same_row(model, a, b, other - state) ||
          (with_rewards && model.rewards[a] != model.rewards[b])) {
        return false;
      }
    }
    return true;
  };
  return classify(context, model.states,
                  std::min(kMostStencils, model.states / kLeastStatesPerStencil), hash, equal);
}

Index most_choices(const ModelView& model) {
  Index most = 0;
  for (Index state = 0; state < model.states; ++state) {
    most = std::max(most, length(model.choices_of(state)));
  }
  return most;
}

Buffer<double> rewards_by_state(const Context& context, const ModelView& model) {
  const Index slots = most_choices(model);
  Buffer<double> rewards(slots * model.states);
  parallel_for(context, model.states, kHashGrain, [&](const Chunk& chunk) {
    for (Index state = chunk.begin; state < chunk.end; ++state) {
      const Span choices = model.choices_of(state);
      for (Index slot = 0; slot < slots; ++slot) {
        rewards[slot * model.states + state] =
            slot < length(choices) ? model.rewards[choices.begin + slot] : 0;
      }
    }
  });
  return rewards;
}

bool try_stencils(const Context& context, PackedModel& model) {
  const ModelView old = model.view();
  std::optional<Classes> stencils = find_stencils(context, old, true);
  if (!stencils) {
    const bool rewards_fit = most_choices(old) * old.states <= 2 * old.choices;
    if (rewards_fit) stencils = find_stencils(context, old, false);
    if (!stencils) return false;
    model.state_rewards = rewards_by_state(context, old);
  }

  std::vector<KeptRow> rows;
  std::vector<Index> first_choice = {0};
  std::vector<std::int32_t> actions;
  std::vector<double> rewards;
  std::vector<std::int32_t> reach;
  for (const Index state : stencils->examples) {
    const Span choices = old.choices_of(state);
    Index furthest = state;
    for (Index c = choices.begin; c < choices.end; ++c) {
      rows.push_back({c, state});
      actions.push_back(old.actions[c]);
      rewards.push_back(old.rewards[c]);
      old.for_each_entry(0, c, 0, 1, [&](double, Index to) { furthest = std::max(furthest, to); });
    }
    first_choice.push_back(std::ssize(rows));
    reach.push_back(static_cast<std::int32_t>(furthest - state));
  }
  keep_rows(model, rows);
  model.first_choice = to_buffer(first_choice);
  model.actions = to_buffer(actions);
  model.rewards = to_buffer(rewards);
  model.stencil_reach = to_buffer(reach);
  model.stencil_of_state = Buffer<std::uint16_t>(model.states);
  std::copy_n(stencils->of_item.data(), model.states, model.stencil_of_state.data());
  for (Index state = 0; state < model.states; ++state) {
    model.stencil_runs += state == 0 || stencils->of_item[state] != stencils->of_item[state - 1];
  }
  model.layout = Layout::stencils;
  return true;
}

bool try_shared_rows(const Context& context, PackedModel& model) {
  const ModelView old = model.view();
  std::optional<Classes> shared = classify(
      context, old.rows, std::min<Index>(INT32_MAX, old.rows / kLeastChoicesPerRow),
      [&](Index row) { return hash_row(old, row, 0); },
      [&](Index row, Index other) { return same_row(old, row, other, 0); });
  if (!shared) return false;

  std::vector<KeptRow> rows;
  for (const Index row : shared->examples) rows.push_back({row, 0});
  keep_rows(model, rows);
  model.row_of_choice = std::move(shared->of_item);
  model.layout = Layout::shared_rows;
  return true;
}

// The states from a row's lowest target to its highest.
Span extent(const ModelView& model, Index row) {
  const Span entries = model.entries_of(row);
  if (length(entries) == 0) return {0, 0};
  return {model.wide_targets[entries.begin], Index{model.wide_targets[entries.end - 1]} + 1};
}

void encode_targets(const Context& context, PackedModel& model) {
  const ModelView old = model.view();
  Index covered = 0;
  Index widest = 0;
  for (Index row = 0; row < old.rows; ++row) {
    covered += length(extent(old, row));
    widest = std::max(widest, length(extent(old, row)));
  }
  // Runs need no gathers, so they win a tie in bytes with wide targets.
  const bool as_runs = 8 * covered + 4 * old.rows <= 12 * old.entries;
  const bool as_narrow = widest <= kMostNarrowSpan && old.entries > 2 * old.rows;
  if (!as_runs && !as_narrow) return;

  Buffer<Index> first_entry(as_runs ? old.rows + 1 : 0);
  Buffer<double> probabilities(as_runs ? covered : 0);
  model.row_bases = Buffer<std::int32_t>(old.rows);
  model.narrow_targets = Buffer<std::uint16_t>(as_runs ? 0 : old.entries);
  for (Index row = 0; row < first_entry.size(); ++row) {
    first_entry[row] = row == 0 ? 0 : first_entry[row - 1] + length(extent(old, row - 1));
  }
  parallel_for(context, old.rows, kHashGrain, [&](const Chunk& chunk) {
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      const Span states = extent(old, row);
      model.row_bases[row] = static_cast<std::int32_t>(states.begin);
      if (as_runs) std::fill_n(probabilities.data() + first_entry[row], length(states), 0.0);
      for (Index e = old.first_entry[row]; e < old.first_entry[row + 1]; ++e) {
        const Index offset = old.wide_targets[e] - states.begin;
        if (as_runs) {
          probabilities[first_entry[row] + offset] = old.probabilities[e];
        } else {
          model.narrow_targets[e] = static_cast<std::uint16_t>(offset);
        }
      }
    }
  });
  if (as_runs) {
    model.first_entry = std::move(first_entry);
    model.probabilities = std::move(probabilities);
    model.entries = covered;
  }
  model.wide_targets = {};
  model.encoding = as_runs ? Encoding::runs : Encoding::narrow;
}

}  // namespace

PackedModel compress(const Context& context, PackedModel direct) {
  // Stencils save bytes but no arithmetic, so long rows try sharing first.
  constexpr Index kLongRow = 16;
  const bool shared_first = direct.entries >= kLongRow * direct.rows;
  if (!shared_first || !try_shared_rows(context, direct)) {
    if (try_stencils(context, direct)) return direct;
    if (!shared_first) try_shared_rows(context, direct);
  }
  encode_targets(context, direct);
  return direct;
}

}  // namespace reckon::bellman
