// The text of a model file: lines of a key and its words. Ours wraps each method's own lines in
//   reckon_model <version> / method <name> / the schema / model / ... / end
#pragma once

#include <span>

#include "host/io/libsvm_entries.hpp"
#include "reckon/io/model_file.hpp"
#include "reckon/io/output_file.hpp"

namespace reckon::io {

class ModelReader {
 public:
  explicit ModelReader(InputFile& file) : text_(file, "UTF-8"), rest_(text_.chars()) {}

  /// Moves to the next line that has a word. False at the end of the file.
  bool next_line();
  /// The same, but the end of the file is an error that says what is `missing`.
  void require_line(std::string_view missing);

  std::string_view word() { return take_word(words_); }
  double number();
  Index whole_number(Index least = 0, Index most = INT32_MAX);
  /// The rest of the line.
  std::vector<double> numbers();
  template <class OnEntry>
  void entries(const OnEntry& on_entry) {
    parse_entries(text_, line_, std::exchange(words_, {}), on_entry);
  }
  void end_line();

  bool is_ours() const { return trim(text_.chars().substr(0, 64)).starts_with("reckon_model"); }
  /// Reads our lines up to the method's own.
  Schema read_opening(std::string_view method);
  /// Reads to the end of the file: our last line, or the column names after a LIBSVM model.
  void read_closing(Schema& schema);

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    text_.fail(std::max<Index>(line_, 1), cause...);
  }

 private:
  std::vector<std::string> names();

  Text text_;
  std::string_view rest_;
  std::string_view words_;
  Index line_ = 0;
};

class ModelWriter {
 public:
  explicit ModelWriter(const std::filesystem::path& path) : file_(path) {}

  ModelWriter& word(std::string_view text);
  /// In the fewest digits that read back the same.
  ModelWriter& number(double value);
  template <class Numbers>
  ModelWriter& numbers(const Numbers& values) {
    for (const auto value : values) number(static_cast<double>(value));
    return *this;
  }
  ModelWriter& entry(Index index, double value);
  void end_line();

  void write_opening(std::string_view method, const Schema& schema);
  /// Ends our format if it was opened, and makes the file appear. LIBSVM stops reading at its last
  /// support vector, so there the column names go after that.
  void commit(const Schema& schema);

 private:
  void write_names(std::string_view key, std::span<const std::string> names);

  OutputFile file_;
  std::string line_;
  bool is_ours_ = false;
};

}  // namespace reckon::io
