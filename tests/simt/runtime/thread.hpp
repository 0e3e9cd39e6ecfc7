// What a running CUDA thread can ask of the emulator. One thread runs at a time in the process, and
// it gives way only inside these calls.
#pragma once

#include <vector_types.h>

#include <cstdint>

namespace reckon::simt {

inline constexpr int kLanes = 32;
inline constexpr unsigned kAllLanes = ~0U;

/// The byte in memory that holds nothing yet: NaN as any floating-point type, -1 as an integer.
inline constexpr unsigned char kPoison = 0xFF;

struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
  int lane;
};
inline constinit Position position = {};

/// A line of source. As a default argument, it is the caller's.
struct Site {
  explicit Site(const char* path = __builtin_FILE(), int number = __builtin_LINE())
      : file(path), line(number) {}

  const char* file;
  int line;
};

enum class Scope { block, grid };

/// A barrier. Returns how many threads of the block passed a true `vote`.
int synchronize(Scope scope, bool vote, Site site);

/// The work of one warp-wide instruction, on the `operands[lane]` of each of `lanes`.
using WarpOperation = void (*)(void* const* operands, unsigned lanes);

/// Waits until each live lane of `mask` has come with the same mask and operation, which then runs
/// once for them all.
void converge(unsigned mask, WarpOperation operation, void* operands, Site site);

void* dynamic_shared_memory();

/// Holds `bytes` back until await_copies() covers the group that they end up in.
void start_copy(uint4* destination, const uint4& bytes);
void commit_copy_group();
void await_copies(int pending_groups);

/// Faults with the position of the running thread.
[[noreturn]] void thread_fault(const char* problem, Site site);

}  // namespace reckon::simt
