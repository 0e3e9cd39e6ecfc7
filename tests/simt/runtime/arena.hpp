// Device memory: one range of addresses that faults on any access unless it has been opened.
#pragma once

#include <cstddef>
#include <map>

#include "tests/simt/runtime/guards.hpp"

namespace reckon::simt {

class Arena {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Poisoned, and aligned to 256 bytes. Null when the arena is full.
  void* allocate(std::size_t bytes);
  void release(void* data);
  std::size_t used_bytes() const { return used_bytes_; }

  /// Whether `address` is a device address, allocated or not.
  static bool contains(const void* address);
  /// Whether one live allocation holds the whole range.
  bool is_allocated(const void* first, std::size_t bytes) const;

  /// Calls nest.
  void open();
  void close();

 private:
  void expose(std::size_t bytes);

  std::map<std::size_t, std::size_t> allocations_;  // From offset to size.
  std::size_t used_bytes_ = 0;
  std::size_t exposed_bytes_ = 0;
  std::size_t most_exposed_bytes_ = 0;
  int openings_ = 0;
};

}  // namespace reckon::simt
