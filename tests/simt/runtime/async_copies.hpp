// One thread's cp.async copies, which land as late as the hardware may let them.
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace reckon::simt {

class AsyncCopies {
 public:
  void start(uint4* destination, const uint4& bytes) {
    in_flight_.push_back({bytes, destination, committed_groups_});
  }

  void commit() { ++committed_groups_; }

  void await(int pending_groups) {
    auto copy = in_flight_.begin();
    for (; copy != in_flight_.end() && copy->group < committed_groups_ - pending_groups; ++copy) {
      std::memcpy(copy->destination, &copy->bytes, sizeof(uint4));
    }
    in_flight_.erase(in_flight_.begin(), copy);
  }

  void abandon() { in_flight_.clear(); }

 private:
  struct Copy {
    uint4 bytes;
    uint4* destination;
    std::int64_t group;
  };

  std::vector<Copy> in_flight_;
  std::int64_t committed_groups_ = 0;
};

}  // namespace reckon::simt
