// Many playouts on one CPU thread: a game to each lane if it has a lane step, else one at a time.
// Bound by: vector operations (45 a move of Connect Four, 290 of Othello), and the scalar refills.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "reckon/games/detail/playout.hpp"
#include "reckon/games/detail/targets.hpp"

namespace reckon::games::detail {

template <class G>
struct PlayoutBatch {
  const G* positions;
  const std::uint64_t* seeds;
  Index count;
  double* returns;  ///< count x players.
};

template <class G>
using PlayoutKernel = Fault (*)(const PlayoutBatch<G>*);

template <class G, bool Heavy>
[[gnu::always_inline]] inline Fault play_in_turn(const PlayoutBatch<G>* batch) {
  Fault fault = Fault::none;
  for (Index i = 0; i < batch->count && fault == Fault::none; ++i) {
    Playout<G, Heavy> playout = {batch->positions[i], {batch->seeds[i]}};
    while (playout.step(fault)) continue;
    playout.finish(batch->returns + i * G::kPlayers, fault);
  }
  return fault;
}

/// The games in flight. They wait in memory between bursts of steps, where a lane can be refilled.
template <class G, bool Heavy, class Word>
class LanePool {
 public:
  static constexpr int kSize = 64;
  static constexpr int kStepsInBurst = 4;

  [[gnu::always_inline]] void put(int lane, const G& position, std::uint64_t seed) {
    const auto words = std::bit_cast<Words>(position);
    for (int w = 0; w < kWordsOf<G>; ++w) words_[w][lane] = words[w];
    random_[lane] = seed;
  }

  [[gnu::always_inline]] G get(int lane) const {
    Words words;
    for (int w = 0; w < kWordsOf<G>; ++w) words[w] = words_[w][lane];
    return std::bit_cast<G>(words);
  }

  /// Moves the games of the lanes in `live`, and returns the bits of those that are over.
  [[gnu::always_inline]] std::uint64_t burst(std::uint64_t live) {
    Word ended(0);
    for (int first = 0; first < kSize; first += Word::kSize) {
      if ((live >> first) % (std::uint64_t{1} << Word::kSize) == 0) continue;
      Word words[kWordsOf<G>];
      for (int w = 0; w < kWordsOf<G>; ++w) words[w] = load(words_[w] + first);
      Word random = load(random_ + first);
      Word over(0);
      for (int step = 0; step < kStepsInBurst; ++step) {
        over = lane_step<G, Heavy>(words, random);
      }
      for (int w = 0; w < kWordsOf<G>; ++w) store(words[w], words_[w] + first);
      store(random, random_ + first);
      ended = ended | (over & load(kLaneBits.data() + first));
    }
    alignas(Word) std::uint64_t lanes[Word::kSize];
    store(ended, lanes);
    std::uint64_t bits = 0;
    for (const std::uint64_t lane : lanes) bits |= lane;
    return bits & live;
  }

 private:
  using Words = std::array<std::uint64_t, kWordsOf<G>>;

  static constexpr auto kLaneBits = [] {
    std::array<std::uint64_t, kSize> bits = {};
    for (int lane = 0; lane < kSize; ++lane) bits[lane] = std::uint64_t{1} << lane;
    return bits;
  }();

  [[gnu::always_inline]] static Word load(const std::uint64_t* from) {
    Word word;
    for (auto& part : word.parts) {
      std::memcpy(&part, from, sizeof(part));
      from += sizeof(part) / sizeof(*from);
    }
    return word;
  }

  [[gnu::always_inline]] static void store(const Word& word, std::uint64_t* to) {
    for (const auto& part : word.parts) {
      std::memcpy(to, &part, sizeof(part));
      to += sizeof(part) / sizeof(*to);
    }
  }

  alignas(Word) std::uint64_t words_[kWordsOf<G>][kSize];
  alignas(Word) std::uint64_t random_[kSize];
};

template <class G, bool Heavy, class Word>
[[gnu::always_inline]] inline Fault play_across_lanes(const PlayoutBatch<G>* given) {
  using Pool = LanePool<G, Heavy, Word>;
  const PlayoutBatch<G> batch = *given;
  if (batch.count <= 2) return play_in_turn<G, Heavy>(given);

  Pool pool;
  Index playing[Pool::kSize];
  Index next = std::min<Index>(batch.count, Pool::kSize);
  for (int lane = 0; lane < (next + Word::kSize - 1) / Word::kSize * Word::kSize; ++lane) {
    playing[lane] = std::min<Index>(lane, next - 1);  // Idle lanes need a valid position too.
    pool.put(lane, batch.positions[playing[lane]], batch.seeds[playing[lane]]);
  }

  Fault fault = Fault::none;
  int steps_since_an_end = 0;
  for (std::uint64_t live = ~std::uint64_t{0} >> (Pool::kSize - next); live != 0;) {
    std::uint64_t ended = pool.burst(live);
    steps_since_an_end = ended != 0 ? 0 : steps_since_an_end + Pool::kStepsInBurst;
    if (steps_since_an_end > kMostPlayoutSteps) return Fault::endless_playout;
    for (; ended != 0; ended &= ended - 1) {
      const int lane = first_bit(ended);
      write_returns(pool.get(lane), batch.returns + playing[lane] * G::kPlayers, fault);
      if (next < batch.count) {
        pool.put(lane, batch.positions[next], batch.seeds[next]);
        playing[lane] = next++;
      } else {
        live ^= std::uint64_t{1} << lane;
      }
    }
  }
  return fault;
}

/// Every choice gives the same returns.
template <class G>
PlayoutKernel<G> playout_kernel(Simd simd, bool heavy) {
  return with_weight<G>(heavy, [&]<bool Heavy>(std::bool_constant<Heavy>) {
    using Batch = const PlayoutBatch<G>*;
    if constexpr (kHasLaneStep<G, Heavy>) {
      return with_vector_target(simd, []<class Target>(Target) -> PlayoutKernel<G> {
        using Word = Lanes<typename Target::Vector, 4>;
        return &Target::template call<play_across_lanes<G, Heavy, Word>, Batch>;
      });
    } else {
      return with_scalar_target(simd, []<class Target>(Target) -> PlayoutKernel<G> {
        return &Target::template call<play_in_turn<G, Heavy>, Batch>;
      });
    }
  });
}

}  // namespace reckon::games::detail
