// 2048, for one player against chance. The return is the score: the sum of all merged tiles. Play
// goes on past 2048 until no move is left; two tiles of 32768 do not merge.
#pragma once

#include <span>
#include <string>

#include "reckon/games/built_in.hpp"

namespace reckon::games {

class Game2048 {
 public:
  static constexpr int kPlayers = 1;
  static constexpr int kMaxMoves = 32;
  static constexpr bool kCuda = true;

  /// The player's moves. Chance's are a cell (4 * row + column) for a 2, or kFour more for a 4.
  static constexpr Move kLeft = 0, kRight = 1, kUp = 2, kDown = 3;
  static constexpr Move kFour = 16;

  /// The empty board, on which chance has two tiles to place.
  Game2048() = default;
  /// Row by row, with 0 for an empty cell, and the player to move unless all are empty. Throws
  /// InvalidInput.
  explicit Game2048(std::span<const int, 16> tiles);

  RECKON_HD int to_move() const { return tiles_due_ > 0 ? kChance : 0; }
  RECKON_HD int legal_moves(Move* moves) const {
    if (tiles_due_ == 0) return list_bits(directions(), moves);
    int count = 0;
    for (std::uint64_t cells = zeros(board_); cells != 0; cells &= cells - 1) {
      moves[count++] = first_bit(cells) / 4;
      moves[count++] = first_bit(cells) / 4 + kFour;
    }
    return count;
  }
  RECKON_HD double probability(Move outcome) const {
    return (outcome < kFour ? 0.9 : 0.1) / count_bits(zeros(board_));
  }
  RECKON_HD void apply(Move move) {
    if (tiles_due_ > 0) {
      board_ |= std::uint64_t{move < kFour ? 1U : 2U} << 4 * (move % kFour);
      --tiles_due_;
      return;
    }
    std::uint64_t board = move >= kUp ? transposed(board_) : board_;
    board = move % 2 == 0 ? slide_left(board) : mirrored(slide_left(mirrored(board)));
    board_ = move >= kUp ? transposed(board) : board;
    tiles_due_ = 1;
  }
  RECKON_HD bool is_over() const { return tiles_due_ == 0 && directions() == 0; }
  RECKON_HD double returns(int /*player*/) const { return points_; }

  RECKON_HD std::uint64_t hash() const {
    return board_ ^ mix_bits(std::uint64_t{points_} << 2 | tiles_due_);
  }

  /// The score so far, and more for empty cells and for rows and columns that are in order.
  RECKON_HD double evaluate(int /*player*/) const {
    const int room = 60 * count_bits(zeros(board_));
    return points_ + 20'000.0 + room - disorder(board_) - disorder(transposed(board_));
  }

  RECKON_HD Move random_move(Dice& dice) const {
    std::uint64_t choices = tiles_due_ > 0 ? zeros(board_) : directions();
    for (int skip = dice.below(count_bits(choices)); skip > 0; --skip) choices &= choices - 1;
    if (tiles_due_ == 0) return first_bit(choices);
    return first_bit(choices) / 4 + (dice.below(10) == 0 ? kFour : 0);
  }

  /// The number on the tile in a cell, or 0.
  RECKON_HD int tile(int cell) const { return (1 << (board_ >> 4 * cell & 15)) & ~1; }

  /// "left", "right", "up" or "down"; for chance, such as "c1=2".
  std::string move_name(Move move) const;
  std::string picture() const;

 private:
  static constexpr std::uint64_t kCells = 0x1111111111111111;
  static constexpr std::uint64_t kFirstColumn = 0x0001000100010001;

  /// The lowest bit of each cell that holds 0.
  RECKON_HD static std::uint64_t zeros(std::uint64_t board) {
    board |= board >> 2;
    return ~(board | board >> 1) & kCells;
  }

  RECKON_HD static std::uint64_t transposed(std::uint64_t board) {
    std::uint64_t swapped = (board ^ board >> 12) & 0x0000f0f00000f0f0;
    board ^= swapped | swapped << 12;
    swapped = (board ^ board >> 24) & 0x00000000ff00ff00;
    return board ^ (swapped | swapped << 24);
  }

  RECKON_HD static std::uint64_t mirrored(std::uint64_t board) {
    board = (board & 0x0f0f0f0f0f0f0f0f) << 4 | (board >> 4 & 0x0f0f0f0f0f0f0f0f);
    return (board & 0x00ff00ff00ff00ff) << 8 | (board >> 8 & 0x00ff00ff00ff00ff);
  }

  /// The cells that merge with the one `step` bits on.
  RECKON_HD static std::uint64_t twins(std::uint64_t board, int step) {
    return zeros(board ^ board >> step) & ~zeros(board) & ~zeros(~board);
  }

  /// In the rows whose first cell is marked in `rows`, drops the cell in `column`.
  RECKON_HD static std::uint64_t close_up(std::uint64_t board, std::uint64_t rows, int column) {
    const std::uint64_t moving = rows * (0xffff << 4 * column & 0xffff);
    return (board & ~moving) | (board >> 4 & moving & kFirstColumn * 0x0fff);
  }

  /// All four rows at once.
  RECKON_HD std::uint64_t slide_left(std::uint64_t board) {
    for (int column = 2; column >= 0; --column) {
      board = close_up(board, zeros(board) >> 4 * column & kFirstColumn, column);
    }
    for (int column = 0; column < 3; ++column) {
      const std::uint64_t rows = twins(board, 4) >> 4 * column & kFirstColumn;
      board = close_up(board, rows, column) + (rows << 4 * column);
      for (std::uint64_t merged = rows << 4 * column; merged != 0; merged &= merged - 1) {
        points_ += 1U << (board >> first_bit(merged) & 15);
      }
    }
    return board;
  }

  /// A bit for each move that changes the board.
  RECKON_HD std::uint64_t directions() const {
    constexpr std::uint64_t kHasRight = kFirstColumn * 0x0111;
    constexpr std::uint64_t kHasBelow = kCells >> 16;
    const std::uint64_t empty = zeros(board_);
    const std::uint64_t full = empty ^ kCells;
    const bool left = ((twins(board_, 4) | (empty & full >> 4)) & kHasRight) != 0;
    const bool right = ((twins(board_, 4) | (full & empty >> 4)) & kHasRight) != 0;
    const bool up = ((twins(board_, 16) | (empty & full >> 16)) & kHasBelow) != 0;
    const bool down = ((twins(board_, 16) | (full & empty >> 16)) & kHasBelow) != 0;
    return left << kLeft | right << kRight | up << kUp | down << kDown;
  }

  /// For each row, the lesser of its rises and its falls in the cubes of the exponents.
  RECKON_HD static int disorder(std::uint64_t board) {
    int total = 0;
    for (int row = 0; row < 4; ++row) {
      int rises = 0;
      int falls = 0;
      for (int column = 0; column < 3; ++column) {
        const auto a = static_cast<int>(board >> (16 * row + 4 * column) & 15);
        const auto b = static_cast<int>(board >> (16 * row + 4 * column + 4) & 15);
        const int step = b * b * b - a * a * a;
        rises += step > 0 ? step : 0;
        falls += step < 0 ? -step : 0;
      }
      total += rises < falls ? rises : falls;
    }
    return 2 * total;
  }

  std::uint64_t board_ = 0;  // Four bits to a cell: the exponent of its tile, or 0.
  std::uint32_t points_ = 0;
  std::uint32_t tiles_due_ = 2;
};

RECKON_BUILT_IN_GAME(Game2048);

}  // namespace reckon::games
