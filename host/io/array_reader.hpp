// The binary cells that follow the header of a .npy or IDX file.
#pragma once

#include <bit>
#include <span>

#include "host/io/input_file.hpp"
#include "reckon/io/table.hpp"

namespace reckon::io {

struct CellType {
  char kind = 0;  ///< As NumPy has it: 'b' boolean, 'i' signed, 'u' unsigned, 'f' floating.
  int bytes = 0;
  std::endian order = std::endian::native;
};

/// The first of `shape` counts rows, and the rest multiply to the columns. The cells must end where
/// the file does. They pass through one small block, so the table is the only copy.
Table read_array(InputFile& file, const CellType& type, std::span<const Index> shape,
                 bool column_major, const TableOptions& options);

/// All the cells in the file's order, finite or not.
Buffer<double> read_doubles(InputFile& file, const CellType& type, std::span<const Index> shape);

}  // namespace reckon::io
