#include "kernels/svm/extended_rows.hpp"

#include <array>

#include "reckon/core/parallel.hpp"

namespace reckon::svm {

void ExtendedRows::set_targets(const Context& context, const Points& points,
                               std::span<const Row> rows) {
  kernels_ = extended_kernels(context.simd());
  points_ = &points;
  rows_ = rows;
  if (points.layout == Layout::sparse) return;
  panels_.assign(round_up(std::ssize(rows), kExtendedPanel) * points.words, 0);
  for (Index t = 0; t < std::ssize(rows); ++t) {
    const Index lane = t % kExtendedPanel;
    points.for_each_cell<double>(rows[t], [&](Index j, double cell) {
      panels_[(t - lane) * points.words + j * kExtendedPanel + lane] = cell;
    });
  }
}

void ExtendedRows::values(const Points& points, Row source, std::vector<Extended>& out) {
  out.resize(round_up(std::ssize(rows_), kExtendedPanel));
  fill(spread(points, source), 0, std::ssize(rows_), out.data());
}

void ExtendedRows::add(const Context& context, const Points& points, std::span<const Row> sources,
                       std::span<const Extended> weights, std::span<Extended> sums) {
  if (points.formula.type == KernelType::linear) {
    return add_through_w(context, points, sources, weights, sums);
  }
  if (points.layout == Layout::dense) {
    return sweep(context, [&](Index s) { return spread(points, sources[s]); }, weights, sums);
  }
  for (std::size_t s = 0; s < sources.size(); ++s) {
    const double* source = spread(points, sources[s]);
    sweep(context, [&](Index) { return source; }, weights.subspan(s, 1), sums);
  }
}

const double* ExtendedRows::spread(const Points& points, Row source) {
  if (points.layout == Layout::dense) return points.cells_as<double>() + source * points.words;
  for (const Index j : spread_columns_) spread_[j] = 0;
  spread_columns_.clear();
  spread_.resize(points.words);
  points.for_each_cell<double>(source, [&](Index j, double cell) {
    spread_[j] = cell;
    spread_columns_.push_back(j);
  });
  return spread_.data();
}

// `first` starts a panel, and `out` has room for whole panels.
void ExtendedRows::fill(const double* source, Index first, Index count, Extended* out) const {
  const Points& points = *points_;
  if (points.layout == Layout::dense) {
    kernels_.products(source, panels_.data() + first * points.words, points.words, count, out);
  } else {
    std::fill_n(out, round_up(count, kExtendedPanel), Extended{});
    for (Index t = 0; t < count; ++t) {
      points.for_each_cell<double>(rows_[first + t], [&](Index j, double cell) {
        if (source[j] != 0) out[t] = out[t] + one_lane::exact_product(source[j], cell);
      });
    }
  }
  if (points.formula.type == KernelType::polynomial) kernels_.raise(points.formula, out, count);
}

// The two halves of w stand in for all the sources.
void ExtendedRows::add_through_w(const Context& context, const Points& points,
                                 std::span<const Row> sources, std::span<const Extended> weights,
                                 std::span<Extended> sums) const {
  std::vector<double> halves(2 * points.words);
  for (std::size_t s = 0; s < sources.size(); ++s) {
    points.for_each_cell<double>(sources[s], [&](Index j, double cell) {
      const Extended sum =
          Extended{halves[j], halves[points.words + j]} + weights[s] * extend(cell);
      halves[j] = sum.high;
      halves[points.words + j] = sum.low;
    });
  }
  sweep(
      context, [&](Index half) { return halves.data() + half * points.words; },
      std::array{extend(1), extend(1)}, sums);
}

template <class Source>
void ExtendedRows::sweep(const Context& context, const Source& source,
                         std::span<const Extended> weights, std::span<Extended> sums) const {
  constexpr Index kGrain = 16 * kExtendedPanel;
  parallel_for(context, std::ssize(rows_), kGrain, [&](const Chunk& chunk) {
    Extended values[kGrain];
    const Index count = chunk.end - chunk.begin;
    for (Index s = 0; s < std::ssize(weights); ++s) {
      fill(source(s), chunk.begin, count, values);
      kernels_.add_scaled(weights[s], values, &sums[chunk.begin], count);
    }
  });
}

}  // namespace reckon::svm
