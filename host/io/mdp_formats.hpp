// The formats behind read_mdp.
#pragma once

#include <functional>

#include "host/io/text.hpp"
#include "reckon/io/mdp_file.hpp"

namespace reckon::io {

MdpFile read_mdp_table(InputFile& file, const MdpFileOptions& options);
MdpFile read_mdp_arrays(InputFile& file, const MdpFileOptions& options);
MdpFile read_cassandra(InputFile& file, const MdpFileOptions& options);
MdpFile read_prism(InputFile& file, const MdpFileOptions& options);
GridFile read_grid(InputFile& file, const TextOptions& options);

/// Calls `build` with the names and the terminal states, and puts the file's name in its errors.
MdpFile finish_mdp(const InputFile& file, MdpDescription description, const MdpFileOptions& options,
                   const std::function<Mdp(const MdpOptions&)>& build);

/// A number that no row mentions still takes memory, so a small file may not ask for many.
constexpr Index most_numbers_for(Index rows) { return (1 << 20) + 16 * rows; }

/// One line of a text, as words between spaces or tabs.
class Words {
 public:
  Words(const Text& text, Index line, std::string_view chars)
      : text_(text), line_(line), rest_(chars) {}

  bool empty() const;
  Index count() const;
  /// Empty at the end of the line.
  std::string_view word();
  /// These throw InvalidInput, naming the line and `what`.
  double number(std::string_view what);
  std::int32_t index(std::string_view what, Index limit = INT32_MAX);
  void end();

  Index line() const { return line_; }
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    text_.fail(line_, cause...);
  }

 private:
  const Text& text_;
  Index line_;
  std::string_view rest_;
};

/// The number that the whole word spells in decimal digits, if it does.
std::optional<Index> parse_digits(std::string_view word);

}  // namespace reckon::io
