// The samplers' logic for one lane: a GPU thread.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/sampling/steps.hpp"
#include "reckon/core/random.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::sampling::thread {

using Bits = std::uint32_t;
using Word = std::uint32_t;
using Real = float;
using Flag = bool;
inline constexpr int kParts = 1;

using scalar::IfThenElse;
using scalar::Max;

template <int Count>
RECKON_LANES Bits RotateRight(Bits bits) {
  return bits >> Count | bits << (32 - Count);
}
template <int Count>
RECKON_LANES Bits ShiftLeft(Bits bits) {
  return bits << Count;
}
RECKON_LANES Bits& part(Word& word, int /*which*/) { return word; }

RECKON_LANES Real as_real(Word word) {
  Real real = 0;
  memcpy(&real, &word, sizeof(real));
  return real;
}
RECKON_LANES Word as_word(Real real) {
  Word word = 0;
  memcpy(&word, &real, sizeof(word));
  return word;
}

RECKON_LANES bool any(Flag flag) { return flag; }
RECKON_LANES Flag both(Flag a, Flag b) { return a && b; }
RECKON_LANES Word gather(const std::uint32_t* table, Word index) { return table[index]; }
RECKON_LANES Word look_up(const std::uint32_t* table, std::int32_t /*size*/, Word index) {
  return table[index];
}

#include "kernels/sampling/logic-inl.h"

RECKON_LANES Generator seeded(std::uint64_t seed, Index stream) {
  const PhiloxBlock block = first_state(seed, stream);
  return {{block.words[0], block.words[1], block.words[2], block.words[3]}};
}

}  // namespace reckon::sampling::thread
