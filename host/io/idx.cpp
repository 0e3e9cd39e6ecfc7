// IDX, the format of MNIST: two zero bytes, the cell type, the number of dimensions, their sizes
// and the cells, all big-endian. Each item along the first dimension is a row.
#include <optional>
#include <vector>

#include "host/io/array_reader.hpp"
#include "host/io/table_formats.hpp"

namespace reckon::io {
namespace {

constexpr Index kMagicBytes = 4;

std::optional<CellType> type_in_magic(std::string_view magic) {
  if (magic.size() < kMagicBytes || magic[0] != 0 || magic[1] != 0 || magic[3] == 0) return {};
  switch (magic[2]) {
    case 0x08:
      return CellType{'u', 1, std::endian::big};
    case 0x09:
      return CellType{'i', 1, std::endian::big};
    case 0x0B:
      return CellType{'i', 2, std::endian::big};
    case 0x0C:
      return CellType{'i', 4, std::endian::big};
    case 0x0D:
      return CellType{'f', 4, std::endian::big};
    case 0x0E:
      return CellType{'f', 8, std::endian::big};
    default:
      return {};
  }
}

}  // namespace

bool starts_like_idx(InputFile& file) { return type_in_magic(file.peek(kMagicBytes)).has_value(); }

Table read_idx(InputFile& file, const TableOptions& options) {
  const std::optional<CellType> type = type_in_magic(file.peek(kMagicBytes));
  if (!type) file.fail("this is not an IDX file");
  std::vector<Index> shape(static_cast<unsigned char>(file.read_header(kMagicBytes).back()));
  for (Index& size : shape) {
    for (const unsigned char byte : file.read_header(4)) size = size << 8 | byte;
  }
  return read_array(file, *type, shape, /*column_major=*/false, options);
}

}  // namespace reckon::io
