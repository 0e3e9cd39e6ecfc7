// A* on a grid with a ring of buckets for its queue. A bucket spans about 1/65 of a step and is a
// stack, so cells can come out slightly out of order. One that is then improved goes in again, and
// the goal's bucket is finished, which keeps the answer exact.
// With eight moves, of equal paths it tries only the one whose diagonal steps come first, as
// jump point search does, so that few cells are queued twice.
#include "host/search/grid_search.hpp"

namespace reckon::search::detail {
namespace {

constexpr int kBucketBits = 23;
constexpr int kBuckets = 256;
static_assert((2 * kDiagonal >> kBucketBits) + 1 < kBuckets, "a step must not go round the ring");

constexpr Units step_cost(int way) { return way < 4 ? kStraight : kDiagonal; }

constexpr unsigned kEveryWay = 0xFF;

// By the exits of a cell and the step from it: the ways on that no other path takes as cheaply.
constexpr auto kWaysOn = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table = {};
  for (unsigned exits = 0; exits < table.size(); ++exits) {
    for (int way = 0; way < 4; ++way) {
      const int right = (way + 1) % 4;
      const int left = (way + 3) % 4;
      table[exits][way + 4] = 16 << way | 1 << way | 1 << right;
      table[exits][way] = 1 << way;
      if ((exits >> right & 1) == 0) table[exits][way] |= 1 << right | 16 << way;
      if ((exits >> left & 1) == 0) table[exits][way] |= 1 << left | 16 << left;
    }
  }
  return table;
}();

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
  const auto bucket_of = [&](Spot spot, Units credit) {
    return (ceiling - credit + query.estimate(spot)) >> kBucketBits;
  };

  Units current = bucket_of(query.start, ceiling);
  buckets[current % kBuckets].clear();
  Units last = current;  // Buckets are emptied as the search comes near them.
  Index waiting = 0;
  const auto push = [&](Spot spot, Units credit, unsigned ways) {
    const Units bucket = bucket_of(spot, credit);
    while (last < bucket) buckets[++last & (kBuckets - 1)].clear();
    credits[query.at(spot)] = credit;
    buckets[bucket & (kBuckets - 1)].push_back(
        {spot, static_cast<std::uint32_t>(credit) << 8 | ways});
    ++waiting;
  };

  // Steps out of water go one way, which breaks the symmetry.
  const bool prunes = query.eight && query.tables.terrain[query.at(query.start)] == Terrain::ground;
  const unsigned always = prunes ? 0 : kEveryWay;
  push(query.start, ceiling, kEveryWay);
  Units to_beat = 0;  // The goal's credit, once it has come out. Credits are negative.
  for (; waiting > 0 && to_beat == 0; ++current) {
    for (std::vector<BucketEntry>& bucket = buckets[current & (kBuckets - 1)]; !bucket.empty();) {
      const BucketEntry entry = bucket.back();
      bucket.pop_back();
      --waiting;
      const Index at = query.at(entry.spot);
      const Units credit = credits[at];
      if (static_cast<std::uint32_t>(credit) << 8 != (entry.bits & ~kEveryWay)) continue;
      if (entry.spot == query.goal) to_beat = credit;
      if (to_beat < 0 && credit - query.estimate(entry.spot) <= to_beat) continue;
      if (!query.expand(entry.spot, credit)) return false;

      for (unsigned ways = exits[at] & entry.bits; ways != 0; ways &= ways - 1) {
        const int way = std::countr_zero(ways);
        const Units known = credits[query.at(entry.spot.beside(way))];
        if (!improves(ceiling - credit + step_cost(way), ceiling - known)) continue;
        push(entry.spot.beside(way), credit - step_cost(way), kWaysOn[exits[at]][way] | always);
        ++query.watch.generated;
      }
    }
  }
  if (to_beat < 0 && path != nullptr) trace(query, *path);
  return to_beat < 0;
}

}  // namespace reckon::search::detail
