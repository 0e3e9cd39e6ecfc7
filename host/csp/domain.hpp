#pragma once

#include <bit>

#include "host/csp/numbers.hpp"

namespace reckon::csp {

using Bits = std::uint64_t;

// The baseline instruction set has no population count, and a call to one costs more than this.
constexpr int count_ones(Bits bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return static_cast<int>(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

constexpr Bits shifted_down(Bits bits, Value by) {
  if (by >= 64 || by <= -64) return 0;
  return by >= 0 ? bits >> by : bits << -by;
}

/// Up to 64 values are one word. More are bounds, with a bitset from their first hole on.
/// Past kWidestWithHoles they have no holes, so a propagator must still test a value once it is
/// fixed.
struct Domain {
  static constexpr Value kWidestWithHoles = 1 << 20;
  enum class Form : std::uint8_t { word, bitset, bounds };

  Value least = 0;
  Value most = 0;
  Bits bits = 0;  // A word's values from `base`; else the number of holes.
  Value base = 0;
  Bits* bitset = nullptr;
  Form form = Form::word;

  /// For a domain with no holes.
  void choose_form() {
    const Value span = most - least;
    base = least;
    form = span < 64 ? Form::word : span < kWidestWithHoles ? Form::bitset : Form::bounds;
    bits = span < 64 ? ~Bits{0} >> (63 - span) : 0;
  }

  bool is_word() const { return form == Form::word; }
  bool is_fixed() const { return least == most; }
  Value size() const {
    return is_word() ? count_ones(bits) : most - least + 1 - static_cast<Value>(bits);
  }

  bool contains(Value value) const {
    if (value < least || value > most) return false;
    const Value place = value - base;
    if (is_word()) return (bits >> place & 1) != 0;
    return bits == 0 || (bitset[place >> 6] >> (place & 63) & 1) != 0;
  }

  /// The nearest value at or above one that is in the bounds.
  Value round_up(Value value) const {
    Value place = value - base;
    if (is_word()) return value + std::countr_zero(bits >> place);
    if (bits == 0) return value;
    while (bitset[place >> 6] >> (place & 63) == 0) place = (place | 63) + 1;
    return base + place + std::countr_zero(bitset[place >> 6] >> (place & 63));
  }

  // These two are for a bitset that has holes.
  Value round_down(Value value) const {
    Value place = value - base;
    while (bitset[place >> 6] << (~place & 63) == 0) place = (place & ~63) - 1;
    return base + place - std::countl_zero(bitset[place >> 6] << (~place & 63));
  }
  Bits holes_in(Value low, Value high) const {
    Bits holes = 0;
    for (low -= base, high -= base; low <= high; low = (low | 63) + 1) {
      holes += count_ones(~bitset[low >> 6] >> (low & 63) &
                          ~Bits{0} >> std::max<Value>(63 - high + low, 0));
    }
    return holes;
  }

  /// Which of the 64 values from `first` on it has.
  Bits window(Value first) const {
    if (is_word()) return shifted_down(bits, first - base);
    if (first > most || first + 63 < least) return 0;
    const Bits inside = ~Bits{0} << std::max<Value>(least - first, 0) &
                        ~Bits{0} >> std::max<Value>(first + 63 - most, 0);
    if (bits == 0) return inside;
    const Value word = std::max<Value>(first - base, 0) >> 6;
    const Value place = first - base - 64 * word;
    return inside &
           (shifted_down(bitset[word], place) | shifted_down(bitset[word + 1], place - 64));
  }
};

}  // namespace reckon::csp
