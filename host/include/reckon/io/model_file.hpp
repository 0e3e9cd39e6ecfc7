// Trained classifiers on disk: LIBSVM's model files, and reckon's own, which also say how a table
// becomes the model's input. docs/svm.md describes both.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "reckon/io/table.hpp"
#include "reckon/learn/svm.hpp"

namespace reckon::io {

/// What a classifier keeps of its training table.
struct Schema {
  Index columns = 0;  ///< 0 if that is not known, as with LIBSVM's models.
  std::vector<std::string> column_names = {};
  std::vector<std::string> label_names = {};  ///< If there are any, labels are their indices.
  int first_index = 1;                        ///< Of LIBSVM text.
  /// The model sees (cell - offset) / scale. Both are empty if it sees the cells themselves.
  std::vector<double> offsets = {};
  std::vector<double> scales = {};

  bool operator==(const Schema&) const = default;
};

/// With `standardize`, the offsets and scales give each column mean 0 and deviation 1. Sparse
/// columns are only scaled, so that they stay sparse.
[[nodiscard]] Schema make_schema(const Table& table, bool standardize = false);

/// The features of `table` as the model expects them: in its column order, and standardized if it
/// was. They are the table's own, or a copy in `spare`. Throws InvalidInput if the columns differ.
[[nodiscard]] SamplesView apply_schema(const Schema& schema, const Table& table, Samples& spare);

struct SvmFile {
  SvmModel model;
  Schema schema;
  std::vector<std::string> notes;  ///< What the reader left out.
};

/// Reads either format, by its content. The support vectors are sparse.
[[nodiscard]] SvmFile read_svm(const Context& context, const std::filesystem::path& path);

/// Writes LIBSVM's format if the name ends in .model, and else ours. Numbers read back exactly.
void write_svm(const std::filesystem::path& path, const SvmModel& model, const Schema& schema = {});

/// Whether `path` names LIBSVM's format, and LIBSVM's own sums would cancel too far for this model.
[[nodiscard]] bool libsvm_would_misjudge(const std::filesystem::path& path, const SvmModel& model);

/// Throws InvalidInput if the format that `path` names cannot hold these, as write_svm would.
void require_svm_format_holds(const std::filesystem::path& path, const Schema& schema,
                              std::span<const double> labels);

}  // namespace reckon::io
