#include "host/bayes/evaluation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "reckon/core/parallel.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

using elimination::Arithmetic;
using elimination::kBatchCases;

// The product of two tensors within these powers of 2, and any sum of such products, is normal.
constexpr int kLowest = -500;
constexpr int kHighest = 400;

constexpr Index kChunkCells = 16 << 10;
constexpr Index kLeastParallelCells = 3 * kChunkCells;
constexpr Index kCellsBetweenChecks = 1 << 20;

}  // namespace

Evaluation::Evaluation(const Run& run, const Network& network, const Circuit& circuit,
                       Scratch& scratch, MatrixView<const std::int32_t> cases)
    : run_(run), network_(network), circuit_(circuit), scratch_(scratch), cases_(cases) {}

// Lanes past the last case repeat it.
template <int Lanes>
void Evaluation::load(const Leaf& leaf) const {
  const Node& node = network_.nodes[leaf.variable];
  std::array<const double*, Lanes> from;
  std::array<std::int32_t, Lanes> given;
  for (int lane = 0; lane < Lanes; ++lane) {
    const VectorView<const std::int32_t> states =
        cases_.row(std::min<Index>(lane, cases_.rows - 1));
    from[lane] = node.table.data();
    for (const ObservedAxis& axis : leaf.observed.of(circuit_.observed)) {
      from[lane] += states[axis.variable] * axis.stride;
    }
    given[lane] = leaf.state_stride == 0 ? kUnobserved : states[leaf.variable];
  }
  double* to = cells(leaf.tensor);
  for_each_cell(leaf.axes.of(circuit_.axes), [&](Index cell, Index offset) {
    for (int lane = 0; lane < Lanes; ++lane) to[cell * Lanes + lane] = from[lane][offset];
  });

  const Index count = circuit_.tensors[leaf.tensor].cells;
  if (*std::max_element(given.begin(), given.end()) != kUnobserved) {
    for (int state = 0; state < node.variable.size(); ++state) {
      std::array<double, Lanes> agrees;
      for (int lane = 0; lane < Lanes; ++lane) {
        agrees[lane] = given[lane] == kUnobserved || given[lane] == state ? 1 : 0;
      }
      const Index period = leaf.state_stride * node.variable.size();
      for (Index first = state * leaf.state_stride; first < count; first += period) {
        for (Index cell = first; cell < first + leaf.state_stride; ++cell) {
          for (int lane = 0; lane < Lanes; ++lane) to[cell * Lanes + lane] *= agrees[lane];
        }
      }
    }
  }
  if (logarithmic()) std::transform(to, to + count, to, [](double x) { return std::log(x); });
}

void Evaluation::contract(const Step& step, elimination::Contract function) const {
  const elimination::Contraction contraction = circuit_.contraction(step);
  const Index blocks = circuit_.tensors[step.out].cells / contraction.out.cells;
  const auto fill = [&](Index begin, Index end) {
    function(contraction, cells(step.a), cells(step.b), cells(step.out), begin, end);
  };
  if (step.cells < kLeastParallelCells) return fill(0, blocks);
  const Index grain = divide_up(kChunkCells, step.cells / blocks);
  parallel_for(run_.context(), blocks, grain, [&](const Chunk& chunk) {
    if (step.cells < kCellsBetweenChecks || !run_.interrupted()) fill(chunk.begin, chunk.end);
  });
}

bool Evaluation::keep_in_range(int tensor, Scratch::Bounds bounds, bool scales_evidence) {
  scratch_.bounds[tensor] = bounds;
  if (logarithmic() || (bounds.low >= kLowest && bounds.high <= kHighest)) return true;
  const Index count = circuit_.tensors[tensor].cells * lanes_;
  double* values = cells(tensor);
  int low = 0;
  for (int lane = 0; lane < lanes_; ++lane) {
    double least = kInfinity;
    double greatest = 0;
    for (Index i = lane; i < count; i += lanes_) {
      least = std::min(least, values[i] > 0 ? values[i] : kInfinity);
      greatest = std::max(greatest, values[i]);
    }
    if (greatest == 0) continue;
    const int exponent = std::ilogb(greatest);
    low = std::min(low, std::ilogb(least) - exponent);
    if (low < kLowest || std::abs(exponent) > 1020) return false;
    const double scale = std::ldexp(1.0, -exponent);
    for (Index i = lane; i < count; i += lanes_) values[i] *= scale;
    if (scales_evidence) exponents_[lane] += exponent;
  }
  scratch_.bounds[tensor] = {low, 1};
  return true;
}

Evaluation::Outcome Evaluation::evaluate(Arithmetic arithmetic) {
  arithmetic_ = arithmetic;
  lanes_ = cases_in(arithmetic);
  exponents_ = {};
  scratch_.arena.ensure(run_.context(), Memory::host, circuit_.arena_cells * lanes_);
  scratch_.bounds.ensure(run_.context(), Memory::host, std::ssize(circuit_.tensors));
  std::fill_n(cells(Circuit::kOne), lanes_, logarithmic() ? 0 : 1);
  scratch_.bounds[Circuit::kOne] = {0, 0};
  for (const Leaf& leaf : circuit_.leaves) {
    lanes_ == 1 ? load<1>(leaf) : load<kBatchCases>(leaf);
    const Node& node = network_.nodes[leaf.variable];
    if (!keep_in_range(leaf.tensor, {node.low, node.high}, true)) return Outcome::out_of_range;
  }

  const elimination::Contract function = contract_function(run_.context().simd(), arithmetic);
  Index unchecked = 0;
  for (Index i = 0; i < std::ssize(circuit_.steps); ++i) {
    const Step& step = circuit_.steps[i];
    contract(step, function);
    unchecked += step.cells;
    if (unchecked >= kCellsBetweenChecks) {
      if (run_.interrupted()) return Outcome::interrupted;
      unchecked = 0;
    }
    if (logarithmic()) continue;
    const Scratch::Bounds a = scratch_.bounds[step.a];
    const Scratch::Bounds b = scratch_.bounds[step.b];
    const int growth = std::countl_zero<std::uint64_t>(circuit_.tensors[step.out].cells) -
                       std::countl_zero<std::uint64_t>(step.cells) + 1;
    if (!keep_in_range(step.out, {a.low + b.low, a.high + b.high + growth},
                       i < circuit_.forward_steps)) {
      return Outcome::out_of_range;
    }
  }
  return Outcome::done;
}

bool Evaluation::sum() {
  Outcome outcome = evaluate(Arithmetic::plain);
  if (outcome == Outcome::out_of_range) outcome = evaluate(Arithmetic::log_sum);
  return outcome == Outcome::done;
}

double Evaluation::log_evidence(int lane) const {
  double sum = std::numbers::ln2 * static_cast<double>(exponents_[lane]);
  double product = 1;  // Of several roots, to save logarithms.
  for (const int root : circuit_.roots) {
    if (logarithmic()) {
      sum += cells(root)[lane];
      continue;
    }
    product *= cells(root)[lane];
    if (product < 0x1p-500 || product > 0x1p500) sum += std::log(std::exchange(product, 1));
  }
  return sum + std::log(product);
}

void Evaluation::read_posterior(int tensor, int lane, VectorView<double> to) const {
  const double* from = cells(tensor) + lane;
  const double top = logarithmic() ? *std::max_element(from, from + to.size) : 0;
  double total = 0;
  for (Index i = 0; i < to.size; ++i) {
    to[i] = logarithmic() ? std::exp(from[i] - top) : from[i * lanes_];
    total += to[i];
  }
  for (Index i = 0; i < to.size; ++i) to[i] /= total;
}

}  // namespace reckon::bayes
