// An MDP as a table with the columns state, action, next_state, probability and reward.
// States and actions are numbers from 0, or names. A state with no rows is terminal.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reckon/io/reading.hpp"
#include "reckon/mdp/model.hpp"

namespace reckon::io {

struct NamedTerminal {
  std::string state;  ///< As the file spells it: a name or a number.
  double value = 0;
};

struct MdpFileOptions {
  /// These states end the process at a fixed value. Their own rows are ignored.
  std::vector<NamedTerminal> terminals = {};
  TextOptions text = {};
};

struct MdpFile {
  Mdp model;
  /// States with rows, in the file's order, and then those without. Empty if all are numbers.
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;  ///< In the file's order. Empty if all are numbers.
  /// In ascending order. A mistyped next state turns up here, so show these to the user.
  std::vector<std::int32_t> terminal_states;
  /// What the reader left out or assumed, such as a title line. Show these too.
  std::vector<std::string> notes;
};

[[nodiscard]] MdpFile read_mdp(const Context& context, const std::filesystem::path& path,
                               const MdpFileOptions& options = {});

/// Writes the table, with R(s, a) on each transition. A table has no place for the values of
/// terminal states, so those that are not 0 are returned, for MdpFileOptions::terminals.
std::vector<NamedTerminal> write_mdp(const std::filesystem::path& path, const Mdp& mdp);

}  // namespace reckon::io
