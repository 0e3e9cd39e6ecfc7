// A proposal laid out for 16-bit lanes, which halves the cost of a draw on the CPU.
//
// Each variable has a word to itself, and that holds its state in two samples. The shared logic
// reads them as two programs, whose fields are the low and the high halves of the words.
#pragma once

#include <array>
#include <span>

#include "kernels/sampling/program.hpp"

namespace reckon::sampling {

inline constexpr int kHalfBits = 16;
/// The samples that go through the variables together.
inline constexpr int kTileSamples = 256;

/// How a CPU looks up 16-bit entries. With no permutes, every draw is done on whole words.
struct Permutes {
  Index entries = 1;  // That one permute reads.
  Index most = 0;     // A table that needs more is read one lane at a time.
  // Whether a permute wants its entries' low bytes, and then their high ones.
  bool byte_planes = false;

  constexpr bool reach(Index size) const { return size <= most * entries; }
};

/// The ranges are of PairedProgram's arrays. With neither table, the draw is done on whole words.
struct PairedDraw {
  std::int32_t word = 0;
  std::int32_t bits = 0;
  Range terms = {};
  /// If there is one, the terms index this table. It says where a row's buckets start, since rows
  /// that are alike share them. With no buckets, each row is certain and it holds their states.
  Range rows = {};
  Range buckets = {};  // Alias entries, with their thresholds cut short.
};

struct PairedTerm {
  std::int32_t word;
  std::uint32_t strides;  // The same in both halves.
};

/// `source` must outlive it.
class PairedProgram {
 public:
  PairedProgram(const Program& source, Permutes permutes);
  PairedProgram(const PairedProgram&) = delete;
  PairedProgram& operator=(const PairedProgram&) = delete;

  std::array<ProgramView, 2> halves;
  std::vector<PairedDraw> draws;  // One for each of the proposal's.
  std::vector<PairedTerm> terms;
  std::vector<std::uint16_t> tables;

 private:
  void split_fields(const Program& source);
  void add_draw(const Draw& draw);
  Range add_table(std::span<const std::uint16_t> entries);

  Permutes permutes_;
  std::array<Program, 2> moved_;  // Only the arrays that hold fields.
};

}  // namespace reckon::sampling
