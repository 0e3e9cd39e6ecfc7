// Contractions as plain loops, which the compiler vectorizes for each Highway target. Nothing is
// fused or reordered, so every target gives the same bits.
#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/elimination/contraction.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elimination/cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace reckon::elimination::HWY_NAMESPACE {
namespace {

struct Plain {
  using Cell = double;
  static constexpr double kZero = 0;
  static HWY_INLINE void set(Cell& to, Cell a, Cell b) { to = a * b; }
  static HWY_INLINE void add(Cell& to, Cell a, Cell b) { to += a * b; }
  static HWY_INLINE void add(Cell& to, Cell more) { to += more; }
};

struct Batch {
  using Cell = double __attribute__((vector_size(kBatchCases * sizeof(double)), may_alias));
  static constexpr Cell kZero = {};
  static HWY_INLINE void set(Cell& to, const Cell& a, const Cell& b) { to = a * b; }
  static HWY_INLINE void add(Cell& to, const Cell& a, const Cell& b) { to += a * b; }
  static HWY_INLINE void add(Cell& to, const Cell& more) { to += more; }
};

template <bool Sums>
struct Logarithmic {
  using Cell = double;
  static constexpr double kZero = -kInfinity;
  static HWY_INLINE void set(Cell& to, Cell a, Cell b) { to = a + b; }
  static HWY_INLINE void add(Cell& to, Cell a, Cell b) { add(to, a + b); }
  static HWY_INLINE void add(Cell& to, Cell more) {
    const double low = std::min(to, more);
    to = std::max(to, more);
    if (Sums && low > kZero) to += std::log1p(std::exp(low - to));
  }
};

// Follows two tables through some loops, the last of which is the fastest.
class Cursor {
 public:
  HWY_INLINE Cursor(std::span<const Loop> loops, Index turn) : loops_(loops) {
    for (Index i = std::ssize(loops) - 1; i >= 0; --i) {
      counters_[i] = 0;
      if (turn == 0) continue;
      counters_[i] = turn % loops[i].size;
      turn /= loops[i].size;
      a += counters_[i] * loops[i].a;
      b += counters_[i] * loops[i].b;
    }
  }

  /// False after the last turn, when it is back at the first.
  HWY_INLINE bool advance() {
    for (Index i = std::ssize(loops_) - 1; i >= 0; --i) {
      const Loop& loop = loops_[i];
      a += loop.a;
      b += loop.b;
      if (++counters_[i] < loop.size) return true;
      counters_[i] = 0;
      a -= loop.size * loop.a;
      b -= loop.size * loop.b;
    }
    return false;
  }

  Index a = 0;
  Index b = 0;

