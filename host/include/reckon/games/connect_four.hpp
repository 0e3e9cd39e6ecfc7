// Connect Four on 7 columns of 6 cells. A move is a column, from 0.
// Cell (column, row) is bit 7 * column + row; the spare seventh row keeps lines from wrapping.
#pragma once

#include <string>

#include "reckon/games/built_in.hpp"

namespace reckon::games {

class ConnectFour {
 public:
  static constexpr int kPlayers = 2;
  static constexpr int kMaxMoves = 7;
  static constexpr double kLeastReturn = -1;
  static constexpr double kMostReturn = 1;
  static constexpr bool kCuda = true;

  RECKON_INLINE int to_move() const { return stones() % 2; }
  /// From the middle outwards.
  RECKON_INLINE int legal_moves(Move* moves) const { return list_columns(playable(), moves); }
  RECKON_INLINE void apply(Move move) {
    own_ ^= all_;
    all_ |= cell_in(move);
  }
  RECKON_INLINE bool is_over() const { return (fours(other()) != 0) | (all_ == kBoard); }
  RECKON_INLINE double returns(int player) const {
    return (fours(other()) != 0) * (2 * (player ^ to_move()) - 1);
  }

  /// A win with the winner's k-th stone scores 22 - k.
  RECKON_INLINE int score(int player) const {
    return static_cast<int>(returns(player)) * ((kCells + 2 - stones()) / 2);
  }

  /// Different for all positions, except that mirror images share one while they are likely.
  RECKON_INLINE std::uint64_t hash() const {
    const std::uint64_t key = own_ + all_;
    if (stones() > kMirroredStones) return key;
    std::uint64_t mirrored = 0;
    for (int column = 0; column < 7; ++column) mirrored = mirrored << 7 | (key >> 7 * column & 127);
    return key < mirrored ? key : mirrored;
  }

  RECKON_INLINE double evaluate(int player) const {
    const int lead = promise(own_) - promise(other());
    return (player == to_move() ? lead : -lead) / ((lead < 0 ? -lead : lead) + 40.0);
  }

  RECKON_INLINE int candidate_moves(Move* moves) const { return list_columns(candidates(), moves); }

  /// Counts the threats that the move leaves.
  RECKON_INLINE int priority(Move move) const {
    const std::uint64_t cell = cell_in(move);
    const std::uint64_t made = threats(own_ | cell) & ~cell;
    return count_bits(made);
  }

  RECKON_INLINE ScoreBounds score_bounds() const {
    const int left = kCells - stones();
    if ((threats(own_) & playable()) != 0) return {(left + 1) / 2, (left + 1) / 2};
    if (safe_cells() == 0) return {-left / 2, -left / 2};
    ScoreBounds bounds = {left > 2 ? -(left - 2) / 2 : 0, (left - 1) / 2};
    if (left % 2 == 0) {
      // The second player can answer each stone with the cell above it, or, where that is in an odd
      // row, with the like cell of another column. See what the first could then get at most.
      const std::uint64_t reachable = (kOddRows & ~all_) | playable();
      const std::uint64_t answers = kBoard & ~all_ & ~reachable;
      if (fours(own_ | (reachable & below(threats(other()) & answers))) == 0) {
        bounds.most = fours(other() | answers) != 0 ? -1 : 0;
      }
    }
    return bounds;
  }

  /// Draws any column, and waits a step if that is full.
  template <class Word>
  RECKON_INLINE static Word random_step(Word (&words)[2], const Word& random) {
    return drop(words, playable(words[1]) & (Word(kColumn) << random_column(random)));
  }

  /// Wins if it can, and else avoids what loses at once. Of such moves, it takes the first from a
  /// random column on.
  template <class Word>
  RECKON_INLINE static Word policy_step(Word (&words)[2], const Word& random) {
    const auto& [own, all] = words;
    const Word open = playable(all);
    const Word dangers = gaps(own ^ all);
    const Word urgent = or_else(gaps(own) & open, dangers & open);
    const Word cells = or_else(urgent, or_else(open & ~((dangers & Word(kBoard)) >> 1), open));
    return drop(words, lowest_bit(or_else(cells & (~Word(0) << random_column(random)), cells)));
  }

  /// "1" to "7".
  std::string move_name(Move move) const;
  std::string picture() const;

 private:
  static constexpr int kCells = 42;
  static constexpr int kMirroredStones = 12;
  static constexpr std::uint64_t kColumn = 0x3f;
  static constexpr std::uint64_t kBottom = 0x40810204081;
  static constexpr std::uint64_t kBoard = kBottom * kColumn;
  static constexpr std::uint64_t kOddRows = kBottom * 0b010101;  // Counting from 1.

