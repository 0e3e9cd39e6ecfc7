// Brings the residuals of a list of rows up to date after some betas have moved.
#pragma once

#include "kernels/svm/cpu_strips.hpp"

namespace reckon::svm {

struct Move {
  Row row;       // Of the Points.
  Row position;  // Among the targets; only needed if `may_recur`.
  double change;
  bool may_recur;  // Rows that land on a bound seldom move again, so they are not cached.
};

template <class T>
class Updater {
 public:
  Updater(const Points& points, double cache_bytes)
      : points_(points), cache_cells_(static_cast<Index>(cache_bytes / sizeof(T))) {}

  /// Empties the cache. `rows` must stay as they are while they are the targets.
  void set_targets(const Context& context, std::span<const Row> rows) {
    rows_ = rows;
    padded_ = round_up(std::ssize(rows), kWidestPanel);
    capacity_ = pays_to_cache() ? std::min(std::ssize(rows), cache_cells_ / padded_) : 0;
    // Pages that are never written cost nothing.
    cache_.ensure(context, Memory::host, capacity_ * padded_);
    slot_of_.assign(rows.size(), -1);
    slots_.clear();
    hand_ = 0;
    overflowed_ = false;
    if (!is_linear()) strips_.set_targets(context, points_, rows);
  }

  /// Whether the cache has had room for every row so far, so that fewer targets would save little.
  bool caches_all() const { return capacity_ > 0 && !overflowed_; }

  bool has_cached(Row position) const { return slot_of_[position] >= 0; }

  /// How many more rows a pass for these moves could cache at little cost. A pass over wide targets
  /// for a few sources is bound by reading them, and a sparse pass always fills a panel.
  Index spare_rows(std::span<const Move> moves) const {
    const Index fresh =
        std::ranges::count_if(moves, [&](const Move& move) { return find(move) < 0; });
    if (fresh == 0 || !caches_all() || points_.words <= kNarrowWords) return 0;
    const Index width = strips_.lanes().width;
    const Index pass = points_.layout == Layout::sparse ? round_up(fresh, width) : kSourcesPerRead;
    return std::max<Index>(std::min(pass, capacity_ - std::ssize(slots_)) - fresh, 0);
  }

  /// `residuals` is padded to a multiple of kWidestPanel.
  void apply(const Context& context, std::span<const Move> moves, double* residuals) {
    if (is_linear()) return apply_through_w(context, moves, residuals);
    ++round_;
    for (Batch* batch : {&cached_, &fresh_}) batch->clear();
    for (const Move& move : moves) {
      if (const Row slot = find(move); slot >= 0) {
        slots_[slot].last_used = round_;
        cached_.add(move, cache_.data() + slot * padded_);
      }
    }
    for (const Move& move : moves) {
      if (find(move) < 0) fresh_.add(move, move.may_recur ? admit(move.position) : nullptr);
    }

    const LaneKernels<T>& lanes = strips_.lanes();
    const int count = static_cast<int>(cached_.rows.size());
    const Index written = round_up(std::ssize(rows_), lanes.width);
    parallel_for(context, count == 0 ? 0 : written, kCachedGrain, [&](const Chunk& chunk) {
      lanes.weigh(cached_.values.data(), chunk.begin, cached_.weights.data(), 1, count,
                  chunk.end - chunk.begin, residuals + chunk.begin);
    });
    strips_.evaluate(context, points_, fresh_.rows, fresh_.values, [&](const Strip<T>& strip) {
      lanes.weigh(strip.values, 0, &fresh_.weights[strip.first_source], 1, strip.sources,
                  lanes.width, residuals + strip.first_target);
    });
  }

 private:
  static constexpr Index kNarrowWords = 64;
  static constexpr Index kSourcesPerRead = 18;
  static constexpr Index kCachedGrain = 2048;

  struct Slot {
    Row position;
    Index last_used;
  };

  struct Batch {
    std::vector<Row> rows;
    std::vector<double> weights;
    std::vector<T*> values;

    void clear() {
      rows.clear();
      weights.clear();
      values.clear();
    }
    void add(const Move& move, T* kept) {
      rows.push_back(move.row);
      weights.push_back(-move.change);
      values.push_back(kept);
    }
  };

  // Values of narrow rows are computed about as fast as they are fetched from main memory, so they
  // are cached only if they are few. The figures are measured break-even points.
  bool pays_to_cache() const {
    if (is_linear() || points_.layout == Layout::precomputed) return false;
    return points_.words > kNarrowWords || std::ssize(rows_) <= 160 * (points_.words + 8);
  }
  bool is_linear() const { return points_.formula.type == KernelType::linear; }
  Row find(const Move& move) const { return move.position < 0 ? -1 : slot_of_[move.position]; }

  // Once the cache is full, a hand goes round it and takes a slot that has rested for long. If the
  // next few are all in use, the row is not kept: cycling through too many rows would evict each
  // just before its turn.
  T* admit(Row position) {
    constexpr Index kRestingRounds = 16;
    constexpr int kTries = 8;
    Index slot = std::ssize(slots_);
    if (slot < capacity_) {
      slots_.emplace_back();
    } else {
      overflowed_ = true;
      int tries = capacity_ == 0 ? 0 : kTries;
      for (; tries > 0; --tries) {
        slot = hand_++ % capacity_;
        if (slots_[slot].last_used + kRestingRounds < round_) break;
      }
      if (tries == 0) return nullptr;
      slot_of_[slots_[slot].position] = -1;
    }
    slots_[slot] = {position, round_};
    slot_of_[position] = static_cast<Row>(slot);
    return cache_.data() + slot * padded_;
  }

  // A linear kernel needs one product for each target: with the change in w.
  void apply_through_w(const Context& context, std::span<const Move> moves, double* residuals) {
    w_.resize(points_.words);
    for (const Move& move : moves) {
      points_.for_each_cell<T>(move.row,
                               [&](Index j, double cell) { w_[j] += move.change * cell; });
    }
    parallel_for(context, std::ssize(rows_), kCachedGrain, [&](const Chunk& chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        double product = 0;
        points_.for_each_cell<T>(rows_[i], [&](Index j, double cell) { product += w_[j] * cell; });
        residuals[i] -= product * points_.formula.scale;
      }
    });
    for (const Move& move : moves) {
      points_.for_each_cell<T>(move.row, [&](Index j, double) { w_[j] = 0; });
    }
  }

  const Points& points_;
  Index cache_cells_;
  std::span<const Row> rows_;
  Index padded_ = 0;
  Strips<T> strips_;

  Buffer<T> cache_;
  Index capacity_ = 0;
  std::vector<Row> slot_of_;
  std::vector<Slot> slots_;
  Index hand_ = 0;
  Index round_ = 0;
  bool overflowed_ = false;

  Batch cached_;
  Batch fresh_;
  std::vector<double> w_;
};

}  // namespace reckon::svm