 private:
  std::span<const Loop> loops_;
  Index counters_[kMostLoops];
};

enum class Access { whole, single, mapped };

template <Access Kind>
HWY_INLINE int offset(const std::uint16_t* HWY_RESTRICT offsets, int cell) {
  if constexpr (Kind == Access::mapped) return offsets[cell];
  return Kind == Access::whole ? cell : 0;
}

// Sums a few turns in one pass over the block, in their order, so each offset is read once for all.
template <class Ring, Access A, Access B, int Turns, bool First>
HWY_INLINE void multiply(const Contraction& c, const typename Ring::Cell* const* a,
                         const typename Ring::Cell* const* b,
                         typename Ring::Cell* HWY_RESTRICT sums) {
  const std::uint16_t* in_a = c.a.offsets;
  const std::uint16_t* in_b = c.b.offsets;
  const auto fill = [&](int i) HWY_ATTR {
    const int at_a = offset<A>(in_a, i);
    const int at_b = offset<B>(in_b, i);
    typename Ring::Cell sum;
    if constexpr (First) {
      Ring::set(sum, a[0][at_a], b[0][at_b]);
    } else {
      sum = sums[i];
    }
    RECKON_UNROLL for (int t = First ? 1 : 0; t < Turns; ++t)
        Ring::add(sum, a[t][at_a], b[t][at_b]);
    sums[i] = sum;
  };
  const int block = c.block;
  if constexpr (A == Access::mapped || B == Access::mapped) {
    // GCC's stand-in for a gather moves each offset out of a vector, which is slower than a load.
#if HWY_COMPILER_GCC_ACTUAL
#pragma GCC novector
#endif
    for (int i = 0; i < block; ++i) fill(i);
  } else {
    for (int i = 0; i < block; ++i) fill(i);
  }
}

// Takes the next turns of `summed`, and returns whether any are left.
template <class Ring, Access A, Access B, bool First>
HWY_INLINE bool sum_turns(const Contraction& c, const typename Ring::Cell* a,
                          const typename Ring::Cell* b, Cursor& summed, typename Ring::Cell* sums) {
  constexpr int kMostTurns = A == Access::mapped || B == Access::mapped ? 3 : 1;
  const typename Ring::Cell* from_a[kMostTurns];
  const typename Ring::Cell* from_b[kMostTurns];
  const auto take = [&](int turn) HWY_ATTR {
    from_a[turn] = a + summed.a;
    from_b[turn] = b + summed.b;
    return summed.advance();
  };
  bool more = take(0);
  if constexpr (kMostTurns > 1) {
    if (more && !take(1)) {
      multiply<Ring, A, B, 2, First>(c, from_a, from_b, sums);
      return false;
    }
    if (more) {
      more = take(2);
      multiply<Ring, A, B, 3, First>(c, from_a, from_b, sums);
      return more;
    }
  }
  multiply<Ring, A, B, 1, First>(c, from_a, from_b, sums);
  return more;
}

template <class Ring, Access A = Access::mapped, Access B = Access::mapped>
void contract(const Contraction& c, const double* a_cells, const double* b_cells, double* out_cells,
              Index begin, Index end) {
  using Cell = typename Ring::Cell;
  alignas(64) Cell unfolded[kMostBlockCells];
  const bool folds = c.out.cells < c.block;
  Cursor kept(c.kept, begin);
  Cursor summed(c.summed, 0);
  for (Index turn = begin; turn < end; ++turn, kept.advance()) {
    const Cell* a = reinterpret_cast<const Cell*>(a_cells) + kept.a;
    const Cell* b = reinterpret_cast<const Cell*>(b_cells) + kept.b;
    Cell* out = reinterpret_cast<Cell*>(out_cells) + turn * c.out.cells;
    Cell* sums = folds ? unfolded : out;
    bool more = sum_turns<Ring, A, B, true>(c, a, b, summed, sums);
    while (more) more = sum_turns<Ring, A, B, false>(c, a, b, summed, sums);
    if (!folds) continue;
    for (int i = 0; i < c.out.cells; ++i) out[i] = Ring::kZero;
    for (int i = 0; i < c.block; ++i) Ring::add(out[c.out.offsets[i]], unfolded[i]);
  }
}

template <Access A>
Contract plain_for(const Contraction& c) {
  if (c.b.cells == c.block) return contract<Plain, A, Access::whole>;
  return c.b.cells == 1 ? contract<Plain, A, Access::single> : contract<Plain, A, Access::mapped>;
}

void contract_plain(const Contraction& c, const double* a, const double* b, double* out,
                    Index begin, Index end) {
  const Contract chosen = c.a.cells == c.block ? plain_for<Access::whole>(c)
                          : c.a.cells == 1     ? plain_for<Access::single>(c)
                                               : plain_for<Access::mapped>(c);
  chosen(c, a, b, out, begin, end);
}

}  // namespace

Contract function_for(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::plain) return contract_plain;
  if (arithmetic == Arithmetic::batch) return contract<Batch>;
  return arithmetic == Arithmetic::log_sum ? contract<Logarithmic<true>>
                                           : contract<Logarithmic<false>>;
}

}  // namespace reckon::elimination::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::elimination {

Contract contract_function(Simd simd, Arithmetic arithmetic) {
  return RECKON_SIMD_DISPATCH(simd, function_for)(arithmetic);
}

}  // namespace reckon::elimination
#endif
