// Tables of finite numbers: CSV and its kin, NumPy's .npy, IDX, and LIBSVM text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "reckon/core/context.hpp"
#include "reckon/core/samples.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::io {

enum class TableFormat {
  automatic,  ///< .npy and IDX by content, LIBSVM by the extension .svm or .libsvm, else CSV.
  csv,        ///< Delimited text, with any separator.
  npy,
  idx,
  libsvm,
};

/// A column is given by its name, or by its number: 1 is the first, and -1 the last.
struct TableOptions {
  TableFormat format = TableFormat::automatic;
  std::string label = {};                ///< This column goes to Table::labels. It may hold text.
  std::string weight = {};               ///< This column goes to Table::weights.
  std::vector<std::string> ignore = {};  ///< These columns are left out. They may hold anything.
  Index least_columns = 0;  ///< Pads LIBSVM rows, which do not say how wide they are, with zeros.
  TextOptions text = {};
  bool keep_sparse = false;  ///< LIBSVM text goes to Table::sparse.
  /// Whether LIBSVM indices count from 0 or 1. By default from 1, unless the file has an index 0.
  std::optional<int> first_index = {};
  bool labels_only = false;  ///< The table need have no features beside its label column.
};

struct Table {
  /// The features, as packed rows. Files of float32, float16, or integers of at most 16 bits give
  /// float, which holds them exactly. All others, and all text, give double.
  std::variant<Buffer<double>, Buffer<float>> cells;
  std::optional<SparseMatrix> sparse;  ///< In place of `cells`, if that was asked for.
  int first_index = 1;                 ///< The LIBSVM index of the first column.
  Index row_count = 0;
  Index column_count = 0;
  std::vector<std::string> column_names;  ///< Of the features. Empty if the file has no header.

  std::vector<double> labels;            ///< One for each row, or none.
  std::vector<std::string> label_names;  ///< If any label is text, `labels` holds indices of these.
  std::vector<double> weights;           ///< One for each row, or none.

  /// What the reader left out or assumed, such as a title line. Show these to the user.
  std::vector<std::string> notes;

  /// Throws InvalidInput if the table is sparse.
  RowsView rows() const;
  SamplesView samples() const { return sparse ? SamplesView(*sparse) : SamplesView(rows()); }
};

[[nodiscard]] Table read_table(const Context& context, const std::filesystem::path& path,
                               const TableOptions& options = {});

/// Reads a table of one column, which may hold text, into Table::labels. It must have `rows`
/// labels; that tells whether its first line is a header.
[[nodiscard]] Table read_labels(const Context& context, const std::filesystem::path& path,
                                Index rows, const TextOptions& text = {});

/// A copy of `table`'s features in the column order of `model`: by name if both have names, else as
/// they stand. Throws InvalidInput unless the two have the same columns.
[[nodiscard]] Matrix<double> match_columns(const Table& table, const Table& model);

/// Writes host rows: .npy if the name says so, else CSV, with a header if there are names.
/// read_table gives back the same values.
void write_table(const std::filesystem::path& path, RowsView rows,
                 std::span<const std::string> column_names = {});

/// Writes a 1-D .npy if the file's name says so, else one CSV column headed `name`.
void write_column(const std::filesystem::path& path, std::span<const double> values,
                  const std::string& name);
void write_column(const std::filesystem::path& path, std::span<const std::int32_t> values,
                  const std::string& name);

/// Whether the name ends in .npy or .npy.gz, in any letter case.
[[nodiscard]] bool has_npy_extension(const std::filesystem::path& path);

}  // namespace reckon::io
