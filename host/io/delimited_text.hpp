// The reader of delimited text that every table-shaped format is built on.
//
// Threads parse pieces of the text straight into the caller's arrays. Each piece owns a run of
// slots, one for each of its lines, so that no row waits for those before it. Blank lines leave
// slots unused, and close_gaps() removes those afterwards.
#pragma once

#include <algorithm>
#include <vector>

#include "host/io/row_cursor.hpp"

namespace reckon::io {

class DelimitedText {
 public:
  struct SlotRun {
    Index first = 0;
    Index used = 0;
  };

  DelimitedText(InputFile& file, const TextOptions& options);

  const Context& context() const { return text_.context(); }
  const Layout& layout() const { return layout_; }
  /// The most rows that there can be.
  Index slots() const { return slots_; }
  /// One for each piece.
  const std::vector<SlotRun>& slot_runs() const { return slot_runs_; }

  /// Calls `read_row(cursor, slot, piece)` for each row of data, and returns their number. The
  /// function reads layout().columns cells. Of several errors, the first in the file is thrown.
  template <class ReadRow>
  Index read_rows(const ReadRow& read_row) {
    text_.visit(pieces_, [&](Index piece) {
      RowCursor cursor(layout_, pieces_[piece]);
      Index slot = slot_runs_[piece].first;
      for (; cursor.next_row(); cursor.end_row()) read_row(cursor, slot++, piece);
      slot_runs_[piece].used = slot - slot_runs_[piece].first;
    });
    Index rows = 0;
    for (const SlotRun& run : slot_runs_) rows += run.used;
    return rows;
  }

  /// Moves the rows together in an array that has `width` elements for each slot.
  template <class T>
  void close_gaps(T* array, Index width = 1) const {
    T* to = array;
    for (const SlotRun& run : slot_runs_) {
      const T* from = array + run.first * width;
      if (from != to) std::copy(from, from + run.used * width, to);
      to += run.used * width;
    }
  }

 private:
  Text text_;
  Layout layout_;
  std::vector<Piece> pieces_;
  std::vector<SlotRun> slot_runs_;
  Index slots_ = 0;
};

}  // namespace reckon::io
