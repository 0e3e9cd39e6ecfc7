// Lets a kernel work on a caller's view: in place when it is packed and in the kernel's memory, and
// otherwise through a spare buffer that is kept for the next call.
#pragma once

#include <string_view>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/run.hpp"

namespace reckon {

template <class T>
void require_size(const VectorView<T>& view, Index size, std::string_view name) {
  if (view.size == size && (size == 0 || view.data != nullptr)) return;
  throw InvalidInput(
      message(name, " must have ", size, " entries, not ", view.data == nullptr ? 0 : view.size));
}

template <class T>
void require_shape(const MatrixView<T>& view, Index rows, Index columns, std::string_view name) {
  if (view.rows == rows && view.columns == columns && (view.empty() || view.data != nullptr))
    return;
  throw InvalidInput(
      message(name, " must be ", rows, " x ", columns, ", not ", view.rows, " x ", view.columns));
}

template <class T>
bool usable_in_place(const Run& run, const VectorView<T>& view) {
  return view.stride == 1 && view.memory == run.placement().memory();
}

/// `size` elements of `spare`, in the run's memory.
template <class T>
VectorView<T> borrow(const Run& run, Buffer<T>& spare, Index size) {
  spare.ensure(run.context(), run.placement().memory(), size);
  return spare.view().slice(0, size);
}

template <class T>
const T* stage_input(Run& run, VectorView<const T> view, Buffer<T>& spare) {
  if (view.empty()) return nullptr;
  if (usable_in_place(run, view)) return view.data;
  run.transfer(view, borrow(run, spare, view.size));
  return spare.data();
}

/// Where a kernel should write. Call deliver() afterwards.
template <class T>
T* stage_output(const Run& run, VectorView<T> view, Buffer<T>& spare) {
  if (view.empty()) return nullptr;
  return usable_in_place(run, view) ? view.data : borrow(run, spare, view.size).data;
}

/// Moves a kernel's result, in the run's memory, to the caller's view unless it is there already.
template <class T>
void deliver(Run& run, const T* result, VectorView<T> view) {
  if (view.empty() || (result == view.data && usable_in_place(run, view))) return;
  run.transfer(VectorView<const T>(result, view.size, 1, run.placement().memory()), view);
}

}  // namespace reckon
