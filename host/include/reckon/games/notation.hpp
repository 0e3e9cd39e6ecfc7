// Positions as people write them: the moves from the start, by the names that the game gives them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reckon/games/detail/rules.hpp"

namespace reckon::games {

class Game2048;

template <class G>
concept HasMoveNames = requires(const G& position) { std::string{position.move_name(Move{})}; };

namespace detail {

/// Takes the names of moves off a text.
class MoveReader {
 public:
  explicit MoveReader(std::string_view text) : rest_(text) {}

  bool at_end();
  /// The index of the longest of `names` that comes next. Throws InvalidInput if none does.
  std::size_t take(const std::vector<std::string>& names);

 private:
  std::string_view rest_;
  int taken_ = 0;
};

}  // namespace detail

/// The names of the legal moves; none if the game is over.
template <HasMoveNames G>
[[nodiscard]] std::vector<std::string> move_names(const G& position) {
  std::vector<std::string> names;
  if (position.is_over()) return names;
  for (const Move move : detail::MoveList<G>(position)) names.push_back(position.move_name(move));
  return names;
}

/// The moves that `text` names, in any case, run together or parted by spaces or commas. A forced
/// pass may be left out. Throws InvalidInput, naming the first move that is not legal.
template <HasMoveNames G>
[[nodiscard]] std::vector<Move> parse_moves(G position, std::string_view text) {
  std::vector<Move> moves;
  for (detail::MoveReader reader(text); !reader.at_end();) {
    const std::size_t index = reader.take(move_names(position));
    moves.push_back(detail::MoveList<G>(position).moves[index]);
    position.apply(moves.back());
  }
  return moves;
}

/// The position after those moves.
template <HasMoveNames G>
[[nodiscard]] G parse_position(G start, std::string_view text) {
  for (const Move move : parse_moves(start, text)) start.apply(move);
  return start;
}

/// Also takes the 16 tiles, row by row, with 0 for an empty cell.
[[nodiscard]] Game2048 parse_position(Game2048 start, std::string_view text);

}  // namespace reckon::games
