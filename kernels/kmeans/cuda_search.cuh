// Exact nearest centroids on the GPU. The n x k distances are never stored.
#pragma once

#include <cuda_fp16.h>

#include "kernels/kmeans/cuda_rows.cuh"
#include "kernels/kmeans/filter.hpp"

namespace reckon::lloyd {

/// Rows in the frame, as halves.
struct HalfRows {
  Buffer<__half> halves;
  Buffer<RowCode> codes;
};

/// A point that the filter could not decide.
struct Undecided {
  std::int32_t row;
  float limit;  // A centroid whose score is above this is ruled out.
};

struct SearchStatus {
  unsigned undecided;
  unsigned saw_bad_cell;
};

class CudaSearch {
 public:
  /// Its scratch arrays take at most about `room` bytes.
  CudaSearch(Run& run, const Frame& frame, double room);

  /// The bytes that keep_codes() would take.
  double code_bytes(Index points) const;
  /// Encodes resident rows once, for every later search.
  void keep_codes(const Context& context, const DeviceRows& rows);

  /// `centroids` are on the device, and must stay unchanged during the searches.
  void prepare(const Context& context, const double* centroids, Index clusters);
  void nearest(const Context& context, const DeviceRows& rows, std::int32_t* labels);
  /// Waits for the searches so far, and throws BadCell if they met one.
  void check(Run& run);

 private:
  bool is_narrow() const;
  void encode(const Context& context, const DeviceRows& rows, Index padded_rows, HalfRows& to);

  Index features_;
  Index stride_;
  double scale_;
  double room_;
  Buffer<double> center_;
  Buffer<SearchStatus> status_;

  const double* centroids_ = nullptr;
  Index clusters_ = 0;
  HalfRows centroid_rows_;
  Buffer<float> centroid_floats_;  // The cells for narrow rows; else the squared norms.
  Buffer<FilterLimits> limits_;

  bool codes_are_kept_ = false;
  HalfRows point_rows_;
  Buffer<Undecided> undecided_;
  Buffer<std::uint64_t> candidates_;  // A bit for each undecided point and centroid.
};

}  // namespace reckon::lloyd
