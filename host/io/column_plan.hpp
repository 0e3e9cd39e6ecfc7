// Finds columns by name or number, and says where each column of a file goes in a Table.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/input_file.hpp"
#include "reckon/io/table.hpp"

namespace reckon::io {

/// A header's names. One that is spelled exactly is preferred; failing that, letter case, spaces
/// and punctuation do not count, so "Next State" is next_state.
class Header {
 public:
  explicit Header(std::span<const std::string> names);

  /// Throws InvalidInput if several columns have the name.
  std::optional<Index> find(std::string_view name) const;
  /// The first few names, for a message.
  std::string describe() const;

 private:
  using Entries = std::vector<std::pair<std::string, Index>>;  // Sorted.

  std::span<const std::string> names_;
  Entries exact_;
  Entries simplified_;
};

/// Whether a first column with this name holds row names, as pandas and R write them.
bool names_row_index(std::string_view name);

class ColumnPlan {
 public:
  static constexpr Index kLabel = -1;
  static constexpr Index kWeight = -2;
  static constexpr Index kIgnored = -3;

  /// `names` is empty if the file has no header.
  ColumnPlan(const InputFile& file, Index columns, std::span<const std::string> names,
             const TableOptions& options);

  /// The column's place among the features, or one of the constants above.
  Index destination(Index column) const { return keeps_all() ? column : destinations_[column]; }
  bool keeps_all() const { return destinations_.empty(); }
  bool has_labels() const { return has_labels_; }
  bool has_weights() const { return has_weights_; }

  /// A table with room for `rows` rows of T, within the memory budget. The cells are not set.
  template <class T>
  Table make_table(const Context& context, Index rows) const {
    Table table = make_table_without_cells(context, rows, sizeof(T));
    table.cells = Buffer<T>(rows * features_);
    return table;
  }

  /// Puts a number from the file where it belongs. `cells` are the table's.
  template <class T>
  void store(Table& table, T* cells, Index row, Index column, T value) const {
    const Index to = destination(column);
    if (to >= 0) cells[row * features_ + to] = value;
    if (to == kLabel) table.labels[row] = value;
    if (to == kWeight) table.weights[row] = value;
  }

 private:
  void set_aside(const Header& header, const std::string& selector, Index role);
  Table make_table_without_cells(const Context& context, Index rows, Index cell_bytes) const;

  std::string file_;
  Index columns_;
  Index features_;
  bool has_labels_;
  bool has_weights_;
  std::vector<Index> destinations_;  // Empty if every column is a feature.
  std::vector<std::string> feature_names_;
  std::vector<std::string> notes_;
};

}  // namespace reckon::io
