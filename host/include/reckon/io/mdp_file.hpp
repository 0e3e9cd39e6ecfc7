// The files that hold an MDP, a policy or a solution. docs/mdp.md describes each format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reckon/io/reading.hpp"
#include "reckon/mdp/grid_world.hpp"
#include "reckon/mdp/policy.hpp"

namespace reckon::io {

enum class MdpFormat {
  automatic,  ///< By the extension, and else by how the file starts.
  table,      ///< state, action, next_state, probability, reward.
  arrays,     ///< Dense probabilities as .npy.
  cassandra,  ///< .mdp or .pomdp, as the fully observable MDP.
  prism,      ///< The explicit .tra files of PRISM and Storm.
  grid,       ///< A text map, .grid.
};

enum class ArrayLayout {
  automatic,     ///< By the shape, which cannot tell if there are as many actions as states.
  pymdptoolbox,  ///< P[action, state, next_state].
  quantecon,     ///< P[state, action, next_state].
};

struct NamedTerminal {
  std::string state;  ///< As the file spells it: a name or a number.
  double value = 0;
};

struct MdpFileOptions {
  /// These states end the process at a fixed value. Their own rows are ignored.
  std::vector<NamedTerminal> terminals = {};
  TextOptions text = {};
  MdpFormat format = MdpFormat::automatic;
  /// For arrays and .tra files. The rewards of all of them add up.
  std::vector<std::filesystem::path> rewards = {};
  std::filesystem::path labels = {};  ///< For .tra files.
  ArrayLayout layout = ArrayLayout::automatic;
};

/// What a file says beside the model's numbers.
struct MdpDescription {
  std::int32_t states = 0;
  /// In a table, the states with rows come first, in the file's order. Empty if all are numbers.
  std::vector<std::string> state_names = {};
  std::vector<std::string> action_names = {};  ///< In the file's order. Empty if all are numbers.
  /// In ascending order. A mistyped next state turns up here, so show these to the user.
  std::vector<std::int32_t> terminal_states = {};
  /// Named sets of states. Those where the process starts are "init".
  std::map<std::string, std::vector<std::int32_t>> labels = {};
  std::optional<double> discount = {};
  bool minimize = false;  ///< The file calls its rewards costs.
  /// What the reader left out or assumed, such as a title line. Show these too.
  std::vector<std::string> notes = {};

  /// The states that have this label, or else the one state of this name or number. Throws
  /// InvalidInput if there is neither.
  std::vector<std::int32_t> find_states(const std::string& name) const;
};

struct MdpFile : MdpDescription {
  Mdp model;
  std::optional<GridWorld> grid = {};  ///< If the file was a map.
};

struct GridFile : MdpDescription {
  GridWorld grid;
};

/// The format that the extension names, or `automatic`.
[[nodiscard]] MdpFormat mdp_format_of(const std::filesystem::path& path);

[[nodiscard]] MdpFile read_mdp(const Context& context, const std::filesystem::path& path,
                               const MdpFileOptions& options = {});

/// Reads a map without making a table of it.
[[nodiscard]] GridFile read_grid_world(const Context& context, const std::filesystem::path& path,
                                       const TextOptions& text = {});

/// Writes the table, with R(s, a) on each transition. A table has no place for the values of
/// terminal states, so those that are not 0 are returned, for MdpFileOptions::terminals.
std::vector<NamedTerminal> write_mdp(const std::filesystem::path& path, const Mdp& mdp);

struct PolicyFile {
  std::vector<std::int32_t> actions;  ///< One for each state; or else
  Matrix<double> probabilities;       ///< states x actions.
  std::vector<std::string> notes;

  PolicyView view() const { return actions.empty() ? PolicyView(probabilities) : actions; }
};

/// Reads a table of state, action and perhaps probability, which write_solution's is; or a .npy of
/// actions, or of probabilities.
[[nodiscard]] PolicyFile read_policy(const Context& context, const std::filesystem::path& path,
                                     const MdpFile& model, const TextOptions& text = {});

/// Writes state,value,action as CSV, without the action if `policy` is empty; or the values as
/// .npy.
void write_solution(const std::filesystem::path& path, const MdpDescription& model,
                    std::span<const double> values, std::span<const std::int32_t> policy);

/// Writes state,action as CSV, without the terminal states; or the actions' numbers as .npy.
void write_policy(const std::filesystem::path& path, const MdpDescription& model,
                  std::span<const std::int32_t> policy);
/// The same for each step: step,state,action, or steps x states.
void write_policy(const std::filesystem::path& path, const MdpDescription& model,
                  const Matrix<std::int32_t>& policies);

/// Draws the values as a heat map, and the policy, which may be empty, as arrows. A large grid is
/// drawn in blocks of cells.
void write_grid_svg(const std::filesystem::path& path, const GridWorld& grid,
                    std::span<const double> values, std::span<const std::int32_t> policy);

}  // namespace reckon::io
