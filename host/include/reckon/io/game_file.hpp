// Lists of a game's positions, and explicit game trees. docs/games.md describes both.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reckon/games/game_tree.hpp"
#include "reckon/games/notation.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::io {

struct PositionTexts {
  std::vector<std::string> texts;  ///< As the file writes them.
  std::vector<std::string> notes;  ///< What was passed over.
};

template <class G>
struct PositionFile : PositionTexts {
  std::vector<G> positions;
};

/// The first field of each line. `check` throws InvalidInput for a text that is no position.
[[nodiscard]] PositionTexts read_position_texts(const Context& context,
                                                const std::filesystem::path& path,
                                                const std::function<void(std::string_view)>& check,
                                                const std::string& encoding = "UTF-8");

/// A position to a line, as the moves from `start`; "-" is `start` itself.
template <games::HasMoveNames G>
[[nodiscard]] PositionFile<G> read_positions(const Context& context,
                                             const std::filesystem::path& path, const G& start = {},
                                             const std::string& encoding = "UTF-8") {
  const auto parse = [&](std::string_view text) { return games::parse_position(start, text); };
  PositionFile<G> file = {read_position_texts(context, path, parse, encoding), {}};
  for (const std::string& text : file.texts) file.positions.push_back(parse(text));
  return file;
}

void write_positions(const std::filesystem::path& path, std::span<const std::string> texts);

struct GameTreeFile {
  games::GameTree tree;
  std::vector<std::string> notes;
};

[[nodiscard]] GameTreeFile read_game_tree(const Context& context, const std::filesystem::path& path,
                                          const std::string& encoding = "UTF-8");

}  // namespace reckon::io
