// Draws a PairedProgram's proposal for two packs of samples at once. Compiled once for each Highway
// target.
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

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

using Shorts = lanes::Vector<std::uint16_t>;
using Pairs = Pack<std::uint16_t>;
inline constexpr lanes::Tag<std::uint16_t> kShorts;
inline constexpr Permutes kPermutes = HWY_TARGET <= HWY_AVX3 ? Permutes{64, 48} : Permutes{8, 32};

HWY_INLINE Pairs look_up(const std::uint16_t* tables, Range range, const Pairs& index) {
  const std::uint16_t* table = tables + range.begin;
  Pairs entry;
#if HWY_TARGET <= HWY_AVX3
  if (range.size() <= kPermutes.entries) {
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
  for (std::int32_t first = 0; first < range.size(); first += kPermutes.entries) {
    const Shorts low = LoadU(kShorts, table + first);
    const Shorts high = LoadU(kShorts, table + first + kPermutes.entries / 2);
    RECKON_EACH_PART {
      const auto here = Eq(piece.parts[i], Set(kShorts, first));
      entry.parts[i].raw =
          _mm512_mask2_permutex2var_epi16(low.raw, entry.parts[i].raw, here.raw, high.raw);
    }
  }
#else
  Pairs bytes;
  RECKON_EACH_PART {
    bytes.parts[i] =
        And(index.parts[i], Set(kShorts, 7)) * Set(kShorts, 0x202) + Set(kShorts, 0x100);
    entry.parts[i] = TableLookupBytes(LoadDup128(kShorts, table), bytes.parts[i]);
  }
  const lanes::Tag<std::int16_t> signed_lanes;
  for (std::int32_t first = kPermutes.entries; first < range.size(); first += kPermutes.entries) {
    const Shorts entries = LoadDup128(kShorts, table + first);
    RECKON_EACH_PART {
      const auto reached = BitCast(signed_lanes, index.parts[i]) > Set(signed_lanes, first - 1);
      entry.parts[i] = hn::IfThenElse(RebindMask(kShorts, reached),
                                      TableLookupBytes(entries, bytes.parts[i]), entry.parts[i]);
    }
  }
#endif
  return entry;
}

// Where 16 random bits equal the start of their threshold, its next 32 bits decide.
HWY_NOINLINE inline void settle_ties(const PairedProgram& program, std::int32_t number,
                                     Sample sample, const Pairs& random, const Pairs& entries,
                                     Generator& generator) {
  using Half [[gnu::may_alias]] = std::uint16_t;
  const ProgramView& view = program.halves[0];
  const Draw& draw = view.draws[view.proposal.begin + number];
  const std::uint32_t buckets = (1U << draw.bits) - 1;
  const auto states = [&](const Field& field) HWY_ATTR {
    return reinterpret_cast<Half*>(&word_of(sample, field.word));
  };
  for (int i = 0; i < kParts; ++i) {
    std::uint64_t ties = 0;
    StoreMaskBits(kShorts, Lt(Xor(random.parts[i], entries.parts[i]), Set(kShorts, buckets + 1)),
                  reinterpret_cast<std::uint8_t*>(&ties));
    for (; ties != 0; ties &= ties - 1) {
      const int lane = i * lanes::kLanes<std::uint16_t> + std::countr_zero(ties);
      const std::uint32_t bucket = reinterpret_cast<const Half*>(&random)[lane] & buckets;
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

HWY_NOINLINE inline void draw_on_words(const PairedProgram& program, std::int32_t number,
                                       Sample sample, Generator& generator) {
  for (const ProgramView& half : program.halves) {
    const std::int32_t draw = half.proposal.begin + number;
    draw_all(half, {draw, draw + 1}, sample, generator);
  }
}

inline void draw_pairs(const PairedProgram& program, Sample sample, Generator& shared_generator) {
  Generator generator = shared_generator;  // A copy stays in registers.
  const std::uint16_t* tables = program.tables.data();
  const PairedTerm* terms = program.terms.data();
  std::int32_t number = -1;
  for (const PairedDraw& draw : program.draws) {
    ++number;
    if (draw.rows.size() == 0 && draw.buckets.size() == 0) {
      shared_generator = generator;
      draw_on_words(program, number, sample, shared_generator);
      generator = shared_generator;
      continue;
    }
    Pairs index = 0;
    for (const PairedTerm& term : std::span(terms + draw.terms.begin, terms + draw.terms.end)) {
      const Shorts stride = BitCast(kShorts, Set(kBits, term.strides));
      const Word& parent = sample.words[term.word];
      RECKON_EACH_PART index.parts[i] += BitCast(kShorts, parent.parts[i]) * stride;
    }
    Word& states = sample.words[draw.word];
    if (draw.rows.size() > 0) index = look_up(tables, draw.rows, index);
    if (draw.buckets.size() == 0) {
      RECKON_EACH_PART states.parts[i] = BitCast(kBits, index.parts[i]);
      continue;
    }

    const Shorts buckets = Set(kShorts, (1U << draw.bits) - 1);
    const Word words = random_word(generator);
    Pairs random;
    RECKON_EACH_PART {
      random.parts[i] = BitCast(kShorts, words.parts[i]);
      index.parts[i] = OrAnd(index.parts[i], random.parts[i], buckets);
    }
    const Pairs entries = look_up(tables, draw.buckets, index);
    Shorts nearest = Xor(random.parts[0], entries.parts[0]);
    RECKON_EACH_PART {
      // The smaller has the bucket in its low bits if it is the random one, and else the alias.
      states.parts[i] = BitCast(kBits, And(Min(random.parts[i], entries.parts[i]), buckets));
      if (i > 0) nearest = Min(nearest, Xor(random.parts[i], entries.parts[i]));
    }
    if (HWY_UNLIKELY(!AllTrue(kShorts, Gt(nearest, buckets)))) {
      shared_generator = generator;
      settle_ties(program, number, sample, Pairs(random), Pairs(entries), shared_generator);
      generator = shared_generator;
    }
  }
  shared_generator = generator;
}

#else

inline constexpr Permutes kPermutes;

inline void draw_pairs(const PairedProgram& program, Sample sample, Generator& generator) {
  for (const ProgramView& half : program.halves) draw_all(half, half.proposal, sample, generator);
}

#endif

}  // namespace reckon::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
