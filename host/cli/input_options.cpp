#include "host/cli/input_options.hpp"

namespace reckon::cli {
namespace {

constexpr const char* kGroup = "Reading the input";

char parse_separator(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1) throw InvalidInput("'" + text + "' is not one character, tab or space");
  return text[0];
}

}  // namespace

Option encoding_option(std::string& encoding) {
  return option("--encoding", "NAME", encoding, "Such as windows-1252 or UTF-16 (default: UTF-8)");
}

void add_text_options(std::vector<Option>& options, io::TextOptions& text) {
  const auto set_separator = [&text](const std::string& value) {
    text.separator = parse_separator(value);
  };
  add_group(options, kGroup,
            {
                encoding_option(text.encoding),
                {"--separator", "CHAR|tab|space",
                 "What parts the cells (default: from the first rows)", set_separator},
                choice("--decimal", text.decimal, {{"point", '.'}, {"comma", ','}},
                       "The decimal mark (default: from the first rows)"),
                choice("--header", text.header, {{"yes", true}, {"no", false}},
                       "Whether a row names the columns (default: from the first rows)"),
            });
}

void add_table_options(std::vector<Option>& options, io::TableOptions& table) {
  using enum io::TableFormat;
  add_group(
      options, kGroup,
      {
          option(
              "--label", "COLUMN", table.label,
              "The labels, which are no feature: a name, or 1 for the first and -1 for the last"),
          repeated("--ignore", "COLUMN", table.ignore, "Leave this column out; may be repeated"),
          choice(
              "--format", table.format,
              {{"auto", automatic}, {"csv", csv}, {"npy", npy}, {"idx", idx}, {"libsvm", libsvm}},
              "The table's format (default: by content and name)"),
      });
  add_text_options(options, table.text);
}

}  // namespace reckon::cli