  template <class Word>
  RECKON_INLINE static Word times_seven(const Word& word) {
    return (word << 3) - word;
  }

  template <int Step, class Word>
  RECKON_INLINE static Word fours_along(const Word& stones) {
    const Word pairs = stones & (stones >> Step);
    return pairs & (pairs >> 2 * Step);
  }

  template <class Word>
  RECKON_INLINE static Word fours(const Word& stones) {
    return fours_along<1>(stones) | fours_along<6>(stones) | fours_along<7>(stones) |
           fours_along<8>(stones);
  }

  template <int Step, class Word>
  RECKON_INLINE static Word gaps_along(const Word& stones) {
    const Word pairs = stones & (stones << Step);
    return ((pairs << Step) & ((stones << 3 * Step) | (stones >> Step))) |
           ((pairs >> 2 * Step) & ((stones >> 3 * Step) | (stones << Step)));
  }

  /// The cells that would give `stones` four in a row, whether they are on the board or not.
  template <class Word>
  RECKON_INLINE static Word gaps(const Word& stones) {
    const Word upright = (stones << 1) & (stones << 2) & (stones << 3);
    return upright | gaps_along<6>(stones) | gaps_along<7>(stones) | gaps_along<8>(stones);
  }

  template <class Word>
  RECKON_INLINE static Word playable(const Word& all) {
    return (all + Word(kBottom)) & Word(kBoard);
  }

  /// The index of its lowest bit.
  template <class Word>
  RECKON_INLINE static Word random_column(const Word& random) {
    return times_seven(times_seven(random >> 32) >> 32);
  }

  /// The end of a lane step: plays `cell`, if there is one and the game goes on.
  template <class Word>
  RECKON_INLINE static Word drop(Word (&words)[2], const Word& cell) {
    auto& [own, all] = words;
    // The top bit is off the board, so a subtraction tells whether any other is set.
    const Word going = where_negative((Word(0) - playable(all)) & (fours(own ^ all) - Word(1)));
    own = own ^ (all & going & where_negative(Word(0) - cell));
    all = all | (cell & going);
    return ~going;
  }

  /// In each column, the cells under the lowest of `cells`; all of it if it has none.
  RECKON_INLINE static std::uint64_t below(std::uint64_t cells) {
    const std::uint64_t capped = cells | kBottom << 6;
    return (capped - kBottom) & ~capped;
  }

  RECKON_INLINE static int list_columns(std::uint64_t cells, Move* moves) {
    constexpr Move kOrder[] = {3, 2, 4, 1, 5, 0, 6};
    int count = 0;
    for (const Move column : kOrder) {
      moves[count] = column;
      count += (cells & kColumn << 7 * column) != 0;
    }
    return count;
  }

  RECKON_INLINE int stones() const { return count_bits(all_); }
  RECKON_INLINE std::uint64_t other() const { return own_ ^ all_; }
  RECKON_INLINE std::uint64_t playable() const { return playable(all_); }
  RECKON_INLINE std::uint64_t threats(std::uint64_t stones) const {
    return gaps(stones) & (kBoard ^ all_);
  }
  RECKON_INLINE std::uint64_t cell_in(Move column) const {
    return (all_ + kBottom) & kColumn << 7 * column;
  }

  /// The moves after which the other player cannot win at once.
  RECKON_INLINE std::uint64_t safe_cells() const {
    const std::uint64_t dangers = threats(other());
    const std::uint64_t forced = dangers & playable();
    if ((forced & (forced - 1)) != 0) return 0;
    return (forced != 0 ? forced : playable()) & ~(dangers >> 1);
  }

  RECKON_INLINE std::uint64_t candidates() const {
    const std::uint64_t wins = threats(own_) & playable();
    const std::uint64_t safe = safe_cells();
    if (wins == 0 && safe != 0) return safe;
    return lowest_bit(or_else(wins, playable()));
  }

  /// Threats, and stones near the middle.
  RECKON_INLINE int promise(std::uint64_t stones) const {
    constexpr std::uint64_t kMiddle = kColumn << 21;
    constexpr std::uint64_t kMiddleThree = kMiddle | kMiddle << 7 | kMiddle >> 7;
    return 8 * count_bits(threats(stones)) + 2 * count_bits(stones & kMiddle) +
           count_bits(stones & kMiddleThree) + count_bits(stones & kBottom * 0b001100);
  }

  std::uint64_t own_ = 0;  // The stones of the player to move.
  std::uint64_t all_ = 0;
};

RECKON_BUILT_IN_GAME(ConnectFour);

}  // namespace reckon::games
