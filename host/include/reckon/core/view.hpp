// Non-owning strided views that say whether they point to host or device memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "reckon/core/portable.hpp"

namespace reckon {

/// Sizes, strides and row numbers.
using Index = std::int64_t;

enum class Memory { host, device };

template <class U, class T>
concept MutableFormOf = std::same_as<const U, T> && !std::is_const_v<U>;

template <class Container, class T>
concept ContainerOf = requires(Container& container) {
  { std::data(container) } -> std::convertible_to<T*>;
  std::size(container);
};

/// Element i is `data[i * stride]`. A default view is empty, and stands for "none" in options.
template <class T>
struct VectorView {
  T* data = nullptr;
  Index size = 0;
  Index stride = 1;
  Memory memory = Memory::host;

  constexpr VectorView() = default;
  RECKON_HD constexpr VectorView(T* first, Index count, Index step = 1, Memory where = Memory::host)
      : data(first), size(count), stride(step), memory(where) {}

  /// Views a std::vector, std::array, std::span or any other contiguous host container.
  template <ContainerOf<T> Container>
  constexpr VectorView(Container& container)
      : data(std::data(container)), size(static_cast<Index>(std::size(container))) {}

  template <MutableFormOf<T> U>
  RECKON_HD constexpr VectorView(const VectorView<U>& other)
      : VectorView(other.data, other.size, other.stride, other.memory) {}

  RECKON_HD constexpr bool empty() const { return size == 0; }
  RECKON_HD constexpr T& operator[](Index i) const { return data[i * stride]; }
  RECKON_HD constexpr VectorView slice(Index first, Index count) const {
    return {data + first * stride, count, stride, memory};
  }
};

/// Cell (i, j) is `data[i * row_stride + j * column_stride]`.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;
  Memory memory = Memory::host;

  constexpr MatrixView() = default;
  /// Packed rows.
  RECKON_HD constexpr MatrixView(T* first, Index height, Index width, Memory where = Memory::host)
      : data(first), rows(height), columns(width), row_stride(width), memory(where) {}
  /// Any layout. A column-major matrix has the strides 1 and `height`.
  RECKON_HD constexpr MatrixView(T* first, Index height, Index width, Index row_step,
                                 Index column_step, Memory where = Memory::host)
      : data(first),
        rows(height),
        columns(width),
        row_stride(row_step),
        column_stride(column_step),
        memory(where) {}

  template <MutableFormOf<T> U>
  RECKON_HD constexpr MatrixView(const MatrixView<U>& other)
      : MatrixView(other.data, other.rows, other.columns, other.row_stride, other.column_stride,
                   other.memory) {}

  RECKON_HD constexpr bool empty() const { return rows == 0 || columns == 0; }
  RECKON_HD constexpr T& operator()(Index i, Index j) const {
    return data[i * row_stride + j * column_stride];
  }
  RECKON_HD constexpr VectorView<T> row(Index i) const {
    return {data + i * row_stride, columns, column_stride, memory};
  }
  RECKON_HD constexpr MatrixView slice(Index first, Index count) const {
    return {data + first * row_stride, count, columns, row_stride, column_stride, memory};
  }
};

template <class T>
constexpr VectorView<T> device_view(T* data, Index size) {
  return {data, size, 1, Memory::device};
}

template <class T>
constexpr MatrixView<T> device_view(T* data, Index rows, Index columns) {
  return {data, rows, columns, Memory::device};
}

}  // namespace reckon
