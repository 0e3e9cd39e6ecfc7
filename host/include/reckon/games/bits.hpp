// Bitboard helpers. A template over `Word` takes a std::uint64_t, or a vector of them with the
// operators & | ^ ~ + - * << >>, so that one piece of rules serves scalars, lanes and GPU threads.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "reckon/core/portable.hpp"

/// Opens a function over `Word`. Inlining gives it the instruction set of its caller.
#define RECKON_INLINE RECKON_HD inline __attribute__((always_inline))

namespace reckon::games {

RECKON_INLINE int count_bits(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  int count = std::popcount(bits);
  // GCC 16.2 turns a count % 2 into a parity, and crashes on inlining that into a target with
  // popcnt.
  asm("" : "+r"(count));
  if (count < 0 || count > 64) __builtin_unreachable();
  return count;
#endif
}

/// The index of the lowest bit that is set. There must be one.
RECKON_INLINE int first_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// Writes the index of each bit that is set, and returns their number.
RECKON_INLINE int list_bits(std::uint64_t bits, std::int32_t* indices) {
  int count = 0;
  for (; bits != 0; bits &= bits - 1) indices[count++] = first_bit(bits);
  return count;
}

/// All ones where the top bit is set, and zero elsewhere.
template <class Word>
RECKON_INLINE Word where_negative(const Word& word) {
  return Word(0) - (word >> 63);
}

/// All ones where `word` is zero, and zero elsewhere.
template <class Word>
RECKON_INLINE Word where_zero(const Word& word) {
  if constexpr (std::is_integral_v<Word>) {
    return word == 0 ? ~Word(0) : 0;
  } else {
    return where_negative(~word & (word - Word(1)));
  }
}

template <class Word>
RECKON_INLINE Word lowest_bit(const Word& bits) {
  return bits & (Word(0) - bits);
}

/// `preferred`, or where that is zero, `fallback`.
template <class Word>
RECKON_INLINE Word or_else(const Word& preferred, const Word& fallback) {
  return preferred | (fallback & where_zero(preferred));
}

/// One of the bits that are set, each as likely as the others; zero if there is none. It counts the
/// bits of ever wider fields, and then descends through those counts.
template <class Word>
RECKON_INLINE Word random_bit(const Word& bits, const Word& random) {
  const Word in2 = bits - ((bits >> 1) & Word(0x5555555555555555));
  const Word in4 = (in2 & Word(0x3333333333333333)) + ((in2 >> 2) & Word(0x3333333333333333));
  const Word in8 = (in4 + (in4 >> 4)) & Word(0x0f0f0f0f0f0f0f0f);
  const Word in16 = in8 + (in8 >> 8);
  const Word in32 = in16 + (in16 >> 16);
  Word rank = ((random >> 32) * ((in32 + (in32 >> 32)) & Word(0xff))) >> 32;
  Word index(0);
  const auto descend = [&](const Word& counts, std::uint64_t field, std::uint64_t width)
                           __attribute__((always_inline)) {
                             const Word lower = (counts >> index) & Word(field);
                             const Word upper_half = ~where_negative(rank - lower);
                             rank = rank - (lower & upper_half);
                             index = index | (Word(width) & upper_half);
                           };
  descend(in32, 0xff, 32);
  descend(in16, 0xff, 16);
  descend(in8, 0xff, 8);
  descend(in4, 0xf, 4);
  descend(in2, 0x3, 2);
  descend(bits, 0x1, 1);
  return bits & (Word(1) << index);
}

/// SplitMix64's finalizer: one to one, and each bit of the result depends on all of `bits`.
RECKON_INLINE std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace reckon::games
