// The instructions that the lanes of a warp run together.
#pragma once

#include <cstdint>

#include "tests/simt/runtime/thread.hpp"

namespace reckon::simt {

enum class Shuffle { index, up, down, butterfly };
enum class Reduction { add, min, max };

void synchronize_warp(unsigned mask, Site site);

/// Gives poison when the source lane takes no part.
std::uint64_t shuffle_bits(Shuffle kind, unsigned mask, std::uint64_t bits, unsigned operand,
                           int width, Site site);
unsigned ballot(unsigned mask, bool vote, Site site);
unsigned match_bits(unsigned mask, std::uint64_t bits, Site site);
std::int64_t reduce_lanes(Reduction kind, unsigned mask, std::int64_t value, Site site);

// One lane's share of ldmatrix.x4 and of mma.m16n8k16, laid out as the library's hardware.cuh says.
struct MatrixLoad {
  std::uint32_t row[4];
  std::uint32_t words[4];
};

struct MatrixProduct {
  std::uint32_t a[4];
  std::uint32_t b[2];
  float c[4];
};

void distribute_rows(MatrixLoad& load, Site site);
void multiply_add(MatrixProduct& product, Site site);

}  // namespace reckon::simt
