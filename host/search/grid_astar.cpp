// A* on a grid with a ring of buckets for its queue. A bucket spans about 1/65 of a step and is a
// stack, so cells can come out slightly out of order. One that is then improved goes in again, and
// the goal's bucket is finished, which keeps the answer exact.
#include "host/search/grid_search.hpp"

namespace reckon::search::detail {
namespace {

constexpr int kBucketBits = 23;
constexpr int kBuckets = 256;
static_assert((2 * kDiagonal >> kBucketBits) + 1 < kBuckets, "a step must not go round the ring");

constexpr Units step_cost(int way) { return way < 4 ? kStraight : kDiagonal; }

void trace(const GridQuery& query, std::vector<Cell>& path) {
  const Units* credits = query.scratch.credits.data();
  Spot spot = query.goal;
  while (spot != query.start) {
    path.push_back(spot.cell());
    for (int way = 0;; ++way) {
      const Spot before = spot.beside(way, -1);
      if ((query.tables.exits[query.at(before)] >> way & 1) != 0 &&
          credits[query.at(before)] <= query.scratch.ceiling &&
          credits[query.at(before)] - step_cost(way) >= credits[query.at(spot)]) {
        spot = before;
        break;
      }
    }
  }
  path.push_back(spot.cell());
}

}  // namespace

bool run_astar(const GridQuery& given, std::vector<Cell>* path) {
  const GridQuery query = given;  // A copy is known not to change, and stays in registers.
  query.scratch.buckets.resize(kBuckets);
  std::vector<BucketEntry>* const buckets = query.scratch.buckets.data();
  Units* const credits = query.scratch.credits.data();
  const std::uint8_t* const exits = query.tables.exits.data();
  const Units ceiling = query.scratch.ceiling;
  const Index stride = query.tables.stride;
  const auto bucket_of = [&](Spot spot, Units credit) {
    return (ceiling - credit + query.estimate(spot)) >> kBucketBits;
  };

  Units current = bucket_of(query.start, ceiling);
  buckets[current % kBuckets].clear();
  Units last = current;  // Buckets are emptied as the search comes near them.
  Index waiting = 0;
  const auto push = [&](Spot spot, Units credit) {
    const Units bucket = bucket_of(spot, credit);
    while (last < bucket) buckets[++last & (kBuckets - 1)].clear();
    credits[query.at(spot)] = credit;
    buckets[bucket & (kBuckets - 1)].push_back({spot, static_cast<std::uint32_t>(credit)});
    ++waiting;
  };

  push(query.start, ceiling);
  Units to_beat = 0;  // The goal's credit, once it has come out. Credits are negative.
  for (; waiting > 0 && to_beat == 0; ++current) {
    for (std::vector<BucketEntry>& bucket = buckets[current & (kBuckets - 1)]; !bucket.empty();) {
      const BucketEntry entry = bucket.back();
      bucket.pop_back();
      --waiting;
      const Index at = query.at(entry.spot);
      const Units credit = credits[at];
      if (static_cast<std::uint32_t>(credit) != entry.low_bits) continue;
      if (entry.spot == query.goal) to_beat = credit;
      if (to_beat < 0 && credit - query.estimate(entry.spot) <= to_beat) continue;
      if (!query.expand(entry.spot, credit)) return false;

      unsigned improved = 0;
#pragma GCC unroll 8
      for (int way = 0; way < 8; ++way) {
        const Units known = credits[at + kSteps[way].y * stride + kSteps[way].x];
        improved |=
            static_cast<unsigned>(improves(ceiling - credit + step_cost(way), ceiling - known))
            << way;
      }
      for (improved &= exits[at]; improved != 0; improved &= improved - 1) {
        const int way = std::countr_zero(improved);
        push(entry.spot.beside(way), credit - step_cost(way));
        ++query.watch.generated;
      }
    }
  }
  if (to_beat < 0 && path != nullptr) trace(query, *path);
  return to_beat < 0;
}

}  // namespace reckon::search::detail
