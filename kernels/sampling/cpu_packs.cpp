// Sampling on the CPU: a pack of samples or chains goes through the variables together.
// Bound by: vector operations, about 30 a draw and 3 a tallied state for each vector. Tables past
// 256 entries (48 with AVX2) cost a gather instead of permutes.
#include "reckon/simd/dispatch.hpp"

#include "kernels/sampling/cpu_packs.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sampling/cpu_packs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/sampling/cpu_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::sampling::HWY_NAMESPACE {
namespace {

struct LaneSums {
  Floats sum;
  Floats squares;
};
static_assert(sizeof(Generator) == PackKernels::kGeneratorSize * sizeof(Word));
static_assert(2 * sizeof(LaneSums) == sizeof(Word));

// Adds weights up in float lanes, and moves the sums to a row of doubles when told to.
class Tally {
 public:
  Tally(const ProgramView& program, LaneSums* sums, double* row)
      : largest_(Zero(kFloats)), program_(program), sums_(sums), row_(row) {}

  void add(const Sample& sample, const Weight& weight) {
    const Word& exponents = weight.exponent;
    const std::uint32_t top =
        lanes::max_of_lanes(hn::Max(hn::Max(exponents.parts[0], exponents.parts[1]),
                                    hn::Max(exponents.parts[2], exponents.parts[3])));
    if (top == 0) return;
    if (top > row_[TallyRow::kExponent]) change_unit(top + TallyRow::kHeadroom);
    const Real value = in_units_of(weight, static_cast<std::uint32_t>(row_[TallyRow::kExponent]));
    const Real square = value * value;
    RECKON_EACH_PART largest_ = hn::Max(largest_, value.parts[i]);

    for (const Tallied& each : std::span(program_.tallied.data, program_.tallied.size)) {
      const Word states = read(sample, each.field);
      LaneSums* sums = sums_ + each.first_cell;
      for (std::uint32_t state = 0, count = each.states; state < count; ++state) {
        const Flag in_state = states == state;
        LaneSums cell = sums[state];
        RECKON_EACH_PART {
          const auto mask = RebindMask(kFloats, in_state.parts[i]);
          cell = {add_where(mask, cell.sum, value.parts[i]),
                  add_where(mask, cell.squares, square.parts[i])};
        }
        sums[state] = cell;
      }
    }
  }

  void flush() {
    for (Index cell = 0; cell < program_.cells; ++cell) {
      row_[TallyRow::sum(cell)] += lanes::sum_of_lanes(sums_[cell].sum);
      row_[TallyRow::squares(cell)] += lanes::sum_of_lanes(sums_[cell].squares);
      sums_[cell] = {Zero(kFloats), Zero(kFloats)};
    }
    double& largest = row_[TallyRow::kLargest];
    largest = std::max<double>(largest, lanes::max_of_lanes(largest_));
    largest_ = Zero(kFloats);
  }

 private:
  static HWY_INLINE Floats add_where(hn::Mask<lanes::Tag<float>> mask, Floats sum, Floats more) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return {_mm512_mask_add_ps(sum.raw, mask.raw, sum.raw, more.raw)};
#else
    return sum + IfThenElseZero(mask, more);
#endif
  }

  void change_unit(double exponent) {
    const double before = std::exchange(row_[TallyRow::kExponent], exponent);
    if (before == 0) return;
    flush();
    for (Index entry = TallyRow::kLargest; entry < TallyRow::size(program_.cells); ++entry) {
      row_[entry] = TallyRow::rescaled(row_[entry], entry, exponent - before);
    }
  }

  Floats largest_;
  const ProgramView& program_;
  LaneSums* sums_;
  double* row_;
};

Sample sample_in(std::uint32_t* memory) { return {reinterpret_cast<Word*>(memory), 1}; }

void weigh(const ProgramView& program, std::uint64_t seed, Index block, Index count,
           std::uint32_t* scratch, double* row) {
  const Sample sample = sample_in(scratch);
  Tally tally(program, reinterpret_cast<LaneSums*>(sample.words + program.words), row);
  Generator generator = seeded(seed, block);
  for (Index left = count; left > 0; left -= kPackLanes) {
    draw_all(program, program.proposal, sample, generator);
    Weight weight = product_of(program, program.weight, sample);
    if (left < kPackLanes) {
      Word lane;
      RECKON_EACH_PART lane.parts[i] = Iota(kBits, i * kVectorLanes);
      weight.exponent = IfThenElse(lane < static_cast<std::uint32_t>(left), weight.exponent, 0U);
    }
    tally.add(sample, weight);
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
      const Field& field = program.tallied.data[column].field;
      states(row, column) =
          static_cast<std::int32_t>(words[field.word * kPackLanes] >> field.shift & field.mask);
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

PackKernels kernels() { return {kPackLanes, weigh, advance, draw, audit}; }

}  // namespace reckon::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::sampling {

PackKernels pack_kernels(Simd simd) { return RECKON_SIMD_DISPATCH(simd, kernels)(); }

}  // namespace reckon::sampling
#endif
