// Draws a PairedProgram's proposal for a tile of samples. Each stage of a draw is a short loop over
// the tile, whose turns are independent. Compiled once for each Highway target.
#if defined(RECKON_SAMPLING_CPU_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_SAMPLING_CPU_PAIRS_INL_H
#undef RECKON_SAMPLING_CPU_PAIRS_INL_H
#else
#define RECKON_SAMPLING_CPU_PAIRS_INL_H
#endif

#include <bit>

#include "kernels/sampling/cpu_lanes-inl.h"
#include "kernels/sampling/cpu_pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace reckon::sampling::HWY_NAMESPACE {

inline constexpr int kTilePacks = kTileSamples / (2 * kPackLanes);

/// A variable's words for the whole tile lie together.
struct Tile {
  Word* words;

  HWY_INLINE Word* packs_of(std::int32_t word) const { return words + Index{word} * kTilePacks; }
  HWY_INLINE Sample pack(int which) const { return {words + which, kTilePacks}; }
};

HWY_NOINLINE inline void draw_on_words(const PairedProgram& program, Range draws, Tile tile,
                                       Generator& generator) {
  for (const ProgramView& half : program.halves) {
    for (int pack = 0; pack < kTilePacks; ++pack) draw_all(half, draws, tile.pack(pack), generator);
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

using Half [[gnu::may_alias]] = std::uint16_t;
using Shorts = lanes::Vector<std::uint16_t>;
using Pairs = Pack<std::uint16_t>;
using TileOfPairs = Pairs[kTilePacks];
inline constexpr lanes::Tag<std::uint16_t> kShorts;

#if HWY_TARGET <= HWY_AVX3

inline constexpr Permutes kPermutes = {64, 24};

HWY_INLINE Pairs permute(const std::uint16_t* table, std::int32_t size, const Pairs& index) {
  Pairs entry;
  if (size <= kPermutes.entries) {
    const Shorts low = LoadU(kShorts, table);
    const Shorts high = LoadU(kShorts, table + kPermutes.entries / 2);
    RECKON_EACH_PART {
      entry.parts[i].raw = _mm512_permutex2var_epi16(low.raw, index.parts[i].raw, high.raw);
    }
    return entry;
  }
  // A lane keeps its index until the permute that has its entry.
  Pairs piece;
  RECKON_EACH_PART piece.parts[i] = And(index.parts[i], Set(kShorts, -kPermutes.entries));
  entry = index;
  for (std::int32_t first = 0; first < size; first += kPermutes.entries) {
    const Shorts low = LoadU(kShorts, table + first);
    const Shorts high = LoadU(kShorts, table + first + kPermutes.entries / 2);
    RECKON_EACH_PART {
      const auto here = Eq(piece.parts[i], Set(kShorts, first));
      entry.parts[i].raw =
          _mm512_mask2_permutex2var_epi16(low.raw, entry.parts[i].raw, here.raw, high.raw);
    }
  }
  return entry;
}

#else

inline constexpr Permutes kPermutes = {16, 16, true};  // A byte can index no more.

// Two vectors of indices become one of bytes, and the entries' two planes are shuffled apart.
HWY_INLINE Pairs permute(const std::uint16_t* table, std::int32_t size, const Pairs& index) {
  const lanes::Tag<std::uint8_t> tag;
  using Bytes = decltype(Zero(tag));
  const auto* planes = reinterpret_cast<const std::uint8_t*>(table);
  Bytes offsets[2];
  Bytes found[kParts];
  RECKON_UNROLL for (int k = 0; k < 2; ++k) {
    offsets[k].raw = _mm256_packus_epi16(index.parts[2 * k].raw, index.parts[2 * k + 1].raw);
  }
  // A shuffle gives 0 where the top bit is set, as this sum has it outside the 16 entries at hand.
  const auto shuffle = [&](int i) HWY_ATTR {
    return TableLookupBytes(LoadDup128(tag, planes + i % 2 * kPermutes.entries),
                            SaturatedAdd(offsets[i / 2], Set(tag, 0x70)));
  };
  RECKON_EACH_PART found[i] = shuffle(i);
  while ((size -= kPermutes.entries) > 0) {
    planes += 2 * kPermutes.entries;
    RECKON_UNROLL for (Bytes& each : offsets) each -= Set(tag, kPermutes.entries);
    RECKON_EACH_PART found[i] = Or(found[i], shuffle(i));
  }
  Pairs entry;
  RECKON_UNROLL for (int i = 0; i < kParts; i += 2) {
    entry.parts[i] = ZipLower(kShorts, found[i], found[i + 1]);
    entry.parts[i + 1] = ZipUpper(kShorts, found[i], found[i + 1]);
  }
  return entry;
}

#endif

/// Replaces each index by its entry.
HWY_INLINE void look_up(const std::uint16_t* tables, Range range, TileOfPairs& indices) {
  const std::uint16_t* table = tables + range.begin;
  if (kPermutes.reach(range.size())) {
    for (Pairs& index : indices) index = permute(table, range.size(), index);
    return;
  }
  Half* halves = reinterpret_cast<Half*>(indices);
  HWY_UNROLL(16)
  for (int lane = 0; lane < kTileSamples; ++lane) halves[lane] = table[halves[lane]];
}

// Where 16 random bits equal the start of their threshold, its next 32 bits decide.
HWY_NOINLINE inline void settle_ties(const PairedProgram& program, std::int32_t number, Tile tile,
                                     const TileOfPairs& random, const TileOfPairs& entries,
                                     Generator& generator) {
  constexpr int kShortLanes = lanes::kLanes<std::uint16_t>;
  const ProgramView& view = program.halves[0];
  const Draw& draw = view.draws[number];
  const std::uint32_t buckets = (1U << draw.bits) - 1;
  const auto states = [&](const Field& field)
                          HWY_ATTR { return reinterpret_cast<Half*>(tile.packs_of(field.word)); };
  for (int i = 0; i < kTileSamples / kShortLanes; ++i) {
    std::uint64_t ties = 0;
    const Shorts gap =
        Xor(random[i / kParts].parts[i % kParts], entries[i / kParts].parts[i % kParts]);
    StoreMaskBits(kShorts, Lt(gap, Set(kShorts, buckets + 1)),
                  reinterpret_cast<std::uint8_t*>(&ties));
    for (; ties != 0; ties &= ties - 1) {
      const int lane = i * kShortLanes + std::countr_zero(ties);
      const std::uint32_t bucket = reinterpret_cast<const Half*>(random)[lane] & buckets;
      std::uint32_t index = bucket;
      for (std::int32_t t = draw.lookup.terms.begin; t < draw.lookup.terms.end; ++t) {
        index += states(view.terms[t].field)[lane] * view.terms[t].stride;
      }
      const std::uint32_t entry = view.tables[draw.lookup.table + index];
      const std::uint32_t rest =
          entry >> draw.bits << kHalfBits | view.fine[draw.fine + index] >> kHalfBits;
      const bool stays = GetLane(random_word(generator).parts[0]) < rest;
      states(draw.field)[lane] = stays ? bucket : entry & buckets;
    }
  }
}

HWY_INLINE void sum_terms(std::span<const PairedTerm> terms, Tile tile, TileOfPairs& indices) {
  static_assert(kTilePacks % 2 == 0);
  for (int pack = 0; pack < kTilePacks; pack += 2) {
    Pairs sums[2] = {0, 0};
    for (const PairedTerm& term : terms) {
      const Shorts stride = BitCast(kShorts, Set(kBits, term.strides));
      const Word* parent = tile.packs_of(term.word) + pack;
      RECKON_UNROLL for (int k = 0; k < 2; ++k) {
        RECKON_EACH_PART sums[k].parts[i] += BitCast(kShorts, parent[k].parts[i]) * stride;
      }
    }
    RECKON_UNROLL for (int k = 0; k < 2; ++k) {
      RECKON_EACH_PART indices[pack + k].parts[i] = sums[k].parts[i];
    }
  }
}

/// Gives each row's index a random bucket.
HWY_INLINE void pick_buckets(Shorts buckets, Generator& shared_generator, TileOfPairs& random,
                             TileOfPairs& indices) {
  Generator generator = shared_generator;  // A copy stays in registers.
  for (int pack = 0; pack < kTilePacks; ++pack) {
    const Word words = random_word(generator);
    RECKON_EACH_PART {
      const Shorts bits = random[pack].parts[i] = BitCast(kShorts, words.parts[i]);
      indices[pack].parts[i] = OrAnd(indices[pack].parts[i], bits, buckets);
    }
  }
  shared_generator = generator;
}

/// Returns whether any lane has a tie.
HWY_INLINE bool pick_states(Shorts buckets, const TileOfPairs& random, const TileOfPairs& entries,
                            Word* states) {
  Pairs nearest = UINT16_MAX;
  for (int pack = 0; pack < kTilePacks; ++pack) {
    RECKON_EACH_PART {
      const Shorts bits = random[pack].parts[i];
      const Shorts entry = entries[pack].parts[i];
      // The smaller has the bucket in its low bits if it is the random one, and else the alias.
      states[pack].parts[i] = BitCast(kBits, And(Min(bits, entry), buckets));
      nearest.parts[i] = Min(nearest.parts[i], Xor(bits, entry));
    }
  }
  const Shorts least =
      Min(Min(nearest.parts[0], nearest.parts[1]), Min(nearest.parts[2], nearest.parts[3]));
  return !AllTrue(kShorts, Gt(least, buckets));
}

inline void draw_tile(const PairedProgram& program, Tile tile, Generator& generator) {
  const std::uint16_t* tables = program.tables.data();
  const PairedTerm* terms = program.terms.data();
  TileOfPairs entries;
  TileOfPairs random;
  std::int32_t number = program.halves[0].proposal.begin - 1;
  for (const PairedDraw draw : program.draws) {
    ++number;
    if (draw.rows.size() == 0 && draw.buckets.size() == 0) {
      draw_on_words(program, {number, number + 1}, tile, generator);
      continue;
    }
    Word* states = tile.packs_of(draw.word);
    sum_terms({terms + draw.terms.begin, terms + draw.terms.end}, tile, entries);
    if (draw.rows.size() > 0) look_up(tables, draw.rows, entries);
    if (draw.buckets.size() == 0) {
      for (int pack = 0; pack < kTilePacks; ++pack) {
        RECKON_EACH_PART states[pack].parts[i] = BitCast(kBits, entries[pack].parts[i]);
      }
      continue;
    }
    const Shorts buckets = Set(kShorts, (1U << draw.bits) - 1);
    pick_buckets(buckets, generator, random, entries);
    look_up(tables, draw.buckets, entries);
    if (HWY_UNLIKELY(pick_states(buckets, random, entries, states))) {
      settle_ties(program, number, tile, random, entries, generator);
    }
  }
}

#else

inline constexpr Permutes kPermutes;

inline void draw_tile(const PairedProgram& program, Tile tile, Generator& generator) {
  draw_on_words(program, program.halves[0].proposal, tile, generator);
}

#endif

}  // namespace reckon::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
