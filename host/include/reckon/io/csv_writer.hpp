#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "reckon/io/output_file.hpp"

namespace reckon::io {

/// Writes CSV a cell at a time, through an OutputFile. The extension .tsv gives tabs.
class CsvWriter {
 public:
  /// Writes the header, if there are names. A name that could pass for data gets a leading
  /// apostrophe.
  explicit CsvWriter(const std::filesystem::path& path,
                     std::span<const std::string> column_names = {});

  /// The shortest text that reads back as the same double.
  CsvWriter& number(double value);
  CsvWriter& integer(std::int64_t value);
  /// Quoted as needed. Text that a spreadsheet would run as a formula gets a leading apostrophe.
  CsvWriter& text(std::string_view value) { return cell(spell_text(value)); }
  /// text() in two halves, for a value that is written many times.
  static std::string spell_text(std::string_view value);
  CsvWriter& cell(std::string_view spelled);
  void end_row();

  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  char separator_;
  std::string row_;  // Each cell, with a separator after it.
};

}  // namespace reckon::io
