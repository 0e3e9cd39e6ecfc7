// The points on the device, and the exact distance that every CUDA kernel shares.
#pragma once

#include <algorithm>

#include "kernels/kmeans/points.hpp"
#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"

namespace reckon::lloyd {

inline constexpr int kThreads = 256;

/// Rows of either type in device memory. The branch on the type is the same for every thread, and
/// it spares a second copy of each kernel.
struct DeviceRows {
  const void* data;
  Index count;
  Index features;
  Index row_stride;
  Index column_stride;
  bool is_double;

  static DeviceRows of(RowsView rows) {
    return rows.visit([](auto view) {
      return DeviceRows{view.data,       view.rows,          view.columns,
                        view.row_stride, view.column_stride, sizeof(*view.data) == sizeof(double)};
    });
  }

  RECKON_HD double operator()(Index row, Index feature) const {
    const Index at = row * row_stride + feature * column_stride;
    return is_double ? static_cast<const double*>(data)[at] : static_cast<const float*>(data)[at];
  }

  DeviceRows slice(Index first, Index size) const {
    DeviceRows part = *this;
    part.data = static_cast<const char*>(data) + first * row_stride * (is_double ? 8 : 4);
    part.count = size;
    return part;
  }

  /// Long rows take a warp each, so that its loads are coalesced; short ones take a thread.
  bool wants_warps() const { return features > 16; }
};

/// The distance that decides, by a group of `Width` lanes.
template <int Width>
__device__ double squared_distance(const DeviceRows& rows, Index row, const double* centroid) {
  double sum = 0;
  for (Index j = threadIdx.x % Width; j < rows.features; j += Width) {
    const double difference = rows(row, j) - centroid[j];
    sum += scalar::rounded_product(difference, difference);  // Fusing would break exact ties.
  }
  return cuda::group_sum<Width>(sum);
}

/// Brings rows to the device: in place, by one upload, or a slab at a time on every pass.
class RowFeed {
 public:
  static constexpr Index kSlabStep = 256;  // Slabs are multiples of this, but for the last.

  /// Takes at most `room` bytes, or one step's worth.
  void attach(Run& run, RowsView rows, double room) {
    rows_ = rows;
    slab_rows_ = rows.rows();
    if (rows.memory() == Memory::device) return;
    const Index row_bytes = rows.columns() * rows.cell_bytes();
    if (static_cast<double>(slab_rows_ * row_bytes) > room) {
      const auto steps = static_cast<Index>(room / static_cast<double>(row_bytes * kSlabStep));
      slab_rows_ = std::min(slab_rows_, std::max<Index>(1, steps) * kSlabStep);
    }
    slab_.ensure(run.context(), Memory::device, slab_rows_ * row_bytes);
    if (is_resident()) rows_ = upload(run, 0);
  }

  bool is_resident() const { return slab_rows_ == rows_.rows(); }
  Index bytes() const { return slab_.size(); }

  /// Calls `function(rows, first)` for each slab, where `first` is its place among all the rows.
  template <class Function>
  void for_each_slab(Run& run, const Function& function) {
    for (Index first = 0; first < rows_.rows(); first += slab_rows_) {
      function(DeviceRows::of(is_resident() ? rows_ : upload(run, first)), first);
    }
  }

 private:
  RowsView upload(Run& run, Index first) {
    return rows_.visit([&]<class T>(MatrixView<const T> all) {
      const Index count = std::min(slab_rows_, all.rows - first);
      const auto slab = device_view(reinterpret_cast<T*>(slab_.data()), count, all.columns);
      run.transfer(all.slice(first, count), slab);
      return RowsView(slab);
    });
  }

  RowsView rows_;
  Index slab_rows_ = 0;
  Buffer<std::byte> slab_;
};

/// Copies a host array into `to`, which grows if it must.
template <class T>
T* upload(Run& run, const T* from, Index count, Buffer<T>& to) {
  to.ensure(run.context(), Memory::device, count);
  run.transfer(VectorView<const T>(from, count), to.view().slice(0, count));
  return to.data();
}

}  // namespace reckon::lloyd
