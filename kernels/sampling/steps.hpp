// What a backend does for the samplers. Random streams are keyed by the seed and the number of a
// sample or chain, so no result depends on the threads, or on how the work is cut into steps.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "kernels/sampling/program.hpp"
#include "reckon/core/random.hpp"
#include "reckon/core/run.hpp"

namespace reckon::sampling {

/// The state in which a stream's generator starts.
RECKON_HD inline PhiloxBlock first_state(std::uint64_t seed, Index stream) {
  return philox({{static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(stream >> 32)}},
                seed);
}

/// Sums of weights are kept as rows of doubles, in units of 2^(row[kExponent] - kExponentBias).
struct TallyRow {
  static constexpr Index kExponent = 0;  // 0 until a weight is above 0.
  static constexpr Index kLargest = 1;
  /// A row moves to a unit this many powers of 2 above a new largest weight, so it seldom moves.
  static constexpr std::uint32_t kHeadroom = 12;

  RECKON_HD static constexpr Index sum(Index cell) { return 2 + 2 * cell; }
  RECKON_HD static constexpr Index squares(Index cell) { return 3 + 2 * cell; }
  RECKON_HD static constexpr Index size(Index cells) { return sum(cells); }

  /// An entry other than the exponent, in units that are `shift` powers of 2 larger.
  RECKON_HD static double rescaled(double value, Index entry, double shift) {
    const double powers = entry > kLargest && entry % 2 == 1 ? 2 * shift : shift;
    return powers > 2000 ? 0 : std::ldexp(value, -static_cast<int>(powers));
  }
};

/// Adds up one entry of several rows, in their order.
struct MergeRows {
  MatrixView<const double> rows;
  double* total;

  RECKON_HD void operator()(Index entry) const {
    double exponent = 0;
    for (Index i = 0; i < rows.rows; ++i) exponent = fmax(exponent, rows(i, TallyRow::kExponent));
    double merged = 0;
    for (Index i = 0; i < rows.rows; ++i) {
      const double shift = exponent - rows(i, TallyRow::kExponent);
      const double value =
          shift == 0 ? rows(i, entry) : TallyRow::rescaled(rows(i, entry), entry, shift);
      merged = entry == TallyRow::kLargest ? fmax(merged, value) : merged + value;
    }
    total[entry] = entry == TallyRow::kExponent ? exponent : merged;
  }
};

class Weighting {
 public:
  virtual ~Weighting() = default;

  /// The samples that keep the backend busy. Each step but the last is a multiple.
  virtual Index step_unit() const = 0;
  virtual void weigh(Run& run, Index first, Index count) = 0;
  /// A TallyRow, in host memory.
  virtual std::vector<double> total(Run& run) = 0;
};

/// What every chain does in one step.
struct ChainJob {
  /// Jumps before the sweeps. If `restart`, the first is taken whatever its weight.
  Index jumps = 0;
  bool restart = false;
  Index first_sweep = 0;
  Index sweeps = 0;
  Index jump_every = 0;   // 0: never.
  Index tally_every = 0;  // 0: never.
};

/// Over the chains, for each cell: the sum of its counts, and of their squares.
struct Moments {
  double sum;
  double squares;
};

inline constexpr Index kChainMultiple = 128;

class Chains {
 public:
  virtual ~Chains() = default;

  virtual void advance(Run& run, const ChainJob& job) = 0;
  /// How many chains were in an impossible state after the last job's jumps.
  virtual Index impossible(Run& run) = 0;
  virtual std::vector<Moments> moments(Run& run) = 0;
  virtual void clear_counts(Run& run) = 0;
};

class Forward {
 public:
  virtual ~Forward() = default;

  /// Row i gets the tallied variables of sample `first + i`. It is in the backend's memory.
  virtual void draw(Run& run, Index first, MatrixView<std::int32_t> states) = 0;
};

// The program must outlive what these make. `samples` is the most that will be asked for.
std::unique_ptr<Weighting> make_cpu_weighting(Run& run, const Program& program, std::uint64_t seed,
                                              Index samples);
std::unique_ptr<Weighting> make_cuda_weighting(Run& run, const Program& program, std::uint64_t seed,
                                               Index samples);
std::unique_ptr<Chains> make_cpu_chains(Run& run, const Program& program, std::uint64_t seed,
                                        Index chains);
std::unique_ptr<Chains> make_cuda_chains(Run& run, const Program& program, std::uint64_t seed,
                                         Index chains);
std::unique_ptr<Forward> make_cpu_forward(Run& run, const Program& program, std::uint64_t seed);
std::unique_ptr<Forward> make_cuda_forward(Run& run, const Program& program, std::uint64_t seed);

/// Base-2 logarithms of one sample's two products.
struct Audited {
  double weight;
  double likelihood;
};

/// On the CPU, for at least `samples` samples.
std::vector<Audited> audit(const Context& context, const Program& program, std::uint64_t seed,
                           Index samples);

}  // namespace reckon::sampling
