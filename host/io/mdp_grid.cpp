// A grid world as text: lines of "key: value", and then the map, a character to a cell.
#include <algorithm>
#include <array>

#include "host/io/cells.hpp"
#include "host/io/mdp_formats.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::io {
namespace {

constexpr int kCharacters = 128;

struct Legend {
  Legend() {
    kinds['#'] = {CellRole::wall};
    kinds['G'] = {CellRole::terminal, 1};
    kinds['X'] = {CellRole::terminal, -1};
    kinds['H'] = {CellRole::terminal, 0};
  }

  void read(std::string_view key, Words value) {
    const std::string name = lower_case(key);
    if (key.size() == 1 && key[0] > ' ') {
      kinds[key[0]] = read_kind(value);
    } else if (name == "slip") {
      slip = value.number("slip");
    } else if (name == "step") {
      step = value.number("step");
    } else if (name == "discount") {
      discount = value.number("discount");
    } else {
      value.fail("a setting is slip, step, discount or one ASCII character, not ", quote(key));
    }
    value.end();
  }

  static CellKind read_kind(Words& value) {
    if (Words ahead = value; lower_case(ahead.word()) == "wall") {
      value.word();
      return {CellRole::wall};
    }
    const double reward = value.number("the cell's reward");
    if (Words ahead = value; lower_case(ahead.word()) != "terminal")
      return {CellRole::open, reward};
    value.word();
    return {CellRole::terminal, reward};
  }

  // A cell's kind is its character.
  std::vector<CellKind> finish() {
    for (const char open : {'.', 'S', 'F'})
      kinds[open] = kinds[open].value_or(CellKind{CellRole::open, step});
    std::vector<CellKind> all;
    all.reserve(kinds.size());
    for (const std::optional<CellKind>& kind : kinds) all.push_back(kind.value_or(CellKind{}));
    return all;
  }

  std::array<std::optional<CellKind>, kCharacters> kinds;
  double slip = 0.2;
  double step = -0.04;
  std::optional<double> discount;
};

struct MapRow {
  Index line;
  std::string_view chars;
};

}  // namespace

GridFile read_grid(InputFile& file, const TextOptions& options) {
  const Text text(file, options.encoding);
  Legend legend;
  std::vector<MapRow> rows;
  Index line = 1;
  for (std::string_view rest = text.chars(); !rest.empty(); ++line) {
    std::string_view chars = take_line(rest);
    chars = trim(chars.substr(0, chars.find("//")));
    if (const std::size_t colon = chars.find(':'); colon != chars.npos) {
      legend.read(trim(chars.substr(0, colon)), Words(text, line, chars.substr(colon + 1)));
    } else if (!chars.empty()) {
      rows.push_back({line, chars});
    }
  }
  if (rows.empty()) file.fail("the file has no map");
  const std::vector<CellKind> kinds = legend.finish();

  const auto width_of = [](std::string_view chars) {
    return std::ssize(chars) - std::count_if(chars.begin(), chars.end(), is_padding);
  };
  const auto require_known = [&](const MapRow& row) {
    for (std::size_t i = 0; i < row.chars.size(); ++i) {
      const auto cell = static_cast<std::uint8_t>(row.chars[i]);
      if (is_padding(row.chars[i]) || (cell < kCharacters && legend.kinds[cell])) continue;
      if (cell >= kCharacters) text.fail(row.line, "a cell must be one ASCII character");
      text.fail(row.line, "no line says what the cell ", quote(row.chars.substr(i, 1)),
                " is; give its reward, as in 'Z: -5' or 'Z: 10 terminal'");
    }
  };
  const Index columns = width_of(rows.front().chars);
  parallel_for(file.context(), std::ssize(rows), [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      require_known(rows[i]);
      if (width_of(rows[i].chars) == columns) continue;
      text.fail(rows[i].line, "the row has ", width_of(rows[i].chars), " cells, but the first has ",
                columns);
    }
  });
  file.context().require_memory(Memory::host, 3.0 * columns * rows.size(), "the map");
  Matrix<std::uint8_t> cells(std::ssize(rows), columns);
  for (Index i = 0; i < cells.rows(); ++i) {
    std::remove_copy_if(rows[i].chars.begin(), rows[i].chars.end(), &cells(i, 0), is_padding);
  }

  GridFile result = {
      {}, file.blame([&] { return GridWorld(file.context(), cells, kinds, legend.slip); })};
  result.states = result.grid.model().states();
  result.action_names.assign(GridWorld::kActionNames.begin(), GridWorld::kActionNames.end());
  result.discount = legend.discount;
  for (std::int32_t state = 0; state < result.states; ++state) {
    const std::uint8_t cell = cells.cells()[state];
    if (kinds[cell].role != CellRole::open) result.terminal_states.push_back(state);
    if (cell == 'S') result.labels["init"].push_back(state);
    if (kinds[cell].role == CellRole::terminal) {
      result.labels[std::string(1, static_cast<char>(cell))].push_back(state);
    }
  }
  return result;
}

}  // namespace reckon::io
