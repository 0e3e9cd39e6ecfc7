// The samplers' logic for a pack of four vectors, which spreads the cost of reading the program
// over 64 samples with AVX-512. Compiled once for each Highway target.
#if defined(RECKON_SAMPLING_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECKON_SAMPLING_CPU_LANES_INL_H
#undef RECKON_SAMPLING_CPU_LANES_INL_H
#else
#define RECKON_SAMPLING_CPU_LANES_INL_H
#endif

#include "kernels/sampling/steps.hpp"
#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::sampling::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;

using Bits = lanes::Vector<std::uint32_t>;
using Floats = lanes::Vector<float>;
inline constexpr lanes::Tag<std::uint32_t> kBits;
inline constexpr lanes::Tag<float> kFloats;
inline constexpr int kParts = 4;
inline constexpr int kVectorLanes = lanes::kLanes<std::uint32_t>;
inline constexpr int kPackLanes = kParts * kVectorLanes;

// A permute reads a vector's worth of a table. Past this many, a gather is quicker.
inline constexpr int kMostPermutes = HWY_TARGET <= HWY_AVX3 ? 16 : HWY_TARGET == HWY_AVX2 ? 6 : 0;

// NOLINTNEXTLINE(modernize-loop-convert): most uses index several arrays.
#define RECKON_EACH_PART RECKON_UNROLL for (int i = 0; i < kParts; ++i)

template <class T>
struct Pack {
  lanes::Vector<T> parts[kParts];

  Pack() = default;
  HWY_INLINE Pack(T value) { RECKON_EACH_PART parts[i] = hn::Set(lanes::Tag<T>(), value); }

  HWY_INLINE void store(T* to) const {
    RECKON_EACH_PART hn::StoreU(parts[i], lanes::Tag<T>(), to + i * kVectorLanes);
  }
};

using Word = Pack<std::uint32_t>;
using Real = Pack<float>;

struct Flag {
  hn::Mask<lanes::Tag<std::uint32_t>> parts[kParts];
};

// Defines a function by what it does to part i.
#define RECKON_PARTWISE(Result, signature, expression) \
  HWY_INLINE Result signature {                        \
    Result result;                                     \
    RECKON_EACH_PART result.parts[i] = (expression);   \
    return result;                                     \
  }

RECKON_PARTWISE(Word, operator+(const Word & a, const Word & b), Add(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, operator-(const Word & a, const Word & b), Sub(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, operator*(const Word & a, const Word & b), Mul(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, operator&(const Word & a, const Word & b), And(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, operator|(const Word & a, const Word & b), Or(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, operator<<(const Word & a, int count), ShiftLeftSame(a.parts[i], count))
RECKON_PARTWISE(Word, operator>>(const Word & a, int count), ShiftRightSame(a.parts[i], count))
RECKON_PARTWISE(Flag, operator<(const Word & a, const Word & b), Lt(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Flag, operator==(const Word & a, const Word & b), Eq(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, Max(const Word& a, const Word& b), hn::Max(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Real, operator+(const Real & a, const Real & b), Add(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Real, operator-(const Real & a, const Real & b), Sub(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Real, operator*(const Real & a, const Real & b), Mul(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Flag, operator<(const Real & a, const Real & b),
                RebindMask(kBits, Lt(a.parts[i], b.parts[i])))
RECKON_PARTWISE(Flag, both(const Flag& a, const Flag& b), And(a.parts[i], b.parts[i]))
RECKON_PARTWISE(Word, IfThenElse(const Flag& flag, const Word& yes, const Word& no),
                hn::IfThenElse(flag.parts[i], yes.parts[i], no.parts[i]))
RECKON_PARTWISE(Real, as_real(const Word& word), BitCast(kFloats, word.parts[i]))
RECKON_PARTWISE(Word, as_word(const Real& real), BitCast(kBits, real.parts[i]))
RECKON_PARTWISE(Word, gather(const std::uint32_t* table, const Word& index),
                GatherIndex(kBits, table, BitCast(lanes::Tag<std::int32_t>(), index.parts[i])))
#undef RECKON_PARTWISE

// NOLINTBEGIN(misc-unused-using-decls): they are for the shared logic.
using hn::RotateRight;
using hn::ShiftLeft;
// NOLINTEND(misc-unused-using-decls)

HWY_INLINE Bits& part(Word& word, int which) { return word.parts[which]; }

HWY_INLINE bool any(const Flag& flag) {
  return !AllFalse(kBits, Or(Or(flag.parts[0], flag.parts[1]), Or(flag.parts[2], flag.parts[3])));
}

HWY_INLINE Word look_up(const std::uint32_t* table, std::int32_t size, const Word& index) {
  if (size > kMostPermutes * kVectorLanes) return gather(table, index);
  Word entry;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // The permutes ignore an index's high bits, so each later vector overwrites the lanes it reaches.
  using Indices = decltype(IndicesFromVec(kBits, Bits()));
  RECKON_EACH_PART {
    entry.parts[i] = TableLookupLanes(LoadU(kBits, table), Indices{index.parts[i].raw});
  }
  const lanes::Tag<std::int32_t> signed_lanes;
  for (std::int32_t first = kVectorLanes; first < size; first += kVectorLanes) {
    const Bits entries = LoadU(kBits, table + first);
    RECKON_EACH_PART {
      const auto reached = BitCast(signed_lanes, index.parts[i]) > Set(signed_lanes, first - 1);
      entry.parts[i] =
          hn::IfThenElse(RebindMask(kBits, reached),
                         TableLookupLanes(entries, Indices{index.parts[i].raw}), entry.parts[i]);
    }
  }
#endif
  return entry;
}

#include "kernels/sampling/logic-inl.h"

/// Each lane of a vector has its own stream, which the parts of a pack draw from in turn.
inline Generator seeded(std::uint64_t seed, Index pack) {
  std::uint32_t words[4][kVectorLanes];
  for (int lane = 0; lane < kVectorLanes; ++lane) {
    const PhiloxBlock block = first_state(seed, pack * kVectorLanes + lane);
    for (int i = 0; i < 4; ++i) words[i][lane] = block.words[i];
  }
  return {{LoadU(kBits, words[0]), LoadU(kBits, words[1]), LoadU(kBits, words[2]),
           LoadU(kBits, words[3])}};
}

}  // namespace reckon::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
