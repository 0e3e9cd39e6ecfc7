// The CPU's sampling kernels for one instruction set. Each call is one thread's piece of work.
#pragma once

#include "kernels/sampling/cpu_pairs.hpp"
#include "kernels/sampling/steps.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::sampling {

/// The samples of one random stream in weighting. Floats add up this few weights well.
inline constexpr Index kBlockSamples = 4096;

/// The chains of one pack. `memory` holds a generator, their words and then their counts.
struct ChainPack {
  std::uint32_t* memory;
  Index number;
};

/// Sizes are in 32-bit words for each lane. `scratch` starts on a cache line, and zeroed.
struct PackKernels {
  static constexpr Index kGeneratorSize = 1;
  /// A tile's words, two vectors for each cell, and a state for each tallied variable.
  Index weighting_scratch(const ProgramView& p) const {
    return p.words * (kTileSamples / 2 / lanes) + divide_up(p.cells, 2) +
           divide_up(p.tallied.size, lanes);
  }
  static Index counts_start(const ProgramFacts& p) { return kGeneratorSize + p.words; }

  Index lanes;
  Permutes permutes;
  /// Adds the first `count` samples of a block to a TallyRow.
  void (*weigh)(const PairedProgram&, std::uint64_t seed, Index block, Index count,
                std::uint32_t* scratch, double* row);
  /// Returns how many chains its jumps left in an impossible state.
  Index (*advance)(const ProgramView&, std::uint64_t seed, const ChainJob&, ChainPack,
                   std::uint32_t* scratch);
  /// Writes the lanes of a pack from `first_lane` on.
  void (*draw)(const ProgramView&, std::uint64_t seed, Index pack, Index first_lane,
               std::uint32_t* scratch, MatrixView<std::int32_t> states);
  void (*audit)(const ProgramView&, std::uint64_t seed, Index pack, std::uint32_t* scratch,
                Audited* results);
};

PackKernels pack_kernels(Simd simd);

}  // namespace reckon::sampling
