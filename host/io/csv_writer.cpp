#include "reckon/io/csv_writer.hpp"

#include <array>
#include <charconv>

#include "host/io/cells.hpp"
#include "host/io/file_name.hpp"

namespace reckon::io {
namespace {

using Digits = std::array<char, 32>;

template <class Number>
std::string_view spell(Number value, Digits& digits) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

bool could_run_as_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text.find_first_of("=+-@", first) == first &&
         !parse_number(text);
}

}  // namespace

CsvWriter::CsvWriter(const std::filesystem::path& path, std::span<const std::string> column_names)
    : file_(path), separator_(format_extension(path) == ".tsv" ? '\t' : ',') {
  for (const std::string& name : column_names) {
    text(resembles_number(name) ? '\'' + name : name);
  }
  if (!column_names.empty()) end_row();
}

CsvWriter& CsvWriter::number(double value) {
  Digits digits;
  return cell(spell(value, digits));
}

CsvWriter& CsvWriter::integer(std::int64_t value) {
  Digits digits;
  return cell(spell(value, digits));
}

std::string CsvWriter::spell_text(std::string_view value) {
  // Semicolons too: where they are the separator, a spreadsheet would start a new cell at one.
  const bool quoted =
      value.find_first_of(",;|\t\"\r\n") != std::string_view::npos || value.starts_with('#');
  std::string spelled = quoted ? "\"" : "";
  if (could_run_as_formula(value)) spelled += '\'';
  for (const char c : value) spelled.append(c == '"' ? 2 : 1, c);
  return quoted ? spelled + '"' : spelled;
}

CsvWriter& CsvWriter::cell(std::string_view spelled) {
  row_.append(spelled) += separator_;
  return *this;
}

void CsvWriter::end_row() {
  if (!row_.empty()) row_.pop_back();
  row_ += '\n';
  file_.write(row_);
  row_.clear();
}

}  // namespace reckon::io
