// .npy arrays that are not tables.
#pragma once

#include <filesystem>
#include <vector>

#include "host/io/input_file.hpp"
#include "reckon/core/matrix.hpp"

namespace reckon::io {

/// In the file's own order. Cells may be infinite or NaN.
struct NpyArray {
  std::vector<Index> shape;
  std::vector<Index> strides;
  Buffer<double> cells;

  /// Such as "(3, 2)".
  std::string describe_shape() const;
};

NpyArray read_npy_array(InputFile& file);

void write_npy(const std::filesystem::path& path, const Matrix<std::int32_t>& rows);

}  // namespace reckon::io
