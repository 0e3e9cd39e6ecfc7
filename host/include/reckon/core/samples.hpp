// Sparse rows, and rows whose storage is known only at run time.
#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "reckon/core/matrix.hpp"

namespace reckon {

/// Compressed rows in host memory. Row i has the entries [offsets[i], offsets[i + 1]), whose
/// columns count from 0 and rise.
struct SparseView {
  Index columns = 0;
  std::span<const Index> offsets;
  std::span<const std::int32_t> indices;
  std::span<const double> values;

  Index rows() const { return offsets.empty() ? 0 : std::ssize(offsets) - 1; }
};

struct SparseMatrix {
  Index columns = 0;
  std::vector<Index> offsets = {0};
  std::vector<std::int32_t> indices = {};
  std::vector<double> values = {};

  Index rows() const { return std::ssize(offsets) - 1; }
  SparseView view() const { return {columns, offsets, indices, values}; }
  bool operator==(const SparseMatrix&) const = default;
};

using Samples = std::variant<Matrix<double>, Matrix<float>, SparseMatrix>;

/// Dense or sparse rows. Any matrix or view of either converts to it, without a copy.
class SamplesView {
 public:
  SamplesView() = default;
  template <std::convertible_to<RowsView> Dense>
  SamplesView(const Dense& rows) : dense_(rows) {}
  SamplesView(SparseView rows) : sparse_(rows), is_sparse_(true) {}
  SamplesView(const SparseMatrix& rows) : SamplesView(rows.view()) {}
  template <std::same_as<Samples> Owned>
  SamplesView(const Owned& rows)
      : SamplesView(std::visit([](const auto& held) { return SamplesView(held); }, rows)) {}

  bool is_sparse() const { return is_sparse_; }
  const RowsView& dense() const { return dense_; }
  const SparseView& sparse() const { return sparse_; }
  Index rows() const { return is_sparse_ ? sparse_.rows() : dense_.rows(); }
  Index columns() const { return is_sparse_ ? sparse_.columns : dense_.columns(); }
  Memory memory() const { return dense_.memory(); }

  /// Calls `function(column, value)` for the stored cells of a host row, from left to right.
  template <class Function>
  void for_each_cell(Index row, const Function& function) const {
    if (is_sparse_) {
      for (Index at = sparse_.offsets[row]; at < sparse_.offsets[row + 1]; ++at) {
        function(Index{sparse_.indices[at]}, sparse_.values[at]);
      }
      return;
    }
    dense_.visit([&](auto cells) {
      for (Index j = 0; j < cells.columns; ++j) function(j, double{cells(row, j)});
    });
  }

 private:
  RowsView dense_;
  SparseView sparse_;
  bool is_sparse_ = false;
};

}  // namespace reckon
