// An owning row-major matrix, and a view of rows whose precision is known only at run time.
#pragma once

#include <initializer_list>
#include <utility>
#include <variant>
#include <vector>

#include "reckon/core/errors.hpp"
#include "reckon/core/memory.hpp"
#include "reckon/core/view.hpp"

namespace reckon {

template <class T>
class Matrix {
 public:
  Matrix() = default;
  /// Filled with zeros.
  Matrix(Index rows, Index columns) : Matrix(rows, columns, make_vector<T>(rows * columns)) {}
  /// Takes over packed rows.
  Matrix(Index rows, Index columns, std::vector<T> cells)
      : rows_(rows), columns_(columns), cells_(std::move(cells)) {
    if (rows < 0 || columns < 0 || std::ssize(cells_) != rows * columns) {
      throw InvalidInput("the number of cells does not match the matrix's shape");
    }
  }
  Matrix(std::initializer_list<std::initializer_list<T>> rows)
      : rows_(std::ssize(rows)), columns_(rows_ == 0 ? 0 : std::ssize(*rows.begin())) {
    for (const auto& row : rows) {
      if (std::ssize(row) != columns_) throw InvalidInput("the matrix's rows differ in length");
      cells_.insert(cells_.end(), row);
    }
  }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  const std::vector<T>& cells() const { return cells_; }
  T& operator()(Index i, Index j) { return cells_[i * columns_ + j]; }
  const T& operator()(Index i, Index j) const { return cells_[i * columns_ + j]; }

  MatrixView<T> view() { return {cells_.data(), rows_, columns_}; }
  MatrixView<const T> view() const { return {cells_.data(), rows_, columns_}; }
  operator MatrixView<const T>() const { return view(); }

  bool operator==(const Matrix&) const = default;

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<T> cells_;
};

/// Rows of float or of double. Any Matrix or MatrixView of either converts to it, without a copy.
class RowsView {
 public:
  RowsView() = default;
  template <std::floating_point T>
  RowsView(MatrixView<T> view) : view_(MatrixView<const std::remove_const_t<T>>(view)) {}
  template <std::floating_point T>
  RowsView(const Matrix<T>& matrix) : view_(matrix.view()) {}

  /// Calls `function` with the MatrixView<const float> or MatrixView<const double>.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return std::visit(std::forward<Function>(function), view_);
  }

  Index rows() const {
    return visit([](auto view) { return view.rows; });
  }
  Index columns() const {
    return visit([](auto view) { return view.columns; });
  }
  Memory memory() const {
    return visit([](auto view) { return view.memory; });
  }
  Index cell_bytes() const {
    return visit([](auto view) { return Index{sizeof(*view.data)}; });
  }

 private:
  std::variant<MatrixView<const double>, MatrixView<const float>> view_;
};

}  // namespace reckon
