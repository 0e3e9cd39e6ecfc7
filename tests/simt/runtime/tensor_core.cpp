// ldmatrix and mma, with the fragment layouts of the PTX ISA. Each runs once for a whole warp.
#include <cuda_fp16.h>

#include <array>
#include <cstdint>

#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/warp.hpp"

namespace reckon::simt {
namespace {

using HalfTable = std::array<float, 1 << 16>;

const HalfTable& half_values() {
  static const HalfTable table = [] {
    HalfTable values;
    for (std::size_t bits = 0; bits < values.size(); ++bits) {
      values[bits] = __half2float(__half_raw{static_cast<unsigned short>(bits)});
    }
    return values;
  }();
  return table;
}

void require_whole_warp(unsigned lanes, const char* instruction) {
  if (lanes != kAllLanes)
    fault("%s needs a whole warp, but has the lanes %08x", instruction, lanes);
}

void run_load(void* const* operands, unsigned lanes) {
  require_whole_warp(lanes, "load_matrices");
  const auto load = [&](int lane) { return static_cast<MatrixLoad*>(operands[lane]); };
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int matrix = 0; matrix < 4; ++matrix) {
      load(lane)->words[matrix] = load(8 * matrix + lane / 4)->row[lane % 4];
    }
  }
}

void run_product(void* const* operands, unsigned lanes) {
  require_whole_warp(lanes, "multiply_add_16x8x16");
  const HalfTable& value = half_values();
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& mine = *static_cast<const MatrixProduct*>(operands[lane]);
    const int group = lane / 4;
    for (int half = 0; half < 2; ++half) {
      const int k = 2 * (lane % 4) + half;
      const auto unpack = [&](std::uint32_t word) { return value[(word >> 16 * half) & 0xFFFF]; };
      for (int i = 0; i < 4; ++i) a[group + 8 * (i % 2)][k + 8 * (i / 2)] = unpack(mine.a[i]);
      for (int i = 0; i < 2; ++i) b[k + 8 * i][group] = unpack(mine.b[i]);
    }
  }

  for (int row = 0; row < 16; ++row) {
    float sums[8] = {};
    for (int k = 0; k < 16; ++k) {
#pragma omp simd
      for (int column = 0; column < 8; ++column) sums[column] += a[row][k] * b[k][column];
    }
    for (int column = 0; column < 8; ++column) {
      auto& owner = *static_cast<MatrixProduct*>(operands[4 * (row % 8) + column / 2]);
      owner.c[2 * (row / 8) + column % 2] += sums[column];
    }
  }
}

}  // namespace

void distribute_rows(MatrixLoad& load, Site site) { converge(kAllLanes, run_load, &load, site); }

void multiply_add(MatrixProduct& product, Site site) {
  converge(kAllLanes, run_product, &product, site);
}

}  // namespace reckon::simt
