// Sampling on the CPU: a pack of samples or chains goes through the variables together.
// Bound by: vector operations. For each vector of 32-bit lanes, a draw takes about 30, also in
// weighting, which has two samples to a lane. There each tallied state but one takes 9 more with
// AVX2.
#include "reckon/simd/dispatch.hpp"

#include "kernels/sampling/cpu_packs.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sampling/cpu_packs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/sampling/cpu_pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::sampling::HWY_NAMESPACE {
namespace {

struct LaneSums {
  Floats sum;
  Floats squares;
};
static_assert(sizeof(Generator) == PackKernels::kGeneratorSize * sizeof(Word));
static_assert(2 * sizeof(LaneSums) == sizeof(Word));

// For each pack of a tile, the samples in its words' low halves and those in their high halves.
using TileWeights = Weight[kTilePacks][2];

Sample sample_in(std::uint32_t* memory) { return {reinterpret_cast<Word*>(memory), 1}; }

// `words` starts at one lane of a pack's first word.
std::uint32_t state_in(const std::uint32_t* words, const Field& field, Index packs = 1) {
  return words[field.word * packs * kPackLanes] >> field.shift & field.mask;
}

// Adds weights up in float lanes, and moves the sums to a row of doubles when told to. One state of
// each variable is skipped, and gets what the others leave of the total. It is that of a heavy
// sample, so an impossible state keeps a sum of exactly 0 and a rare one keeps its digits.
class Tally {
 public:
  Tally(const PairedProgram& program, Tile tile, double* row)
      : total_({Zero(kFloats), Zero(kFloats)}),
        largest_(Zero(kFloats)),
        halves_(program.halves),
        tile_(tile),
        sums_(reinterpret_cast<LaneSums*>(tile.packs_of(halves_[0].words))),
        skipped_(reinterpret_cast<std::uint32_t*>(sums_ + halves_[0].cells)),
        row_(row) {}

  void add(const TileWeights& weights) {
    Word exponents = 0U;
    for (const auto& [low, high] : weights)
      exponents = Max(exponents, Max(low.exponent, high.exponent));
    const std::uint32_t top =
        lanes::max_of_lanes(hn::Max(hn::Max(exponents.parts[0], exponents.parts[1]),
                                    hn::Max(exponents.parts[2], exponents.parts[3])));
    if (top == 0) return;
    if (top > row_[TallyRow::kExponent]) change_unit(top + TallyRow::kHeadroom);
    if (std::exchange(empty_, false)) choose_skipped(weights, top);
    const auto unit = static_cast<std::uint32_t>(row_[TallyRow::kExponent]);
    LaneSums all = {Zero(kFloats), Zero(kFloats)};
    for (int pack = 0; pack < kTilePacks; ++pack) {
      const Real low = in_units_of(weights[pack][0], unit);
      const Real high = in_units_of(weights[pack][1], unit);
      RECKON_EACH_PART {
        values_[0][pack * kParts + i] = low.parts[i];
        values_[1][pack * kParts + i] = high.parts[i];
        largest_ = hn::Max(largest_, hn::Max(low.parts[i], high.parts[i]));
        all.sum += low.parts[i] + high.parts[i];
        all.squares += MulAdd(low.parts[i], low.parts[i], high.parts[i] * high.parts[i]);
      }
    }
    total_ = plus(total_, all);

    for (Index each = 0, past = halves_[0].tallied.size; each < past; ++each) {
      const Tallied& tallied = halves_[0].tallied.data[each];
      const Field fields[2] = {tallied.field, halves_[1].tallied.data[each].field};
      LaneSums* sums = sums_ + tallied.first_cell;
      const auto other = [skipped = skipped_[each]](std::uint32_t i) { return i + (i >= skipped); };
      const std::uint32_t others = tallied.states - 1;
      for (std::uint32_t i = 1; i < others; i += 2)
        add_states<2>(fields, {other(i - 1), other(i)}, sums);
      if (others % 2 == 1) add_states<1>(fields, {other(others - 1)}, sums);
    }
  }

