// Owned host and device memory, and copies between views.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "reckon/core/view.hpp"

namespace reckon {

class Context;

namespace detail {

struct Release {
  Memory memory = Memory::host;
  void operator()(void* data) const noexcept;
};
using Allocation = std::unique_ptr<void, Release>;

Allocation allocate(Index count, std::size_t element_bytes);
Allocation allocate(const Context& context, Memory memory, Index count, std::size_t element_bytes);
void prefer_huge_pages(void* data, std::size_t bytes);
[[noreturn]] void throw_out_of_host_memory(double bytes);

// The strides of both views count elements of `element_bytes`.
void copy_cells(const Context& context, MatrixView<const std::byte> from, MatrixView<std::byte> to,
                Index element_bytes);

}  // namespace detail

/// An uninitialized array on a cache-line boundary. Throws OutOfMemory.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  /// In host memory.
  explicit Buffer(Index size) : allocation_(detail::allocate(size, sizeof(T))), size_(size) {}
  /// In host memory, or on the context's device.
  Buffer(const Context& context, Memory memory, Index size)
      : allocation_(detail::allocate(context, memory, size, sizeof(T))), size_(size) {}

  T* data() const { return static_cast<T*>(allocation_.get()); }
  Index size() const { return allocation_ ? size_ : 0; }
  bool empty() const { return size() == 0; }
  Memory memory() const { return allocation_.get_deleter().memory; }
  VectorView<T> view() const { return {data(), size(), 1, memory()}; }
  T& operator[](Index i) const { return data()[i]; }

  /// Makes room for `size` elements. Keeps the allocation if it will do; else the contents are
  /// lost.
  void ensure(const Context& context, Memory where, Index size) {
    if (size <= this->size() && where == memory()) return;
    *this = {};
    *this = Buffer(context, where, size);
  }

 private:
  detail::Allocation allocation_;
  Index size_ = 0;
};

/// A zeroed vector. Large ones ask for huge pages, since page faults can cost more than a kernel.
template <class T>
std::vector<T> make_vector(Index size) {
  std::vector<T> vector;
  try {
    vector.reserve(size);
  } catch (const std::exception&) {
    detail::throw_out_of_host_memory(static_cast<double>(size) * sizeof(T));
  }
  detail::prefer_huge_pages(vector.data(), size * sizeof(T));
  vector.resize(size);
  return vector;
}

/// Copies between views of one shape, wherever they point, in the order of the context's stream.
/// The copy is complete on return.
template <class T>
void copy(const Context& context, std::type_identity_t<MatrixView<const T>> from,
          MatrixView<T> to) {
  detail::copy_cells(context,
                     {reinterpret_cast<const std::byte*>(from.data), from.rows, from.columns,
                      from.row_stride, from.column_stride, from.memory},
                     {reinterpret_cast<std::byte*>(to.data), to.rows, to.columns, to.row_stride,
                      to.column_stride, to.memory},
                     sizeof(T));
}

template <class T>
void copy(const Context& context, std::type_identity_t<VectorView<const T>> from,
          VectorView<T> to) {
  copy<T>(context, MatrixView<const T>(from.data, from.size, 1, from.stride, 1, from.memory),
          MatrixView<T>(to.data, to.size, 1, to.stride, 1, to.memory));
}

}  // namespace reckon
