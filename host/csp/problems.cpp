#include "reckon/csp/problems.hpp"

#include <ranges>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::csp {
namespace {

constexpr std::string_view kSudokuDigits = "123456789ABCDEFGHIJKLMNOP";

Index box_of(std::string_view puzzle) {
  Index box = 2;
  while (box < 5 && box * box * box * box < std::ssize(puzzle)) ++box;
  return box;
}

// 0 for what is no digit.
Value number_of(char letter) {
  return static_cast<Value>(kSudokuDigits.find(letter >= 'a' ? letter - 'a' + 'A' : letter) + 1);
}

void require_queens(Index n, Index most) {
  if (n < 1 || n > most)
    throw InvalidInput(message("there must be 1 to ", most, " queens, not ", n));
}

}  // namespace

Model queens(Index n) {
  require_queens(n, 100'000'000);
  Model model;
  const std::vector<Var> columns = model.variables(n, 0, n - 1);
  for (const int slope : {0, 1, -1}) {
    std::vector<Var> lines = columns;
    for (auto&& [row, line] : std::views::enumerate(lines)) line = line + slope * row;
    model.add(all_different(std::move(lines)));
  }
  return model;
}

Model queens_by_square(Index n) {
  require_queens(n, 1000);
  Model model;
  const std::vector<Var> squares = model.variables(n * n, 0, 1);
  std::vector<Linear> lines(6 * n);
  for (const auto [i, square] : std::views::enumerate(squares)) {
    const Index row = i / n;
    const Index column = i % n;
    for (const Index line : {row, n + column, 2 * n + row + column, 5 * n + row - column})
      lines[line] += square;
  }
  // With n queens in all, each row and each column has exactly one, which prunes far sooner.
  for (const auto [i, line] : std::views::enumerate(lines))
    model.add(i < 2 * n ? line == 1 : line <= 1);
  model.add(sum(squares) == n);
  return model;
}

void check_sudoku(std::string_view puzzle) {
  const Index side = box_of(puzzle) * box_of(puzzle);
  if (side * side != std::ssize(puzzle)) {
    throw InvalidInput(message("a sudoku has 16, 81, 256 or 625 cells, not ", puzzle.size()));
  }
  for (const auto [i, letter] : std::views::enumerate(puzzle)) {
    if (letter == '.' || letter == '0' || (number_of(letter) >= 1 && number_of(letter) <= side))
      continue;
    throw InvalidInput(
        message("cell ", i + 1, " of the sudoku is not one of .0", kSudokuDigits.substr(0, side)));
  }
}

Model sudoku(std::string_view puzzle) {
  check_sudoku(puzzle);
  const Index box = box_of(puzzle);
  const Index side = box * box;
  Model model;
  std::vector<std::vector<Var>> units(3 * side);
  for (const auto [i, letter] : std::views::enumerate(puzzle)) {
    const Value given = number_of(letter);
    const Var cell = given > 0 ? model.variable(given, given) : model.variable(1, side);
    const Index row = i / side;
    const Index column = i % side;
    for (const Index unit : {row, side + column, 2 * side + row / box * box + column / box})
      units[unit].push_back(cell);
  }
  for (std::vector<Var>& unit : units) model.add(all_different(std::move(unit)));
  return model;
}

std::string spell_sudoku(const Assignment& solution) {
  return {std::from_range, solution.values | std::views::transform([](Value value) {
                             return kSudokuDigits.at(value - 1);
                           })};
}

}  // namespace reckon::csp
