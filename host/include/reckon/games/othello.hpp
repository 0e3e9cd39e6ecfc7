// Othello on 8 x 8 squares. A move is a square, 8 * row + column from a1, or kPass. Black is
// player 0.
#pragma once

#include <string>

#include "reckon/games/built_in.hpp"

namespace reckon::games {

class Othello {
 public:
  static constexpr int kPlayers = 2;
  static constexpr int kMaxMoves = 60;
  static constexpr double kLeastReturn = -1;
  static constexpr double kMostReturn = 1;
  static constexpr bool kCuda = true;
  static constexpr Move kPass = 64;

  RECKON_INLINE int to_move() const { return static_cast<int>(turn_ & 1); }
  RECKON_INLINE int legal_moves(Move* moves) const {
    moves[0] = kPass;
    const int count = list_bits(openings(own_, other_), moves);
    return count > 0 ? count : 1;
  }
  RECKON_INLINE void apply(Move move) {
    place(own_, other_, move == kPass ? 0 : std::uint64_t{1} << move);
    turn_ = (turn_ & 1) ^ 1;
  }
  RECKON_INLINE bool is_over() const {
    return openings(own_, other_) == 0 && openings(other_, own_) == 0;
  }
  RECKON_INLINE double returns(int player) const {
    return (score(player) > 0) - (score(player) < 0);
  }

  /// The lead in discs. Empty squares count for neither side.
  RECKON_INLINE int score(int player) const {
    return (count_bits(own_) - count_bits(other_)) * (1 - 2 * (player ^ to_move()));
  }

  RECKON_INLINE std::uint64_t hash() const { return mix_bits(mix_bits(own_) + to_move()) ^ other_; }

  RECKON_INLINE double evaluate(int player) const {
    const int lead = promise(own_, other_) - promise(other_, own_);
    return (player == to_move() ? lead : -lead) / ((lead < 0 ? -lead : lead) + 30.0);
  }

  /// Leaves the other player few moves, and fewer corners.
  RECKON_INLINE int priority(Move move) const {
    Othello next = *this;
    next.apply(move);
    const std::uint64_t replies = openings(next.own_, next.other_);
    return 2 * count_bits(next.other_ & kCorners) - count_bits(replies) -
           2 * count_bits(replies & kCorners);
  }

  template <class Word>
  RECKON_INLINE static Word random_step(Word (&words)[3], const Word& random) {
    return play_one_of(words, openings(words[0], words[1]), random);
  }

  /// Takes a corner if it can, and keeps away from the squares next to an empty one.
  template <class Word>
  RECKON_INLINE static Word policy_step(Word (&words)[3], const Word& random) {
    const Word squares = openings(words[0], words[1]);
    const Word safe = squares & ~beside_empty_corners(words[0] | words[1]);
    return play_one_of(words, or_else(squares & Word(kCorners), or_else(safe, squares)), random);
  }

  /// "a1" to "h8", or "pass".
  std::string move_name(Move move) const;
  std::string picture() const;

 private:
  static constexpr std::uint64_t kCorners = 0x8100000000000081;
  static constexpr std::uint64_t kInnerColumns = 0x7e7e7e7e7e7e7e7e;

  template <int Step, class Word>
  RECKON_INLINE static Word shift(const Word& squares) {
    if constexpr (Step > 0) {
      return squares << Step;
    } else {
      return squares >> -Step;
    }
  }

  /// The unbroken runs of `discs`, six at most, that start one step from a square of `from`.
  template <int Step, class Word>
  RECKON_INLINE static Word runs(const Word& from, const Word& discs) {
    const Word pairs = discs & shift<Step>(discs);
    Word run = discs & shift<Step>(from);
    run = run | (discs & shift<Step>(run));
    run = run | (pairs & shift<2 * Step>(run));
    return run | (pairs & shift<2 * Step>(run));
  }

  template <int Step, class Word>
  RECKON_INLINE static Word openings_along(const Word& own, const Word& discs) {
    return shift<Step>(runs<Step>(own, discs)) | shift<-Step>(runs<-Step>(own, discs));
  }

  template <class Word>
  RECKON_INLINE static Word openings(const Word& own, const Word& other) {
    const Word inner = other & Word(kInnerColumns);
    return (openings_along<1>(own, inner) | openings_along<7>(own, inner) |
            openings_along<8>(own, other) | openings_along<9>(own, inner)) &
           ~(own | other);
  }

  /// A disc flips if its run reaches the new disc one way and an old one the other. A lane step has
  /// just found the runs from the old ones.
  template <int Step, class Word>
  RECKON_INLINE static Word flips_along(const Word& own, const Word& discs, const Word& square) {
    return (runs<Step>(square, discs) & runs<-Step>(own, discs)) |
           (runs<-Step>(square, discs) & runs<Step>(own, discs));
  }

  /// Puts a disc on `square`, if there is one, and swaps the sides.
  template <class Word>
  RECKON_INLINE static void place(Word& own, Word& other, const Word& square) {
    const Word inner = other & Word(kInnerColumns);
    const Word flips = flips_along<1>(own, inner, square) | flips_along<7>(own, inner, square) |
                       flips_along<8>(own, other, square) | flips_along<9>(own, inner, square);
    const Word mine = own | flips | square;
    own = other ^ flips;
    other = mine;
  }

  /// The end of a lane step. Bit 1 of the turn says that the last step passed, and a finished game
  /// keeps passing.
  template <class Word>
  RECKON_INLINE static Word play_one_of(Word (&words)[3], const Word& squares, const Word& random) {
    auto& [own, other, turn] = words;
    const Word stuck = where_zero(squares);
    const Word over = stuck & where_negative(turn << 62);
    place(own, other, random_bit(squares, random));
    turn = (~turn & Word(1)) | (stuck & Word(2));
    return over;
  }

  template <class Word>
  RECKON_INLINE static Word beside_empty_corners(const Word& discs) {
    const Word corners = Word(kCorners) & ~discs;
    const Word rows = corners | ((corners << 1 | corners >> 1) & Word(kInnerColumns));
    return (rows | rows << 8 | rows >> 8) ^ corners;
  }

  RECKON_INLINE static int promise(std::uint64_t own, std::uint64_t other) {
    return count_bits(openings(own, other)) + 10 * count_bits(own & kCorners) -
           3 * count_bits(own & beside_empty_corners(own | other));
  }

  std::uint64_t own_ = 0x0000000810000000;  // The discs of the player to move.
  std::uint64_t other_ = 0x0000001008000000;
  std::uint64_t turn_ = 0;
};

RECKON_BUILT_IN_GAME(Othello);

}  // namespace reckon::games
