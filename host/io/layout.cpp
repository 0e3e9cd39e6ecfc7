#include "host/io/layout.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "host/io/cells.hpp"
#include "host/io/row_cursor.hpp"

namespace reckon::io {
namespace {

constexpr Index kSampleRows = 100;
constexpr Index kLeastSampleRows = 8;
constexpr Index kSampleBytes = 64 << 10;
constexpr Index kDecimalSearchBytes = 1 << 20;

struct Row {
  const char* start = nullptr;
  Index line = 0;
  bool comment = false;            // It starts with "# ", as the header of numpy.savetxt does.
  std::vector<std::string> cells;  // Without the empty ones at the end.

  Index width() const { return std::ssize(cells); }
  bool touches(const Row& below) const { return line + 1 == below.line; }
};

// The first rows as one separator splits them. Titles are at the top, so the later half of the rows
// tells what data looks like.
struct Sample {
  char separator = ',';
  std::vector<Row> rows;
  Index width = 0;            // The commonest in the later half.
  std::vector<bool> numeric;  // For each column, whether it has a number there.
  Index numbers = 0;
};

Row read_row(RowCursor& cursor) {
  Row row = {.start = cursor.position(), .line = cursor.line(), .cells = {}};
  while (cursor.has_cell()) row.cells.emplace_back(cursor.text());
  cursor.end_row();
  row.comment = row.start[0] == '#' && cursor.position() > row.start + 1 && row.start[1] == ' ';
  if (row.comment) {
    row.cells[0] = std::string(trim(std::string_view(row.cells[0]).substr(1)));
    if (row.cells[0].empty()) row.cells.erase(row.cells.begin());
  }
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

Sample take_sample(const Piece& text, char separator) {
  Layout trial;
  trial.separator = separator;
  Sample sample;
  sample.separator = separator;
  RowCursor cursor(trial, text);
  for (Index count = 0; count < kSampleRows && cursor.next_row();) {
    if (count >= kLeastSampleRows && cursor.position() - text.chars.data() > kSampleBytes) break;
    Row row = read_row(cursor);
    if (row.cells.empty()) continue;
    // Of a run of comments, only the last can matter.
    if (row.comment && !sample.rows.empty() && sample.rows.back().comment) sample.rows.pop_back();
    sample.rows.push_back(std::move(row));
    count = std::ssize(sample.rows);
  }

  const auto later_half = std::span(sample.rows).subspan(sample.rows.size() / 2);
  std::map<Index, Index> rows_of_width;
  for (const Row& row : later_half) {
    if (++rows_of_width[row.width()] >= rows_of_width[sample.width]) sample.width = row.width();
  }
  sample.numeric.resize(sample.width);
  for (const Row& row : later_half) {
    for (Index column = 0; column < std::min(sample.width, row.width()); ++column) {
      if (!is_number(row.cells[column])) continue;
      sample.numeric[column] = true;
      ++sample.numbers;
    }
  }
  return sample;
}

// The separator that yields the most numbers. The comma comes last, as it may be a decimal mark,
// and spaces are tried only when all else fails, as names hold them.
Sample sample_with_best_separator(const Piece& text) {
  std::optional<Sample> best;
  for (const char separator : {'\t', ';', '|', ','}) {
    Sample sample = take_sample(text, separator);
    if (sample.width > 1 && (!best || sample.numbers > best->numbers)) best = std::move(sample);
  }
  if (best) return *std::move(best);
  Sample spaced = take_sample(text, ' ');
  if (spaced.width > 1 && spaced.numbers > 0) return spaced;

  // One column, unless the others have lost their values and kept their separators.
  for (const char separator : {'\t', ';', '|'}) {
    Sample sample = take_sample(text, separator);
    if (!best || sample.numbers > best->numbers) best = std::move(sample);
  }
  Sample plain = take_sample(text, ',');
  return best && best->numbers > plain.numbers ? *std::move(best) : plain;
}

// Takes Excel's first line "sep=;" off the text.
std::optional<char> take_separator_line(Piece& text) {
  std::string_view rest = text.chars;
  const std::string_view line = take_line(rest);
  if (line.size() < 5 || lower_case(line.substr(0, 4)) != "sep=" ||
      line.find_first_not_of(line[4], 4) != std::string_view::npos) {
    return std::nullopt;
  }
  text = {.chars = rest, .first_line = 2};
  return line[4];
}

// Counts the cells of `row` that stand in numeric columns and pass `test`.
Index count_cells(const Sample& sample, const Row& row, bool (*test)(std::string_view)) {
  Index count = 0;
  for (Index column = 0; column < std::min(sample.width, row.width()); ++column) {
    if (sample.numeric[column] && test(row.cells[column])) ++count;
  }
  return count;
}

// Whether the cells are 0, 1, 2 and so on, as pandas names columns that have no names.
bool counts_up(std::span<const std::string> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return !cells.empty();
}

// One number is enough: a damaged row of data must not pass for a header.
bool could_be_data(const Sample& sample, const Row& row) {
  if (row.comment) return false;
  if (row.cells[0].empty() && counts_up(std::span(row.cells).subspan(1))) return false;
  const Index resembling = count_cells(sample, row, resembles_number);
  const Index present = count_cells(sample, row, [](std::string_view) { return true; });
  return count_cells(sample, row, is_number) > 0 || (present > 0 && resembling == present);
}

// The index of the first row of data; the number of rows if there is none.
Index find_first_data(const Sample& sample) {
  const auto& rows = sample.rows;
  const Index numeric_columns = std::count(sample.numeric.begin(), sample.numeric.end(), true);
  if (numeric_columns == 0) {
    // With nothing but text below it, the first full row is the header.
    const auto full =
        std::ranges::find_if(rows, [&](const Row& row) { return row.width() >= sample.width; });
    const bool has_number = std::any_of(full->cells.begin(), full->cells.end(), is_number);
    return full - rows.begin() + (has_number ? 0 : 1);
  }
  const auto is_data = [&](const Row& row) { return could_be_data(sample, row); };
  auto first = std::ranges::find_if(rows, [&](const Row& row) {
    return is_data(row) && count_cells(sample, row, is_number) == numeric_columns;
  });
  if (first == rows.end()) first = std::ranges::find_if(rows, is_data);
  while (first != rows.begin() && is_data(first[-1])) --first;
  return first - rows.begin();
}

struct Top {
  std::optional<Index> header;  // Indices of the sample's rows. Any before them are titles.
  Index data = 0;
};

Top find_top(const Sample& sample, std::optional<bool> has_header) {
  const auto& rows = sample.rows;
  if (has_header == false) {
    const auto is_comment = [](const Row& row) { return row.comment; };
    return {.header = {}, .data = std::ranges::find_if_not(rows, is_comment) - rows.begin()};
  }
  const Index data = find_first_data(sample);
  const bool comment_under_header =
      data > 1 && rows[data - 1].comment && rows[data - 2].width() > 1 &&
      rows[data - 2].width() == sample.width && !could_be_data(sample, rows[data - 2]);
  if (comment_under_header) return {data - 2, data};

  Top top = {.header = {}, .data = data};
  if (data > 0) {
    const Row& above = rows[data - 1];
    const bool set_apart = data < std::ssize(rows) && !above.touches(rows[data]);
    const bool is_title =
        above.comment ? above.width() != sample.width : above.width() < sample.width && set_apart;
    if (!is_title) top.header = data - 1;
  }
  if (!top.header) return has_header == true ? Top{data, data + 1} : top;

  // Of two full rows of text the lower may be damaged data, so it is read as data, and refused.
  Index header = *top.header;
  while (header > 0 && rows[header - 1].width() >= sample.width && !rows[header - 1].comment &&
         rows[header - 1].touches(rows[header]) && !could_be_data(sample, rows[header - 1])) {
    --header;
  }
  return {header, header + 1};
}

void note_titles(const Text& text, const Sample& sample, Index count, Layout& layout) {
  for (const Row& row : std::span(sample.rows).first(count)) {
    if (row.comment) continue;
    if (row.width() > 1 && is_number(row.cells[0])) {
      text.fail(row.line,
                "this looks like data, but it stands above the table, which starts on line ",
                sample.rows[count].line);
    }
    layout.notes.push_back(message(text.name(), ": line ", row.line, ", ", quote(row.cells[0]),
                                   ", is taken as a title and left out"));
  }
}

// A first row of 0, 1, 2 is either data or the header that pandas writes.
void question_counting_row(const Text& text, std::span<const Row> rows, Layout& layout) {
  constexpr std::size_t kTellingRows = 4;
  if (!counts_up(rows[0].cells)) return;
  const auto has_only_fractions = [](const Row& row) {
    return std::ranges::all_of(row.cells, [](const std::string& cell) {
      return cell.find_first_of(".,eE") != std::string::npos;
    });
  };
  const bool stands_out =
      rows.size() >= kTellingRows && std::all_of(rows.begin() + 1, rows.end(), has_only_fractions);
  if (stands_out && rows[0].width() > 1) {
    text.fail(rows[0].line, "this row counts up from 0, so it may be data or the columns' names; ",
              "give --header yes or --header no, or write names above the columns");
  }
  if (stands_out || rows[0].width() > 1) {
    layout.notes.push_back(message(text.name(), ": line ", rows[0].line,
                                   " is read as data; give --header yes if it names the columns"));
  }
}

// A cell such as 1,5 or 0.25 shows the mark, but 1,234 and 1.234 do not.
char find_decimal_mark(const Text& text, const Layout& layout) {
  const std::string_view data(layout.data, text.chars().data() + text.chars().size());
  RowCursor cursor(layout, {.chars = data, .first_line = layout.data_line});
  bool comma = false;
  std::optional<std::pair<Index, std::string>> doubtful;
  while (cursor.next_row() && cursor.position() - layout.data < kDecimalSearchBytes) {
    while (cursor.has_cell()) {
      const std::string_view cell = cursor.text();
      const auto mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
      if (mark == cell.end() || !parse_number(cell, *mark)) continue;
      if (!could_group_thousands(cell, *mark)) {
        if (*mark == '.') return '.';
        comma = true;
      } else if (*mark == '.' && layout.separator == ';' && !doubtful) {
        doubtful.emplace(cursor.line(), cell);
      }
    }
    cursor.end_row();
  }
  if (doubtful && !comma) {
    text.fail(
        doubtful->first, "between semicolons, the point in ", quote(doubtful->second),
        " may mark decimals or thousands; give --decimal point, or remove the thousands marks");
  }
  return comma ? ',' : '.';
}

void check(const TextOptions& options) {
  if (const char decimal = options.decimal.value_or('.'); decimal != '.' && decimal != ',') {
    throw InvalidInput("the decimal mark must be a point or a comma");
  }
}

bool can_separate(char c) {
  constexpr std::string_view kSeparators = ",;|:~^ \t";
  return kSeparators.contains(c);
}

}  // namespace

Layout find_layout(const Text& text, const TextOptions& options) {
  check(options);
  Piece whole = {.chars = text.chars()};
  const std::optional<char> declared = take_separator_line(whole);
  const std::optional<char> separator = options.separator ? options.separator : declared;
  if (separator && !can_separate(*separator)) {
    throw InvalidInput(
        message(text.name(), ": the separator must be a space, a tab or one of ,;|:~^"));
  }
  const Sample sample =
      separator ? take_sample(whole, *separator) : sample_with_best_separator(whole);
  if (sample.rows.empty()) throw InvalidInput(text.name() + ": the file is empty");
  const Top top = find_top(sample, options.header);
  if (top.data >= std::ssize(sample.rows)) {
    text.fail(sample.rows.back().line, "no rows of data follow this header");
  }

  Layout layout;
  layout.file = text.name();
  layout.separator = sample.separator;
  const auto data = std::span(sample.rows).subspan(top.data);
  layout.data = data[0].start;
  layout.data_line = data[0].line;
  note_titles(text, sample, top.header.value_or(top.data), layout);
  if (top.header) {
    layout.names = sample.rows[*top.header].cells;
    layout.header_line = sample.rows[*top.header].line;
    layout.columns = std::ssize(layout.names);
  } else {
    // The first row sets the width, unless its last cells are missing.
    const bool outvoted = data.size() > 2 && data[1].width() == sample.width;
    layout.columns = outvoted ? sample.width : data[0].width();
    if (!options.header) question_counting_row(text, data, layout);
  }
  layout.decimal = options.decimal ? *options.decimal : find_decimal_mark(text, layout);
  return layout;
}

}  // namespace reckon::io
