#include "host/io/column_plan.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"
#include "host/io/cells.hpp"

namespace reckon::io {
namespace {

std::string simplify(std::string_view name) {
  std::string simple = lower_case(name);
  std::erase_if(simple,
                [](char c) { return (c & 0x80) == 0 && !is_digit(c) && (c < 'a' || c > 'z'); });
  return simple;
}

}  // namespace

Header::Header(std::span<const std::string> names) : names_(names) {
  for (Index column = 0; column < std::ssize(names); ++column) {
    exact_.emplace_back(names[column], column);
    simplified_.emplace_back(simplify(names[column]), column);
  }
  std::ranges::sort(exact_);
  std::ranges::sort(simplified_);
}

std::optional<Index> Header::find(std::string_view name) const {
  const auto find_in = [&](const Entries& entries, const std::string& key) -> std::optional<Index> {
    const auto found = std::ranges::lower_bound(entries, std::pair(key, Index{0}));
    if (found == entries.end() || found->first != key) return std::nullopt;
    if (found + 1 != entries.end() && found[1].first == key) {
      throw InvalidInput(message("columns ", found->second + 1, " and ", found[1].second + 1,
                                 " are both named ", quote(name)));
    }
    return found->second;
  };
  if (const auto column = find_in(exact_, std::string(name))) return column;
  // Dropping its sign would turn the column number -1 into the name 1.
  return is_number(name) && name.starts_with('-') ? std::nullopt
                                                  : find_in(simplified_, simplify(name));
}

std::string Header::describe() const {
  constexpr std::size_t kShown = 8;
  if (names_.empty()) return "it has no header";
  std::string text = "its columns are ";
  for (std::size_t i = 0; i < std::min(kShown, names_.size()); ++i) {
    text += message(i == 0 ? "" : ", ", quote(names_[i]));
  }
  return names_.size() > kShown ? message(text, " and ", names_.size() - kShown, " more") : text;
}

bool names_row_index(std::string_view name) { return name.empty() || name == "Unnamed: 0"; }

ColumnPlan::ColumnPlan(const InputFile& file, Index columns, std::span<const std::string> names,
                       const TableOptions& options)
    : file_(file.name()),
      columns_(columns),
      features_(columns),
      has_labels_(!options.label.empty()),
      has_weights_(!options.weight.empty()) {
  file.blame([&] {
    const Header header(names);
    if (has_labels_) set_aside(header, options.label, kLabel);
    if (has_weights_) set_aside(header, options.weight, kWeight);
    for (const std::string& selector : options.ignore) set_aside(header, selector, kIgnored);
  });
  if (!names.empty() && names_row_index(names[0]) && destination(0) >= 0) {
    destinations_.resize(columns);
    destinations_[0] = kIgnored;
    notes_.push_back(file_ + ": column 1 has no name, so it is taken as row names and left out");
  }
  if (!keeps_all()) features_ = 0;
  for (Index& to : destinations_) {
    if (to >= 0) to = features_++;
  }
  if (features_ == 0 && !options.labels_only) file.fail("the table has no column of features");
  for (Index column = 0; column < std::ssize(names); ++column) {
    if (destination(column) >= 0) feature_names_.push_back(names[column]);
  }
}

void ColumnPlan::set_aside(const Header& header, const std::string& selector, Index role) {
  std::optional<Index> column = header.find(selector);
  if (!column) {
    const std::optional<double> number = parse_number(selector);
    if (!number || *number != std::floor(*number)) {
      throw InvalidInput(message("no column is named ", quote(selector), "; ", header.describe()));
    }
    if (*number == 0 || std::abs(*number) > static_cast<double>(columns_)) {
      throw InvalidInput(message("there is no column ", selector, "; they are numbered 1 to ",
                                 columns_, ", or from -1 for the last"));
    }
    column = static_cast<Index>(*number) + (*number > 0 ? -1 : columns_);
  }
  destinations_.resize(columns_);
  Index& to = destinations_[*column];
  if (to < 0 && to != role)
    throw InvalidInput(message("column ", quote(selector), " is given two uses"));
  to = role;
}

Table ColumnPlan::make_table_without_cells(const Context& context, Index rows,
                                           Index cell_bytes) const {
  const double row_bytes = static_cast<double>(features_) * static_cast<double>(cell_bytes) +
                           sizeof(double) * (int{has_labels_} + int{has_weights_});
  context.require_memory(Memory::host, static_cast<double>(rows) * row_bytes,
                         message("the ", rows, " x ", features_, " table in ", file_));
  Table table;
  table.row_count = rows;
  table.column_count = features_;
  table.column_names = feature_names_;
  table.notes = notes_;
  if (has_labels_) table.labels = make_vector<double>(rows);
  if (has_weights_) table.weights = make_vector<double>(rows);
  return table;
}

}  // namespace reckon::io
