// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A stream is
// keyed by its work item and not by a thread, so results do not depend on who draws them.
#pragma once

#include <cstdint>

#include "reckon/core/portable.hpp"

namespace reckon {

struct PhiloxBlock {
  std::uint32_t words[4];
};

RECKON_HD constexpr PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  auto key_low = static_cast<std::uint32_t>(key);
  auto key_high = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter.words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter.words[2];
    counter = {{static_cast<std::uint32_t>(second >> 32) ^ counter.words[1] ^ key_low,
                static_cast<std::uint32_t>(second),
                static_cast<std::uint32_t>(first >> 32) ^ counter.words[3] ^ key_high,
                static_cast<std::uint32_t>(first)}};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

class RandomStream {
 public:
  RECKON_HD constexpr RandomStream(std::uint64_t seed, std::uint64_t item)
      : seed_(seed), item_(item) {}

  RECKON_HD constexpr std::uint64_t bits() {
    if (drawn_++ % 2 == 1) return spare_;
    const std::uint64_t block = drawn_ / 2;
    const PhiloxBlock out =
        philox({{low(block), low(block >> 32), low(item_), low(item_ >> 32)}}, seed_);
    spare_ = std::uint64_t{out.words[3]} << 32 | out.words[2];
    return std::uint64_t{out.words[1]} << 32 | out.words[0];
  }

  /// In [0, 1), with 53 random bits.
  RECKON_HD constexpr double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// In [0, count). The bias is below count / 2^64.
  RECKON_HD constexpr std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(count));
  }

 private:
  RECKON_HD static constexpr std::uint32_t low(std::uint64_t word) {
    return static_cast<std::uint32_t>(word);
  }

  std::uint64_t seed_;
  std::uint64_t item_;
  std::uint64_t drawn_ = 0;
  std::uint64_t spare_ = 0;
};

}  // namespace reckon