  void flush() {
    if (std::exchange(empty_, true)) return;
    const Moments total = take(total_);
    for (Index each = 0; each < halves_[0].tallied.size; ++each) {
      const Tallied& tallied = halves_[0].tallied[each];
      const Index skipped = tallied.first_cell + skipped_[each];
      Moments left = total;
      for (Index cell = tallied.first_cell; cell < tallied.first_cell + tallied.states; ++cell) {
        if (cell == skipped) continue;
        const Moments moments = take(sums_[cell]);
        row_[TallyRow::sum(cell)] += moments.sum;
        row_[TallyRow::squares(cell)] += moments.squares;
        left = {left.sum - moments.sum, left.squares - moments.squares};
      }
      row_[TallyRow::sum(skipped)] += std::max(left.sum, 0.0);
      row_[TallyRow::squares(skipped)] += std::max(left.squares, 0.0);
    }
    double& largest = row_[TallyRow::kLargest];
    largest = std::max<double>(largest, lanes::max_of_lanes(largest_));
    largest_ = Zero(kFloats);
  }

 private:
  static HWY_INLINE LaneSums plus(const LaneSums& a, const LaneSums& b) {
    return {a.sum + b.sum, a.squares + b.squares};
  }

  static HWY_INLINE void add_if_equal(Bits a, Bits b, Floats value, LaneSums& sums) {
    const auto mask = RebindMask(kFloats, a == b);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    sums.sum.raw = _mm512_mask_add_ps(sums.sum.raw, mask.raw, sums.sum.raw, value.raw);
    sums.squares.raw = _mm512_mask3_fmadd_ps(value.raw, value.raw, sums.squares.raw, mask.raw);
#else
    value = IfThenElseZero(mask, value);
    sums = {sums.sum + value, MulAdd(value, value, sums.squares)};
#endif
  }

  // The halves add to separate sums, which hides the latency of an addition.
  template <int Count>
  HWY_INLINE void add_states(const Field (&fields)[2], const std::uint32_t (&states)[Count],
                             LaneSums* sums) const {
    const Bits* words[2];
    Bits masks[2];
    Bits wanted[Count][2];
    LaneSums chains[Count][2];
    RECKON_UNROLL for (int half = 0; half < 2; ++half) {
      const Field& field = fields[half];
      words[half] = reinterpret_cast<const Bits*>(tile_.packs_of(field.word));
      masks[half] = Set(kBits, field.mask << field.shift);
      RECKON_UNROLL for (int s = 0; s < Count; ++s) {
        wanted[s][half] = Set(kBits, states[s] << field.shift);
        chains[s][half] = {Zero(kFloats), Zero(kFloats)};
      }
    }
    HWY_UNROLL(1)
    for (int i = 0; i < kTilePacks * kParts; ++i) {
      RECKON_UNROLL for (int half = 0; half < 2; ++half) {
        const Bits state = And(words[half][i], masks[half]);
        RECKON_UNROLL for (int s = 0; s < Count; ++s) {
          add_if_equal(state, wanted[s][half], values_[half][i], chains[s][half]);
        }
      }
    }
    RECKON_UNROLL for (int s = 0; s < Count; ++s) {
      sums[states[s]] = plus(sums[states[s]], plus(chains[s][0], chains[s][1]));
    }
  }

  static HWY_INLINE Moments take(LaneSums& sums) {
    const Moments moments = {lanes::sum_of_lanes(sums.sum), lanes::sum_of_lanes(sums.squares)};
    sums = {Zero(kFloats), Zero(kFloats)};
    return moments;
  }

  void choose_skipped(const TileWeights& weights, std::uint32_t top) {
    constexpr int kHalfTile = kTileSamples / 2;
    std::uint32_t exponents[kTileSamples];
    for (int i = 0; i < 2 * kTilePacks; ++i) {
      weights[i % kTilePacks][i / kTilePacks].exponent.store(exponents + i * kPackLanes);
    }
    const Index heaviest = std::ranges::find(exponents, top) - exponents;
    const auto* words = reinterpret_cast<const std::uint32_t*>(tile_.words) + heaviest % kHalfTile;
    for (Index each = 0; each < halves_[0].tallied.size; ++each) {
      skipped_[each] =
          state_in(words, halves_[heaviest / kHalfTile].tallied[each].field, kTilePacks);
    }
  }

  void change_unit(double exponent) {
    const double before = std::exchange(row_[TallyRow::kExponent], exponent);
    if (before == 0) return;
    flush();
    for (Index entry = TallyRow::kLargest; entry < TallyRow::size(halves_[0].cells); ++entry) {
      row_[entry] = TallyRow::rescaled(row_[entry], entry, exponent - before);
    }
  }

