#include "reckon/core/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "host/core/device.hpp"
#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::detail {
namespace {

constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kHugePageBytes = 2 << 20;
constexpr Index kStagingBytes = 4 << 20;

using ConstCells = MatrixView<const std::byte>;
using Cells = MatrixView<std::byte>;

std::size_t checked_bytes(Index count, std::size_t element_bytes) {
  if (count < 0 || static_cast<std::size_t>(count) > PTRDIFF_MAX / element_bytes) {
    throw_out_of_host_memory(static_cast<double>(count) * static_cast<double>(element_bytes));
  }
  return count * element_bytes;
}

template <class View>
bool has_packed_cells(const View& view) {
  return view.column_stride == 1 || view.columns == 1;
}

template <class View>
bool is_packed(const View& view) {
  return has_packed_cells(view) && (view.row_stride == view.columns || view.rows == 1);
}

void copy_on_host(ConstCells from, Cells to, Index bytes) {
  if (is_packed(from) && is_packed(to)) {
    std::memmove(to.data, from.data, from.rows * from.columns * bytes);
    return;
  }
  const Index piece = has_packed_cells(from) && has_packed_cells(to) ? from.columns : 1;
  for (Index i = 0; i < from.rows; ++i) {
    for (Index j = 0; j < from.columns; j += piece) {
      std::memmove(to.data + (i * to.row_stride + j * to.column_stride) * bytes,
                   from.data + (i * from.row_stride + j * from.column_stride) * bytes,
                   piece * bytes);
    }
  }
}

template <class View>
View transposed(const View& view) {
  return {view.data, view.columns, view.rows, view.column_stride, view.row_stride, view.memory};
}

void copy_with_device(const Context& context, ConstCells from, Cells to, Index bytes) {
  if (is_packed(from) && is_packed(to)) {
    const std::size_t total = from.rows * from.columns * bytes;
    device::copy_rows(context, from.data, total, to.data, total, total, 1);
    return device::synchronize(context);
  }
  const bool whole_rows = has_packed_cells(from) && has_packed_cells(to);
  if (!whole_rows && from.rows < from.columns) {
    return copy_with_device(context, transposed(from), transposed(to), bytes);  // Fewer calls.
  }
  const Index piece = whole_rows ? from.columns : 1;
  // A pitch must be at least the width of a piece, and under 2 GiB.
  const bool pitched = std::min(from.row_stride, to.row_stride) >= piece &&
                       std::max(from.row_stride, to.row_stride) * bytes <= INT32_MAX;
  const Index rows_at_once = pitched ? from.rows : 1;
  for (Index i = 0; i < from.rows; i += rows_at_once) {
    for (Index j = 0; j < from.columns; j += piece) {
      device::copy_rows(context, from.data + (i * from.row_stride + j * from.column_stride) * bytes,
                        from.row_stride * bytes,
                        to.data + (i * to.row_stride + j * to.column_stride) * bytes,
                        to.row_stride * bytes, piece * bytes, rows_at_once);
    }
  }
  device::synchronize(context);
}

// The copy engine moves scattered cells slowly, so the host side is packed first.
void copy_through_staging(const Context& context, ConstCells from, Cells to, Index bytes) {
  const Index batch = std::clamp<Index>(kStagingBytes / (from.columns * bytes), 1, from.rows);
  const Buffer<std::byte> staging(batch * from.columns * bytes);
  for (Index first = 0; first < from.rows; first += batch) {
    const Cells packed(staging.data(), std::min(batch, from.rows - first), from.columns);
    const auto part = [&](auto view) {
      view.data += first * view.row_stride * bytes;
      view.rows = packed.rows;
      return view;
    };
    if (from.memory == Memory::host) {
      copy_on_host(part(from), packed, bytes);
      copy_with_device(context, packed, part(to), bytes);
    } else {
      copy_with_device(context, part(from), packed, bytes);
      copy_on_host(packed, part(to), bytes);
    }
  }
}

}  // namespace

void Release::operator()(void* data) const noexcept {
  if (memory == Memory::host) return std::free(data);
  device::release(data);
}

void throw_out_of_host_memory(double bytes) {
  throw OutOfMemory(message("could not allocate ", describe_bytes(bytes), " of host memory"));
}

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  // A hint, so that a refusal changes nothing.
  if (std::align(kHugePageBytes, kHugePageBytes, data, bytes) != nullptr) {
    madvise(data, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
#endif
}

Allocation allocate(Index count, std::size_t element_bytes) {
  const std::size_t bytes = checked_bytes(count, element_bytes);
  if (bytes == 0) return nullptr;
  void* data = nullptr;
  if (posix_memalign(&data, bytes >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes, bytes) !=
      0) {
    throw_out_of_host_memory(static_cast<double>(bytes));
  }
  prefer_huge_pages(data, bytes);
  return Allocation(data);
}

Allocation allocate(const Context& context, Memory memory, Index count, std::size_t element_bytes) {
  if (memory == Memory::host) return allocate(count, element_bytes);
  const std::size_t bytes = checked_bytes(count, element_bytes);
  return {bytes == 0 ? nullptr : device::allocate(context, bytes), Release{Memory::device}};
}

void copy_cells(const Context& context, ConstCells from, Cells to, Index element_bytes) {
  if (from.rows != to.rows || from.columns != to.columns) {
    throw InvalidInput(message("cannot copy ", from.rows, " x ", from.columns, " cells to ",
                               to.rows, " x ", to.columns));
  }
  if (from.empty()) return;
  if (from.memory == Memory::host && to.memory == Memory::host) {
    return copy_on_host(from, to, element_bytes);
  }
  const bool scattered_on_host = (from.memory == Memory::host && !is_packed(from)) ||
                                 (to.memory == Memory::host && !is_packed(to));
  if (scattered_on_host) return copy_through_staging(context, from, to, element_bytes);
  copy_with_device(context, from, to, element_bytes);
}

}  // namespace reckon::detail
