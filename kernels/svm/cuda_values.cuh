// Encoded rows on the device, and batches of kernel-matrix blocks between them.
#pragma once

#include <cuda_fp16.h>

#include "kernels/svm/steps.hpp"
#include "reckon/cuda/launch.cuh"

namespace reckon::svm {

template <class T>
void upload(Run& run, const T* from, Index count, Buffer<T>& to) {
  to.ensure(run.context(), Memory::device, std::max<Index>(count, 1));
  if (count > 0) run.transfer(VectorView<const T>(from, count), to.view().slice(0, count));
}

template <class T>
void upload(Run& run, const std::vector<T>& from, Buffer<T>& to) {
  upload(run, from.data(), std::ssize(from), to);
}

template <class T>
void download(Run& run, const T* from, Index count, T* to) {
  if (count > 0) run.transfer(device_view(from, count), VectorView<T>(to, count));
}

struct PointsView {
  const std::byte* cells;
  const __half* halves;
  const Index* offsets;
  const Row* indices;
  const double* shifts;
  const Row* numbers;
  Index words;
  Index depth;  // Halves in a row.
};

/// Dense floats become pairs of halves, high + low, which hold 22 bits. A row is stored as
/// (low, high, high) and meets (high, low, high), so one pass of the tensor cores sums the three
/// products that matter, the small ones first.
class DevicePoints {
 public:
  void assign(Run& run, const Points& points);

  const PointsView& view() const { return view_; }
  Layout layout() const { return layout_; }
  const Formula& formula() const { return formula_; }

 private:
  PointsView view_ = {};
  Layout layout_ = Layout::dense;
  Formula formula_;
  Buffer<std::byte> cells_;
  Buffer<__half> halves_;
  Buffer<Index> offsets_;
  Buffer<Row> indices_;
  Buffer<double> shifts_;
  Buffer<Row> numbers_;
};

/// Sets out[slots[s] * pitch + t] to the kernel value of sources[s] and targets[t]. Jobs live on
/// the device, so that a kernel can set them up. A null list stands for 0, 1, 2, ...
template <class T>
struct ValueJob {
  const Row* targets;
  const Row* sources;
  const Row* slots;
  T* out;
  Index pitch;
  int target_count;
  int source_count;
};

/// Bounds on a batch of jobs, which set the grid.
struct JobShape {
  Index jobs;
  Index targets;
  Index sources;
};

template <class T>
class ValueKernels {
 public:
  /// With `same_sources`, the jobs have the sources that they had in the last call.
  void launch(const Context& context, const DevicePoints& targets, const DevicePoints& sources,
              const ValueJob<T>* jobs, const JobShape& shape, bool same_sources = false);

 private:
  Buffer<__half> packed_;  // Each job's sources, in whole tiles.
};

}  // namespace reckon::svm