  Floats values_[2][kTilePacks * kParts];  // The last tile's weights, in the row's unit.
  LaneSums total_;
  Floats largest_;
  const std::array<ProgramView, 2>& halves_;
  Tile tile_;
  LaneSums* sums_;
  std::uint32_t* skipped_;
  double* row_;
  bool empty_ = true;
};

void weigh(const PairedProgram& program, std::uint64_t seed, Index block, Index count,
           std::uint32_t* scratch, double* row) {
  const Tile tile = {reinterpret_cast<Word*>(scratch)};
  Tally tally(program, tile, row);
  Generator generator = seeded(seed, block);
  for (Index left = count; left > 0;) {
    draw_tile(program, tile, generator);
    TileWeights weights;
    for (int number = 0; number < 2 * kTilePacks; ++number, left -= kPackLanes) {
      const ProgramView& half = program.halves[number % 2];
      Weight& weight = weights[number / 2][number % 2];
      weight = product_of(half, half.weight, tile.pack(number / 2));
      if (left >= kPackLanes) continue;
      Word lane;
      RECKON_EACH_PART lane.parts[i] = Iota(kBits, i * kVectorLanes);
      const auto wanted = static_cast<std::uint32_t>(std::max<Index>(left, 0));
      weight.exponent = IfThenElse(lane < wanted, weight.exponent, 0U);
    }
    tally.add(weights);
  }
  tally.flush();
}

struct ChainObserver {
  const ProgramView& program;
  Word* counts;
  Index& impossible_chains;

  HWY_INLINE void impossible(const Flag& flag) const {
    RECKON_EACH_PART impossible_chains += static_cast<Index>(CountTrue(kBits, flag.parts[i]));
  }

  HWY_INLINE void count(const Sample& sample) const {
    for (const Tallied& each : std::span(program.tallied.data, program.tallied.size)) {
      const Word states = read(sample, each.field);
      Word* cells = counts + each.first_cell;
      for (std::uint32_t state = 0, past = each.states; state < past; ++state) {
        cells[state] = cells[state] + IfThenElse(states == state, 1U, 0U);
      }
    }
  }
};

Index advance(const ProgramView& program, std::uint64_t seed, const ChainJob& job, ChainPack pack,
              std::uint32_t* scratch) {
  auto& generator = *reinterpret_cast<Generator*>(pack.memory);
  if (job.restart) generator = seeded(seed, pack.number);
  Word* words = reinterpret_cast<Word*>(pack.memory);
  Index impossible = 0;
  run_job(program, job, {words + PackKernels::kGeneratorSize, 1}, sample_in(scratch), generator,
          ChainObserver{program, words + PackKernels::counts_start(program), impossible});
  return impossible;
}

Sample propose(const ProgramView& program, std::uint64_t seed, Index pack, std::uint32_t* scratch) {
  Generator generator = seeded(seed, pack);
  draw_all(program, program.proposal, sample_in(scratch), generator);
  return sample_in(scratch);
}

void draw(const ProgramView& program, std::uint64_t seed, Index pack, Index first_lane,
          std::uint32_t* scratch, MatrixView<std::int32_t> states) {
  propose(program, seed, pack, scratch);
  for (Index row = 0; row < states.rows; ++row) {
    const std::uint32_t* words = scratch + first_lane + row;
    for (Index column = 0; column < states.columns; ++column) {
      states(row, column) =
          static_cast<std::int32_t>(state_in(words, program.tallied.data[column].field));
    }
  }
}

void audit(const ProgramView& program, std::uint64_t seed, Index pack, std::uint32_t* scratch,
           Audited* results) {
  const Sample sample = propose(program, seed, pack, scratch);
  for (const auto& [lookups, member] : {std::pair(program.weight, &Audited::weight),
                                        std::pair(program.likelihood, &Audited::likelihood)}) {
    const Weight weight = product_of(program, lookups, sample);
    float mantissas[kPackLanes];
    std::uint32_t exponents[kPackLanes];
    weight.mantissa.store(mantissas);
    weight.exponent.store(exponents);
    for (int lane = 0; lane < kPackLanes; ++lane) {
      results[lane].*member =
          std::log2(mantissas[lane]) + (exponents[lane] - double{kExponentBias});
    }
  }
}

}  // namespace

PackKernels kernels() { return {kPackLanes, kPermutes, weigh, advance, draw, audit}; }

}  // namespace reckon::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::sampling {

PackKernels pack_kernels(Simd simd) { return RECKON_SIMD_DISPATCH(simd, kernels)(); }

}  // namespace reckon::sampling
#endif
