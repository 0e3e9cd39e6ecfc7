// The exact solver's transposition table, which threads share without locks.
#pragma once

#include <atomic>
#include <bit>

#include "reckon/core/memory.hpp"
#include "reckon/games/game.hpp"

namespace reckon::games::detail {

/// An entry is one word: 50 bits of the key, 5 of the work behind it, and a bound on the score. The
/// index holds the key's other bits, so only positions with the same hash are ever confused.
class ScoreTable {
 public:
  static constexpr int kLeastIndexBits = 14;
  static constexpr std::size_t kBucketBytes = 16;

  /// Of 2^index_bits buckets of two entries. Call clear() on each part before use.
  explicit ScoreTable(int index_bits)
      : words_(Index{2} << index_bits), index_shift_(64 - index_bits) {}

  void clear(Index part, Index parts) const {
    std::fill(&words_[words_.size() * part / parts],
              &words_[0] + words_.size() * (part + 1) / parts, 0);
  }

  /// One to one.
  static std::uint64_t key_of(std::uint64_t hash) { return hash * 0x9e3779b97f4a7c15; }

  void prefetch(std::uint64_t key) const { __builtin_prefetch(bucket(key)); }

  ScoreBounds find(std::uint64_t key) const {
    const std::uint64_t first = load(bucket(key));
    const std::uint64_t second = load(bucket(key) + 1);
    const std::uint64_t entry = matches(first, key) ? first : matches(second, key) ? second : 0;
    const int score = static_cast<int>(entry & 0xff) - kBias;
    return (entry & kIsMost) != 0 ? ScoreBounds{-kBias, score} : ScoreBounds{score, kBias};
  }

  /// Takes the place of the same position, or else of the entry that cost fewer nodes.
  void store(std::uint64_t key, int score, bool is_most, std::uint64_t nodes) const {
    std::uint64_t* words = bucket(key);
    const std::uint64_t first = load(words);
    const std::uint64_t second = load(words + 1);
    const bool use_second =
        !matches(first, key) && (matches(second, key) || (second & kWork) < (first & kWork));
    const std::uint64_t work = std::min<std::uint64_t>(std::bit_width(nodes), 31);
    const std::uint64_t bound = (is_most ? kIsMost : 0) | (score + kBias);
    __atomic_store_n(words + use_second, key << kLeastIndexBits | work << 9 | bound,
                     __ATOMIC_RELAXED);
  }

 private:
  static constexpr int kBias = 128;  // So an empty entry says only that the score is -128 or more.
  static constexpr std::uint64_t kIsMost = 1 << 8;
  static constexpr std::uint64_t kWork = 31 << 9;

  static std::uint64_t load(std::uint64_t* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
  static bool matches(std::uint64_t entry, std::uint64_t key) {
    return (entry ^ key << kLeastIndexBits) >> kLeastIndexBits == 0;
  }
  std::uint64_t* bucket(std::uint64_t key) const { return &words_[2 * (key >> index_shift_)]; }

  Buffer<std::uint64_t> words_;
  int index_shift_;
};

/// The positions that some thread is searching, so that the others can leave them for last
/// (ABDADA: Weill, 1996). A lost or stale mark changes only the order of the moves.
class BusyMarks {
 public:
  bool is_marked(std::uint64_t key) const { return at(key).load(std::memory_order_relaxed) == key; }
  void mark(std::uint64_t key) const { at(key).store(key, std::memory_order_relaxed); }
  void unmark(std::uint64_t key) const { at(key).store(0, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t>& at(std::uint64_t key) const { return marks_[key >> 52]; }

  mutable std::atomic<std::uint64_t> marks_[1 << 12] = {};
};

}  // namespace reckon::games::detail
