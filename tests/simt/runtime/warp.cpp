#include "tests/simt/runtime/warp.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/simt/runtime/chooser.hpp"

namespace reckon::simt {
namespace {

struct Exchange {
  std::uint64_t value = 0;
  int source = 0;
  std::uint64_t result = 0;
};

Exchange& of_lane(void* const* operands, int lane) {
  return *static_cast<Exchange*>(operands[lane]);
}

std::uint64_t exchange(unsigned mask, WarpOperation operation, Exchange mine, Site site) {
  converge(mask, operation, &mine, site);
  return mine.result;
}

void broadcast(void* const* operands, unsigned lanes, std::uint64_t result) {
  for_each_bit(lanes, [&](int lane) { of_lane(operands, lane).result = result; });
}

unsigned lanes_holding(void* const* operands, unsigned lanes, std::uint64_t value) {
  unsigned found = 0;
  for_each_bit(lanes, [&](int lane) {
    if (of_lane(operands, lane).value == value) found |= bit(lane);
  });
  return found;
}

void run_nothing(void* const* /*operands*/, unsigned /*lanes*/) {}

void run_shuffle(void* const* operands, unsigned lanes) {
  for_each_bit(lanes, [&](int lane) {
    Exchange& mine = of_lane(operands, lane);
    if ((lanes & bit(mine.source)) != 0) {
      mine.result = of_lane(operands, mine.source).value;
    } else {
      std::memset(&mine.result, kPoison, sizeof(mine.result));
    }
  });
}

void run_ballot(void* const* operands, unsigned lanes) {
  broadcast(operands, lanes, lanes_holding(operands, lanes, 1));
}

void run_match(void* const* operands, unsigned lanes) {
  for_each_bit(lanes, [&](int lane) {
    Exchange& mine = of_lane(operands, lane);
    mine.result = lanes_holding(operands, lanes, mine.value);
  });
}

template <Reduction Kind>
void run_reduction(void* const* operands, unsigned lanes) {
  auto total = static_cast<std::int64_t>(of_lane(operands, std::countr_zero(lanes)).value);
  for_each_bit(lanes & (lanes - 1), [&](int lane) {
    const auto value = static_cast<std::int64_t>(of_lane(operands, lane).value);
    if (Kind == Reduction::add) total += value;
    if (Kind == Reduction::min) total = std::min(total, value);
    if (Kind == Reduction::max) total = std::max(total, value);
  });
  broadcast(operands, lanes, total);
}

// A lane whose source is out of range reads itself. Only a butterfly may reach an earlier segment.
int source_lane(Shuffle kind, int lane, unsigned operand, int width) {
  const auto amount = static_cast<int>(operand % kLanes);
  const int first = lane & -width;
  const int last = first + width - 1;
  if (kind == Shuffle::index) return first + amount % width;
  if (kind == Shuffle::up) return lane - amount >= first ? lane - amount : lane;
  const int source = kind == Shuffle::down ? lane + amount : lane ^ amount;
  return source <= last ? source : lane;
}

}  // namespace

void synchronize_warp(unsigned mask, Site site) { converge(mask, run_nothing, nullptr, site); }

std::uint64_t shuffle_bits(Shuffle kind, unsigned mask, std::uint64_t bits, unsigned operand,
                           int width, Site site) {
  if (width < 1 || width > kLanes || (width & (width - 1)) != 0) {
    thread_fault("a shuffle's width must be a power of two up to 32", site);
  }
  return exchange(mask, run_shuffle, {bits, source_lane(kind, position.lane, operand, width)},
                  site);
}

unsigned ballot(unsigned mask, bool vote, Site site) {
  return exchange(mask, run_ballot, {vote ? 1U : 0U}, site);
}

unsigned match_bits(unsigned mask, std::uint64_t bits, Site site) {
  return exchange(mask, run_match, {bits}, site);
}

std::int64_t reduce_lanes(Reduction kind, unsigned mask, std::int64_t value, Site site) {
  constexpr WarpOperation kOperations[] = {
      run_reduction<Reduction::add>, run_reduction<Reduction::min>, run_reduction<Reduction::max>};
  return static_cast<std::int64_t>(exchange(mask, kOperations[static_cast<int>(kind)],
                                            {static_cast<std::uint64_t>(value)}, site));
}

}  // namespace reckon::simt
