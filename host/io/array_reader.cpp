#include "host/io/array_reader.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <variant>
#include <vector>

#include "host/io/column_plan.hpp"

namespace reckon::io {
namespace {

constexpr Index kBlockCells = 32 << 10;

// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    if (exponent == 31) return fraction != 0 ? NAN : bits >> 15 != 0 ? -INFINITY : INFINITY;
    const float size = exponent == 0
                           ? std::ldexp(static_cast<float>(fraction), -24)
                           : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class T>
using Convert = void (*)(const char* from, Index count, T* to);

template <class Stored, class T>
void convert(const char* from, Index count, T* to) {
  for (Index i = 0; i < count; ++i) {
    Stored cell;
    std::memcpy(&cell, from + i * sizeof(Stored), sizeof(Stored));
    to[i] = static_cast<T>(cell);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

std::variant<Convert<float>, Convert<double>> find_conversion(const InputFile& file,
                                                              const CellType& type) {
  const auto is = [&](char kind, int bytes) { return type.kind == kind && type.bytes == bytes; };
  if (is('u', 1) || is('b', 1)) return &convert<std::uint8_t, float>;
  if (is('u', 2)) return &convert<std::uint16_t, float>;
  if (is('u', 4)) return &convert<std::uint32_t, double>;
  if (is('u', 8)) return &convert<std::uint64_t, double>;
  if (is('i', 1)) return &convert<std::int8_t, float>;
  if (is('i', 2)) return &convert<std::int16_t, float>;
  if (is('i', 4)) return &convert<std::int32_t, double>;
  if (is('i', 8)) return &convert<std::int64_t, double>;
  if (is('f', 2)) return &convert<Half, float>;
  if (is('f', 4)) return &convert<float, float>;
  if (is('f', 8)) return &convert<double, double>;
  file.fail("the cells have the type ", type.kind, type.bytes,
            ", but must be booleans, integers or floats of at most 8 bytes");
}

// No early exit, so that it runs in vectors.
template <class T>
bool all_finite(const T* cells, Index count) {
  T verdict = 0;
  for (Index i = 0; i < count; ++i) {
    verdict = std::abs(cells[i]) <= std::numeric_limits<T>::max() ? verdict : 1;
  }
  return verdict == 0;
}

struct Shape {
  Index rows = 0;
  Index columns = 0;
  bool column_major = false;
};

[[noreturn]] void fail_as_short(const InputFile& file, double rows, double columns) {
  file.fail("the header promises ", rows, " x ", columns, " cells, more than the file holds");
}

// Checks the cells that start at the file's cell number `first`, and puts each in its place.
template <class T>
void scatter(const InputFile& file, const Shape& shape, const ColumnPlan& plan, Index first,
             std::span<const T> block, Table& table) {
  T* cells = std::get<Buffer<T>>(table.cells).data();
  const Index run = shape.column_major ? shape.rows : shape.columns;
  Index slow = first / run;
  Index fast = first % run;
  const Index& row = shape.column_major ? fast : slow;
  const Index& column = shape.column_major ? slow : fast;
  for (const T value : block) {
    if (!std::isfinite(value) && plan.destination(column) != ColumnPlan::kIgnored) {
      file.fail("row ", row + 1, ", column ", column + 1, ": the cell is NaN or infinite");
    }
    plan.store(table, cells, row, column, value);
    if (++fast == run) {
      fast = 0;
      ++slow;
    }
  }
}

// Fills `bytes` with the next `count` cells, in this machine's byte order.
void read_block(InputFile& file, const CellType& type, const Shape& shape, Index count,
                char* bytes) {
  if (file.read(bytes, count * type.bytes) < count * type.bytes) {
    fail_as_short(file, shape.rows, shape.columns);
  }
  if (type.order == std::endian::native || type.bytes == 1) return;
  for (Index i = 0; i < count; ++i)
    std::reverse(bytes + i * type.bytes, bytes + (i + 1) * type.bytes);
}

// Reaching the end also checks gzip's checksum.
void require_end(InputFile& file) {
  if (!file.peek(1).empty()) file.fail("the file holds more than its header says");
}

template <class T>
Table read_cells(InputFile& file, const CellType& type, const Shape& shape,
                 const TableOptions& options, Convert<T> conversion) {
  const ColumnPlan plan(file, shape.columns, {}, options);
  Table table = plan.make_table<T>(file.context(), shape.rows);
  const Index total = shape.rows * shape.columns;
  const bool same_order = plan.keeps_all() && !shape.column_major;
  std::vector<char> bytes(std::min(total, kBlockCells) * type.bytes);
  std::vector<T> staging(same_order ? 0 : kBlockCells);

  for (Index first = 0; first < total; first += kBlockCells) {
    const Index count = std::min(kBlockCells, total - first);
    read_block(file, type, shape, count, bytes.data());
    T* block = same_order ? std::get<Buffer<T>>(table.cells).data() + first : staging.data();
    conversion(bytes.data(), count, block);
    if (!same_order || (type.kind == 'f' && !all_finite(block, count))) {
      scatter<T>(file, shape, plan, first, {block, block + count}, table);
    }
  }
  require_end(file);
  return table;
}

Shape flatten(const InputFile& file, const CellType& type, std::span<const Index> shape,
              bool column_major) {
  constexpr double kMostBytes = 0x1p53;  // Below it, these products are exact.
  if (std::count(shape.begin(), shape.end(), 0) > 0) file.fail("the array is empty");
  const auto rows = static_cast<double>(shape[0]);
  double columns = 1;
  for (const Index size : shape.subspan(1)) columns *= static_cast<double>(size);
  const double bytes = rows * columns * type.bytes;
  if (bytes > kMostBytes || !file.may_hold(bytes)) fail_as_short(file, rows, columns);
  return {shape[0], static_cast<Index>(columns), column_major};
}

}  // namespace

Table read_array(InputFile& file, const CellType& type, std::span<const Index> shape,
                 bool column_major, const TableOptions& options) {
  const auto conversion = find_conversion(file, type);
  const Shape flat = flatten(file, type, shape, column_major);
  return std::visit([&](auto function) { return read_cells(file, type, flat, options, function); },
                    conversion);
}

Buffer<double> read_doubles(InputFile& file, const CellType& type, std::span<const Index> shape) {
  const auto conversion = find_conversion(file, type);
  const Shape flat = flatten(file, type, shape, false);
  const Index total = flat.rows * flat.columns;
  file.context().require_memory(Memory::host, 8.0 * total, "reading " + file.name());
  Buffer<double> cells(total);
  std::vector<char> bytes(kBlockCells * type.bytes);
  const auto read_all = [&]<class T>(Convert<T> convert_block) {
    std::vector<T> block(kBlockCells);
    for (Index first = 0; first < total; first += kBlockCells) {
      const Index count = std::min(kBlockCells, total - first);
      read_block(file, type, flat, count, bytes.data());
      convert_block(bytes.data(), count, block.data());
      std::copy_n(block.data(), count, cells.data() + first);
    }
  };
  std::visit(read_all, conversion);
  require_end(file);
  return cells;
}

}  // namespace reckon::io
