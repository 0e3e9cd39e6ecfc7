#pragma once

#include "reckon/core/run.hpp"
#include "reckon/search/options.hpp"

namespace reckon::search::detail {

/// Counts one search's work, and holds it to its limits.
class Watch {
 public:
  /// `sharers` searches divide the memory budget.
  Watch(const Run& run, Index max_expansions, int sharers = 1, bool shows_progress = true)
      : run_(run),
        max_expansions_(max_expansions),
        sharers_(sharers),
        shows_progress_(shows_progress) {}

  /// Counts an expansion, unless a limit forbids it. Now and then it asks what `bytes()` are held.
  template <class Bytes>
  bool expand(const Bytes& bytes) {
    if (expanded == next_check_ && !check(static_cast<double>(bytes()))) return false;
    ++expanded;
    return true;
  }

  /// The most that an array with a place for every state may take.
  double index_bytes() const;

  Index expanded = 0;
  Index generated = 0;
  Limit limit = Limit::none;

 private:
  bool check(double bytes);
  bool fits(double bytes);

  const Run& run_;
  Index max_expansions_;
  int sharers_;
  bool shows_progress_;
  Index next_check_ = 0;
  double budget_ = 0;  // Asking the system is slow, so it is found on first need.
};

}  // namespace reckon::search::detail
