// Jump point search. Of equal paths it follows only the one that takes its "sweeping" steps first:
// the diagonal ones, or with four moves the vertical ones. From each cell of a sweep it runs
// straight on, 64 cells to a word, and stops only where the end of a wall opens a new way. Only
// those cells enter the queue.
#include "host/search/grid_search.hpp"

namespace reckon::search::detail {
namespace {

constexpr int kEveryWay = 8;

template <bool Eight>
class JumpSearch {
 public:
  explicit JumpSearch(const GridQuery& query)
      : query_(query), scratch_(query.scratch), exits_(query.tables.exits.data()) {
    if (scratch_.parents.size() < scratch_.credits.size()) {
      scratch_.parents.renew(scratch_.credits.size());
    }
  }

  bool run(std::vector<Cell>* path) {
    std::vector<JumpPoint>& heap = scratch_.heap;
    heap.clear();
    offer(query_.start, scratch_.ceiling, kEveryWay);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, Later());
      const JumpPoint point = heap.back();
      heap.pop_back();
      if (point.credit != scratch_.credits[query_.at(point.spot)]) continue;
      if (point.spot == query_.goal) {
        if (path != nullptr) trace(*path);
        return true;
      }
      if (!query_.expand(point.spot, point.credit)) break;
      expand(point);
    }
    return false;
  }

 private:
  struct Later {
    bool operator()(const JumpPoint& a, const JumpPoint& b) const {
      // Ties go to the point that has come further. In one number, so that there is no branch.
      __extension__ using Key = __int128;
      return (Key{a.total} << 64) + a.credit > (Key{b.total} << 64) + b.credit;
    }
  };

  static bool sweeps(int way) { return Eight ? way >= 4 : way % 2 == 1; }
  static int diagonal_between(int a, int b) { return 4 + ((a + 1) % 4 == b ? a : b); }
  bool can_step(Spot spot, int way) const { return (exits_[query_.at(spot)] >> way & 1) != 0; }

  void offer(Spot spot, Units credit, int way) {
    const Index at = query_.at(spot);
    if (!improves(scratch_.ceiling - credit, scratch_.ceiling - scratch_.credits[at])) return;
    scratch_.credits[at] = credit;
    scratch_.parents[at] = parent_;
    scratch_.heap.push_back({scratch_.ceiling - credit + query_.estimate(spot), credit, spot, way});
    std::ranges::push_heap(scratch_.heap, Later());
    ++query_.watch.generated;
  }

  void expand(const JumpPoint& point) {
    const auto [total, credit, spot, way] = point;
    parent_ = spot;
    // A longer jump is cut short and queued, so that a near goal costs little on a large map.
    reach_ = static_cast<int>(std::min<Units>(2 + total / kStraight, Grid::kLongestSide));
    if (way == kEveryWay) {
      for (int each = 0; each < (Eight ? 8 : 4); ++each) {
        sweeps(each) ? sweep(spot, credit, each) : run_straight(spot, credit, each);
      }
    } else if (sweeps(way)) {
      run_aside(spot, credit, way);
      sweep(spot, credit, way);
    } else {
      run_straight(spot, credit, way);
      for (const int side : {(way + 1) % 4, (way + 3) % 4}) {
        if (!can_step(spot, side) || can_step(spot.beside(way, -1), side)) continue;
        if constexpr (Eight) run_straight(spot, credit, side);
        sweep(spot, credit, Eight ? diagonal_between(way, side) : side);
      }
    }
  }

  void run_aside(Spot spot, Units credit, int way) {
    run_straight(spot, credit, Eight ? way - 4 : 0);
    run_straight(spot, credit, Eight ? (way - 3) % 4 : 2);
  }

  template <int Way>
  void sweep(Spot spot, Units credit) {
    for (int steps = 1; can_step(spot, Way); ++steps) {
      spot = spot.beside(Way);
      credit -= Eight ? kDiagonal : kStraight;
      if (spot == query_.goal || steps == reach_) return offer(spot, credit, Way);
      run_aside(spot, credit, Way);
    }
  }

  // With the way as a constant, each run's loop is specialized.
  [[gnu::flatten]] void sweep(Spot spot, Units credit, int way) {
    if constexpr (Eight) {
      if (way == 4) return sweep<4>(spot, credit);
      if (way == 5) return sweep<5>(spot, credit);
      way == 6 ? sweep<6>(spot, credit) : sweep<7>(spot, credit);
    } else {
      way == 1 ? sweep<1>(spot, credit) : sweep<3>(spot, credit);
    }
  }

  void run_straight(Spot spot, Units credit, int way) {
    const bool vertical = way % 2 == 1;
    const int sign = way < 2 ? 1 : -1;
    const Lines& lines = query_.tables.lines[way % 2];
    const Index line = (vertical ? spot.x : spot.y) * lines.words * 64;
    const Index from = line + (vertical ? spot.y : spot.x);
    const int steps = steps_to_stop(lines.stops[way / 2].data(), from, sign);

    const Spot goal = query_.goal;
    if (vertical ? goal.x == spot.x : goal.y == spot.y) {
      const int ahead = sign * (vertical ? goal.y - spot.y : goal.x - spot.x);
      if (ahead > 0 && ahead <= steps) return offer(goal, credit - ahead * kStraight, way);
    }
    const Index end = from + sign * steps;
    if ((lines.open[end >> 6] >> (end & 63) & 1) == 0) return;
    offer(spot.beside(way, steps), credit - steps * kStraight, way);
  }

  int steps_to_stop(const std::uint64_t* stops, Index from, int sign) const {
    for (int steps = 1;;) {
      const Index at = from + sign * steps;
      const int passed = sign > 0 ? at & 63 : ~at & 63;
      const std::uint64_t word = sign > 0 ? stops[at >> 6] >> passed : stops[at >> 6] << passed;
      if (word != 0) return steps + (sign > 0 ? std::countr_zero(word) : std::countl_zero(word));
      if (steps > reach_) return reach_;
      steps += 64 - passed;
    }
  }

  // Backwards, a jump is its straight run and then its sweep.
  void trace(std::vector<Cell>& path) const {
    Cell cell = query_.goal.cell();
    for (Spot spot = query_.goal; spot != query_.start;) {
      spot = scratch_.parents[query_.at(spot)];
      for (const Cell to = spot.cell(); cell != to;) {
        path.push_back(cell);
        const int across = std::abs(to.x - cell.x);
        const int down = std::abs(to.y - cell.y);
        if (Eight ? across >= down : across > 0) cell.x += to.x > cell.x ? 1 : -1;
        if (Eight ? down >= across : across == 0) cell.y += to.y > cell.y ? 1 : -1;
      }
    }
    path.push_back(cell);
  }

  GridQuery query_;
  GridScratch& scratch_;
  const std::uint8_t* exits_;
  Spot parent_ = {};
  int reach_ = 0;
};

}  // namespace

bool run_jump_points(const GridQuery& query, std::vector<Cell>* path) {
  return query.eight ? JumpSearch<true>(query).run(path) : JumpSearch<false>(query).run(path);
}

}  // namespace reckon::search::detail
