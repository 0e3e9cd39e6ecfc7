// The built-in games as text.
#include "reckon/games/notation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <iomanip>

#include "host/core/message.hpp"
#include "reckon/games.hpp"

namespace reckon::games {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,;/-";

void skip_separators(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
}

bool starts_with_name(std::string_view text, std::string_view name) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::ranges::equal(name, text.substr(0, name.size()), same);
}

// As long as the names are, and printable.
std::string excerpt(std::string_view text, std::size_t length) {
  std::string shown(text.substr(0, std::min(length, text.find_first_of(kSeparators))));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < 32 || c > 126; }, '?');
  return shown;
}

std::string square_name(int square, int width) {
  return {static_cast<char>('a' + square % width), static_cast<char>('1' + square / width)};
}

// Letters above the columns, and numbers beside the rows.
template <class CellOf>
std::string draw_grid(int side, int cell_width, const CellOf& cell_of) {
  std::string text = " ";
  for (int column = 0; column < side; ++column) {
    text += message(std::setw(cell_width), static_cast<char>('a' + column));
  }
  for (int square = 0; square < side * side; ++square) {
    if (square % side == 0) text += message("\n", square / side + 1);
    text += message(std::setw(cell_width), cell_of(square));
  }
  return text + "\n";
}

// The first player is X.
char mark_at(int bit, std::uint64_t own, std::uint64_t other, int mover) {
  if ((own >> bit & 1) != 0) return "XO"[mover];
  return (other >> bit & 1) != 0 ? "OX"[mover] : '.';
}

}  // namespace

bool detail::MoveReader::at_end() {
  skip_separators(rest_);
  return rest_.empty();
}

std::size_t detail::MoveReader::take(const std::vector<std::string>& names) {
  std::size_t best = names.size();
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool longer = best == names.size() || names[i].size() > names[best].size();
    if (longer && !names[i].empty() && starts_with_name(rest_, names[i])) best = i;
  }
  if (best < names.size()) {
    rest_.remove_prefix(names[best].size());
    ++taken_;
    return best;
  }
  if (names.size() == 1 && names[0] == "pass") return 0;
  if (names.empty()) {
    throw InvalidInput(message("the game is over after move ", taken_, ", but '",
                               excerpt(rest_, 12), "' follows"));
  }
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  std::string legal;
  std::size_t longest = 0;
  for (const std::string& name : sorted) {
    legal += " " + name;
    longest = std::max(longest, name.size());
  }
  throw InvalidInput(message("move ", taken_ + 1, ", '", excerpt(rest_, longest),
                             "', is not legal; the legal moves are", legal));
}

std::string TicTacToe::move_name(Move move) const { return square_name(move, 3); }

std::string TicTacToe::picture() const {
  return draw_grid(3, 2, [&](int square) { return mark_at(square, own_, other_, to_move()); });
}

std::string Othello::move_name(Move move) const {
  return move == kPass ? "pass" : square_name(move, 8);
}

std::string Othello::picture() const {
  return draw_grid(8, 2, [&](int square) { return mark_at(square, own_, other_, to_move()); });
}

std::string ConnectFour::move_name(Move move) const { return {static_cast<char>('1' + move)}; }

std::string ConnectFour::picture() const {
  std::string text;
  for (int row = 5; row >= 0; --row) {
    for (int column = 0; column < 7; ++column) {
      text += {' ', mark_at(7 * column + row, own_, other(), to_move())};
    }
    text += '\n';
  }
  return text + " 1 2 3 4 5 6 7\n";
}

std::string TreePosition::move_name(Move move) const { return std::to_string(move + 1); }

std::string TreePosition::picture() const {
  return is_over() ? "a leaf\n" : message("a node with ", node().children, " children\n");
}

Game2048::Game2048(std::span<const int, 16> tiles) : tiles_due_(0) {
  for (int cell = 0; cell < 16; ++cell) {
    const auto number = static_cast<unsigned>(tiles[cell]);
    if (number == 0) continue;
    if (number < 2 || number > 32768 || !std::has_single_bit(number)) {
      throw InvalidInput(message("the tile ", tiles[cell], " is not a power of 2 from 2 to 32768"));
    }
    board_ |= static_cast<std::uint64_t>(std::countr_zero(number)) << 4 * cell;
  }
  if (board_ == 0) *this = Game2048();
}

std::string Game2048::move_name(Move move) const {
  constexpr std::array kDirections = {"left", "right", "up", "down"};
  if (tiles_due_ == 0) return kDirections.at(move);
  return square_name(move % kFour, 4) + (move < kFour ? "=2" : "=4");
}

std::string Game2048::picture() const {
  const auto cell_of = [&](int cell) { return tile(cell) > 0 ? std::to_string(tile(cell)) : "."; };
  return message(draw_grid(4, 6, cell_of), "score ", points_, "\n");
}

Game2048 parse_position(Game2048 start, std::string_view text) {
  skip_separators(text);
  if (text.empty() || std::isdigit(text[0] & 0xff) == 0)
    return parse_position<Game2048>(start, text);
  std::vector<int> tiles;
  for (; !text.empty(); skip_separators(text)) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), tiles.emplace_back());
    if (error != std::errc())
      throw InvalidInput(message("'", excerpt(text, 12), "' is not a tile"));
    text.remove_prefix(end - text.data());
  }
  if (tiles.size() != 16) throw InvalidInput(message("a board has 16 tiles, not ", tiles.size()));
  return Game2048(std::span<const int, 16>(tiles));
}

}  // namespace reckon::games
