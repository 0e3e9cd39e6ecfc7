// What the mdp subcommands share: reading a model, and showing values and policies.
#pragma once

#include <optional>
#include <span>

#include "host/cli/command.hpp"
#include "reckon/io.hpp"

namespace reckon::cli {

struct ModelSettings {
  std::string path;
  io::MdpFileOptions reading;
  std::optional<double> discount;

  /// MODEL and --discount, then `own`, then the options for reading.
  std::vector<Option> options(std::vector<Option> own);

  /// The option's, or else the file's, or else `fallback`.
  double discount_for(const io::MdpDescription& file, std::optional<double> fallback = {}) const;
};

/// The options --tolerance, --method and --max-iterations.
std::vector<Option> accuracy_options(MdpSolveOptions& solving);

/// --output, which may be repeated.
Option outputs_option(std::vector<std::string>& paths);

/// Values, perhaps with a policy, and what they belong to.
struct ShownValues {
  const io::MdpDescription& file;
  const GridWorld* grid;
  Index actions;
  Index transitions;
  const MdpSummary& summary;
  std::span<const double> values;
  std::span<const std::int32_t> policy = {};

  void save(const Invocation& invocation, const std::vector<std::string>& paths) const;
  /// For a script or a person.
  void print(const Invocation& invocation) const;
};

/// Fails if one of `paths` is a picture, and there is no grid to draw.
void require_drawable(const std::vector<std::string>& paths, bool has_grid);

}  // namespace reckon::cli
