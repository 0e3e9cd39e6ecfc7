#include "host/io/delimited_text.hpp"

namespace reckon::io {
namespace {

// The text's pieces from the first row of data on, joined where a quoted cell spans two.
std::vector<Piece> pieces_of_data(const Text& text, const Layout& layout) {
  std::vector<Piece> pieces;
  for (Piece piece : text.pieces()) {
    const char* end = piece.chars.data() + piece.chars.size();
    if (end <= layout.data) continue;
    if (pieces.empty()) {
      const auto quotes_above = std::count(piece.chars.data(), layout.data, '"');
      pieces.push_back({.chars = {layout.data, end},
                        .first_line = layout.data_line,
                        .lines = piece.lines - (layout.data_line - piece.first_line),
                        .odd_quotes = piece.odd_quotes != (quotes_above % 2 == 1)});
    } else if (Piece& last = pieces.back(); last.odd_quotes) {
      last.chars = {last.chars.data(), end};
      last.lines += piece.lines;
      last.odd_quotes = !piece.odd_quotes;
    } else {
      pieces.push_back(piece);
    }
  }
  return pieces;
}

}  // namespace

DelimitedText::DelimitedText(InputFile& file, const TextOptions& options)
    : text_(file, options.encoding),
      layout_(find_layout(text_, options)),
      pieces_(pieces_of_data(text_, layout_)) {
  for (const Piece& piece : pieces_) {
    slot_runs_.push_back({.first = slots_});
    // A row takes a byte for each column, so blank lines under a wide header ask for little.
    slots_ += std::min(piece.lines, std::ssize(piece.chars) / layout_.columns + 1);
  }
}

}  // namespace reckon::io
