// What every subcommand shares: the common options, the context they make, and the steps of
// loading, saving and answering.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "host/cli/json_writer.hpp"
#include "host/cli/option.hpp"
#include "host/cli/printing.hpp"
#include "reckon/core/report.hpp"

namespace reckon::cli {

struct CommonSettings {
  ContextOptions context;
  std::uint64_t seed = 0;
  bool json = false;
};

std::vector<Option> common_options(CommonSettings& settings);

/// An option that names an output file. A path that cannot be written fails before any work is
/// done.
Option output_option(std::string names, std::string& path, std::string help);

/// One run of a subcommand. After an interrupt, save() and the printing calls throw io::Cancelled.
class Invocation {
 public:
  explicit Invocation(const CommonSettings& settings);

  const Context& context() const { return context_; }
  std::uint64_t seed() const { return seed_; }
  bool wants_json() const { return json_; }

  /// Calls a reader, counts its time as loading, and shows any `notes` of what it returns.
  template <class Read>
  auto load(const Read& read) {
    const double start = now();
    auto loaded = read();
    load_seconds_ += now() - start;
    if constexpr (requires { loaded.notes; }) {
      for (const std::string& note : loaded.notes) print_message("note: " + note);
    }
    return loaded;
  }

  /// Calls `write`, unless `path` is empty.
  void save(const std::string& path, const std::function<void()>& write) const;

  /// Prints one object, with the fields that `write_fields` writes and then `report`.
  void print_json(const RunReport& report,
                  const std::function<void(JsonWriter&)>& write_fields) const;
  /// Prints lines of a name and a value, and then the backend and the times.
  void print_summary(const RunReport& report, std::vector<Line> lines) const;

  void throw_if_interrupted() const;

 private:
  static double now();

  Context context_;
  std::uint64_t seed_;
  bool json_;
  double load_seconds_ = 0;
};

/// Writes the fields `iterations`, `converged` and `stopped`.
void write_outcome(JsonWriter& json, Index iterations, StopReason stopped);
/// The same, as a line of the summary.
Line describe_outcome(Index iterations, StopReason stopped);

}  // namespace reckon::cli
